"""Reports, as diagnostics, what a recording leaves unknown."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from roclake.dataflow.programs.process_trace import ProcessTrace
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.text import counted, listing

_NOT_CHECKED = "unwritten reads, unread writes and idle buffers were not looked for"
_NO_LEAKS = "leaks were not looked for"
# Each message has a count, the noun that it counts (or ""), and its text.
_Messages = Iterator[tuple[int, str, str]]


def _missing_calls(process: ProcessTrace) -> _Messages:
    yield bool(process.missing_calls), "", f"{process.missing_calls}, so leaks, {_NOT_CHECKED}"
    yield not process.context.is_complete, "", f"the run is incomplete, so {_NO_LEAKS}"


def _details(process: ProcessTrace) -> _Messages:
    replay, memory = process.replay, process.memory
    without_status = process.calls.drop_nulls("call")["status"].null_count()
    yield without_status, "", "no status was recorded, so each call is assumed to have succeeded"
    addressless = sum(not each.merged_into for each in memory.addressless)
    yield addressless, "allocation", "the address is unknown, so no access is tied to it"
    streamless = replay.counts.streamless - replay.unknown_functions.total()
    yield streamless, "call", "the stream or event is unknown, so each may order anything"
    yield memory.has_unknown_frees, "", f"it is not known what some calls freed, so {_NO_LEAKS}"
    if not replay.streams.knows_devices:
        yield 1, "", f"it is not known which GPU each call went to, so {_NOT_CHECKED}"


def _accesses(process: ProcessTrace) -> _Messages:
    replay, memory = process.replay, process.memory
    yield replay.counts.launches, "kernel launch", "each may access any buffer"
    yield replay.counts.graph_launches, "graph launch", "its kernels may access any buffer"
    yield replay.counts.opaque_graphs, "graph launch", "the graph's nodes are not known"
    text = "an end of the copy or memset is unknown, so it may access any buffer"
    yield replay.accesses.unknown_transfers, "transfer", text
    unknown = replay.unknown_functions
    yield unknown.total(), "call", f"{listing(sorted(unknown))} may do anything"
    if outside := process.context.outside_access:
        yield 1, "", f"{outside} may access device memory without a HIP call, so {_NOT_CHECKED}"
    is_exposed = memory.are_all_exposed or memory.are_addressless_exposed
    text = f"some buffers may be shared with another process or device, and there {_NOT_CHECKED}"
    yield is_exposed or any(each.is_exposed for each in memory.buffers), "", text


def _order(process: ProcessTrace) -> _Messages:
    counts, threads = process.replay.counts, process.calls["thread_id"].drop_nulls().n_unique()
    text = "its flags are unknown, so it may synchronise with the null stream"
    yield process.replay.streams.unknown_flags, "stream", text
    text = "the host may have waited for it, as it does for pageable memory"
    yield counts.may_block, "transfer", text
    text = "an end may be on another GPU, so it may synchronise with that GPU's work"
    yield counts.may_cross, "transfer", text
    text = "a host function or a wait for a value or shared event may order anything"
    yield counts.external_syncs - counts.opaque_graphs, "call", text
    text = "locks are not recorded, so one thread's wait may order another's later calls"
    yield threads if threads > 1 else 0, "thread", text


def _rejections(process: ProcessTrace) -> _Messages:
    rejected = process.replay.accesses.rejected_as_freed
    text = f"refused, with a pointer into freed device memory: {listing(rejected, 3)}"
    yield len(rejected), "call", text


_MESSAGES = {
    Code.CALLS_UNSEEN: _missing_calls,
    Code.CALL_DETAILS_UNKNOWN: _details,
    Code.ACCESSES_UNKNOWN: _accesses,
    Code.ORDER_UNKNOWN: _order,
    Code.FREED_POINTER_REFUSED: _rejections,
}
CODES = (Code.NO_HIP_CALLS, *_MESSAGES)


class DiagnosticCounts:
    """Sums the counts over processes. Passes repeat the program, so the largest pass is used."""

    def __init__(self) -> None:
        self._counts: dict[tuple[Code, str, str], Counter[int]] = defaultdict(Counter)

    def add(self, process: ProcessTrace, pass_index: int) -> None:
        for code, messages in _MESSAGES.items():
            for count, noun, text in messages(process):
                if count:
                    self._counts[code, noun, text][pass_index] += count

    def summary(self) -> Diagnostics:
        diagnostics = Diagnostics()
        for (code, noun, text), by_pass in self._counts.items():
            count = max(by_pass.values())
            diagnostics.add(code, f"{counted(count, noun)}: {text}" if noun else text, count)
        return diagnostics
