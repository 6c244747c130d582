"""Draw a kernel's panels as lines of text."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from roclake.report.kernel.heading import kernel_name, place_in_run
from roclake.report.kernel.topics import topics_with_values
from roclake.report.kernel.values import Values
from roclake.report.kernel.view import Panel, Row, Symbols, Table, Text
from roclake.report.wrapping import wrap, wrap_command
from roclake.text import clipped, printable

_INDENT = "  "
_BAR_WIDTH, _MIN_REMARK_WIDTH, _MIN_CODE_WIDTH = 16, 30, 24
_NAME_LINES = 4


def heading_lines(values: Values, count: int, notes: Sequence[Text], width: int) -> Iterator[str]:
    yield from wrap(clipped(kernel_name(values.kernel.summary), _NAME_LINES * width), width)
    yield from wrap(place_in_run(values, count), width)
    yield printable(f"Run {values.kernel.run_id}")
    for note in notes:
        yield from text_lines(note, width)


def more_lines(values: Values, width: int) -> list[str]:
    topics = topics_with_values(values)
    return ["", *wrap(f"More: --all, or --topic {', '.join(topics)}", width)] if topics else []


def panel_lines(panels: Sequence[Panel], width: int) -> Iterator[str]:
    """Yield the panels, each after an empty line, and then the legend of their symbols."""
    symbols = Symbols(panels)
    for panel in panels:
        yield from ("", *wrap(panel.title, width))
        for block in panel.blocks:
            if isinstance(block, Text):
                yield from text_lines(block, width)
            else:
                yield from _table(block, symbols, width)
    if legend := symbols.legend():
        # No-break spaces keep each symbol beside its meaning.
        entries = (each if each.endswith(".") else each.replace(" ", "\u00a0") for each in legend)
        yield ""
        yield from (line.replace("\u00a0", " ") for line in wrap("   ".join(entries), width))


def text_lines(block: Text, width: int) -> list[str]:
    match block.style:
        case "command":
            return [_INDENT + line for line in wrap_command(block.text, width - len(_INDENT))]
        case "detail":
            return wrap(block.text, width, _INDENT * 2, "")
        case "alert":
            return wrap(f"! {block.text}", width, _INDENT)
    return wrap(block.text, width, _INDENT, _INDENT if block.style == "strong" else "")


def _table(table: Table, symbols: Symbols, width: int) -> Iterator[str]:
    gap = "" if table.style == "map" else " "
    labels = [_label(row, table) for row in table.rows]
    columns = [
        _column(table, at, symbols, gap) for at in range(max(len(r.cells) for r in table.rows))
    ]
    rows = list(table.rows)
    if table.headings:
        labels, rows = [table.headings[0], *labels], [Row("", []), *rows]
    if table.style == "code":
        room = max(_MIN_CODE_WIDTH, width - len(_INDENT) - sum(len(each[0]) for each in columns))
        labels = [clipped(label, room) for label in labels]
    label_width = max(map(cell_len, labels))
    labels = [_INDENT + label + " " * (label_width - cell_len(label)) for label in labels]
    room = width - len(_INDENT) - label_width
    if any(row.bar is not None for row in table.rows):
        bars = [""] * bool(table.headings) + [_bar(row.bar) for row in table.rows]
        if sum(len(each[0]) for each in columns) + _BAR_WIDTH < room:
            columns.insert(1, [f" {bar:{_BAR_WIDTH}}" for bar in bars])
    *earlier, last = _fitting(columns, room)
    is_below = table.style == "code"
    for part in earlier:
        yield from ("".join(cells).rstrip() for cells in zip(labels, *part, strict=True))
    for *cells, row in zip(labels, *last, rows, strict=True):
        yield from _with_remark("".join(cells), row.remark, width, is_below)
        yield from wrap(row.meaning, width, _INDENT * 3, "")


def _label(row: Row, table: Table) -> str:
    prefix = "  │ " if table.style == "levels" else _INDENT
    return prefix * row.is_detail + printable(row.label)


def _column(table: Table, at: int, symbols: Symbols, gap: str) -> list[str]:
    """Return a column's cells at one width. Symbols follow the aligned digits."""
    cells = [row.cells[at] if at < len(row.cells) else None for row in table.rows]
    pairs = [(printable(c.text), symbols.of(c.measurement)) if c else ("", "") for c in cells]
    pairs = [(heading, "") for heading in table.headings[at + 1 : at + 2]] + pairs
    widths = [max(map(len, part)) for part in zip(*pairs, strict=True)]
    return [f" {gap}{text:>{widths[0]}}{suffix:{widths[1]}}" for text, suffix in pairs]


def _bar(percent: float | None) -> str:
    if percent is None:
        return ""
    filled = round(min(100.0, max(0.0, percent)) * _BAR_WIDTH / 100)
    return "█" * filled + "·" * (_BAR_WIDTH - filled)


def _fitting(columns: Sequence[list[str]], room: int) -> list[list[list[str]]]:
    """Split the columns among as many tables as it takes. No number is ever cut."""
    parts: list[list[list[str]]] = [[]]
    for column in columns:
        if parts[-1] and sum(len(each[0]) for each in (*parts[-1], column)) > room:
            parts.append([])
        parts[-1].append(column)
    return parts


def _with_remark(line: str, remark: str, width: int, is_below: bool) -> Iterator[str]:
    """Put the remark beside its row if there is room, and otherwise below it."""
    room = width - cell_len(line) - 2
    if is_below or not remark or room < min(len(remark), max(_MIN_REMARK_WIDTH, len(remark) // 3)):
        yield line.rstrip()
        yield from wrap(remark, width, _INDENT * 3, "")
        return
    for left, right in zip_longest([line], wrap(remark, room, hanging="")):
        yield f"{left or ' ' * cell_len(line)}  {right}"
