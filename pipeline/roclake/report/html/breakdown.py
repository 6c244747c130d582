"""The section on where the time went."""

from collections.abc import Iterator

from roclake.lake.reading import Run
from roclake.report.breakdown.gpu_time import PARTS
from roclake.report.breakdown.section import Row, View, share
from roclake.report.breakdown.sections import sections
from roclake.report.display_units import DisplayUnits
from roclake.report.html.markup import Html, absent, note, table, tag
from roclake.text import clipped

_MAX_ROWS = 16


def breakdown(run: Run) -> Iterator[Html]:
    view = View(run, DisplayUnits(), _MAX_ROWS)
    if not (found := sections(view)):
        if run.has_breakdown or not run.row["dispatches"]:
            yield absent("No kernel has times of its own. Record with", "roclake collect -- APP")
        else:
            yield absent(
                "An older release analysed this run. Run", f"roclake analyze --run {run.id}"
            )
    elif view.times.height:
        legend = (tag("span", tag(f"i.part{n}"), text) for n, text in enumerate(PARTS.values()))
        yield tag("p.legend", *legend)
        yield from (_bar(view, row) for row in view.times.head(_MAX_ROWS).iter_rows(named=True))
    for section in found:
        rows = (
            [tag("span.indented", clipped(name, 80), title=name), *rest]
            for name, *rest in section.rows
        )
        yield table(section.headings, rows)
        yield from map(note, section.notes)


def _bar(view: View, row: Row) -> Html:
    shares = {text: share(row[name], row["total_ns"]) for name, text in PARTS.items()}
    parts = (
        tag(f"i.part{n}", style=f"width:{size}", title=f"{text} {size}")
        for n, (text, size) in enumerate(shares.items())
    )
    return tag("div.stacked", tag("span", view.gpu_label(row)), tag("span.parts", *parts))
