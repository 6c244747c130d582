"""Reconstructs HIP graphs from stream captures and from the calls that build them."""

from dataclasses import dataclass, field, replace

from roclake.dataflow.programs.calls import HipCall
from roclake.dataflow.programs.effects import bare_name
from roclake.dataflow.programs.streams.handles import HandleTable
from roclake.dataflow.programs.streams.schedule import Stream

_WITHOUT_EVENTS = ("Kernel", "Memcpy", "Memset", "Empty")


@dataclass(slots=True)
class HipGraphNode:
    after: tuple[int, ...]
    may_be_after: tuple[int, ...] = ()
    transfer: HipCall | None = None
    """The copy or memset that the node performs, if any."""
    is_wildcard: bool = False


@dataclass(eq=False)
class HipGraph:
    nodes: list[HipGraphNode] = field(default_factory=list)
    is_opaque: bool = False
    """Whether the graph may do something that `nodes` does not describe."""
    has_unknown_edges: bool = False
    changes_seen: int = 0
    last_launch: int | None = None


@dataclass
class StreamCapture:
    graph: HipGraph
    tails: tuple[int, ...] = ()
    ends_in_kernels: bool = False
    """Whether its only tail is a series of kernels that nothing else depends on."""

    def add(self, transfer: HipCall | None) -> None:
        """Add a transfer, or a kernel if `transfer` is None. Consecutive kernels share a node."""
        if transfer or not self.ends_in_kernels:
            self.graph.nodes.append(HipGraphNode(self.tails, (), transfer, transfer is None))
            self.tails, self.ends_in_kernels = (len(self.graph.nodes) - 1,), transfer is None


class HipGraphs:
    def __init__(self) -> None:
        self.captures: dict[Stream, StreamCapture] = {}
        self.captured_events: dict[int, StreamCapture] = {}
        self.definitions: HandleTable[HipGraph] = HandleTable()
        self.instances: HandleTable[HipGraph] = HandleTable()
        self._changes = 0

    def begin_capture(self, call: HipCall, stream: Stream | None) -> None:
        if stream:
            if is_into_graph := "ToGraph" in call.function:
                self.change_any(call)
            self.captures[stream] = StreamCapture(self._new(is_opaque=is_into_graph))

    def end_capture(self, call: HipCall, stream: Stream | None) -> None:
        capture = self.captures.get(stream) if stream else None
        graph = capture.graph if capture else self._new(is_opaque=True)
        self.captures = {s: c for s, c in self.captures.items() if c.graph is not graph}
        self.captured_events = {
            event: c for event, c in self.captured_events.items() if c.graph is not graph
        }
        if not call.status:
            self.definitions.add(call.stored, graph)

    def record_event(self, event: int, capture: StreamCapture) -> None:
        capture.ends_in_kernels = False
        self.captured_events[event] = replace(capture)

    def stream_wait_event(self, event: int, stream: Stream) -> None:
        """Make the stream join the capture in which the event was recorded."""
        recorded = self.captured_events[event]
        capture = self.captures.setdefault(stream, StreamCapture(recorded.graph))
        if capture.graph is not recorded.graph:
            self.mark_captures_opaque()
            return
        capture.tails = tuple(dict.fromkeys((*capture.tails, *recorded.tails)))
        capture.ends_in_kernels = False

    def mark_captures_opaque(self, call: HipCall | None = None) -> None:
        for capture in self.captures.values():
            capture.graph.is_opaque = True

    def create(self, call: HipCall) -> None:
        is_empty = bare_name(call.function) == "GraphCreate"
        self.definitions.add(call.stored, self._new(is_opaque=not is_empty))

    def add_node(self, call: HipCall) -> None:
        """Add a node. Only its number of dependencies is known, so only 0 or all are definite."""
        if not (graph := self._graph(call.first)):
            self.change_any(call)
            return
        name = bare_name(call.function)
        if call.second == 0:
            node = HipGraphNode(())
        elif call.second == len(graph.nodes):
            node = HipGraphNode(tuple(range(len(graph.nodes))))
        else:
            node = HipGraphNode((), _possible_predecessors(graph))
        if name == "GraphAddMemcpyNode1D":
            node.transfer = call._replace(
                destination_address=call.third, source_address=call.fourth, bytes=call.fifth
            )
        else:
            node.is_wildcard = "Empty" not in name
            graph.is_opaque |= not any(kind in name for kind in _WITHOUT_EVENTS)
        graph.nodes.append(node)

    def add_dependencies(self, call: HipCall) -> None:
        if graph := self._graph(call.first):
            graph.has_unknown_edges = True
        else:
            self.change_any(call)

    def change_any(self, call: HipCall) -> None:
        """Assume that every graph has changed, since a node's handle does not name its graph."""
        self._changes += 1

    def instantiate(self, call: HipCall) -> None:
        graph = self._graph(call.first)
        if not graph or graph.is_opaque or graph.changes_seen != self._changes:
            instance = HipGraph(is_opaque=True)
        else:
            instance = replace(graph, nodes=graph.nodes.copy())
        self.instances.add(call.stored, instance)

    def change_instance(self, call: HipCall) -> None:
        if instance := self.instance(call):
            instance.is_opaque = True

    def instance(self, call: HipCall) -> HipGraph | None:
        return None if call.first is None else self.instances.find(call.first)

    def _new(self, is_opaque: bool) -> HipGraph:
        return HipGraph(is_opaque=is_opaque, changes_seen=self._changes)

    def _graph(self, handle: int | None) -> HipGraph | None:
        if handle not in self.definitions.known and self.captures:
            # The handle may be that of a graph under capture, which a library can fetch and extend.
            self.mark_captures_opaque()
            return None
        return None if handle is None else self.definitions.find(handle)


def _possible_predecessors(graph: HipGraph) -> tuple[int, ...]:
    """Return a few nodes which, between them, may follow all the other nodes."""
    ends = []
    for index in reversed(range(len(graph.nodes))):
        ends.append(index)
        if graph.nodes[index].may_be_after or len(graph.nodes[index].after) == index:
            break
    return tuple(ends)
