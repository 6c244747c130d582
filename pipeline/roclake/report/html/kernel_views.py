"""Compress the data behind each kernel's view, for kernel_view.js to draw."""

import json
import shlex
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from roclake.lake.reading import Run
from roclake.lake.tables.analysed import KERNEL_METRICS
from roclake.lake.tables.raw import DISPATCHES
from roclake.metrics.language import nodes
from roclake.report.display_units import DisplayUnits
from roclake.report.kernel.data import COUNTERS_TOPIC, Gpu, KernelReader
from roclake.report.kernel.heading import place_in_run
from roclake.report.kernel.topics import brief_lists, drawn_panels
from roclake.report.kernel.values import Values
from roclake.report.kernel.view import LAUNCH, Block, Cell, Row, Symbols, Text
from roclake.text import clipped, printable

_MAX_KERNELS, _MAX_WITH_CHANNELS, _MAX_VALUES, _MAX_BYTES = 500, 10, 60_000, 800_000
_MAX_TEXT_LENGTH, _MAX_REASON_LENGTH = 2000, 240
_MEANINGS = {column.name: f"{column.description}." for column in DISPATCHES.columns} | {
    "total_vgprs": "Vector and accumulation registers that a work-item takes in all."
}
_COUNTER = "A recorded counter, as the mean over the launches."


@dataclass(frozen=True)
class KernelViews:
    compressed: bytes
    """A JSON object, with the `views` in the order of the kernels, and their `glossaries`."""
    count: int


def kernel_views(run: Run, listed: pl.DataFrame) -> KernelViews:
    """Return the views of as many of the longest kernels as fit."""
    reader, compressor = KernelReader(run, listed), zlib.compressobj()
    data, count = bytearray(compressor.compress(b'{"views":[')), 0
    glossaries: dict[str, int] = {}
    by_agent: dict[str | None, int] = {}
    for kernel in reader.read(_within_limits(run, listed), _MAX_WITH_CHANNELS):
        if len(data) > _MAX_BYTES:
            break
        if (agent := kernel.summary["agent"]) not in by_agent:  # Most GPUs of a run are alike.
            by_agent[agent] = glossaries.setdefault(_json(_glossary(kernel.gpu)), len(glossaries))
        view = _view(Values(kernel, DisplayUnits()), listed.height) | {"glossary": by_agent[agent]}
        data += compressor.compress(("," * bool(count) + _json(view)).encode())
        count += 1
    ending = f'],"glossaries":[{",".join(glossaries)}],"run":{_json(shlex.quote(run.id))}}}'
    return KernelViews(
        bytes(data + compressor.compress(ending.encode()) + compressor.flush()), count
    )


def _within_limits(run: Run, listed: pl.DataFrame) -> pl.DataFrame:
    keys, first = ["kernel_name", "agent"], listed.head(_MAX_KERNELS).lazy()
    counts = run.scan(KERNEL_METRICS).join(first, keys, "semi").group_by(keys).len()
    rows = first.join(counts, keys, "left", maintain_order="left")
    before = pl.col("len").shift().fill_null(0).cum_sum()
    return rows.filter(before < _MAX_VALUES).drop("len").collect(engine="streaming")


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def _text(text: str | None, length: int = _MAX_TEXT_LENGTH) -> str:
    return printable(clipped(text or "", length))


def _glossary(gpu: Gpu) -> dict[str, list[str]]:
    """Return each metric's topic, unit, meaning and formula, and why it is unavailable."""
    entries = {
        _text(name): [
            *(_text(row[key]) for key in ("topic", "unit")),
            _text(row["description"] or _meaning(name, row["topic"])),
            _text(" ".join(row["expression"].split())) * (row["expression"] != name),
            _text(row["reason"], _MAX_REASON_LENGTH) * (not row["available"]),
        ]
        for name, row in gpu.metrics.items()
    }
    facts = (pair for pair in nodes.FACTS.items() if pair[0] != nodes.DURATION)
    return {name: [LAUNCH, unit, _MEANINGS[name], "", ""] for name, unit in facts} | entries


def _meaning(name: str, topic: str) -> str:
    return _COUNTER if topic == COUNTERS_TOPIC else _MEANINGS.get(name, "") * (name in nodes.FACTS)


def _view(values: Values, count: int) -> dict[str, Any]:
    panels = drawn_panels(values)
    panels += brief_lists(values, panels)
    symbols = Symbols(panels)
    drawn = [[each.topic, each.title, [_block(b, symbols) for b in each.blocks]] for each in panels]
    summary = _text(place_in_run(values, count)) + "."
    if values.kernel.summary["number"] > _MAX_WITH_CHANNELS and "ChannelImbalance" in values.known:
        summary += f" This file has the L2 channels of only the first {_MAX_WITH_CHANNELS} kernels."
    return {
        "summary": summary,
        "panels": drawn,
        "legend": symbols.legend(),
        "values": dict(_values(values)),
    }


def _values(values: Values) -> Iterator[tuple[str, list[str]]]:
    for name, each in values.known.items():
        span = values.span(each, each.unit) if each.min != each.max else ""
        basis = (each.basis or "") + ", out of range" * each.out_of_range
        yield _text(name), [values.words(each), basis, span]


def _block(block: Block, symbols: Symbols) -> dict[str, Any]:
    if isinstance(block, Text):
        return {"style": block.style, "text": _text(block.text)}
    rows = [_row(row, symbols) for row in block.rows]
    return {"style": block.style, "headings": block.headings, "rows": rows}


def _row(row: Row, symbols: Symbols) -> dict[str, Any]:
    return {
        "label": _text(row.label),
        "cells": [_cell(cell, symbols) for cell in row.cells],
        "remark": _text(row.remark),
        "bar": None if row.bar is None else round(min(100, max(0, row.bar)), 1),
        "detail": row.is_detail,
    }


def _cell(cell: Cell, symbols: Symbols) -> list[Any]:
    metric = _text(cell.measurement.metric) if cell.measurement else ""
    shade = [] if cell.shade is None else [round(cell.shade, 2)]
    return [_text(cell.text), symbols.of(cell.measurement), metric, *shade]
