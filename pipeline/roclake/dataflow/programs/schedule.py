"""The control graph that streams and host threads make.

An edge is sure or doubtful. A race needs both kinds to be absent, and a claim that nothing ran
between two operations rests on the sure ones alone.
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
    """Those that it may belong to."""
    is_blocking: bool | None
    """Whether it takes turns with the null stream; None where that is not known."""
    is_null: bool = False
    tail: int = NO_NODE
    host_seen: int = NO_NODE
    any_host_seen: int = NO_NODE
    nulls_seen: dict["Device", int] = field(default_factory=dict)

    @property
    def surely_blocks(self) -> bool:
        return self.is_blocking is True and len(self.devices) == 1


class Device:
    def __init__(self) -> None:
        self.null = Stream([self], is_blocking=True, is_null=True)
        self.since_null: dict[Stream, None] = {}
        self.since_idle: dict[Stream, None] = {}
        self.idle = NO_NODE


class Schedule:
    """Operations are numbered in the order of the calls, so every edge leads upwards."""

    def __init__(self) -> None:
        self.sure: list[Sequence[int]] = []
        self.doubtful: dict[int, Sequence[int]] = {}
        self.waits: dict[Thread, list[tuple[int, int]]] = defaultdict(list)
        """Each thread's sure waits, and when they returned."""
        self._hosts: dict[Thread, int] = {}
        # Threads can tell each other of a wait through a lock, which no recording shows.
        self._any_host = NO_NODE
        self._unawaited: dict[Stream, None] = {}
        self._gates: dict[Stream, None] = {}

    def graph(self) -> ControlGraph:
        """With the edges of both kinds."""
        after = self.sure.copy()
        for node, earlier in self.doubtful.items():
            after[node] = (*after[node], *earlier)
        return ControlGraph(after)

    def add(self, sure: Iterable[int], doubtful: Iterable[int] = ()) -> int:
        node = len(self.sure)
        self.sure.append(tuple([each for each in sure if each != NO_NODE]))
        if doubtful and (rest := tuple([each for each in doubtful if each != NO_NODE])):
            self.doubtful[node] = rest
        return node

    def host(self, thread: Thread) -> int:
        return self._hosts.get(thread, NO_NODE)

    def enqueue(self, stream: Stream, thread: Thread, awaited: int = NO_NODE) -> int:
        if self._gates:
            self.may_wait_for_all(thread)
        sure, doubtful = [stream.tail, awaited], []
        host = self._hosts.get(thread, NO_NODE)
        if host != stream.host_seen:
            stream.host_seen = host
            sure.append(host)
        if self._any_host not in (host, stream.any_host_seen):
            stream.any_host_seen = self._any_host
            doubtful.append(self._any_host)
        for device in stream.devices:
            device.since_idle[stream] = None
            if stream.is_null:
                for other in device.since_null:
                    (sure if other.surely_blocks else doubtful).append(other.tail)
                device.since_null.clear()
            elif stream.is_blocking is not False:
                device.since_null[stream] = None
                if stream.nulls_seen.get(device, NO_NODE) != device.null.tail:
                    stream.nulls_seen[device] = device.null.tail
                    (sure if stream.surely_blocks else doubtful).append(device.null.tail)
        self._unawaited[stream] = None
        stream.tail = self.add(sure, doubtful)
        return stream.tail

    def gate(self, stream: Stream) -> None:
        """Until the stream has been waited for, anything may be in order with anything."""
        self._gates[stream] = None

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
        self._open_gates(thread, [stream])
        self.wait(thread, stream.tail, end_ns)
        self._unawaited.pop(stream, None)

    def wait_for_device(self, thread: Thread, device: Device, end_ns: int | None) -> None:
        if streams := device.since_idle:
            sure = [stream for stream in streams if len(stream.devices) == 1]
            self._open_gates(thread, sure)
            doubtful = [stream.tail for stream in streams if len(stream.devices) > 1]
            device.idle = self.add([device.idle, *(stream.tail for stream in sure)], doubtful)
            for stream in streams:
                self._unawaited.pop(stream, None)
            streams.clear()
        self.wait(thread, device.idle, end_ns)

    def _open_gates(self, thread: Thread, streams: list[Stream]) -> None:
        if self._gates:
            self.may_wait_for_all(thread)
            for stream in streams:
                self._gates.pop(stream, None)

    def _advance(self, thread: Thread, sure: list[int], doubtful: list[int]) -> int:
        host = self._hosts.get(thread, NO_NODE)
        if self._any_host != host:
            doubtful.append(self._any_host)
        self._hosts[thread] = self._any_host = self.add([host, *sure], doubtful)
        return self._any_host
