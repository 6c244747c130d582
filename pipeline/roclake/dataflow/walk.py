"""Visiting a control graph's operations, each after all its predecessors."""

from dataclasses import dataclass, field

from roclake.dataflow.graph import BODY, Branch, ControlGraph
from roclake.errors import RecordingError
from roclake.text import listing


@dataclass
class Walk:
    order: list[int] = field(default_factory=list)
    """A step is a place in this list. An operation's branches come straight after it."""
    last_steps: dict[int, int] = field(default_factory=dict)
    """Of each operation with branches."""
    bodies: dict[int, range] = field(default_factory=dict)


@dataclass(slots=True)
class _Level:
    """A branch that is being walked, in waves of the operations that are ready together."""

    owner: int | None
    branches: list[Branch]
    is_traced: bool
    branch: Branch | None = None
    first_step: int = 0
    wave: list[int] = field(default_factory=list)
    ready: list[int] = field(default_factory=list)


def walk(graph: ControlGraph) -> Walk:
    """Each wave is taken in ascending order, whatever the order of the edges."""
    followers, waits = _edges(graph)
    done, branches = Walk(), graph.branches
    roots = [node for node, count in enumerate(waits) if not count]
    levels = [_Level(None, [], True, ready=roots)]
    while levels:
        level = levels[-1]
        is_traced = level.is_traced and (level.branch is None or level.branch.is_traced)
        if level.wave or level.ready:
            if not level.wave:
                level.wave, level.ready = sorted(level.ready, reverse=True), []
            node = level.wave.pop()
            if is_traced:
                done.order.append(node)
            if node in branches:
                levels.append(_Level(node, branches[node][::-1], is_traced))
                continue
        elif _enter_next_branch(graph, level, waits, done):
            continue
        else:
            levels.pop()
            if level.owner is None:
                break
            node, level = level.owner, levels[-1]
            done.last_steps[node] = len(done.order) - 1
        for follower in followers[node]:
            waits[follower] -= 1
            if not waits[follower]:
                level.ready.append(follower)
    if any(waits):
        raise _cycle_error(graph, waits) or RecordingError("some operations can never start")
    return done


def _edges(graph: ControlGraph) -> tuple[list[list[int]], list[int]]:
    """What follows each operation, and how many edges lead to it."""
    size = len(graph.after)
    followers: list[list[int]] = [[] for _ in range(size)]
    for node, earlier in enumerate(graph.after):
        for other in earlier:
            if not 0 <= other < size:
                raise RecordingError(f"{graph.name(node)} follows {other}, which does not exist")
            followers[other].append(node)
    waits = list(map(len, graph.after))
    for owner, branches in graph.branches.items():
        for head in (head for branch in branches for head in branch.heads):
            if not 0 <= head < size:
                raise RecordingError(f"{graph.name(owner)} holds {head}, which does not exist")
            waits[head] += 1
    return followers, waits


def _enter_next_branch(graph: ControlGraph, level: _Level, waits: list[int], done: Walk) -> bool:
    if level.owner is not None and level.branch:
        for head in level.branch.heads:
            if waits[head]:
                raise _cycle_error(graph, waits, level.owner, head) or RecordingError(
                    f"{graph.name(head)} is in the {level.branch.kind} of "
                    f"{graph.name(level.owner)}, but waits for an operation that comes later"
                )
        if level.branch.kind == BODY:
            done.bodies[level.owner] = range(level.first_step, len(done.order))
    if not level.branches:
        return False
    level.branch, level.first_step = level.branches.pop(), len(done.order)
    for head in level.branch.heads:
        waits[head] -= 1
        if not waits[head]:
            level.ready.append(head)
    return True


def _cycle_error(graph: ControlGraph, waits: list[int], *nesting: int) -> RecordingError | None:
    """Follows the edges backwards among operations that still wait, until one comes up again.

    `nesting` is an operation and a head of its branch, which it waits for in order to end.
    """
    earlier = {node: [*graph.after[node]] for node, count in enumerate(waits) if count}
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
