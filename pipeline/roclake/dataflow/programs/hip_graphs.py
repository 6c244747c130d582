"""HIP's own graphs, as far as their captures and the calls that build them show."""

from dataclasses import dataclass, field, replace

from roclake.dataflow.programs.calls import Call
from roclake.dataflow.programs.functions import bare_name
from roclake.dataflow.programs.handles import Handles
from roclake.dataflow.programs.schedule import Stream

_WITHOUT_EVENTS = ("Kernel", "Memcpy", "Memset", "Empty")


@dataclass(slots=True)
class Node:
    after: tuple[int, ...]
    may_be_after: tuple[int, ...] = ()
    transfer: Call | None = None
    """A copy or memset."""
    touches_anything: bool = False


@dataclass(eq=False)
class HipGraph:
    nodes: list[Node] = field(default_factory=list)
    is_opaque: bool = False
    """Whether it holds something that `nodes` does not say."""
    has_unknown_edges: bool = False
    changes_seen: int = 0
    last_launch: int | None = None


@dataclass
class Capture:
    graph: HipGraph
    tails: tuple[int, ...] = ()
    is_in_kernels: bool = False
    """Whether its one tail is a run of kernels that nothing else depends on."""

    def add(self, transfer: Call | None) -> None:
        """A kernel, where there is no transfer. Kernels in a row are one node."""
        if transfer or not self.is_in_kernels:
            self.graph.nodes.append(Node(self.tails, (), transfer, transfer is None))
            self.tails, self.is_in_kernels = (len(self.graph.nodes) - 1,), transfer is None


class HipGraphs:
    def __init__(self) -> None:
        self.captures: dict[Stream, Capture] = {}
        self.captured_events: dict[int, Capture] = {}
        self._graphs: Handles[HipGraph] = Handles()
        self._instances: Handles[HipGraph] = Handles()
        self._changes = 0

    def begin_capture(self, call: Call, stream: Stream) -> None:
        if is_into_graph := "ToGraph" in call.function:
            self.change_any(call)
        self.captures[stream] = Capture(self._new(is_opaque=is_into_graph))

    def end_capture(self, call: Call, stream: Stream | None) -> None:
        capture = self.captures.get(stream) if stream else None
        graph = capture.graph if capture else self._new(is_opaque=True)
        self.captures = {s: c for s, c in self.captures.items() if c.graph is not graph}
        self.captured_events = {
            event: c for event, c in self.captured_events.items() if c.graph is not graph
        }
        if not call.status:
            self._graphs.add(call.stored, graph)

    def record_event(self, event: int, capture: Capture) -> None:
        capture.is_in_kernels = False
        self.captured_events[event] = replace(capture)

    def await_event(self, event: int, stream: Stream) -> None:
        """The stream joins the event's capture."""
        recorded = self.captured_events[event]
        capture = self.captures.setdefault(stream, Capture(recorded.graph))
        if capture.graph is not recorded.graph:
            self.obscure_captures()
            return
        capture.tails = tuple(dict.fromkeys((*capture.tails, *recorded.tails)))
        capture.is_in_kernels = False

    def obscure_captures(self, call: Call | None = None) -> None:
        for capture in self.captures.values():
            capture.graph.is_opaque = True

    def create(self, call: Call) -> None:
        is_empty = bare_name(call.function) == "GraphCreate"
        self._graphs.add(call.stored, self._new(is_opaque=not is_empty))

    def destroy(self, call: Call) -> None:
        self._graphs.remove(call.first)

    def add_node(self, call: Call) -> None:
        """Dependencies lie behind a pointer, so only none and all are certain."""
        if not (graph := self._graph(call.first)):
            self.change_any(call)
            return
        name = bare_name(call.function)
        if call.second == 0:
            node = Node(())
        elif call.second == len(graph.nodes):
            node = Node(tuple(range(len(graph.nodes))))
        else:
            node = Node((), _ends(graph))
        if name == "GraphAddMemcpyNode1D":
            node.transfer = call._replace(
                destination_address=call.third, source_address=call.fourth, bytes=call.fifth
            )
        else:
            node.touches_anything = "Empty" not in name
            graph.is_opaque |= not any(kind in name for kind in _WITHOUT_EVENTS)
        graph.nodes.append(node)

    def add_edges(self, call: Call) -> None:
        if graph := self._graph(call.first):
            graph.has_unknown_edges = True
        else:
            self.change_any(call)

    def change_any(self, call: Call) -> None:
        """A node's handle does not say which graph it is in."""
        self._changes += 1

    def instantiate(self, call: Call) -> None:
        graph = self._graph(call.first)
        if not graph or graph.is_opaque or graph.changes_seen != self._changes:
            instance = HipGraph(is_opaque=True)
        else:
            instance = replace(graph, nodes=graph.nodes.copy())
        self._instances.add(call.stored, instance)

    def change_instance(self, call: Call) -> None:
        if instance := self.instance(call):
            instance.is_opaque = True

    def destroy_instance(self, call: Call) -> None:
        self._instances.remove(call.first)

    def instance(self, call: Call) -> HipGraph | None:
        return None if call.first is None else self._instances.find(call.first)

    def _new(self, is_opaque: bool) -> HipGraph:
        return HipGraph(is_opaque=is_opaque, changes_seen=self._changes)

    def _graph(self, handle: int | None) -> HipGraph | None:
        if handle not in self._graphs.known and self.captures:
            # It may be the graph of a capture, which a library can ask for and add to.
            self.obscure_captures()
            return None
        return None if handle is None else self._graphs.find(handle)


def _ends(graph: HipGraph) -> tuple[int, ...]:
    """Nodes that between them may be after all the others."""
    ends = []
    for place in reversed(range(len(graph.nodes))):
        ends.append(place)
        if graph.nodes[place].may_be_after or len(graph.nodes[place].after) == place:
            break
    return tuple(ends)
