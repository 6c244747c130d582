"""Saying what a process's recording leaves open."""

from collections import Counter, defaultdict

import polars as pl

from roclake.dataflow.programs.process import Process
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.text import counted, listing

CODES = (
    *(Code.NO_HIP_CALLS, Code.CALLS_UNSEEN, Code.CALL_DETAILS_UNKNOWN),
    *(Code.ACCESSES_UNKNOWN, Code.ORDER_UNKNOWN, Code.FREED_POINTER_REFUSED),
)
_NOT_JUDGED = "unwritten reads, unread writes and idle buffers were not looked for"


class Unknowns:
    """Processes add up. Passes repeat the program, so the pass with the most gives the count."""

    def __init__(self) -> None:
        self._counts: dict[tuple[Code, str, str], Counter[int]] = defaultdict(Counter)

    def diagnostics(self) -> Diagnostics:
        notes = Diagnostics()
        for (code, noun, text), by_pass in self._counts.items():
            count = max(by_pass.values())
            notes.add(code, f"{counted(count, noun)}: {text}" if noun else text, count)
        return notes

    def add(self, process: Process, pass_index: int) -> None:
        for code, statements in (
            (Code.CALLS_UNSEEN, _unseen(process)),
            (Code.CALL_DETAILS_UNKNOWN, _details(process)),
            (Code.ACCESSES_UNKNOWN, _accesses(process)),
            (Code.ORDER_UNKNOWN, _order(process)),
            (Code.FREED_POINTER_REFUSED, _refusals(process)),
        ):
            for count, noun, text in statements:
                if count:
                    self._counts[code, noun, text][pass_index] += count


_Statements = list[tuple[int, str, str]]


def _unseen(process: Process) -> _Statements:
    return [
        (bool(process.unseen), "", f"{process.unseen}, so leaks, {_NOT_JUDGED}"),
        (
            not process.setting.is_complete,
            "",
            "the run is incomplete, so leaks were not looked for",
        ),
    ]


def _details(process: Process) -> _Statements:
    calls, memory = process.calls.drop_nulls("call"), process.memory
    unplaced = sum(not each.merged_into for each in memory.unplaced)
    return [
        (
            calls.filter(pl.col("status").is_null()).height,
            "",
            "no status was recorded, so each call is taken to have done what it asked",
        ),
        (unplaced, "allocation", "the address is unknown, so no access is tied to it"),
        (
            process.program.tally.streamless - process.program.unknown_functions.total(),
            "call",
            "the stream or event is unknown, so each may order anything",
        ),
        (
            memory.has_unknown_frees,
            "",
            "it is not known what some calls freed, so leaks were not looked for",
        ),
        (
            not process.program.knows_devices,
            "",
            f"it is not known which GPU each call went to, so {_NOT_JUDGED}",
        ),
    ]


def _accesses(process: Process) -> _Statements:
    program, memory, outside = process.program, process.memory, process.setting.outside_access
    unknown = program.unknown_functions
    is_exposed = memory.are_all_exposed or memory.are_unplaced_exposed
    return [
        (program.tally.launches, "kernel launch", "each may touch any buffer"),
        (program.tally.graph_launches, "graph launch", "its kernels may touch any buffer"),
        (program.tally.opaque_graphs, "graph launch", "the graph's nodes are not known"),
        (
            program.touches.unknown_transfers,
            "transfer",
            "an end of the copy or memset is unknown, so it may touch any buffer",
        ),
        (unknown.total(), "call", f"{listing(sorted(unknown))} may do anything"),
        (
            bool(outside),
            "",
            f"{outside} may touch device memory without a HIP call, so {_NOT_JUDGED}",
        ),
        (
            is_exposed or any(each.is_exposed for each in memory.buffers),
            "",
            f"some buffers may be shared with another process or device, and there {_NOT_JUDGED}",
        ),
    ]


def _refusals(process: Process) -> _Statements:
    refused = process.program.touches.refused_as_freed
    text = f"refused, with a pointer into freed device memory: {listing(refused, 3)}"
    return [(len(refused), "call", text)]


def _order(process: Process) -> _Statements:
    program, threads = process.program, process.calls["thread_id"].drop_nulls().n_unique()
    return [
        (
            program.streams.undescribed,
            "stream",
            "its flags are unknown, so it may take turns with the null stream",
        ),
        (
            program.tally.may_block,
            "transfer",
            "the host may have waited for it, as it does for pageable memory",
        ),
        (
            program.tally.may_cross,
            "transfer",
            "an end may be on another GPU, so it may take turns with that GPU's work",
        ),
        (
            program.tally.gates - program.tally.opaque_graphs,
            "call",
            "a host function or a wait for a value or shared event may order anything",
        ),
        (
            threads * (threads > 1),
            "thread",
            "locks are not recorded, so one thread's wait may order another's later calls",
        ),
    ]
