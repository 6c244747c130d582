"""Reports, as diagnostics, what a recording leaves unknown."""

from collections import Counter, defaultdict

import polars as pl

from roclake.dataflow.programs.process_trace import ProcessTrace
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.text import counted, listing

CODES = (
    *(Code.NO_HIP_CALLS, Code.CALLS_UNSEEN, Code.CALL_DETAILS_UNKNOWN),
    *(Code.ACCESSES_UNKNOWN, Code.ORDER_UNKNOWN, Code.FREED_POINTER_REFUSED),
)
_NOT_CHECKED = "unwritten reads, unread writes and idle buffers were not looked for"


class DiagnosticCounts:
    """Sums the counts over processes. Passes repeat the program, so the largest pass is used."""

    def __init__(self) -> None:
        self._counts: dict[tuple[Code, str, str], Counter[int]] = defaultdict(Counter)

    def summary(self) -> Diagnostics:
        diagnostics = Diagnostics()
        for (code, noun, text), by_pass in self._counts.items():
            count = max(by_pass.values())
            diagnostics.add(code, f"{counted(count, noun)}: {text}" if noun else text, count)
        return diagnostics

    def add(self, process: ProcessTrace, pass_index: int) -> None:
        for code, messages in (
            (Code.CALLS_UNSEEN, _missing_calls(process)),
            (Code.CALL_DETAILS_UNKNOWN, _details(process)),
            (Code.ACCESSES_UNKNOWN, _accesses(process)),
            (Code.ORDER_UNKNOWN, _order(process)),
            (Code.FREED_POINTER_REFUSED, _rejections(process)),
        ):
            for count, noun, text in messages:
                if count:
                    self._counts[code, noun, text][pass_index] += count


# Each message has a count, the noun that it counts (or ""), and its text.
_Messages = list[tuple[int, str, str]]


def _missing_calls(process: ProcessTrace) -> _Messages:
    return [
        (bool(process.missing_calls), "", f"{process.missing_calls}, so leaks, {_NOT_CHECKED}"),
        (
            not process.context.is_complete,
            "",
            "the run is incomplete, so leaks were not looked for",
        ),
    ]


def _details(process: ProcessTrace) -> _Messages:
    calls, memory = process.calls.drop_nulls("call"), process.memory
    addressless = sum(not each.merged_into for each in memory.addressless)
    return [
        (
            calls.filter(pl.col("status").is_null()).height,
            "",
            "no status was recorded, so each call is assumed to have succeeded",
        ),
        (addressless, "allocation", "the address is unknown, so no access is tied to it"),
        (
            process.replay.counts.streamless - process.replay.unknown_functions.total(),
            "call",
            "the stream or event is unknown, so each may order anything",
        ),
        (
            memory.has_unknown_frees,
            "",
            "it is not known what some calls freed, so leaks were not looked for",
        ),
        (
            not process.replay.knows_devices,
            "",
            f"it is not known which GPU each call went to, so {_NOT_CHECKED}",
        ),
    ]


def _accesses(process: ProcessTrace) -> _Messages:
    replay, memory, outside = process.replay, process.memory, process.context.outside_access
    unknown = replay.unknown_functions
    is_exposed = memory.are_all_exposed or memory.are_addressless_exposed
    return [
        (replay.counts.launches, "kernel launch", "each may access any buffer"),
        (replay.counts.graph_launches, "graph launch", "its kernels may access any buffer"),
        (replay.counts.opaque_graphs, "graph launch", "the graph's nodes are not known"),
        (
            replay.accesses.unknown_transfers,
            "transfer",
            "an end of the copy or memset is unknown, so it may access any buffer",
        ),
        (unknown.total(), "call", f"{listing(sorted(unknown))} may do anything"),
        (
            bool(outside),
            "",
            f"{outside} may access device memory without a HIP call, so {_NOT_CHECKED}",
        ),
        (
            is_exposed or any(each.is_exposed for each in memory.buffers),
            "",
            f"some buffers may be shared with another process or device, and there {_NOT_CHECKED}",
        ),
    ]


def _rejections(process: ProcessTrace) -> _Messages:
    rejected = process.replay.accesses.rejected_as_freed
    text = f"refused, with a pointer into freed device memory: {listing(rejected, 3)}"
    return [(len(rejected), "call", text)]


def _order(process: ProcessTrace) -> _Messages:
    replay, threads = process.replay, process.calls["thread_id"].drop_nulls().n_unique()
    return [
        (
            replay.streams.unknown_flags,
            "stream",
            "its flags are unknown, so it may synchronise with the null stream",
        ),
        (
            replay.counts.may_block,
            "transfer",
            "the host may have waited for it, as it does for pageable memory",
        ),
        (
            replay.counts.may_cross,
            "transfer",
            "an end may be on another GPU, so it may synchronise with that GPU's work",
        ),
        (
            replay.counts.external_syncs - replay.counts.opaque_graphs,
            "call",
            "a host function or a wait for a value or shared event may order anything",
        ),
        (
            threads * (threads > 1),
            "thread",
            "locks are not recorded, so one thread's wait may order another's later calls",
        ),
    ]
