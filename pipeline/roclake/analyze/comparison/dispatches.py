"""A run's launches, each once, and which of them are cold."""

from collections.abc import Collection

import polars as pl

from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.kernel_summary import each_launch_once
from roclake.lake.tables.raw import PROCESS_STRIDE

SHAPE = ["grid_size", "workgroup_size"]
Shape = tuple[int | None, ...]
_COLUMNS = (
    "dispatch",
    "pass_index",
    "dispatch_id",
    "kernel_name",
    "agent",
    "duration_ns",
    "timing",
    *SHAPE,
)
_LEAST_WARM = 3
_COLD_FACTOR, _COLD_STDDEVS = 1.1, 5


def launches_of(compiled: Compiled, kernel: str | None) -> pl.DataFrame:
    """Timed as in kernel_summary. `first` marks a kernel's first launch by a process on a GPU,
    where enough like it follow, and `cold` such a launch that took far longer than they did.
    """
    duration = pl.col("duration_ns")
    is_chosen = pl.col("kernel_name").str.contains(kernel or "", literal=True)
    chosen = compiled.metadata.read_dispatches(lambda rows: rows.filter(is_chosen).select(_COLUMNS))
    launches = (
        each_launch_once(chosen, compiled.order)
        .sort("dispatch")
        .with_columns(process=pl.col("dispatch") // PROCESS_STRIDE)
    )
    series = ["kernel_name", "agent", "process"]
    launches = launches.with_columns(first=pl.col("dispatch") == pl.min("dispatch").over(series))
    later, alike = pl.when(~pl.col("first")).then(duration), [*series, *SHAPE]
    mean, stddev = later.mean().over(alike), later.std().over(alike)
    first = pl.col("first") & (later.count().over(alike) >= _LEAST_WARM)
    is_slow = (duration > _COLD_FACTOR * mean) & (duration > mean + _COLD_STDDEVS * stddev)
    return launches.with_columns(first=first, cold=(first & is_slow).fill_null(False))


def warm_launches(launches: pl.DataFrame, cold: Collection[str]) -> pl.DataFrame:
    return launches.filter(~(pl.col("first") & pl.col("kernel_name").is_in(list(cold))))


def cold_kernels(*launches: pl.DataFrame) -> set[str]:
    """Kernels that start cold in some run, and can spare their first launch in every run."""
    cold = {name for each in launches for name in each.filter("cold")["kernel_name"]}
    return cold.intersection(*(each.filter("first")["kernel_name"] for each in launches))
