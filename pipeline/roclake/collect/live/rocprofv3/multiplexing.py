"""Orders the counter groups of a multiplexed pass, and names the kernels that missed some.

rocprofv3 keeps one position for each GPU of a process, not one for each kernel. Every dispatch that
the filters select takes the next entry of the list, whichever kernel it is. In a loop of two
kernels, a plain list of two groups would therefore give each kernel the same group forever.
"""

import itertools
from collections import Counter
from collections.abc import Sequence

import polars as pl

from roclake.lake.diagnostics import Code, Diagnostics
from roclake.lake.reading import Run
from roclake.lake.tables.raw import COUNTER_SAMPLES, DISPATCHES
from roclake.text import clipped, counted, listing

Group = tuple[str, ...]
_SHORTEST_ROTATION = 11
_MAX_KERNELS_LISTED = 50


def rotation(groups: Sequence[Group]) -> list[Group]:
    """Return the list that rocprofv3 cycles through, in which groups repeat.

    Its length is a prime, so a kernel in a loop visits every entry unless the loop's length is a
    multiple of that prime. Each round starts one group later, so short loops need few launches.
    """
    count = len(groups)
    lengths = itertools.count(max(count, _SHORTEST_ROTATION))
    length = next(n for n in lengths if all(n % divisor for divisor in range(2, n)))
    return [groups[(entry + entry // count) % count] for entry in range(length)]


def check_coverage(run: Run, groups: Sequence[Group], diagnostics: Diagnostics) -> set[str]:
    """Report the kernels that missed some groups, and return the counters that were never read."""
    kernels = _measured_kernels(run)
    if kernels.is_empty():
        return set()
    requested = {name for group in groups for name in group}
    recorded, full_cycle = set(kernels["counters"].explode()), len(rotation(groups))
    # A counter that had its turn and still has no value is one that rocprofv3 does not know.
    has_full_cycle = (kernels["launches"] >= full_cycle).any()
    had_turn = requested if has_full_cycle else _counters_that_had_a_turn(groups, recorded)
    expected = requested - (had_turn - recorded)
    lacking = kernels.filter(pl.col("counters").list.len() < len(expected))
    is_few, every_group = pl.col("launches") < full_cycle, counted(len(groups), "counter group")
    for rows, cause in (
        (lacking.filter(is_few), "too few launches"),
        (lacking.filter(~is_few), "launches that keep in step with the rotation"),
    ):
        rows = rows.unique("kernel_name", keep="first", maintain_order=True)
        names = [
            f"{clipped(name, 80)} ({counted(launches, 'launch')})"
            for name, launches in rows.select("kernel_name", "launches").iter_rows()
        ]
        if names:
            message = f"{cause} to get all {every_group}: {listing(names, _MAX_KERNELS_LISTED)}"
            diagnostics.add(Code.MULTIPLEX_INCOMPLETE, message, len(names))
    return requested - had_turn


def _measured_kernels(run: Run) -> pl.DataFrame:
    """Return each measured kernel and agent, with its counters and most launches in a process."""
    keys, kernel = ["pass_index", "dispatch"], ["kernel_name", "agent"]
    samples = run.scan(COUNTER_SAMPLES).filter(position=0).select(*keys, "counter")
    return (
        samples.join(run.scan(DISPATCHES).select(*keys, *kernel, "process"), on=keys)
        .group_by(*kernel, "process")
        .agg(launches=pl.col("dispatch").n_unique(), counters=pl.col("counter").unique())
        .group_by(kernel)
        .agg(pl.max("launches"), pl.col("counters").explode().unique())
        .sort("kernel_name", "launches")
        .collect(engine="streaming")
    )


def _counters_that_had_a_turn(groups: Sequence[Group], recorded: set[str]) -> set[str]:
    """Return the counters of every group that was read, as shown by a counter unique to it."""
    uses = Counter(name for group in groups for name in group)
    seen = (g for g in groups if any(uses[name] == 1 and name in recorded for name in g))
    return recorded.union(*seen)
