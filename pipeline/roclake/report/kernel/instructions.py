"""The panel of the hottest instructions, from PC samples and thread traces."""

from collections.abc import Iterator, Sequence

from roclake.lake.tables.instructions import THREAD_TRACE
from roclake.report.kernel.data import Record
from roclake.report.kernel.values import Values
from roclake.report.kernel.view import Block, Cell, Measurement, Panel, Row, Table, Text

HOT_INSTRUCTIONS = "hot_instructions"
_BRIEF_ROWS, _MAX_REASONS, _MAX_LINES = 5, 3, 10
_SOURCES = {
    "host_trap": "host-trap PC samples",
    "stochastic": "stochastic PC samples",
    THREAD_TRACE: "the latency in a thread trace",
}
_COLUMNS = {
    "samples": "samples",
    "stalled_samples": "stalled",
    "hits": "hits",
    "latency_cycles": "cycles",
    "stall_cycles": "stalled",
}


def hot_instructions(values: Values, is_brief: bool) -> Iterator[Panel]:
    kernel = values.kernel
    methods = list(dict.fromkeys(row["method"] for row in kernel.instructions))
    for method in methods:
        rows = [row for row in kernel.instructions if row["method"] == method]
        rows = rows[: max(2, _BRIEF_ROWS // len(methods)) if is_brief else None]
        blocks: list[Block] = [_instructions(values, rows, is_brief)]
        reasons = kernel.stall_reasons if method == "stochastic" else ()
        stalls = [_share(f"stalled on {row['reason']}", row) for row in reasons]
        if stalls:
            shown = stalls[: _MAX_REASONS if is_brief else None]
            parts = (f"{r.metric.removeprefix('stalled on ')} {values.words(r)}" for r in shown)
            blocks.append(Text(f"Of all samples, stalled on: {', '.join(parts)}."))
        lines = [row for row in kernel.source_lines if row["method"] == method][:_MAX_LINES]
        if lines and not is_brief:
            shares = ((_short(row["source"]), _share(row["source"], row)) for row in lines)
            table = [values.bar(label, share) for label, share in shares]
            blocks.append(Table(table, ["by source line", "share"]))
        title = f"Hot instructions: share of {_SOURCES.get(method, method)}"
        title += ", on all GPUs" * (len(kernel.on_each_gpu) > 1)
        yield Panel(HOT_INSTRUCTIONS, title, blocks, stalls)


def _share(name: str, row: Record, note: str | None = None) -> Measurement:
    percent = None if row["share"] is None else 100 * row["share"]
    return Measurement(HOT_INSTRUCTIONS, name, percent, "%", note=note)


def _instructions(values: Values, rows: Sequence[Record], is_brief: bool) -> Table:
    columns = [name for name in _COLUMNS if any(row[name] is not None for row in rows)]

    def table_row(row: Record) -> Row:
        address = "" if row["address"] is None else f"{row['address']:#x} "
        label = address + " ".join((row["instruction"] or "(not decoded)").split())
        reasons = (row["stall_reasons"] or [])[: _MAX_REASONS if is_brief else None]
        stalls = ", ".join(f"{each['reason']} {each['samples']:,}" for each in reasons)
        details = [row["source"], stalls and f"stalled on {stalls}"]
        share = _share(label, row, "; ".join(filter(None, details)) or None)
        details[0] = _short(row["source"] or "")
        cells = [values.cell(share), *(Cell(values.text(row[name])) for name in columns)]
        return Row(label, cells, "; ".join(filter(None, details)))

    heading = f"{len(rows)} of {rows[0]['count']:,}"
    headings = [heading, "share", *(_COLUMNS[name] for name in columns)]
    return Table(list(map(table_row, rows)), headings, "code")


def _short(source: str) -> str:
    """Drop the folders. An inlined function has a chain of places, joined by arrows."""
    return " -> ".join(place.rpartition("/")[2] for place in source.split(" -> "))
