"""Compares an older run with what the same files give today."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import polars as pl

from roclake.collect.reimport.older_runs import TIME_COLUMNS, source_names
from roclake.lake.reading import DamagedFile, Run, readable, scan_runs
from roclake.lake.tables import events, raw
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.lake.tables.registry import RAW_TABLES
from roclake.lake.tables.schema import Table

WORKLOAD = "rocprof-compute"
MERGED_TABLE = "pmc_perf.csv"
_SAMPLES_AT_ONCE = 5_000_000
# A newer reader may store a call as a marker, or drop it, so only half of these need to match.
_REGIONS = (events.API_CALLS, events.MARKERS)


def has_same_tables(one: Run, other: Run) -> bool:
    """Return whether the raw tables have the same rows, in any order and from any folder."""

    def checksum(run: Run, table: Table) -> object:
        rows = run.scan(table).drop("source" if table is raw.DEFINITIONS else ())
        query = rows.select(pl.len(), (pl.struct(pl.all()).hash() // 2**32).sum().alias("sum"))
        return query.collect(engine="streaming").row(0)

    tables = [t for t in RAW_TABLES if t not in (DIAGNOSTICS, raw.COUNTER_SAMPLES)]
    with suppress(DamagedFile), readable([one, other], RAW_TABLES):
        return all(checksum(one, t) == checksum(other, t) for t in (*tables, raw.COUNTER_SAMPLES))
    return False


def times_of(runs: Sequence[Run], tables: Iterable[Table] = TIME_COLUMNS) -> pl.LazyFrame:
    columns = (scan_runs(runs, table).select(time=TIME_COLUMNS[table]) for table in tables)
    return pl.concat(columns).filter(pl.col("time") > 0)


def may_have_other_times(old: Run, new: Run) -> bool:
    """Return whether the old run has a merged table's averages, and the new one each pass's own."""
    before, after = (source_names(run.row["sources"]) for run in (old, new))
    if old.row["source_format"] != WORKLOAD or MERGED_TABLE not in before.keys() - after.keys():
        return False
    return old.row["passes"] == 1 or "measured" not in old.read(raw.DISPATCHES)["timing"]


def is_contained(old: Run, new: Sequence[Run]) -> bool:
    """Return whether the new runs have the old one's kernels, times and counter values."""
    dispatches = old.scan(raw.DISPATCHES)
    # An earlier import may have been unable to demangle a name.
    named = dispatches.remove(pl.col("kernel_name").str.starts_with("_Z"))
    launches = scan_runs(new, raw.DISPATCHES)
    if old.row["source_format"] == WORKLOAD:
        is_average = any(may_have_other_times(old, run) for run in new)
        dispatches = dispatches.clear() if is_average else dispatches.filter(timing="measured")
    others = [table for table in TIME_COLUMNS if table not in (raw.DISPATCHES, *_REGIONS)]
    times, regions = times_of(new), times_of([old], _REGIONS)
    return (
        not any(
            _count_missing(before, after)
            for before, after in (
                (old.scan(raw.AGENTS).filter(~pl.col("arch_supplied")).select("arch"), _archs(new)),
                (named.select("kernel_name"), launches),
                (dispatches.select("pid"), launches),
                (dispatches.select(time="start_ns").filter(pl.col("time") > 0), times),
                (times_of([old], others), times),
            )
        )
        and 2 * _count_missing(regions, times) <= _count(regions)
        and all(_has_values(old, new, names) for names in counter_groups(old))
    )


def has_grown(old: Sequence[Run], new: Run) -> bool:
    """Return whether the new run has launches or readings that the old ones lack."""
    launches = new.scan(raw.DISPATCHES).select("dispatch_id")
    has_readings = _count(scan_runs(old, events.TELEMETRY)) > 0
    tables = [t for t in TIME_COLUMNS if t is not events.TELEMETRY or has_readings]
    return bool(
        _count_missing(launches, scan_runs(old, raw.DISPATCHES))
        or _count_missing(times_of([new], tables), times_of(old))
    )


def counter_groups(run: Run) -> list[list[str]]:
    """Divide a run's counters into groups whose samples fit in memory."""
    sizes = run.read(raw.COUNTERS).group_by("counter").agg(pl.sum("samples")).sort("counter")
    groups = sizes.group_by(pl.col("samples").cum_sum() // _SAMPLES_AT_ONCE).agg("counter")
    return groups["counter"].to_list()


def _has_values(old: Run, new: Sequence[Run], counters: list[str]) -> bool:
    """Return whether the new runs have all the old one's values of these counters.

    A counter that has been renamed, as an accumulator is, is matched by its values alone.
    """
    before = old.scan(raw.COUNTER_SAMPLES).select("counter", "value")
    after = scan_runs(new, raw.COUNTER_SAMPLES)
    known, known_before = ({c for r in runs for c in _counters(r)} for runs in (new, [old]))
    kept, renamed = (
        pl.col("counter").is_in([name for name in counters if (name in known) == is_known])
        for is_known in (True, False)
    )
    added = after.filter(pl.col("counter").is_in(known - known_before))
    return not (
        _count_missing(before.filter(kept), after.filter(kept))
        or _count_missing(before.filter(renamed).select("value"), added)
    )


def _counters(run: Run) -> pl.Series:
    return run.read(raw.COUNTERS)["counter"]


def _archs(runs: Sequence[Run]) -> pl.LazyFrame:
    return scan_runs(runs, raw.AGENTS).select("arch")


def _count_missing(rows: pl.LazyFrame, known: pl.LazyFrame) -> int:
    """Count the complete rows that `known` does not have."""
    keys = rows.collect_schema().names()
    return _count(rows.drop_nulls().join(known.select(keys).unique(), keys, "anti"))


def _count(rows: pl.LazyFrame) -> int:
    return int(rows.select(pl.len()).collect().item())
