"""Lay out a kernel's history, and the change points of all kernels."""

from collections.abc import Iterable, Iterator

import polars as pl

from roclake.analyze.comparison.judgement import Row
from roclake.kernel_labels import kernel_labels
from roclake.report.comparison.cells import (
    heading,
    legend,
    percent_text,
    relative_stddev,
    split_notes,
    value_text,
)
from roclake.report.display_units import DisplayUnits
from roclake.report.tables import aligned, column_widths
from roclake.report.wrapping import wrap, wrap_each
from roclake.text import clipped, counted, printable
from roclake.times import format_time

CHANGES_LEGEND = "Values are medians over the runs on each side. The time lost is that of one run."
NO_CHANGES = "No lasting change stands out from the noise between these runs."
CHANGE_HEADINGS = ["before", "after", "change", "time lost"]


def history_texts(rows: pl.DataFrame, width: int) -> list[str]:
    """Return a table for each kernel. A kernel's rows follow each other, even if it was renamed."""
    is_renamed = pl.col("note").str.contains("paired as renamed", literal=True).fill_null(False)
    starts = pl.col("kernel_name").ne_missing(pl.col("kernel_name").shift()) & ~is_renamed
    kernels = rows.with_columns(kernel=starts.cum_sum()).partition_by("kernel")
    return [_history_text(each, width) for each in kernels]


def _history_text(rows: pl.DataFrame, width: int) -> str:
    described = rows.sort(pl.col("value").is_null()).row(0, named=True)
    name, metric = printable(rows["kernel_name"][-1]), clipped(heading(described), width // 2)
    header = ["recorded (UTC)", "value", "±", "dispatches", "change"]
    body = [
        [
            format_time(row["recorded_at"]),
            value_text(row["value"], row["unit"], row["basis"]),
            relative_stddev(row["value"], row["stddev"]),
            f"{row['dispatches']:,}" if row["dispatches"] else "",
            "" if row["change_percent"] is None else percent_text(row["change_percent"]),
        ]
        for row in rows.iter_rows(named=True)
    ]
    room = max(12, width - sum(column_widths([header, *body])))
    # Keep the end of a long run id, because its hash distinguishes runs of the same name.
    runs = [r if len(r) <= room else clipped(r, room - 8) + r[-8:] for r in rows["run_id"]]
    body = [[run, *cells] for run, cells in zip(runs, body, strict=True)]
    top, *table = aligned(["run", *header], body, [False] * 2 + [True] * 4).split("\n")
    label = kernel_labels([name], width - len(metric) - 4)[name]
    lines = [printable(f"{metric} of {label}"), "", top]
    for line, tags, notes in zip(table, _changing_tags(rows["tags"]), rows["note"], strict=True):
        lines.append(
            f"{line:<{len(top)}}  {tags}".rstrip() if len(top) + len(tags) + 2 <= width else line
        )
        below = [tags] * (not lines[-1].endswith(tags)) + split_notes(notes)
        lines += wrap_each(below, width, "  ")
    return "\n".join([*lines, "", *wrap_each(legend(set(rows["basis"])), width)])


def _changing_tags(texts: Iterable[str | None]) -> list[str]:
    """Leave out the tags that every run has."""
    tags = [printable(text).split(", ") if text else [] for text in texts]
    common = set(tags[0]).intersection(*tags) if len(tags) > 1 else set()
    return [", ".join(tag for tag in own if tag not in common) for own in tags]


def change_cells(row: Row) -> list[str]:
    values = [value_text(row[name], row["unit"], None).strip() for name in ("before", "after")]
    change = "from 0" if row["change_percent"] is None else percent_text(row["change_percent"])
    lost = row["time_lost_ns"]
    return [*values, change, "-" * (lost < 0) + DisplayUnits().text(abs(lost), "ns")]


def changes_text(rows: pl.DataFrame, width: int, top: int) -> str:
    """List the changes run by run, starting with the run whose worst change lost the most time."""
    if rows.is_empty():
        return NO_CHANGES
    runs = rows.partition_by("run_id", maintain_order=True)
    lines = [line for own in runs[:top] for line in (*_run_lines(own, width, top), "")]
    if hidden := len(runs[top:]):
        lines.append(f"and changes at {counted(hidden, 'more run')}: see --top")
    return "\n".join([*lines, *wrap(CHANGES_LEGEND, width)])


def _run_lines(rows: pl.DataFrame, width: int, top: int) -> Iterator[str]:
    first, is_total = rows.row(0, named=True), pl.col("kernel_name").is_null()
    yield from wrap(printable(f"{first['run_id']}, {format_time(first['recorded_at'])} UTC"), width)
    yield from wrap(printable(first["tags"]), width, "  ") if first["tags"] else ()
    kernels = rows.remove(is_total)
    shown = pl.concat([kernels.head(top), rows.filter(is_total)]).to_dicts()
    cells = [change_cells(row) for row in shown]
    room = max(20, width - sum(column_widths([CHANGE_HEADINGS, *cells])) - 4)
    labels = kernel_labels(map(printable, kernels["kernel_name"].head(top)), room)
    names = [
        labels[printable(row["kernel_name"])]
        if row["kernel_name"]
        else clipped(f"whole run: {row['metric']}", room)
        for row in shown
    ]
    title = clipped(heading(first), room) if first["kernel_name"] else ""
    body = [[f"  {name}", *own] for name, own in zip(names, cells, strict=True)]
    headings = [f"  {title}", *CHANGE_HEADINGS]
    header, *table = aligned(headings, body, [False] + [True] * 4).split("\n")
    yield header
    notes = [split_notes(row["note"]) for row in shown]
    common = [note for note in notes[0] if all(note in own for own in notes)]
    for line, own in zip(table, notes, strict=True):
        yield line
        yield from wrap_each((note for note in own if note not in common), width, "    ")
    if hidden := kernels.height - min(top, kernels.height):
        yield f"  and {counted(hidden, 'more kernel')}: see --top"
    yield from wrap_each((f"note: {note}" for note in common), width, "  ")
