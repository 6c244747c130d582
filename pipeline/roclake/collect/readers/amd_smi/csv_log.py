"""Reads amd-smi's CSV, which has a row for each GPU and time, and no units."""

import polars as pl

from roclake.collect.readers.amd_smi import fields
from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.csv.numbers import clean_fields
from roclake.lake.tables.events import TELEMETRY

_ONLY_IN_MONITOR = ("gfx", "powerusage", "memorytemperature", "memclock", "vramused", "xcp")
_MIN_VRAM_MB = 512


def readings(batch: CsvBatch) -> pl.DataFrame:
    header = batch.header
    keys = pl.DataFrame({"time_ns": _times(batch), "device": batch.integers("gpu", required=True)})
    is_monitor = any(map(header.has, _ONLY_IN_MONITOR)) and not header.has("hotspot")
    is_in_gb = _has_vram_in_gb(batch)
    sensors = [TELEMETRY.empty()]
    for index, name in enumerate(header.names):
        sensor = fields.sensor_name(fields.field_name(name), is_monitor)
        if sensor in ("timestamp", "gpu", ""):
            continue
        unit = "GB" if is_in_gb and sensor.startswith("vram_") else fields.usual_unit(sensor)
        values = batch.column(index).str.strip_chars()
        # Early releases print an error message in every row of a sensor that they cannot read.
        is_unread = unit is not None and not clean_fields(values).count()
        if not values.str.starts_with("[").any() and (is_unread or batch.is_numeric(index)):
            values = batch.numbers([index], are_whole=unit != "J")
        sensors.append(fields.sensor_rows(keys, sensor, values, unit))
    return pl.concat(sensors)


def _has_vram_in_gb(batch: CsvBatch) -> bool:
    """Return whether VRAM is in GB, as newer releases of `monitor` give it under old headings."""
    index = batch.index_of("vramtotal")
    if index is None or batch.header.has("vramfree") or not batch.is_numeric(index):
        return False
    return (batch.numbers([index], are_whole=True) < _MIN_VRAM_MB).all()


def _times(batch: CsvBatch) -> pl.Series:
    seconds = batch.timestamps("timestamp")
    if (is_too_large := seconds > fields.LATEST_SECOND).any():
        raise batch.error(int(is_too_large.arg_true()[0]), "Timestamp is not in seconds since 1970")
    return fields.time_ns(seconds, batch.text("timestamp"))
