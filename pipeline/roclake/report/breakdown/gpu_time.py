"""The sections on what each GPU did, why it was idle, and which kinds of kernel it ran."""

from collections.abc import Iterator

import polars as pl

from roclake.kernel_labels import kernel_labels
from roclake.lake.selected_runs import SelectedRun
from roclake.lake.tables.breakdown import CATEGORY_SUMMARY
from roclake.report.breakdown.section import GPUS_PER_NODE, Row, Section, View, share
from roclake.text import counted

PARTS = {
    "compute_ns": "compute",
    "exposed_communication_ns": "exposed comm.",
    "exposed_copy_ns": "exposed copies",
    "idle_ns": "idle",
}
# Each cause of idle time has a name, and advice for when it is the main one.
_CAUSES = {
    "startup": ("start-up", "Judge the program by its steady state, or select one with --between."),
    "host": (
        "the host had not launched yet",
        "To keep the GPU busy, launch fewer, larger kernels, use a HIP graph, or load data ahead.",
    ),
    "blocking": (
        "a blocking call",
        "Synchronise less often, and copy asynchronously: api_summary names the blocking calls.",
    ),
    "queued": (
        "gaps between queued kernels",
        "The work was already queued: fuse small kernels, and look for waits between streams.",
    ),
    "unknown": (
        "no call was recorded",
        "A recording with HIP calls tells what the host was doing.",
    ),
}
_NOTABLE_IDLE_SHARE = 0.1


def gpu_time(view: View) -> Iterator[Section]:
    if view.times.is_empty():
        return
    section = Section(["GPU time", "span", *PARTS.values()])
    for row in view.first_rows(view.times, section, "time_breakdown", GPUS_PER_NODE):
        section.rows.append([view.gpu_label(row), *_parts(view, row, "")])
        if row["steps"]:
            section.rows.append(["  steady state", *_parts(view, row, "steady_")])
    section.notes += _caveats(view)
    yield section


def _parts(view: View, row: Row, prefix: str) -> list[str]:
    total, parts = row[f"{prefix}total_ns"], (row[prefix + name] for name in PARTS)
    return [
        view.time(total),
        *(f"{view.time(n)} {share(n, total):>5}" if n else "0" for n in parts),
    ]


def _caveats(view: View) -> Iterator[str]:
    for row in view.times.drop_nulls("steps").head(1).iter_rows(named=True):
        steps = f"{row['steps']:,} steps"
        if name := row["step_kernel"]:
            label = kernel_labels([name], 40)[name]
            steps = f"{row['steps']:,} repeats, each from one `{label}` to the next"
        yield f"The steady state leaves out the first and the last of {steps}."
    if isinstance(view.run, SelectedRun) and view.run.caption:
        yield "This is all that each GPU did from the first selected kernel to the last."
    if earlier := int(view.times["earlier"].sum()):
        count = counted(earlier, "operation")
        yield (
            f"This leaves out {count} that the GPU still had queued when the trace began. "
            "`--between 0:` includes them."
        )
    if untimed := int(view.times["untimed"].sum()):
        causes = ", so its causes are unknown" * view.times["idle_host_ns"].has_nulls()
        yield f"The time of {counted(untimed, 'kernel')} is unknown, and counts as idle{causes}."
    if view.run.row["samples"]:
        yield (
            "Collecting counters runs kernels one at a time and slows the host, so idle time and "
            "overlap are not the program's own."
        )


def idle_time(view: View) -> Iterator[Section]:
    idle, total = (view.times[name].sum() for name in ("idle_ns", "total_ns"))
    if not idle or view.run.row["samples"] or view.times["idle_host_ns"].has_nulls():
        return
    times = {cause: view.times[f"idle_{cause}_ns"].sum() for cause in _CAUSES}
    causes = sorted(filter(times.__getitem__, times), key=times.__getitem__, reverse=True)
    section = Section([f"Idle time{view.sum_suffix}", "time", "share"])
    section.rows += [
        [_CAUSES[c][0], view.time(float(times[c])), share(float(times[c]), float(idle))]
        for c in causes
    ]
    if float(idle) >= _NOTABLE_IDLE_SHARE * float(total):
        section.notes.append(_CAUSES[causes[0]][1])
    yield section


def categories(view: View) -> Iterator[Section]:
    time = pl.when(pl.count("total_ns") > 0).then(pl.sum("total_ns"))
    rows = view.run.read(CATEGORY_SUMMARY).group_by("category").agg(pl.sum("calls"), time)
    if total := float(rows["total_ns"].sum()):
        section = Section([f"Category{view.sum_suffix}", "calls", "time", "share"])
        for name, calls, own in rows.sort(-pl.col("total_ns").fill_null(0), "category").rows():
            section.rows.append([name, f"{calls:,}", view.time(own), share(own, total)])
        yield section
