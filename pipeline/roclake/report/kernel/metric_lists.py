"""The panels that list metrics by name. A new topic of the catalogue needs no code here."""

from collections.abc import Iterator, Sequence

from roclake.report.kernel.values import Values, short_unit
from roclake.report.kernel.view import Block, Cell, Panel, Reading, Row, Table, Text


def metric_list(
    values: Values, topic: str, title: str, readings: Sequence[Reading], *more: str, explained: bool
) -> Iterator[Panel]:
    """List the values, with the range of the launches. `more` are sentences that follow."""
    has_range = any(each.min != each.max for each in readings)

    def row(reading: Reading) -> Row:
        unit = short_unit(reading.unit)
        ends = (reading.min, reading.max) if has_range else ()
        is_even = reading.min == reading.max
        cells = [Cell("" if is_even else values.text(end, unit)) for end in ends]
        word = "" if unit else reading.unit or ""
        meaning = values.description(reading.metric) if explained else ""
        value = values.cell(reading, is_bare=True)
        return Row(reading.metric, [value, *cells], word, meaning=meaning)

    blocks: list[Block] = []
    if readings:
        headings = ["", "value", "min", "max"] if has_range else []
        blocks.append(Table(list(map(row, readings)), headings))
    if blocks := [*blocks, *map(Text, more)]:
        yield Panel(topic, title, blocks)
