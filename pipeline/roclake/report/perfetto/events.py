"""Select the slices and telemetry readings that the timeline of one pass shows."""

import polars as pl

from roclake.analyze.checks.telemetry import checked_readings
from roclake.errors import UsageError, warn
from roclake.lake.reading import Run, readable
from roclake.lake.tables.events import API_CALLS, TELEMETRY
from roclake.lake.tables.raw import COUNTERS, DISPATCHES, PASSES, PROCESSES
from roclake.lake.tables.summaries import API_SUMMARY
from roclake.report.perfetto.slices import TABLES, Slices
from roclake.text import counted, listing


def select_events(run: Run, wanted_pass: int | str | None) -> tuple[Slices, pl.DataFrame]:
    """Return the slices and readings of the pass with this index or name, or of the default one."""
    index = _default_pass(run) if wanted_pass is None else _named_pass(run, str(wanted_pass))
    slices = Slices(run, index)
    readings = _readings(run, slices)
    if readings.is_empty() and not slices.span:
        raise UsageError(
            f"run {run.id} has no timeline: in pass {index}, no kernel, call, copy, marker or "
            "reading has a time on the boot clock. Use --format html to see what the run holds"
        )
    hosts = run.read(PROCESSES).filter(pass_index=index)["host"]
    if hosts.drop_nulls().n_unique() > 1:
        warn("the timeline does not align hosts, because each clock starts when its host boots")
    elif hosts.has_nulls() and _timed_processes(run, index) > 1:
        warn("the hosts are unknown, so the timeline may show processes on different clocks")
    is_derived = (pl.col("timing") != "measured") & (pl.col("start_ns") > 0)
    if run.collect(slices.scan("kernels").select(is_derived.any()), DISPATCHES).item():
        warn(f"some kernel times of pass {index} were copied from other passes, or are averages")
    return slices, readings


def _timed_processes(run: Run, index: int) -> int:
    rows = (run.scan(table).filter(pass_index=index).select("process") for table in TABLES.values())
    return run.collect(pl.concat(rows).unique(), *TABLES.values()).height


def _named_pass(run: Run, text: str) -> int:
    passes: dict[int, str] = dict(run.read(PASSES, ["pass_index", "name"]).iter_rows())
    matches = [index for index, name in passes.items() if name == text]
    matches += [index for index in passes if str(index) == text]
    if not matches:
        known = listing((f"{index} ({name})" for index, name in passes.items()), 30)
        raise UsageError(f"--pass {text}: run {run.id} has no such pass; its passes are {known}")
    return matches[0]


def _default_pass(run: Run) -> int:
    """Prefer a pass with API calls, then with more measured times, then with no counters."""
    summarised = run.read(API_SUMMARY)["pass_index"].drop_nulls()
    if summarised.n_unique() == 1:
        # The timeline should show the same pass as the HTML report.
        return int(summarised[0])
    with_calls = set(run.scan(API_CALLS).select("pass_index").unique().collect().to_series())
    with_counters = set(run.read(COUNTERS)["pass_index"])
    duration = pl.col("duration_ns")
    by_pass = run.scan(DISPATCHES).group_by("pass_index")
    totals = by_pass.agg(
        measured=duration.filter(pl.col("timing") == "measured").count(),
        known=duration.count(),
        total=duration.sum(),
    )
    times = {index: rest for index, *rest in totals.collect().iter_rows()}

    def preference(index: int) -> tuple[bool, int, int, bool, int, int]:
        measured, known, total = times.get(index, (0, 0, 0))
        return index not in with_calls, -measured, -known, index in with_counters, total, index

    return int(min(run.read(PASSES)["pass_index"], key=preference, default=0))


def _readings(run: Run, slices: Slices) -> pl.DataFrame:
    with readable([run], [TELEMETRY]):
        rows = checked_readings(run).drop_nulls("value").filter(pl.col("time_ns") >= 0).collect()
    usable = rows.filter(clock="boot").sort("time_ns")
    if omitted := rows.height - usable.height:
        warn(f"the timeline leaves out {counted(omitted, 'reading')} not on the boot clock")
    if run.row["passes"] > 1 and slices.span:
        # Readings have no pass index, so keep those taken during the pass and the last one before.
        time, series = pl.col("time_ns"), ("host", "agent", "device", "sensor")
        following = time.shift(-1).over(series).fill_null(time)
        first, last = slices.span
        usable = usable.filter(following >= first, time <= last)
    gpu = pl.coalesce("agent", pl.format("GPU {}", "device"), pl.lit("GPU"))
    return usable.select(gpu, "sensor", "unit", "time_ns", "value")
