"""Builds the control graph of a program's streams and host threads.

An edge is either definite or possible. A race is reported only if no edge of either kind orders the
accesses. A claim that nothing ran between two operations uses only definite edges.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from roclake.dataflow.graph import ControlGraph

NO_NODE = -1
Thread = int | None


@dataclass(eq=False, slots=True)
class Stream:
    devices: list["Device"]
    """The devices that it may belong to."""
    is_blocking: bool | None
    """Whether it synchronises with the null stream, or None if that is not known."""
    is_null: bool = False
    tail: int = NO_NODE
    """Its latest operation. The fields below hold what it already follows, to avoid more edges."""
    host_seen: int = NO_NODE
    any_host_seen: int = NO_NODE
    nulls_seen: dict["Device", int] = field(default_factory=dict)

    @property
    def definitely_blocks(self) -> bool:
        return self.is_blocking is True and len(self.devices) == 1


class Device:
    def __init__(self) -> None:
        self.null = Stream([self], is_blocking=True, is_null=True)
        self.since_null: dict[Stream, None] = {}
        """The streams that may be blocking and were given work after the null stream last was."""
        self.since_idle: dict[Stream, None] = {}
        """The streams that were given work after `idle`, the latest wait for the whole device."""
        self.idle = NO_NODE


class Schedule:
    """Numbers operations in the order of the calls, so every edge leads to a higher number."""

    def __init__(self) -> None:
        self.definite: list[Sequence[int]] = []
        self.possible: dict[int, Sequence[int]] = {}
        self.waits: dict[Thread, list[tuple[int, int]]] = defaultdict(list)
        """Each thread's definite waits, with the times at which they returned."""
        self._hosts: dict[Thread, int] = {}
        # One thread's wait may order another's calls through a lock, which is never recorded.
        self._any_host = NO_NODE
        self._unawaited: dict[Stream, None] = {}
        self._external_syncs: dict[Stream, None] = {}

    def graph(self) -> ControlGraph:
        """Return the graph with both definite and possible edges."""
        after = self.definite.copy()
        for node, earlier in self.possible.items():
            after[node] = (*after[node], *earlier)
        return ControlGraph(after)

    def add(self, definite: Iterable[int], possible: Iterable[int] = ()) -> int:
        node = len(self.definite)
        self.definite.append(tuple([each for each in definite if each != NO_NODE]))
        if possible and (rest := tuple([each for each in possible if each != NO_NODE])):
            self.possible[node] = rest
        return node

    def host(self, thread: Thread) -> int:
        return self._hosts.get(thread, NO_NODE)

    def enqueue(self, stream: Stream, thread: Thread, awaited: int = NO_NODE) -> int:
        if self._external_syncs:
            self.may_wait_for_all(thread)
        definite, possible = [stream.tail, awaited], []
        host = self._hosts.get(thread, NO_NODE)
        if host != stream.host_seen:
            stream.host_seen = host
            definite.append(host)
        if self._any_host not in (host, stream.any_host_seen):
            stream.any_host_seen = self._any_host
            possible.append(self._any_host)
        for device in stream.devices:
            device.since_idle[stream] = None
            if stream.is_null:
                for other in device.since_null:
                    (definite if other.definitely_blocks else possible).append(other.tail)
                device.since_null.clear()
            elif stream.is_blocking is not False:
                device.since_null[stream] = None
                if stream.nulls_seen.get(device, NO_NODE) != device.null.tail:
                    stream.nulls_seen[device] = device.null.tail
                    (definite if stream.definitely_blocks else possible).append(device.null.tail)
        self._unawaited[stream] = None
        stream.tail = self.add(definite, possible)
        return stream.tail

    def external_sync(self, stream: Stream) -> None:
        """Assume that any two operations may be ordered, until the stream has been waited for."""
        self._external_syncs[stream] = None

    def wait(self, thread: Thread, node: int, end_ns: int | None) -> None:
        host = self._advance(thread, [node], [])
        if end_ns is not None:
            self.waits[thread].append((host, end_ns))

    def may_wait(self, thread: Thread, *nodes: int) -> None:
        self._advance(thread, [], [*nodes])

    def may_wait_for_all(self, thread: Thread) -> None:
        if self._unawaited:
            self.may_wait(thread, *(stream.tail for stream in self._unawaited))
            self._unawaited.clear()

    def wait_for_stream(self, thread: Thread, stream: Stream, end_ns: int | None) -> None:
        self._finish_external_syncs(thread, [stream])
        self.wait(thread, stream.tail, end_ns)
        self._unawaited.pop(stream, None)

    def wait_for_device(self, thread: Thread, device: Device, end_ns: int | None) -> None:
        if streams := device.since_idle:
            definite = [stream for stream in streams if len(stream.devices) == 1]
            self._finish_external_syncs(thread, definite)
            possible = [stream.tail for stream in streams if len(stream.devices) > 1]
            device.idle = self.add([device.idle, *(stream.tail for stream in definite)], possible)
            for stream in streams:
                self._unawaited.pop(stream, None)
            streams.clear()
        self.wait(thread, device.idle, end_ns)

    def _finish_external_syncs(self, thread: Thread, streams: list[Stream]) -> None:
        if self._external_syncs:
            self.may_wait_for_all(thread)
            for stream in streams:
                self._external_syncs.pop(stream, None)

    def _advance(self, thread: Thread, definite: list[int], possible: list[int]) -> int:
        host = self._hosts.get(thread, NO_NODE)
        if self._any_host != host:
            possible.append(self._any_host)
        self._hosts[thread] = self._any_host = self.add([host, *definite], possible)
        return self._any_host
