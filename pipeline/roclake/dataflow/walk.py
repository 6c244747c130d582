"""Visits a control graph's operations in topological order, without recursion."""

from dataclasses import dataclass, field

from roclake.dataflow.graph import BODY, Branch, ControlGraph
from roclake.errors import RecordingError
from roclake.text import listing


@dataclass
class Walk:
    order: list[int] = field(default_factory=list)
    """The operations in visiting order. A step is an index here. Branches follow their owner."""
    last_steps: dict[int, int] = field(default_factory=dict)
    """For each operation with branches, the step of the last operation nested in it."""
    bodies: dict[int, range] = field(default_factory=dict)


@dataclass(slots=True)
class _Level:
    """A branch that is being walked. A wave is the operations that become ready together."""

    owner: int | None
    branches: list[Branch]
    is_traced: bool
    branch: Branch | None = None
    first_step: int = 0
    wave: list[int] = field(default_factory=list)
    ready: list[int] = field(default_factory=list)


def walk(graph: ControlGraph) -> Walk:
    """Visit the graph. Each wave is sorted, so the order of the edges makes no difference."""
    successors, in_degrees = _edges(graph)
    result, branches = Walk(), graph.branches
    roots = [node for node, count in enumerate(in_degrees) if not count]
    levels = [_Level(None, [], True, ready=roots)]
    while levels:
        level = levels[-1]
        is_traced = level.is_traced and (level.branch is None or level.branch.is_traced)
        if level.wave or level.ready:
            if not level.wave:
                level.wave, level.ready = sorted(level.ready, reverse=True), []
            node = level.wave.pop()
            if is_traced:
                result.order.append(node)
            if node in branches:
                levels.append(_Level(node, branches[node][::-1], is_traced))
                continue
        elif _enter_next_branch(graph, level, in_degrees, result):
            continue
        else:
            levels.pop()
            if level.owner is None:
                break
            node, level = level.owner, levels[-1]
            result.last_steps[node] = len(result.order) - 1
        for successor in successors[node]:
            in_degrees[successor] -= 1
            if not in_degrees[successor]:
                level.ready.append(successor)
    if any(in_degrees):
        raise _cycle_error(graph, in_degrees) or RecordingError("some operations can never start")
    return result


def _edges(graph: ControlGraph) -> tuple[list[list[int]], list[int]]:
    """Return each operation's successors, and the number of edges that lead to it."""
    size = len(graph.after)
    successors: list[list[int]] = [[] for _ in range(size)]
    for node, earlier in enumerate(graph.after):
        for other in earlier:
            if not 0 <= other < size:
                raise RecordingError(f"{graph.name(node)} follows {other}, which does not exist")
            successors[other].append(node)
    in_degrees = list(map(len, graph.after))
    for owner, branches in graph.branches.items():
        for head in (head for branch in branches for head in branch.heads):
            if not 0 <= head < size:
                raise RecordingError(f"{graph.name(owner)} holds {head}, which does not exist")
            in_degrees[head] += 1
    return successors, in_degrees


def _enter_next_branch(
    graph: ControlGraph, level: _Level, in_degrees: list[int], result: Walk
) -> bool:
    if level.owner is not None and level.branch:
        for head in level.branch.heads:
            if in_degrees[head]:
                raise _cycle_error(graph, in_degrees, level.owner, head) or RecordingError(
                    f"{graph.name(head)} is in the {level.branch.kind} of "
                    f"{graph.name(level.owner)}, but waits for an operation that comes later"
                )
        if level.branch.kind == BODY:
            result.bodies[level.owner] = range(level.first_step, len(result.order))
    if not level.branches:
        return False
    level.branch, level.first_step = level.branches.pop(), len(result.order)
    for head in level.branch.heads:
        in_degrees[head] -= 1
        if not in_degrees[head]:
            level.ready.append(head)
    return True


def _cycle_error(
    graph: ControlGraph, in_degrees: list[int], *nesting: int
) -> RecordingError | None:
    """Return an error that names a cycle among the unvisited operations, or None if there is none.

    `nesting` is an operation and the head of one of its branches. It counts as a further edge,
    because the operation cannot end before that head has.
    """
    earlier = {node: [*graph.after[node]] for node, count in enumerate(in_degrees) if count}
    for owner, branches in graph.branches.items():
        for head in (head for branch in branches for head in branch.heads):
            if head in earlier and owner in earlier:
                earlier[head].append(owner)
    if nesting:
        earlier[nesting[0]] = [nesting[1]]
    path: dict[int, None] = {}
    node = nesting[1] if nesting else next(iter(earlier))
    while node not in path:
        path[node] = None
        blockers = [other for other in earlier[node] if other in earlier]
        if not blockers:
            return None
        node = blockers[0]
    nodes = list(path)
    cycle = nodes[nodes.index(node) :][::-1]
    return RecordingError(f"the graph has a cycle through {listing(map(graph.name, cycle), 8)}")
