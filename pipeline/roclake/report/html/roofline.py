"""The roofline section: each kernel's FLOP rate against its arithmetic intensity."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

import polars as pl

from roclake.lake.tables.events import CEILINGS
from roclake.report.html.kernels import Kernel, Kernels
from roclake.report.html.markup import Html, absent, chart, chart_text, note
from roclake.report.html.values import Value
from roclake.report.kernel_labels import kernel_labels
from roclake.text import counted, listing

_TOP, _MAX_LABELLED = 20, 8
_LEVELS = {"Memory": "#2563eb", "L2": "#0d9488", "L1": "#d97706", "LDS": "#9333ea"}
_PEAKS = {
    **{f"{level}BandwidthPeak": level for level in _LEVELS},
    "VectorFlopRatePeak": "Vector",
    **{f"Matrix{p}RatePeak": f"Matrix{p}" for p in ("F64", "F32", "F16", "BF16", "F8")},
}
_INTENSITIES = {f"Intensity{level}": level for level in ("Memory", "L2", "L1")}
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
_MAX_CEILING_RATIO = 1.1

_Roof = dict[str, Value]
"""The ceilings of a roofline, by name."""
_Values = Mapping[tuple[int, str], Value]
_Trace = dict[str, Any]


def roofline(kernels: Kernels) -> Iterator[Html]:
    top = kernels.listed[:_TOP]
    values = kernels.values(top, [*_PEAKS, *_INTENSITIES, "FlopRate"])
    measured, source = _measured(kernels.run.read(CEILINGS))
    # GPUs with the same ceilings share a chart.
    groups: dict[tuple[tuple[str, Value], ...], list[Kernel]] = {}
    for kernel in top:
        roof = measured or _theoretical([k for k in top if k.agent == kernel.agent], values)
        if _is_complete(roof):
            groups.setdefault(tuple(roof.items()), []).append(kernel)
    if not groups:
        needed = ["FlopRate", "IntensityMemory", "MemoryBandwidthPeak", "VectorFlopRatePeak"]
        yield kernels.why_missing("roofline", needed)
        return
    yield note(source)
    for ceilings, members in groups.items():
        if kernels.several_agents:
            yield note("On " + listing(dict.fromkeys(kernel.agent for kernel in members)))
        traces = [_points(members, values, metric) for metric in _INTENSITIES]
        points = [trace for trace in traces if trace["x"]]
        yield _caption(kernels, members, values, bool(points))
        if not measured and "Memory" not in dict(ceilings):
            status = kernels.status.filter(metric="MemoryBandwidthPeak", agent=members[0].agent)
            yield absent(": ".join(["No memory ceiling", *status["reason"].drop_nulls()]) + ".")
        yield _chart(dict(ceilings), points, "Measured" if measured else "Theoretical")


def _measured(rows: pl.DataFrame) -> tuple[_Roof, str]:
    """Return the measured ceilings, if they can be used, and a sentence about their source.

    roofline.csv does not say which GPU ran the kernels, so all of its GPUs must be similar.
    """
    fallback = "The ceilings are the catalogue's theoretical peaks: "
    value = pl.col("value")
    usable = rows.filter(pl.col("ceiling").is_in(list(_LEVELS)) | (pl.col("unit") == "GFLOP/s"))
    medians = usable.group_by("ceiling", "unit", maintain_order=True).agg(
        value.median(), similar=value.max() <= _MAX_CEILING_RATIO * value.min()
    )
    roof = {name: Value(number, unit) for name, unit, number, _ in medians.iter_rows()}
    if not _is_complete(roof):
        return {}, fallback + "the recording has no measured ones."
    if not medians["similar"].all():
        return {}, fallback + "the measured ones differ by over 10% among the machine's GPUs."
    gpus = counted(rows["device"].n_unique(), "GPU")
    return roof, f"The ceilings are measured: the median over the {gpus} in roofline.csv."


def _theoretical(kernels: Sequence[Kernel], values: _Values) -> _Roof:
    roof = {}
    for metric, name in _PEAKS.items():
        known = [v for k in kernels if (v := values.get((k.number, metric))) and v.number > 0]
        if known:
            roof[name] = max(known, key=lambda value: value.number)
    return roof


def _is_complete(roof: _Roof) -> bool:
    """Return whether there is at least one bandwidth ceiling and one compute ceiling."""
    return bool(roof.keys() & _LEVELS.keys()) and bool(roof.keys() - _LEVELS.keys())


def _points(kernels: Sequence[Kernel], values: _Values, metric: str) -> _Trace:
    level = _INTENSITIES[metric]
    found = [
        (kernel, x, y)
        for kernel in kernels
        if (x := values.get((kernel.number, metric)))
        and (y := values.get((kernel.number, "FlopRate")))
        and min(x.number, y.number) > 0
    ]
    crowded = len(found) > _MAX_LABELLED
    labels = kernel_labels(() if crowded else (k.name or "" for k, _, _ in found), 22)
    color, texts, tooltips, shapes = _LEVELS[level], [], [], []
    for kernel, x, y in found:
        label = f"{kernel.number} {labels.get(kernel.name, '')}".rstrip()
        texts.append(chart_text(label + "".join(dict.fromkeys(x.symbols + y.symbols))))
        lines = (f"{kernel.number} {kernel.label}", y.text, x.text)
        tooltips.append("<br>".join(map(chart_text, lines)))
        shapes.append("circle-open" if x.qualifiers or y.qualifiers else "circle")
    outline = {"width": 2, "color": color}
    return {
        "name": f"Kernels, by {level} bytes",
        "mode": "markers+text",
        "x": [x.number for _, x, _ in found],
        "y": [y.number for _, _, y in found],
        "text": texts,
        "hovertext": tooltips,
        "hoverinfo": "text",
        "textposition": "bottom center",
        "textfont": {"size": 11, "shadow": "auto"},
        "marker": {"color": color, "size": 10, "symbol": shapes, "line": outline},
    }


def _caption(kernels: Kernels, members: list[Kernel], values: _Values, has_points: bool) -> Html:
    if has_points:
        return note(
            f"Of the {len(members)} longest kernels, those with a rate and an intensity above 0 "
            "are plotted. A hollow point is inexact or out of range. Click the legend to show "
            "other memory levels."
        )
    rates = [values.get((kernel.number, "FlopRate")) for kernel in members]
    if all(rate and rate.number == 0 for rate in rates):
        return absent("No points: these kernels did no floating-point work.")
    return kernels.why_missing("points", ["FlopRate", "IntensityMemory"])


def _chart(roof: _Roof, points: Sequence[_Trace], kind: str) -> Html:
    slopes = {name: value for name, value in roof.items() if name in _LEVELS}
    plateaus: dict[Value, list[str]] = {}
    for name in sorted(roof.keys() - slopes.keys(), key=lambda name: (-roof[name].number, name)):
        words = name.replace("Matrix", "Matrix ").replace("Vector", "Vector ").strip()
        plateaus.setdefault(roof[name], []).append(words)
    highest = max(value.number for value in plateaus)
    bandwidths = [value.number for value in slopes.values()]
    xs, ys = ([each for trace in points for each in trace[axis]] for axis in "xy")
    left, right = min([0.1, *xs]) / 3, max([highest / min(bandwidths), *xs]) * 6
    bottom, top = min([left * min(bandwidths), *ys]) / 4, max([highest, *ys]) * 2

    def line(name: str, value: Value, start: float, end: float, color: str, dash: str) -> _Trace:
        return {
            "name": chart_text(f"{name}: {value.text}"),
            "mode": "lines",
            "x": [start, end],
            "y": [value.number * (x if name in slopes else 1) for x in (start, end)],
            "line": {"width": 1.5, "color": color, "dash": dash},
            "hoverinfo": "skip",
        }

    traces = []
    for name, value in slopes.items():
        # The LDS line is dashed, because it often coincides with the L1 line and would hide it.
        dash = "dash" if name == "LDS" else "solid"
        traces.append(line(name, value, left, highest / value.number, _LEVELS[name], dash))
    for (value, names), dash in zip(plateaus.items(), cycle(_DASHES)):
        start = value.number / max(bandwidths)
        traces.append(line(", ".join(names), value, start, right, "#475569", dash))
    traces += [trace | {"visible": "legendonly" if n else True} for n, trace in enumerate(points)]
    layout = {
        "height": 460 if points else 360,
        "xaxis": _axis("Arithmetic intensity (FLOP/B)", left, right),
        "yaxis": _axis("GFLOP/s", bottom, top),
        "legend": {"title": {"text": f"{kind} ceilings"}},
    }
    return chart(traces, layout)


def _axis(title: str, low: float, high: float) -> dict[str, Any]:
    span = [math.log10(low), math.log10(high)]
    return {"type": "log", "title": {"text": title}, "range": span, "dtick": 1}
