"""Read the launches that a comparison uses, and find those that a cold start slowed down."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import polars as pl

from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.launches import best_timed_rows, is_counted, timing_order
from roclake.lake.tables.raw import PROCESS_STRIDE

SHAPE = ["grid_size", "workgroup_size"]
Shape = tuple[int | None, ...]
_COLUMNS = ("dispatch", "pass_index", "dispatch_id", "kernel_name", "agent", "timing", *SHAPE)
_MIN_WARM_LAUNCHES = 3
_COLD_FACTOR, _COLD_STDDEVS = 1.1, 5


def read_launches(compiled: Compiled) -> pl.DataFrame:
    """Return a row for each selected launch, timed as in kernel_summary.

    `counted` marks those of the pass that gives a kernel's calls and times; the others only add
    their counters. `first` marks a process's first launch of a kernel on a GPU, if enough launches
    of the same shape follow it. `cold` marks a first launch that took far longer than those did.
    """
    duration, selected = pl.col("duration_ns"), compiled.metadata.dispatch_index
    is_chosen = pl.col("kernel_name").is_in(selected["kernel_name"].unique().implode())
    # Only the whole run tells which launch is a kernel's first.
    chosen = compiled.metadata.whole.read_dispatches(
        lambda rows: rows.filter(is_chosen).select(*_COLUMNS, duration)
    )
    same_process = ["kernel_name", "agent", "process", "place"]
    launches = (
        best_timed_rows(chosen, timing_order(compiled.metadata, compiled.order))
        .sort("dispatch")
        .with_columns(process=pl.col("dispatch") // PROCESS_STRIDE)
        .with_columns(first=pl.col("dispatch") == pl.min("dispatch").over(same_process))
        .join(selected, on="dispatch", how="semi", maintain_order="left")
        .with_columns(counted=is_counted("kernel_name"))
    )
    later, same_shape = pl.when(~pl.col("first")).then(duration), [*same_process, *SHAPE]
    mean, stddev = later.mean().over(same_shape), later.std().over(same_shape)
    first = pl.col("first") & (later.count().over(same_shape) >= _MIN_WARM_LAUNCHES)
    is_slow = (duration > _COLD_FACTOR * mean) & (duration > mean + _COLD_STDDEVS * stddev)
    first &= pl.col("counted")
    return launches.with_columns(first=first, cold=(first & is_slow).fill_null(False))


def cold_kernels(new: pl.DataFrame, baselines: Sequence[pl.DataFrame]) -> set[str]:
    """Return the kernels that start cold in some run, and have enough later launches in all."""
    runs = [new, *baselines]
    cold = {name for each in runs for name in each.filter("cold")["kernel_name"]}
    for each in runs:
        cold -= set(each["kernel_name"].unique()) - set(each.filter("first")["kernel_name"])
    return cold


def warm_launches(launches: pl.DataFrame, cold: Collection[str]) -> pl.DataFrame:
    return launches.filter(~(pl.col("first") & pl.col("kernel_name").is_in(list(cold))))


def shape_counts(launches: pl.DataFrame) -> dict[str, dict[Shape, int]]:
    """Return how many of each kernel's launches have each shape."""
    counts: dict[str, dict[Shape, int]] = defaultdict(dict)
    shapes = launches.filter("counted").group_by("kernel_name", *SHAPE).len()
    for name, *shape, count in shapes.iter_rows():
        counts[name][tuple(shape)] = count
    return counts


def proportions(counts: Mapping[Shape, int]) -> dict[Shape, int]:
    """Return the counts as a ratio in lowest terms."""
    divisor = math.gcd(*counts.values())
    return {shape: count // divisor for shape, count in counts.items()}
