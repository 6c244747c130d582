"""The report of several runs: where their times changed, and a chart of each trend."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from roclake.analyze.history.change_points import Series
from roclake.kernel_labels import kernel_labels
from roclake.lake.description import tags_text
from roclake.lake.reading import Run
from roclake.report.comparison.cells import split_notes
from roclake.report.comparison.history import (
    CHANGE_HEADINGS,
    CHANGES_LEGEND,
    NO_CHANGES,
    change_cells,
)
from roclake.report.html.markup import Html, chart, chart_text, note, table, tag
from roclake.report.html.page import document
from roclake.text import clipped, counted
from roclake.times import format_time

_MAX_CHANGES, _MAX_KERNELS, _MAX_LISTED_RUNS, _LABEL_WIDTH = 100, 12, 500, 60
_UNITS = (("s", 1e9), ("ms", 1e6), ("µs", 1e3), ("ns", 1.0))


def trends_report(runs: Sequence[Run], series: Sequence[Series], changes: pl.DataFrame) -> str:
    """Return the page for runs that are in the order of their recording."""
    kernels = [each for each in series if each.points[-1].kernel_name]
    kernels.sort(key=_importance, reverse=True)
    names = {each.points[-1].kernel_name or "" for each in kernels[:_MAX_KERNELS]}
    labels = kernel_labels(
        {*names, *changes["kernel_name"].head(_MAX_CHANGES).drop_nulls()}, _LABEL_WIDTH
    )
    totals = [_card(each.metric, each) for each in series if not each.points[-1].kernel_name]
    cards = [_card(labels[e.points[-1].kernel_name or ""], e) for e in kernels[:_MAX_KERNELS]]
    shown = f"The mean duration of {len(cards)} of {counted(len(kernels), 'kernel')}"
    sections = {
        "changes": ("Changes", list(_changes(changes, labels))),
        "totals": ("Whole run", [tag("div.cards.wide", *totals)]),
        "kernels": (
            "Kernels",
            [
                note(f"{shown}: those that changed, and then the longest."),
                tag("div.cards.wide", *cards),
            ],
        ),
        "runs": ("Runs", list(_runs(runs))),
    }
    first, last = (format_time(run.time) for run in (runs[0], runs[-1]))
    period = f"{counted(len(runs), 'run')}, recorded from {first} to {last} UTC."
    return document(
        "Trends", [tag("p", period)], {k: v for k, v in sections.items() if k != "totals" or totals}
    )


def _importance(series: Series) -> tuple[float, float]:
    lost = max((abs(change["time_lost_ns"]) for change in series.changes), default=0)
    return lost, series.points[-1].kernel.time_ns


def _changes(changes: pl.DataFrame, labels: dict[str, str]) -> Iterator[Html]:
    if changes.is_empty():
        yield tag("p", NO_CHANGES)
        return
    rows = (
        [
            labels[row["kernel_name"]] if row["kernel_name"] else f"whole run: {row['metric']}",
            row["run_id"],
            "; ".join(filter(None, [row["tags"], *split_notes(row["note"])])),
            *change_cells(row),
        ]
        for row in changes.head(_MAX_CHANGES).iter_rows(named=True)
    )
    yield table(
        ["kernel", "from the run", "tags and notes", *CHANGE_HEADINGS], rows, text_columns=3
    )
    more = f" `roclake history duration` lists all {changes.height:,}." * (
        changes.height > _MAX_CHANGES
    )
    yield note(CHANGES_LEGEND, more)


def _card(title: str, series: Series) -> Html:
    largest = max(point.value for point in series.points)
    unit, divisor = next((each for each in _UNITS if largest >= each[1]), _UNITS[-1])
    changed = {change["run_id"] for change in series.changes}

    def trace(points: Sequence[Any], **style: Any) -> dict[str, Any]:
        return style | {
            "x": [f"{point.run.time:%Y-%m-%d %H:%M:%S}" for point in points],
            "y": [round(point.value / divisor, 4) for point in points],
            "text": [
                chart_text(clipped(f"{p.run.id} {tags_text(p.run.tags)}", 120)) for p in points
            ],
            "hovertemplate": f"%{{y}} {unit}<br>%{{text}}<extra></extra>",
        }

    traces = [
        trace(series.points, mode="lines+markers", line={"width": 1.5}, marker={"size": 4}),
        trace(
            [p for p in series.points if p.run.id in changed],
            mode="markers",
            marker={"size": 11, "symbol": "diamond"},
        ),
    ]
    layout = {
        "height": 220,
        "showlegend": False,
        "yaxis": {"rangemode": "tozero", "title": {"text": unit}},
    }
    return tag("div.card", tag("h3", title), chart(traces, layout, title))


def _runs(runs: Sequence[Run]) -> Iterator[Html]:
    newest = runs[::-1][:_MAX_LISTED_RUNS]
    rows = (
        [run.id, format_time(run.time), run.row["arch"] or "", tags_text(run.tags)]
        for run in newest
    )
    yield table(["run", "recorded (UTC)", "GPU", "tags"], rows, text_columns=4)
    if len(runs) > len(newest):
        yield note(f"`roclake runs` lists the {len(runs) - len(newest):,} earlier ones.")
