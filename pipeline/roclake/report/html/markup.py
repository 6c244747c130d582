"""Build HTML. Every plain string is escaped, so recorded text can never become markup."""

import html
import json
from collections.abc import Iterable, Sequence
from typing import Any

from roclake.text import clipped, printable

DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
_MAX_TEXT_LENGTH = 10_000


class Html(str):
    """A string that is already markup, and so is not escaped again."""


class Absent(Html):
    """The reason why something is missing. A section that starts with one goes to the end."""


def joined(parts: Iterable[str]) -> Html:
    return Html("".join(part if isinstance(part, Html) else _escaped(part) for part in parts))


def _escaped(text: str) -> str:
    return html.escape(printable(clipped(text, _MAX_TEXT_LENGTH)))


def tag(selector: str, *children: str, **attributes: str) -> Html:
    """Build an element. For example, `tag("p.note", "text")` is `<p class="note">text</p>`."""
    name, *classes = selector.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    pairs = "".join(f' {key}="{_escaped(value)}"' for key, value in attributes.items())
    return Html(f"<{name}{pairs}>{joined(children)}</{name}>")


def note(*text: str) -> Html:
    return tag("p.note", *text)


def truncation_note(shown: int, count: int, command: str) -> Html:
    return note(f"The first {shown} of {count:,}. For all, run ", tag("code", command))


def absent(why: str, command: str | None = None) -> Absent:
    """Return the line that explains why a section is empty, with a command that would fill it."""
    return Absent(tag("p.absent", why, *((" ", tag("code", command)) if command else ())))


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> Html:
    """Build a table whose first `text_columns` columns hold text, and whose others hold numbers."""

    def row(name: str, cells: Sequence[str]) -> Html:
        selectors = (name if n < text_columns else f"{name}.number" for n in range(len(cells)))
        return tag("tr", *map(tag, selectors, cells))

    body = tag("tbody", *(row("td", cells) for cells in rows))
    return tag("div.scroll", tag("table", tag("thead", row("th", headings)), body))


def bar(percent: float | None, text: str, kind: str = "") -> Html:
    """Draw a bar, clamped to between 0 and 100 %. The text beside it gives the actual value."""
    width = min(100.0, max(0.0, percent or 0.0))
    fill = tag("i" + f".{kind}" * bool(kind), style=f"width:{width:.1f}%")
    return tag("span.bar", tag("span.track", fill), tag("span.reading", text))


def chart(traces: Sequence[dict[str, Any]], layout: dict[str, Any], title: str) -> Html:
    """Embed a Plotly figure for charts.js to draw. Screen readers announce `title`."""
    figure = json.dumps({"data": traces, "layout": layout}, separators=(",", ":"), allow_nan=False)
    data = tag("script", Html(figure.replace("<", "\\u003c")), type="application/json")
    height = f"height:{layout['height']}px"
    return tag("div.chart", data, style=height, role="img", **{"aria-label": title})


def chart_text(text: str) -> str:
    """Escape text for Plotly, which interprets tags and entities in labels and tooltips."""
    return html.escape(printable(text), quote=False)
