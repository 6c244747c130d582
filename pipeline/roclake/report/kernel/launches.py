"""The panels that say how a kernel was launched, and how long its launches took."""

import math
from collections.abc import Iterator

from roclake.metrics.language import nodes
from roclake.report.kernel.data import Record
from roclake.report.kernel.values import Values
from roclake.report.kernel.view import (
    LAUNCH,
    TIME,
    Block,
    Cell,
    Measurement,
    Panel,
    Row,
    Table,
    Text,
)
from roclake.text import counted

_WIDE_SPREAD, _BRIEF_ROWS = 2, 3
_REGISTERS = {"vgprs": "vector (VGPR)", "accum_vgprs": "accumulation", "sgprs": "scalar (SGPR)"}
_MEMORY = {"lds_bytes": ("LDS", "a workgroup"), "scratch_bytes": ("Scratch", "a work-item")}


def launch(values: Values, is_brief: bool) -> Iterator[Panel]:
    if not values.kernel.summary["calls"]:
        return
    texts = {
        "Grid": _size(values, "grid", "Wavefronts"),
        "Workgroup": _size(values, "workgroup", "WavesPerWorkgroup"),
        "Registers": _registers(values),
    }
    for name, (label, owner) in _MEMORY.items():
        measurement = values.get(name)
        texts[label] = f"{values.span(measurement, 'B')} {owner}" if measurement else ""
    rows = [Row(label, [], text or "not recorded") for label, text in texts.items()]
    names = [*(nodes.FACTS.keys() - {nodes.DURATION}), "Wavefronts", "WavesPerWorkgroup"]
    yield Panel(LAUNCH, "Launch", [Table(rows)], values.each(sorted(names, key=str.casefold)))


def _size(values: Values, kind: str, waves_metric: str) -> str:
    if not (size := values.get(f"{kind}_size")):
        return ""
    shapes = values.kernel.shapes
    text = f"{values.span(size)} work-items"
    if len(shapes) == 1:
        (shape,) = shapes
        if "x" in (extents := _extents(shape, kind)):
            text += f" ({extents})"
        if kind == "grid" and (count := _workgroups(shape)):
            text += f", {counted(count, 'workgroup')}"
    if (waves := values.get(waves_metric)) and not waves.out_of_range:
        text += f", {values.span(waves)} wave{'s' * (waves.value != 1)}"
    return text


def _workgroups(shape: Record) -> int | None:
    """Count the workgroups. A partial one at the end of any dimension counts as a whole one."""
    for parts in ("xyz", ["size"]):
        pairs = [(shape[f"grid_{part}"], shape[f"workgroup_{part}"]) for part in parts]
        if all(grid and workgroup for grid, workgroup in pairs):
            return math.prod(-(-grid // workgroup) for grid, workgroup in pairs)
    return None


def _extents(shape: Record, kind: str) -> str:
    extents = [shape[f"{kind}_{axis}"] for axis in "xyz"]
    if None in extents:
        extents = [shape[f"{kind}_size"]]
    while len(extents) > 1 and extents[-1] == 1:
        extents.pop()
    return " x ".join("?" if each is None else f"{each:,}" for each in extents)


def _registers(values: Values) -> str:
    text = ", ".join(f"{values.span(r)} {_REGISTERS[r.metric]}" for r in values.each(_REGISTERS))
    recorded = sum(each.value or 0 for each in values.each(["vgprs", "accum_vgprs"]))
    if (total := values.get("total_vgprs")) and (total.value or 0) > recorded * 1.5:
        text += f". The profiler halved the vector registers: there are {values.span(total)}"
    return text


def time(values: Values, is_brief: bool) -> Iterator[Panel]:
    kernel = values.kernel
    summary, limit = kernel.summary, _BRIEF_ROWS if is_brief else None
    if not summary["calls"]:
        return
    blocks: list[Block] = []
    if summary["timed_calls"]:
        blocks += [_durations(values), *_spread(values)]
    if untimed := summary["calls"] - summary["timed_calls"]:
        blocks.append(Text(f"The duration of {counted(untimed, 'launch')} is unknown.", "alert"))
    if len(kernel.shapes) > 1:
        shapes = kernel.shapes[:limit]
        names = [f"{_extents(s, 'grid')} / {_extents(s, 'workgroup')}" for s in shapes]
        heading = _some_of("grid / workgroup", len(shapes), shapes[0]["count"])
        blocks.append(_parts(values, heading, dict(zip(names, shapes, strict=True))))
    if len(kernel.on_each_gpu) > 1:
        gpus = {row["agent"]: row for row in kernel.on_each_gpu[:limit]}
        blocks.append(_parts(values, _some_of("--agent", len(gpus), len(kernel.on_each_gpu)), gpus))
    totals = [
        Measurement(TIME, "calls", summary["calls"]),
        Measurement(TIME, "percent", summary["percent"], "%", summary["basis"]),
    ]
    yield Panel(TIME, "Time of a launch", blocks, totals)


def _durations(values: Values) -> Table:
    row: Record = values.kernel.summary | {"median_ns": values.kernel.times.get("median")}
    names = ["min", "median", "mean", "max", "stddev"] if row["timed_calls"] > 1 else ["mean"]
    names.append("total")
    measurements = (Measurement(TIME, f"{n}_ns", row[f"{n}_ns"], "ns", row["basis"]) for n in names)
    label = counted(row["timed_calls"], "launch")
    return Table([Row(label, list(map(values.cell, measurements)))], ["", *names])


def _spread(values: Values) -> Iterator[Text]:
    kernel = values.kernel
    low, high, times = kernel.summary["min_ns"], kernel.summary["max_ns"], kernel.times
    if not low or high < _WIDE_SPREAD * low or times.get("slowest") is None:
        return
    ratio = f"{high / low:,.0f}" if high >= 10 * low else f"{high / low:.1f}"
    advice = f"--dispatch {times['slowest']} shows it alone"
    if times["slowest"] == times["first"]:
        advice = "it is the first, which --skip 1 leaves out"
    yield Text(
        f"The slowest launch (dispatch {times['slowest']}) took {ratio} times as long as the "
        f"fastest (dispatch {times['fastest']}). The values here pool all launches; {advice}.",
        "alert",
    )


def _some_of(heading: str, shown: int, count: int) -> str:
    return heading + f" ({shown} of {count:,})" * (shown < count)


def _parts(values: Values, heading: str, parts: dict[str, Record]) -> Table:
    def cells(row: Record) -> list[Cell]:
        times = (values.text(row[name], "ns") for name in ("mean_ns", "total_ns"))
        return [Cell(text) for text in (f"{row['calls']:,}", *times)]

    rows = [Row(label, cells(row)) for label, row in parts.items()]
    return Table(rows, [heading, "calls", "mean", "total"])
