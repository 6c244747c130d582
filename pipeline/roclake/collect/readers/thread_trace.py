"""Reads the stats CSV that `rocprofv3 --att` writes for each dispatch with a thread trace."""

import re
from collections.abc import Sequence

import polars as pl

from roclake.collect.model import Capture
from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.interface import Probe, RecognisedFile
from roclake.collect.sources.source import Source
from roclake.lake.tables.instructions import INSTRUCTION_STATS

_NAME = re.compile(r"(agent_\d+)_dispatch_(\d{1,18})")


def recognise(probe: Probe) -> RecognisedFile | None:
    for header in probe.headers:
        if header.has("instruction", "hitcount", "latency"):
            return RecognisedFile(probe.source, "stats", header)
    return None


def read(files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
    """Return a capture for each agent. Every execution of a program numbers its agents anew."""
    captures: dict[str, Capture] = {}
    for file in files:
        name = _NAME.search(file.source.name)
        prefix = name[1] if name else file.source.stem
        rows = _with_kernel_names(pl.concat(file.csv_file().map(_rows)))
        rows = rows.with_columns(dispatch_id=int(name[2]) if name else None)
        capture = captures.setdefault(
            prefix, Capture(format="rocprofv3 thread trace", sources=[], prefix=prefix)
        )
        capture.sources.append(file.source)
        stats = [capture.instruction_stats, INSTRUCTION_STATS.conform(rows)]
        capture.instruction_stats = pl.concat(stats)
    return list(captures.values())


def _rows(batch: CsvBatch) -> pl.DataFrame:
    columns = {
        "code_object": batch.integers("codeobj"),
        "address": batch.integers("vaddr"),
        "instruction": batch.text("instruction"),
        "source": batch.text("source"),
        "hits": batch.integers("hitcount", required=True),
        "latency_cycles": batch.integers("latency", required=True),
        "stall_cycles": batch.integers("stall"),
        "idle_cycles": batch.integers("idle"),
    }
    return pl.DataFrame(columns)


def _with_kernel_names(rows: pl.DataFrame) -> pl.DataFrame:
    """Name the instructions after the label at or before their address, and drop the labels.

    A label is a row with `; symbol` for its instruction and the demangled name for its source.
    """
    text = pl.col("instruction")
    is_label = text.str.starts_with(";").fill_null(False)
    name = pl.when(is_label).then(pl.coalesce("source", text.str.strip_chars_start("; ")))
    if not rows["address"].has_nulls():  # A spreadsheet may have sorted the rows by their cycles.
        rows = rows.sort("code_object", "address", ~is_label, maintain_order=True)
    return rows.with_columns(kernel_name=name.forward_fill().over("code_object")).filter(~is_label)
