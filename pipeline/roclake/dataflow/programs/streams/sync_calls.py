"""Replays the calls that order work: those on streams and events, and the waits."""

from dataclasses import dataclass

from roclake.dataflow.programs.calls import HipCall
from roclake.dataflow.programs.streams.hip_graphs import HipGraphs
from roclake.dataflow.programs.streams.schedule import NO_NODE, Schedule, Stream
from roclake.dataflow.programs.streams.stream_table import StreamTable


@dataclass
class UncertaintyCounts:
    """Counts the calls whose accesses or order the recording leaves uncertain."""

    launches: int = 0
    graph_launches: int = 0
    opaque_graphs: int = 0
    external_syncs: int = 0
    streamless: int = 0
    may_block: int = 0
    may_cross: int = 0


class SyncCalls:
    def __init__(self, device_numbers: list[int] | None) -> None:
        self.schedule, self.streams = Schedule(), StreamTable(device_numbers)
        self.graphs, self.counts = HipGraphs(), UncertaintyCounts()
        self._events: dict[int, int] = {}
        self._has_shared_events = False

    def enqueue(self, call: HipCall, stream: Stream | None, awaited: int = NO_NODE) -> int:
        """Queue an operation and return it. One in an unknown stream may order anything."""
        if stream:
            return self.schedule.enqueue(stream, call.thread_id, awaited)
        self.counts.streamless += 1
        self.graphs.mark_captures_opaque()
        self.may_wait_for_all(call)
        node = self.schedule.enqueue(self.streams.placeholder(call), call.thread_id)
        self.may_wait_for_all(call)
        return node

    def stream(self, call: HipCall) -> Stream | None:
        return self.streams.find(call, call.stream)

    def may_wait_for_all(self, call: HipCall) -> None:
        self.schedule.may_wait_for_all(call.thread_id)

    def wait_for_device(self, call: HipCall) -> None:
        self.schedule.wait_for_device(call.thread_id, self.streams.device(call), call.end_ns)

    def wait_for_stream(self, call: HipCall) -> None:
        if not (stream := self.stream(call)):
            self.may_wait_for_all(call)
            return
        if stream.is_null:
            self.enqueue(call, stream)
        elif stream.is_blocking is not False:
            # Under CUDA this also waits for the null stream, but ROCm's runtime does not.
            nulls = [d.null.tail for d in stream.devices if d.null.tail > stream.tail]
            if nulls:
                self.schedule.may_wait(call.thread_id, *nulls)
        if _has_waited(call):
            self.schedule.wait_for_stream(call.thread_id, stream, call.end_ns)
        else:
            self.schedule.may_wait(call.thread_id, stream.tail)

    def wait_for_events(self, call: HipCall, *events: int | None) -> None:
        for event in events:
            if event is None or (self._has_shared_events and event not in self._events):
                self.may_wait_for_all(call)
            elif event in self._events and _has_waited(call):
                self.schedule.wait(call.thread_id, self._events[event], call.end_ns)
            elif event in self._events:
                self.schedule.may_wait(call.thread_id, self._events[event])

    def destroy_stream(self, call: HipCall) -> None:
        if stream := self.streams.destroy(call):
            self.graphs.captures.pop(stream, None)
            self.schedule.may_wait(call.thread_id, stream.tail)
        elif call.stream is None:
            self.may_wait_for_all(call)

    def record_event(self, call: HipCall) -> None:
        stream = self.stream(call)
        if stream and (capture := self.graphs.captures.get(stream)):
            capture.graph.is_opaque |= bool(call.first) or call.event is None
            self.graphs.record_event(call.event or 0, capture)
        else:
            self.set_event(call.event, self.enqueue(call, stream if call.event else None))

    def set_event(self, event: int | None, node: int) -> None:
        if event:
            self.graphs.captured_events.pop(event, None)
            self._events[event] = node

    def stream_wait_event(self, call: HipCall) -> None:
        stream, event = self.stream(call), call.event or 0
        if stream and event in self.graphs.captured_events and not call.first:
            self.graphs.stream_wait_event(event, stream)
        elif stream in self.graphs.captures:
            self.graphs.mark_captures_opaque()
        elif call.event is None or self._has_shared_events:
            self.external_sync(call, self._events.get(event, NO_NODE))
        else:
            self.enqueue(call, stream, self._events.get(event, NO_NODE))

    def destroy_event(self, call: HipCall) -> None:
        self._events.pop(call.event or 0, None)

    def share_events(self, call: HipCall) -> None:
        self._has_shared_events = True

    def enqueue_no_op(self, call: HipCall) -> None:
        if (stream := self.stream(call)) not in self.graphs.captures:
            self.enqueue(call, stream)

    def external_sync(self, call: HipCall, awaited: int = NO_NODE) -> int | None:
        if (stream := self.stream(call)) in self.graphs.captures:
            self.graphs.mark_captures_opaque()
            return None
        self.counts.external_syncs += 1
        self.schedule.external_sync(stream or self.streams.placeholder(call))
        return self.enqueue(call, stream, awaited)


def _has_waited(call: HipCall) -> bool:
    """Return whether the work had finished when the call returned. A query may say it had not."""
    return call.status == 0 or "Synchronize" in call.function
