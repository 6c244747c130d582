"""The panel that shows how evenly the L2 cache's channels are used."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from roclake.lake.tables.raw import COORDINATES, POSITION
from roclake.report.kernel.channel_values import CHANNEL_METRICS, HIT_RATE, REQUESTS, ChannelMetric
from roclake.report.kernel.data import Record
from roclake.report.kernel.values import Values, short_unit
from roclake.report.kernel.view import Block, Cell, Measurement, Panel, Row, Table, Text

CHANNELS = "channels"
_AXES = [column.name for column in (POSITION, *COORDINATES)]


def channels(values: Values, is_brief: bool) -> Iterator[Panel]:
    by_metric: dict[str, list[Record]] = {}
    for row in values.kernel.channels:
        by_metric.setdefault(row["metric"], []).append(row)
    found = [
        (metric, rows)
        for metric in CHANNEL_METRICS
        for rows in [next(filter(None, map(by_metric.get, metric.expressions)), [])]
        if len(rows) > 1 and any(row["value"] is not None for row in rows)
    ]
    if not found:
        return
    headings = ["for one launch", "channels", "lowest", "mean", "highest"]
    blocks: list[Block] = [Table([_summary(values, *each) for each in found], headings)]
    for metric, rows in found:
        if metric in (REQUESTS, HIT_RATE, found[0][0]):
            blocks += _map(metric, rows)
    yield Panel(CHANNELS, "L2 channels", blocks)


def _measurement(
    metric: ChannelMetric, row: Record, which: str, value: float | None
) -> Measurement:
    name = f"{row['metric']} [{which}]"
    return Measurement(CHANNELS, name, value, metric.unit, row["basis"], bool(row["out_of_range"]))


def _summary(values: Values, metric: ChannelMetric, rows: Sequence[Record]) -> Row:
    known = sorted((row for row in rows if row["value"] is not None), key=lambda r: r["value"])
    low, high, mean = known[0], known[-1], fmean(row["value"] for row in known)
    measurements = [
        _measurement(metric, low, "lowest channel", low["value"]),
        _measurement(metric, high, "mean channel", mean),
        _measurement(metric, high, "highest channel", high["value"]),
    ]
    label = metric.label + f", {metric.unit}" * (metric.unit != short_unit(metric.unit))
    return Row(
        label, [Cell(str(len(known))), *(values.cell(r, is_bare=True) for r in measurements)]
    )


def _map(metric: ChannelMetric, rows: Sequence[Record]) -> list[Block]:
    """Draw a row for each die. A count is shown as a percentage of the mean channel's."""
    is_share = metric.unit == "%"
    whole = 100 if is_share else fmean(row["value"] for row in rows if row["value"] is not None)
    if not whole:
        return []
    dies: dict[int | None, list[Cell]] = {}
    for row in rows:
        place = " ".join(f"{axis}={row[axis]}" for axis in _AXES if row.get(axis) is not None)
        cell = Cell("-")
        if (value := row["value"]) is not None:
            # A fixed scale keeps noise from looking like imbalance.
            shade = min(1, value / whole / (1 if is_share else 2))
            cell = Cell(
                f"{100 * value / whole:.0f}", _measurement(metric, row, place, value), shade
            )
        dies.setdefault(row.get("xcc"), []).append(cell)
    table = [Row("" if die is None else f"die {die}", cells) for die, cells in dies.items()]
    numbers = map(str, range(max(map(len, dies.values()))))
    caption = f"{metric.label} of each channel, in percent{' of the mean' * (not is_share)}"
    return [Text(caption, "strong"), Table(table, ["", *numbers], "map")]
