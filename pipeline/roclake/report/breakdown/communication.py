"""The sections on collectives, and on the ranks that waited in them."""

from collections.abc import Iterator

import polars as pl

from roclake.lake.tables.breakdown import COLLECTIVES
from roclake.lake.tables.raw import PROCESSES
from roclake.report.breakdown.section import GPUS_PER_NODE, Section, View, share
from roclake.text import counted

_GPU_KEY = ["rank", "agent"]
_WAIT, _DURATION = pl.col("wait_ns"), pl.col("duration_ns")
# A rank is named only if it causes most of the waiting, and that is a notable part of the span.
_MAIN_CAUSE, _NOTABLE_SHARE = 0.6, 0.01
_MIN_COLLECTIVES = 3


def collectives(view: View) -> Iterator[Section]:
    rows = view.run.read(COLLECTIVES)
    if rows.is_empty():
        return
    transfer = _DURATION - _WAIT.fill_null(0)

    def pooled(rate: str) -> pl.Expr:
        return pl.when(pl.count(rate) > 0).then((pl.col(rate) * transfer).sum() / transfer.sum())

    kinds = rows.group_by(pl.col("operation").fill_null("not recorded"), "bytes", "group_size").agg(
        _DURATION.sum(), pooled("bandwidth"), pooled("bus_bandwidth"), calls=pl.len()
    )
    headings = ["Collective", "size", "ranks", "kernels", "time", "bandwidth", "bus bandwidth"]
    section, text = Section(headings), view.display.text
    longest = kinds.sort(-_DURATION, "operation", "bytes", "group_size")
    for row in view.first_rows(longest, section, "collectives"):
        sizes = [text(row["bytes"], "B"), str(row["group_size"] or "-"), f"{row['calls']:,}"]
        rates = (text(row[name], "GB/s") for name in ("bandwidth", "bus_bandwidth"))
        section.rows.append([row["operation"], *sizes, view.time(row["duration_ns"]), *rates])
    if whole := float(view.times["communication_ns"].sum()):
        exposed = float(view.times["exposed_communication_ns"].sum())
        section.notes.append(
            f"Of {view.time(whole)} of communication, {view.time(exposed)} "
            f"({share(exposed, whole)}) is exposed: no compute runs beside it."
        )
    if not rows["wait_ns"].count():
        section.notes.append(
            "These times include any waiting for other ranks. To tell it apart, import the traces "
            "of all ranks as one run."
        )
    yield section.without_blank_columns()


def waiting(view: View) -> Iterator[Section]:
    rows = view.run.read(COLLECTIVES)
    if not rows["wait_ns"].count():
        return
    longest_wait = _WAIT.max().over("collective")
    is_last = (_WAIT == 0) & (longest_wait > 0)
    # Ranks that arrive at the same moment share the blame.
    delay = pl.when(is_last).then(longest_wait / is_last.sum().over("collective"))
    gpus = (
        rows.with_columns(is_last=is_last, delay=delay)
        .group_by(_GPU_KEY)
        .agg(pl.sum("is_last", "delay"), _WAIT.sum(), _DURATION.sum(), paired=_WAIT.count())
        .join(view.times.select(*_GPU_KEY, "compute_ns"), _GPU_KEY, "left", nulls_equal=True)
        .sort(-pl.col("delay"), *_GPU_KEY)
    )
    has_all_ranks = rows.select((pl.len().over("collective") == pl.col("ranks")).all()).item()
    section = Section(["Rank", "compute", "in collectives", "waiting", "came last"])
    for row in view.first_rows(gpus, section, "collectives", GPUS_PER_NODE):
        times = (view.time(row[name]) for name in ("compute_ns", "duration_ns", "wait_ns"))
        last = f"{row['is_last']:,} of {row['paired']:,}" if has_all_ranks else "-"
        section.rows.append([view.gpu_label(row), *times, last])
    paired = rows.drop_nulls("wait_ns")
    if not has_all_ranks:
        section.notes.append("The selection leaves out some ranks, so no straggler is named.")
    elif paired["collective"].n_unique() < min(_MIN_COLLECTIVES, rows["collective"].n_unique()):
        section.notes.append("Too few collectives were found on several ranks to name a straggler.")
    else:
        section.notes.append(_straggler(view, gpus))
    if unpaired := rows.height - paired.height:
        section.notes.append(f"{counted(unpaired, 'kernel')} could not be found on another rank.")
    section.notes += _missing_ranks(view, paired)
    yield section.without_blank_columns()


def _missing_ranks(view: View, paired: pl.DataFrame) -> Iterator[str]:
    processes = view.run.read(PROCESSES)
    present, size = processes["rank"].n_unique(), processes.select(pl.max("world_size")).item()
    if size and present < size:
        yield f"The run has {present:,} of the job's {size:,} ranks: an absent one may be slower."
    elif paired.select((pl.col("ranks") < pl.col("group_size")).any()).item():
        yield "Some collectives were not found on all their ranks, so the waits may be longer."


def _straggler(view: View, gpus: pl.DataFrame) -> str:
    last, delay = gpus.row(0, named=True), float(gpus["delay"].sum())
    if delay <= _NOTABLE_SHARE * (view.times.select(pl.max("total_ns")).item() or 0):
        return "The ranks arrive together: none is a straggler."
    if last["delay"] <= _MAIN_CAUSE * delay:
        return "The ranks take turns to come last: no single one is the straggler."
    late = view.time(last["delay"])
    text = f"The straggler is {view.gpu_label(last)}: it delayed its collectives by {late} in all"
    usual = gpus.slice(1).select(pl.median("compute_ns")).item()
    if None not in (usual, last["compute_ns"]) and last["compute_ns"] - usual > last["delay"] / 10:
        extra = view.time(last["compute_ns"] - usual)
        return f"{text}, and it computes {extra} longer than the others."
    return f"{text}. It computes little or no longer, so look at its idle time and copies."
