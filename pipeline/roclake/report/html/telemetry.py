"""The section that plots power, temperatures, clocks, load and memory use over time."""

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import polars as pl

from roclake.analyze.checks.telemetry import GPU, checked_readings
from roclake.lake import sensors
from roclake.lake.reading import Run
from roclake.lake.tables.events import TELEMETRY
from roclake.report.html.gpu_colours import GpuColours
from roclake.report.html.markup import DASHES, Html, absent, chart, chart_text, note, tag
from roclake.text import clipped, natural_order

# For each unit, these are the chart's title, a divisor for the readings, and the sensors to plot.
_CHARTS = {
    "W": ("Power (W)", 1, sensors.POWER),
    "°C": ("Temperature (°C)", 1, sensors.TEMPERATURE),
    "Hz": ("Clocks (MHz)", 10**6, sensors.CLOCK),
    "%": ("Load (%)", 1, sensors.LOAD),
    "B": ("Memory in use (GiB)", 2**30, sensors.MEMORY_USED),
}
_SOURCE = ("clock", "host", "agent", "device")
_SERIES = (*_SOURCE, "unit", "sensor")
_MAX_INTERVALS, _MAX_TOTAL_INTERVALS = 400, 12_000


def telemetry(run: Run, colours: GpuColours) -> Iterator[Html]:
    is_drawn = pl.any_horizontal(
        (pl.col("unit") == unit) & pl.col("sensor").str.contains(names)
        for unit, (_, _, names) in _CHARTS.items()
    )
    time, value = pl.col("time_ns"), pl.col("value")
    readings = (
        checked_readings(run)
        .filter(is_drawn, time.is_not_null())
        .select(*_SERIES, "time_ns", "value", "gap_ns")
        .filter(value.count().over(_SERIES) > 0)
        .with_columns(seconds=(time - time.min().over("clock", "host")) / 1e9)
        .collect()
    )
    if readings.is_empty():
        yield _why_empty(run, is_drawn)
        return
    kept, several_gpus = _downsampled(readings), readings.n_unique(_SOURCE) > 1
    if kept.height < readings.height:
        yield note(
            f"The charts show {kept.height:,} of {readings.height:,} readings: the lowest and the "
            "highest in each short interval, so that no peak is lost."
        )
    # A point without a value, in the middle of each gap, breaks the line there.
    breaks = readings.drop_nulls("gap_ns").with_columns(
        pl.col("seconds") - pl.col("gap_ns") / 2e9, value=None
    )
    kept = pl.concat([kept, breaks], how="vertical_relaxed").sort(*_SERIES, "seconds")
    kept = kept.with_columns(gpu=GPU)
    if several_gpus:
        yield tag("p.legend", *map(colours.label, sorted(set(kept["gpu"]), key=natural_order)))
    cards = []
    for unit, (title, divisor, _) in _CHARTS.items():
        lines = kept.filter(unit=unit).partition_by(_SERIES)
        traces = [_trace(line, divisor, several_gpus) for line in lines]
        if colours.several:
            # The colour stands for the GPU, so a dash tells its sensors apart.
            dashes = dict(zip(sorted({line["sensor"][0] for line in lines}), cycle(DASHES)))
            for trace, line in zip(traces, lines, strict=True):
                trace["line"] |= {
                    "color": colours[line["gpu"][0]],
                    "dash": dashes[line["sensor"][0]],
                }
        layout = {
            "height": 260,
            "showlegend": len(traces) <= 8,
            "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
            "xaxis": {"title": {"text": "Seconds since the host's first reading"}},
            "yaxis": {"rangemode": "tozero", "exponentformat": "none"},
        }
        cards += [tag("div.card", tag("h3", title), chart(traces, layout, title))] * bool(traces)
    yield tag("div.cards.wide", *cards)


def _why_empty(run: Run, is_drawn: pl.Expr) -> Html:
    counts = run.scan(TELEMETRY).select(
        every=pl.len(),
        drawn=is_drawn.sum(),
        timed=(is_drawn & pl.col("time_ns").is_not_null()).sum(),
    )
    every, drawn, timed = counts.collect().row(0)
    if not every:
        return absent("No sensors were recorded. Record with", "roclake collect --telemetry -- APP")
    why = "no sensor is for power, temperature, clocks, load or memory use"
    if drawn:
        why = "no reading has a possible value" if timed else "the readings have no times"
    return absent(f"No charts: {why}. To see them, run", f"roclake export telemetry --run {run.id}")


def _downsampled(readings: pl.DataFrame) -> pl.DataFrame:
    """Keep each interval's lowest and highest readings, and one failed reading to show a gap."""
    intervals = max(1, min(_MAX_INTERVALS, _MAX_TOTAL_INTERVALS // readings.n_unique(_SERIES)))
    rows = readings.sort(*_SERIES, "time_ns").with_row_index("row")
    row, value = pl.col("row"), pl.col("value")
    interval = ((row - row.min()).cast(pl.Int64) * intervals // pl.len()).over(_SERIES)
    picks = rows.group_by(*_SERIES, interval.alias("interval")).agg(
        low=row.get(value.arg_min()),
        high=row.get(value.arg_max()),
        failed=row.filter(value.is_null()).first(),
    )
    wanted = pl.concat([picks[name] for name in ("low", "high", "failed")]).drop_nulls()
    return rows[wanted.unique().sort()].drop("row")


def _trace(line: pl.DataFrame, divisor: int, several_gpus: bool) -> dict[str, Any]:
    first = line.row(0, named=True)
    return {
        "name": chart_text(clipped(f"{first['gpu']} " * several_gpus + first["sensor"])),
        "mode": "lines+markers" if line.height < 100 else "lines",
        "x": line["seconds"].round(6).to_list(),
        "y": (line["value"] / divisor).round(4).to_list(),
        "line": {"width": 1.5},
        "marker": {"size": 3},
    }
