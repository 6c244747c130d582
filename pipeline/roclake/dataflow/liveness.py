"""Computes how long each coordinate is live, and where it can be released."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from roclake.dataflow.graph import Access, Record
from roclake.dataflow.trace import Trace


@dataclass
class LiveRange:
    coordinate: int
    first_step: int
    last_step: int
    release_after: dict[int, None]
    """The sibling operations that together contain every use, in order."""


@dataclass(eq=False)
class _ConditionalBranch:
    """The body or the else-branch of a conditional. It ends before the step `stop`."""

    stop: int
    outer: "_ConditionalBranch | None"
    alternative: "_ConditionalBranch | None" = None
    """For an else-branch, the body of the same conditional."""


def live_ranges(trace: Trace[Record]) -> list[LiveRange]:
    """Return each coordinate's live range, widened to every loop that its value must survive."""
    steps, release_depths = trace.steps, _release_depths(trace)
    ranges = {each: LiveRange(each, len(steps), -1, {}) for each in trace.by_coordinate}
    for record, path, loop_depths in _with_ancestors(trace):
        live, depth = ranges[record.coordinate], release_depths[record.coordinate]
        live.release_after[path[depth]] = None
        index = bisect_left(loop_depths, depth)
        if index < len(loop_depths):
            loop = path[loop_depths[index]]
            first, last = steps[loop], trace.last_step(loop)
        else:
            first = last = steps[record.control]
        live.first_step, live.last_step = min(live.first_step, first), max(live.last_step, last)
    return sorted(ranges.values(), key=lambda live: (live.first_step, live.coordinate))


def peak(ranges: list[LiveRange]) -> tuple[int, int | None]:
    """Return the most coordinates that are live at once, and the first step at which they are."""
    changes = Counter(live.first_step for live in ranges)
    changes.subtract(live.last_step + 1 for live in ranges)
    steps = sorted(changes)
    counts = list(accumulate(changes[step] for step in steps))
    return (max(counts), steps[counts.index(max(counts))]) if counts else (0, None)


def _release_depths(trace: Trace[Record]) -> dict[int, int]:
    """Return, for each coordinate, the nesting depth at which it can be released."""
    release_depths, branches = {}, _innermost_branches(trace)
    for record, path, loop_depths in _with_ancestors(trace):
        records = trace.by_coordinate[record.coordinate]
        if record is not records[-1]:
            continue
        first = records[0].control
        depth = bisect_right(path, trace.steps[first], key=trace.steps.__getitem__)
        if depth and _spans_branches(trace, path[depth - 1], records):
            depth -= 1
        if loop_depths and _may_be_read_first(trace, records, branches):
            depth = min(depth, loop_depths[0])
        release_depths[record.coordinate] = depth
    return release_depths


def _spans_branches(trace: Trace[Record], owner: int, records: list[Record]) -> bool:
    """Return whether the uses, which all lie within `owner`, are not confined to one branch."""
    first, last = records[0].control, records[-1].control
    body = trace.body(owner)
    return first == owner or (trace.steps[first] in body) != (trace.steps[last] in body)


def _may_be_read_first(
    trace: Trace[Record], records: list[Record], branches: list[_ConditionalBranch | None]
) -> bool:
    """Return whether some path through the conditionals reads the coordinate before writing it."""
    if _is_loop_counter(trace, records):
        return False  # The loop's initialiser writes it, but initialisers are not traced.
    written: set[_ConditionalBranch] = set()
    written_until = 0
    for record in records:
        if (step := trace.steps[record.control]) < written_until:
            continue
        if record.access is not Access.WRITE:
            return True
        branch = branches[step]
        while branch and branch.alternative in written:
            branch = branch.outer
        if not branch:
            return False
        written.add(branch)
        written_until = branch.stop
    return False


def _is_loop_counter(trace: Trace[Record], records: list[Record]) -> bool:
    """Return whether the first use is a loop's condition, and that loop writes the coordinate."""
    loop = records[0].control
    return loop in trace.graph.loops and any(
        each.access is not Access.READ and trace.steps[each.control] <= trace.last_step(loop)
        for each in records
    )


def _innermost_branches(trace: Trace[Record]) -> list[_ConditionalBranch | None]:
    """Return, for each step, the innermost conditional branch that contains it."""
    branches: list[_ConditionalBranch | None] = []
    open_branches: list[_ConditionalBranch] = []
    for step, node in enumerate(trace.walk.order):
        while open_branches and open_branches[-1].stop <= step:
            open_branches.pop()
        branches.append(outer := open_branches[-1] if open_branches else None)
        if node in trace.graph.choices:
            body = _ConditionalBranch(trace.body(node).stop, outer)
            otherwise = _ConditionalBranch(trace.last_step(node) + 1, outer, alternative=body)
            open_branches += otherwise, body
    return branches


def _with_ancestors(trace: Trace[Record]) -> Iterator[tuple[Record, list[int], list[int]]]:
    """Yield each record, the operations that enclose it, and which of those are loops.

    The operations run from the outermost to the record's own, and loops are indices into them.
    """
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
