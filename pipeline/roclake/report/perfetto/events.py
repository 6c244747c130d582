"""Select the slices and telemetry readings that the timeline of one pass shows."""

import polars as pl

from roclake.analyze.checks.telemetry import checked_readings
from roclake.errors import UsageError, warn
from roclake.lake.reading import Run, readable
from roclake.lake.tables.events import API_CALLS, MARKERS, MEMORY_COPIES, TELEMETRY
from roclake.lake.tables.raw import COUNTERS, DISPATCHES, PASSES, PROCESSES
from roclake.lake.tables.summaries import API_SUMMARY
from roclake.text import counted, listing

_ANNOTATIONS = {
    API_CALLS: ("status_name", "bytes"),
    MARKERS: (),
    DISPATCHES: ("dispatch", "pass_index", "grid_size", "workgroup_size", "timing"),
    MEMORY_COPIES: ("bytes",),
}

Slices = dict[str, pl.DataFrame]
"""The calls, markers, kernels and copies. A slice is Perfetto's word for an event with a duration.

Each frame is in time order, and has the columns `group`, `track`, `name`, `start_ns`, `end_ns`,
`outgoing_flows` and `incoming_flow`. Any other column is an annotation.
"""


def select_events(run: Run, wanted_pass: int | str | None) -> tuple[Slices, pl.DataFrame]:
    """Return the slices and readings of the pass with this index or name, or of the default one."""
    index = _default_pass(run) if wanted_pass is None else _named_pass(run, str(wanted_pass))
    slices = _slices(run, index)
    readings = _readings(run, slices)
    if readings.is_empty() and not any(rows.height for rows in slices.values()):
        raise UsageError(
            f"run {run.id} has no timeline: in pass {index}, no kernel, call, copy, marker or "
            "reading has a time on the boot clock. Use --format html to see what the run holds"
        )
    hosts = run.read(PROCESSES).filter(pass_index=index)["host"]
    if hosts.drop_nulls().n_unique() > 1:
        warn("the timeline does not align hosts, because each clock starts when its host boots")
    elif hosts.has_nulls() and _timed_processes(run, index) > 1:
        warn("the hosts are unknown, so the timeline may show processes on different clocks")
    if (slices["kernels"]["timing"] != "measured").any():
        warn(f"some kernel times of pass {index} were copied from other passes, or are averages")
    return slices, readings


def _timed_processes(run: Run, index: int) -> int:
    rows = (run.scan(table).filter(pass_index=index).select("process") for table in _ANNOTATIONS)
    return pl.concat(rows).unique().collect().height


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


def _numbered(word: str, column: str) -> pl.Expr:
    return pl.format(f"{word} {{}}", column)


def _comma_separated(*parts: pl.Expr) -> pl.Expr:
    return pl.concat_str(parts, separator=", ", ignore_nulls=True)


def _slices(run: Run, index: int) -> Slices:
    ids = (_numbered("Process", "process"), _numbered("rank", "rank"), _numbered("pid", "pid"))
    processes = run.scan(PROCESSES).filter(pass_index=index)
    processes = processes.select("process", process_label=_comma_separated(*ids, pl.col("host")))
    start, end, call = pl.col("start_ns"), pl.col("end_ns"), pl.col("call")
    thread = _numbered("Thread", "thread_id").fill_null("Thread")
    queue = pl.coalesce(_numbered("Stream", "stream_id"), _numbered("Queue", "queue_id"))
    owner = pl.when(pl.n_unique("process") > 1).then(_numbered("process", "process"))
    queue = _comma_separated(queue.fill_null("Kernels"), owner)
    direction, process = pl.col("direction").fill_null("copy"), pl.col("process_label")
    sources = {
        "calls": (API_CALLS, process, thread, pl.col("function")),
        "markers": (MARKERS, process, pl.format("{} markers", thread), pl.col("name")),
        "kernels": (DISPATCHES, pl.col("agent"), queue, pl.col("kernel_name")),
        "copies": (MEMORY_COPIES, process, pl.format("Copies, {}", direction), direction),
    }
    frames = {}
    for kind, (table, group, track, name) in sources.items():
        rows = run.scan(table).filter(pass_index=index).join(processes, on="process", how="left")
        slices = rows.select(
            group.fill_null("Unknown").alias("group"),
            track.alias("track"),
            name.fill_null("unnamed").alias("name"),
            start,
            # An event whose end is unknown becomes an instant, so that no length is invented.
            pl.when(end > start).then(end).otherwise(start).alias("end_ns"),
            pl.lit(None, pl.Int64).alias("call") if table is MARKERS else call,
            *_ANNOTATIONS[table],
        ).collect()
        timed = slices.filter(start > 0)
        if omitted := slices.height - timed.height:
            warn(f"the timeline leaves out {omitted:,} of the {kind}, whose start is unknown")
        frames[kind] = timed.sort("start_ns", "end_ns", descending=[False, True])
    return _with_flows(frames)


def _with_flows(frames: Slices) -> Slices:
    """Replace the `call` column with flows, the arrows from a call to the events that it caused.

    Each caused event gets a flow of its own, because one call may launch many kernels.
    """
    calls = frames["calls"].select("call", call_start_ns="start_ns")
    caused, first_id = {}, 1
    for kind in ("markers", "kernels", "copies"):
        rows = frames[kind].join(calls, on="call", how="left", maintain_order="left")
        ids = pl.int_range(pl.len(), dtype=pl.Int64) + first_id
        flow = pl.when(pl.col("call_start_ns") <= pl.col("start_ns")).then(ids)
        caused[kind] = rows.with_columns(incoming_flow=flow, outgoing_flows=None)
        first_id += rows.height
    flows = pl.concat(rows.select("call", "incoming_flow") for rows in caused.values())
    outgoing = flows.drop_nulls().group_by("call").agg(outgoing_flows="incoming_flow")
    causes = frames["calls"].join(outgoing, on="call", how="left", maintain_order="left")
    linked = {"calls": causes.with_columns(incoming_flow=None), **caused}
    return {kind: rows.drop("call", "call_start_ns", strict=False) for kind, rows in linked.items()}


def _readings(run: Run, slices: Slices) -> pl.DataFrame:
    with readable([run], [TELEMETRY]):
        rows = checked_readings(run).drop_nulls("value").filter(pl.col("time_ns") >= 0).collect()
    usable = rows.filter(clock="boot").sort("time_ns")
    if omitted := rows.height - usable.height:
        warn(f"the timeline leaves out {counted(omitted, 'reading')} not on the boot clock")
    times = pl.concat(each.select("start_ns", "end_ns") for each in slices.values())
    if run.row["passes"] > 1 and times.height:
        # Readings have no pass index, so keep those taken during the pass and the last one before.
        time, series = pl.col("time_ns"), ("host", "agent", "device", "sensor")
        following = time.shift(-1).over(series).fill_null(time)
        first, last = times["start_ns"].min(), times["end_ns"].max()
        usable = usable.filter(following >= first, time <= last)
    gpu = pl.coalesce("agent", pl.format("GPU {}", "device"), pl.lit("GPU"))
    return usable.select(gpu, "sensor", "unit", "time_ns", "value")
