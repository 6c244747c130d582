"""Reads amd-smi's logs, in CSV, JSON or plain text, as telemetry in base units."""

import re
from collections.abc import Sequence

import polars as pl

from roclake.collect.model import Capture
from roclake.collect.readers.amd_smi import csv_log, json_log, table_log
from roclake.collect.readers.interface import Probe, RecognisedFile
from roclake.collect.sources.source import Source
from roclake.lake.sensors import with_codes_as_text
from roclake.lake.tables.events import TELEMETRY

# A log has at least one of these columns, whichever release and options wrote it.
_TYPICAL = (
    "(average_)?socket_power|power_usage|current_power|hotspot(_temperature)?|gfx_0_clk|gfx_clk|"
    "(gfx|mem)_clock|gfx_(activity|usage)|used_vram|vram_used|total_energy_consumption"
)
_TYPICAL_HEADING = re.compile(_TYPICAL.replace("_", ""))
_TYPICAL_MEMBER = re.compile(rf'"({_TYPICAL}|gfx_0)"\s*:')
_GPU_MEMBER = re.compile(r'"gpu"\s*:\s*"?\d')


def recognise(probe: Probe) -> RecognisedFile | None:
    if _GPU_MEMBER.search(probe.text) and _TYPICAL_MEMBER.search(probe.text):
        return RecognisedFile(probe.source, "json") if json_log.starts_log(probe.text) else None
    if table_log.starts_log(probe.text):
        return RecognisedFile(probe.source, "table")
    for header in probe.headers:
        if header.has("gpu") and any(map(_TYPICAL_HEADING.fullmatch, header.keys)):
            return RecognisedFile(probe.source, "csv", header)
    return None


def read(files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
    captures = []
    for file in files:
        if file.kind == "json":
            rows = json_log.readings(file.source)
        elif file.kind == "table":
            rows = table_log.readings(file.source)
        else:
            rows = file.csv_file().read_all(csv_log.readings)
        captures.append(Capture(format="amd-smi", sources=[file.source], prefix=file.source.stem))
        captures[-1].add_events(TELEMETRY, with_codes_as_text(_without_partition_rows(rows)))
    return captures


def _without_partition_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """Drop the N/A with which `monitor` pads the row of each further partition of a GPU."""
    if "xcp" not in rows["sensor"]:
        return rows
    is_read = pl.col("value").is_not_null() | pl.col("text").is_not_null()
    is_padding = ~is_read & is_read.any().over("time_ns", "device", "sensor")
    return rows.filter(~is_padding, pl.col("sensor") != "xcp")
