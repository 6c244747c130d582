"""The reader of the CSV logs of `amd-smi metric`, which become telemetry in base units."""

import re
from collections.abc import Sequence

import polars as pl

from roclake import units
from roclake.collect.model import Capture
from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.interface import Probe, RecognisedFile
from roclake.collect.sources.source import Source
from roclake.lake.tables.events import TELEMETRY

_TYPICAL_KEYS = "socketpower|powerusage|hotspot|hotspottemperature|gfx0clk|gfxactivity|usedvram"
_TEMPERATURES = {
    "edge": "temperature_edge",
    "hotspot": "temperature_junction",
    "mem": "temperature_memory",
}
# The file gives no units. Each entry is (column pattern, factor to the base unit, base unit).
_UNITS = (
    (r"temperature", 1.0, "°C"),
    (r"^(socket_power|power_usage|power_cap|power)$", 1.0, "W"),
    (r"voltage$", 1e-3, "V"),
    (r"(clk|clock)$", units.convert(1, "MHz", "Hz"), "Hz"),
    (r"energy", 1.0, "J"),
    (r"^(total|used|free)_(visible_)?(vram|gtt)$", units.convert(1, "MiB", "B"), "B"),
    (r"^vram_(used|total|free)$", units.convert(1, "MiB", "B"), "B"),
    (r"activity|busy", 1.0, "%"),
    (r"", 1.0, None),
)


def recognise(probe: Probe) -> RecognisedFile | None:
    for header in probe.headers:
        if header.has("gpu") and any(re.fullmatch(_TYPICAL_KEYS, key) for key in header.keys):
            return RecognisedFile(probe.source, "metric", header)
    return None


def read(files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
    captures = []
    for file in files:
        captures.append(Capture(format="amd-smi", sources=[file.source], prefix=file.source.stem))
        captures[-1].add_events(TELEMETRY, file.csv_file().read_all(_telemetry))
    return captures


def _telemetry(batch: CsvBatch) -> pl.DataFrame:
    keys = pl.DataFrame(
        {"time_ns": _times_ns(batch), "device": batch.integers("gpu", required=True)}
    )
    sensors = [TELEMETRY.empty()]
    for index, name in enumerate(batch.header.names):
        sensor = re.sub(r"\W+", "_", name.lower()).strip("_")
        sensor = _TEMPERATURES.get(sensor, sensor)
        if sensor in ("timestamp", "gpu", ""):
            continue
        _, scale, unit = next(entry for entry in _UNITS if re.search(entry[0], sensor))
        fields = batch.column(index).str.strip_chars()
        is_list = fields.str.starts_with("[").any()
        columns: dict[str, pl.Series | pl.Expr]
        if not is_list and (unit or batch.is_numeric(index)):
            columns = {"value": batch.numbers([index]) * scale, "unit": pl.lit(unit)}
        else:
            columns = {"text": fields.replace(["", "N/A"], None)}
        rows = keys.with_columns(sensor=pl.lit(sensor), clock=pl.lit("epoch"), **columns)
        sensors.append(TELEMETRY.conform(rows))
    return pl.concat(sensors)


def _times_ns(batch: CsvBatch) -> pl.Series:
    seconds = batch.timestamps("timestamp")
    if (is_too_large := seconds > 9 * 10**9).any():
        raise batch.error(int(is_too_large.arg_true()[0]), "Timestamp is not in seconds since 1970")
    fraction = batch.text("timestamp").str.extract(r"^\d{4,}[.,](\d{1,9})\d*$").str.pad_end(9, "0")
    return seconds * 10**9 + fraction.cast(pl.Int64).fill_null(0)
