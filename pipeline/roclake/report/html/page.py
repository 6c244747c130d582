"""Assemble the page from its sections, and embed its styles and scripts."""

from collections.abc import Mapping, Sequence
from importlib.resources import files

from roclake.lake.reading import Run
from roclake.report.html.activity import activity
from roclake.report.html.breakdown import breakdown
from roclake.report.html.buffers import buffers
from roclake.report.html.heat_map import heat_map
from roclake.report.html.instructions import instructions
from roclake.report.html.kernel_table import kernel_table
from roclake.report.html.kernels import Kernels
from roclake.report.html.markup import Absent, Html, note, tag
from roclake.report.html.overview import diagnostics, findings, summary
from roclake.report.html.peaks import peaks
from roclake.report.html.roofline.section import roofline
from roclake.report.html.telemetry import telemetry
from roclake.version import VERSION

# This policy makes the browser refuse every network request.
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
_META = Html(
    '<meta charset="utf-8">'
    f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<link rel="icon" href="data:,">'
)
_SCRIPTS = ("charts.js", "roofline.js", "kernel_view.js", "page.js")
_KERNEL_SECTIONS = {
    "findings": ("Findings", findings),
    "kernels": ("Kernels", kernel_table),
    "roofline": ("Roofline", roofline),
    "peaks": ("Percent of peak", peaks),
    "channels": ("Dies and L2 channels", heat_map),
}


def html_report(run: Run, other_runs: Sequence[str] = ()) -> str:
    """Return the complete HTML report of an analysed run. `other_runs` are those of its lake."""
    kernels = Kernels(run)
    sections = {
        key: (title, list(section(kernels)) if kernels.listed else [kernels.why_none()])
        for key, (title, section) in _KERNEL_SECTIONS.items()
    }
    time = {"breakdown": ("Where the time went", list(breakdown(run)))}
    # A run without counters has little to say about its kernels, so its breakdown comes first.
    sections = sections | time if run.row["samples"] else time | sections
    if hot := list(instructions(kernels)):
        sections["instructions"] = ("Hot instructions", hot)
    sections |= {
        "activity": ("API and copy time", list(activity(run, kernels.colours))),
        "buffers": ("Buffers", list(buffers(run))),
        "telemetry": ("Telemetry", list(telemetry(run, kernels.colours))),
        "diagnostics": ("Diagnostics", list(diagnostics(run))),
    }
    return document(run.id, list(summary(kernels, other_runs)), sections)


def document(
    name: str, opening: Sequence[Html], sections: Mapping[str, tuple[str, Sequence[Html]]]
) -> str:
    """Return a whole page. Each of the `sections` has a key, a title and its parts."""
    from plotly.offline import get_plotlyjs  # type: ignore[import-untyped]

    empty = {key for key, (_, parts) in sections.items() if isinstance(parts[0], Absent)}
    sections = dict(sorted(sections.items(), key=lambda item: item[0] in empty))
    links = (
        tag("a.empty" if key in empty else "a", title, href=f"#{key}")
        for key, (title, _) in sections.items()
    )
    main = tag(
        "main",
        tag("section", tag("h1", name), *opening, id="summary"),
        tag("noscript", note("The charts and the kernel table need JavaScript.")),
        *(tag("section", tag("h2", t), *parts, id=key) for key, (t, parts) in sections.items()),
        note(f"Written by roclake {VERSION}."),
    )
    library = [tag("script", Html(get_plotlyjs()))] if 'class="chart"' in main else []
    style = tag("style", _asset("page.css"), _asset("kernel_view.css"))
    head = tag("head", _META, tag("title", f"{name} · roclake"), style)
    navigation = tag("nav", tag("b", "roclake"), *links)
    scripts = (tag("script", _asset(name)) for name in _SCRIPTS)
    body = tag("body", navigation, main, *library, *scripts)
    return f"<!DOCTYPE html>\n{tag('html', head, body, lang='en')}\n"


def _asset(name: str) -> Html:
    return Html(files(__package__).joinpath(name).read_text("utf-8"))
