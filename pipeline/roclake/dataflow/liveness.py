"""How long each coordinate must be kept, and where it can be released."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from roclake.dataflow.graph import Access, Record
from roclake.dataflow.trace import Trace


@dataclass
class LiveRange:
    coordinate: int
    first_use: int
    last_use: int
    first_step: int
    last_step: int
    release_after: list[int]
    """Operations side by side in one body, which between them hold every use."""


@dataclass(eq=False)
class _Arm:
    """A conditional's body or else-branch, which ends before the step `stop`."""

    stop: int
    outer: "_Arm | None"
    alternative: "_Arm | None" = None
    """An else-branch's body."""


def live_ranges(trace: Trace[Record]) -> list[LiveRange]:
    """A range takes in each loop that the coordinate's value must outlast or pass around."""
    steps, uses = trace.steps, trace.by_coordinate
    homes = _homes(trace)
    ranges = {
        coordinate: LiveRange(
            coordinate, own[0].control, own[-1].control, len(steps), -1, release_after=[]
        )
        for coordinate, own in uses.items()
    }
    holders: dict[int, dict[int, None]] = defaultdict(dict)
    for record, path, loop_depths in _with_ancestors(trace):
        live, depth = ranges[record.coordinate], homes[record.coordinate]
        holders[record.coordinate][path[depth]] = None
        place = bisect_left(loop_depths, depth)
        if place < len(loop_depths):
            loop = path[loop_depths[place]]
            first, last = steps[loop], trace.last_step(loop)
        else:
            first = last = steps[record.control]
        live.first_step, live.last_step = min(live.first_step, first), max(live.last_step, last)
    for coordinate, live in ranges.items():
        live.release_after = list(holders[coordinate])
    return sorted(ranges.values(), key=lambda live: (live.first_step, live.coordinate))


def peak(ranges: list[LiveRange]) -> tuple[int, int | None]:
    """The most coordinates that are live at once, and the first step at which they are."""
    changes = Counter(live.first_step for live in ranges)
    changes.subtract(live.last_step + 1 for live in ranges)
    steps = sorted(changes)
    counts = list(accumulate(changes[step] for step in steps))
    return (max(counts), steps[counts.index(max(counts))]) if counts else (0, None)


def _homes(trace: Trace[Record]) -> dict[int, int]:
    """For each coordinate, the depth of the operations after which it can be released."""
    homes, arms = {}, _arms(trace)
    for record, path, loop_depths in _with_ancestors(trace):
        own = trace.by_coordinate[record.coordinate]
        if record is not own[-1]:
            continue
        first = own[0].control
        shared = bisect_right(path, trace.steps[first], key=trace.steps.__getitem__)
        depth = shared - 1 if shared and _spans_branches(trace, path[shared - 1], own) else shared
        if loop_depths and _comes_from_before(trace, own, arms):
            depth = min(depth, loop_depths[0])
        homes[record.coordinate] = depth
    return homes


def _spans_branches(trace: Trace[Record], holder: int, own: list[Record]) -> bool:
    """Whether the uses, which all lie in this operation, are not all in one of its branches."""
    first, last = own[0].control, own[-1].control
    body = trace.walk.bodies.get(holder, range(0))
    return first == holder or (trace.steps[first] in body) != (trace.steps[last] in body)


def _comes_from_before(trace: Trace[Record], own: list[Record], arms: list[_Arm | None]) -> bool:
    """Whether some way through the conditionals reads it before writing it."""
    if _is_counter(trace, own):
        return False  # It only seems to, because what initialises it is not traced.
    written: set[_Arm] = set()
    written_until = 0
    for record in own:
        if (step := trace.steps[record.control]) < written_until:
            continue
        if record.access is not Access.WRITE:
            return True
        arm = arms[step]
        while arm and arm.alternative in written:
            arm = arm.outer
        if not arm:
            return False
        written.add(arm)
        written_until = arm.stop
    return False


def _is_counter(trace: Trace[Record], own: list[Record]) -> bool:
    """Whether a loop's condition is the first to use it, and that loop changes it."""
    loop = own[0].control
    return loop in trace.graph.loops and any(
        each.access is not Access.READ and trace.steps[each.control] <= trace.last_step(loop)
        for each in own
    )


def _arms(trace: Trace[Record]) -> list[_Arm | None]:
    """For each step, the innermost branch of a conditional that it lies in."""
    arms: list[_Arm | None] = []
    open_arms: list[_Arm] = []
    for step, node in enumerate(trace.walk.order):
        while open_arms and open_arms[-1].stop <= step:
            open_arms.pop()
        arms.append(outer := open_arms[-1] if open_arms else None)
        if node in trace.graph.choices:
            body = _Arm(trace.walk.bodies.get(node, range(0)).stop, outer)
            open_arms += _Arm(trace.last_step(node) + 1, outer, alternative=body), body
    return arms


def _with_ancestors(trace: Trace[Record]) -> Iterator[tuple[Record, list[int], list[int]]]:
    """Each record, the operations from the outermost to its own, and the loops' places in those."""
    path: list[int] = []
    loop_depths: list[int] = []
    step = 0
    for record in trace.records:
        while step <= trace.steps[record.control]:
            while path and trace.last_step(path[-1]) < step:
                if path.pop() in trace.graph.loops:
                    loop_depths.pop()
            if trace.walk.order[step] in trace.graph.loops:
                loop_depths.append(len(path))
            path.append(trace.walk.order[step])
            step += 1
        yield record, path, loop_depths
