"""The panels that list metrics by name. A new topic of the catalogue needs no code here."""

from collections.abc import Iterator, Sequence

from roclake.report.kernel.values import Values, short_unit
from roclake.report.kernel.view import Block, Cell, Measurement, Panel, Row, Table, Text


def metric_list(
    values: Values,
    topic: str,
    title: str,
    measurements: Sequence[Measurement],
    *more: str,
    explained: bool,
) -> Iterator[Panel]:
    """List the values, with the range of the launches. `more` are sentences that follow."""
    has_range = any(each.min != each.max for each in measurements)

    def row(measurement: Measurement) -> Row:
        unit = short_unit(measurement.unit)
        ends = (measurement.min, measurement.max) if has_range else ()
        is_even = measurement.min == measurement.max
        cells = [Cell("" if is_even else values.text(end, unit)) for end in ends]
        word = "" if unit else measurement.unit or ""
        meaning = values.description(measurement.metric) if explained else ""
        value = values.cell(measurement, is_bare=True)
        return Row(measurement.metric, [value, *cells], word, meaning=meaning)

    blocks: list[Block] = []
    if measurements:
        headings = ["", "value", "min", "max"] if has_range else []
        blocks.append(Table(list(map(row, measurements)), headings))
    if blocks := [*blocks, *map(Text, more)]:
        yield Panel(topic, title, blocks)
