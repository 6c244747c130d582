"""The Plotly figure of a roofline. roofline.js chooses the points to show, and labels them."""

import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

from roclake.kernel_labels import kernel_labels
from roclake.report.html.markup import DASHES, Html, chart, chart_text
from roclake.report.html.roofline.ceilings import LEVELS, Roof, ceiling_label
from roclake.report.html.roofline.points import Point
from roclake.report.html.values import Value

_COLOURS = {"Memory": "#3b82f6", "MALL": "#65a30d", "L2": "#0d9488", "L1": "#d97706"}
_COLOURS |= {"LDS": "#a855f7", "Vector": "#7c8aa0", "Matrix": "#e0527a"}
_MAX_NAMED, _LABEL_WIDTH = 8, 22

_Trace = dict[str, Any]


def figure(roof: Roof, points: Sequence[Point], gpu_colour: str | None) -> Html:
    """Draw the points in `gpu_colour` or, without one, in the colour of their memory level."""
    highest = max(value.number for value in roof.compute_rates.values())
    slowest = min(value.number for value in roof.bandwidths.values())
    xs = [x.number for point in points for x in point.intensities.values()]
    ys = [point.rate.number for point in points]
    left, right = min([0.1, *xs]) / 3, max([highest / slowest, *xs]) * 6
    bottom, top = min([left * slowest, *ys]) / 4, max([highest, *ys]) * 2
    traces = list(_lines(roof, left, right))
    for level in LEVELS:
        if at_level := [point for point in points if level in point.intensities]:
            traces.append(_markers(at_level, level, gpu_colour or _COLOURS[level]))
    layout = {
        "height": 460 if points else 360,
        "xaxis": _axis("Arithmetic intensity (FLOP/B)", left, right),
        "yaxis": _axis("GFLOP/s", bottom, top),
        "legend": {
            "title": {"text": f"{'Measured' if roof.is_measured else 'Theoretical'} ceilings"}
        },
    }
    return chart(traces, layout, "Roofline")


def _lines(roof: Roof, left: float, right: float) -> Iterator[_Trace]:
    rates = roof.compute_rates
    by_rate: dict[Value, list[str]] = {}
    for name, value in sorted(rates.items(), key=lambda each: (-each[1].number, each[0])):
        by_rate.setdefault(value, []).append(name)
    highest = next(iter(by_rate)).number
    for name, value in roof.bandwidths.items():
        # The LDS line is dashed, because it often coincides with the L1 line and would hide it.
        style = {"color": _COLOURS[name], "dash": "dash" if name == "LDS" else "solid"}
        ends = {"x": [left, highest / value.number], "y": [left * value.number, highest]}
        yield _line([name], value, style) | ends
    fastest = max(value.number for value in roof.bandwidths.values())
    dashes = {"Vector": cycle(DASHES), "Matrix": cycle(DASHES)}
    for value, names in by_rate.items():
        unit = "Vector" if names[0].startswith("Vector") else "Matrix"
        style = {"color": _COLOURS[unit], "dash": next(dashes[unit])}
        ends = {"x": [value.number / fastest, right], "y": [value.number] * 2}
        yield _line(names, value, style) | ends


def _line(names: list[str], value: Value, style: dict[str, str]) -> _Trace:
    return {
        "name": chart_text(f"{', '.join(map(ceiling_label, names))}: {value.text}"),
        "meta": names,
        "mode": "lines",
        "line": {"width": 1.5, **style},
        "hoverinfo": "skip",
    }


def _markers(points: Sequence[Point], level: str, colour: str) -> _Trace:
    named = points if len(points) <= _MAX_NAMED else ()
    names = kernel_labels((point.kernel.name or "" for point in named), _LABEL_WIDTH)
    labels, tooltips, shapes = [], [], []
    for point in points:
        kernel, x, y = point.kernel, point.intensities[level], point.rate
        label = f"{kernel.number} {names.get(kernel.name, '')}".rstrip()
        symbols = "".join(dict.fromkeys(x.symbols + y.symbols))
        labels.append([str(kernel.number), chart_text(label + symbols)])
        lines = (f"{kernel.number} {kernel.label}", y.text, x.text)
        tooltips.append("<br>".join(map(chart_text, lines)))
        shapes.append("circle-open" if symbols or point.uncounted else "circle")
    return {
        "name": f"Kernels, by {level} bytes",
        "meta": level,
        "visible": False,
        "showlegend": False,
        "mode": "markers+text",
        "ids": [str(point.kernel.number) for point in points],
        "x": [point.intensities[level].number for point in points],
        "y": [point.rate.number for point in points],
        "text": [number for number, _ in labels],
        "customdata": labels,
        "hovertext": tooltips,
        "hoverinfo": "text",
        "textfont": {"size": 11, "shadow": "auto"},
        "marker": {
            "color": colour,
            "opacity": 1,
            "symbol": shapes,
            "line": {"width": 2, "color": colour},
        },
    }


def _axis(title: str, low: float, high: float) -> dict[str, Any]:
    span = [math.log10(low), math.log10(high)]
    return {"type": "log", "title": {"text": title}, "range": span, "dtick": 1}
