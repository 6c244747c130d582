"""The names and units of amd-smi's fields, which differ between its commands and its releases."""

import re

import polars as pl

from roclake.lake.tables.events import TELEMETRY

# The names on the right are those of `amd-smi metric` since ROCm 6.1, and of live collection.
_SENSORS = {
    **dict.fromkeys(("edge", "edge_temperature"), "temperature_edge"),
    **dict.fromkeys(("hotspot", "hotspot_temperature"), "temperature_junction"),
    **dict.fromkeys(("memory_temperature", "mem_temperature"), "temperature_memory"),
    **dict.fromkeys(("current_power", "average_socket_power"), "socket_power"),
    **dict.fromkeys(("gfx", "gfx_usage"), "gfx_activity"),
    **dict.fromkeys(("cur_clk", "gfx_cur_clk"), "gfx_0_clk"),
    "mem_cur_clk": "mem_0_clk",
    "mem_usage": "umc_activity",
    "fb_used": "used_vram",
    "fb_total": "total_vram",
}
# CSV gives no units, and neither does JSON before ROCm 6.1. The first pattern that matches counts.
_WRITTEN_UNITS = (
    (r"_acc(umulated)?$", None),
    (r"temperature", "C"),
    (r"^((socket|max|ubb)_power|power(_usage|_cap|_limit)?)$", "W"),
    (r"voltage$", "mV"),
    (r"(clk|clock)$", "MHz"),
    (r"energy", "J"),
    (r"^(total|used|free)_(visible_)?(vram|gtt)$|^vram_(used|total|free)$", "MB"),
    (r"activity|busy|^(encoder|decoder|vram_percent)$", "%"),
    (r"", None),
)
# amd-smi's MB and GB are powers of two.
_BASE_UNITS: dict[str | None, tuple[float, str]] = {
    "C": (1, "°C"),
    "°C": (1, "°C"),
    "W": (1, "W"),
    "mV": (1e-3, "V"),
    "MHz": (1e6, "Hz"),
    "J": (1, "J"),
    "B": (1, "B"),
    "MB": (2**20, "B"),
    "GB": (2**30, "B"),
    "%": (1, "%"),
}
LATEST_SECOND = 9 * 10**9
BANNER = "'CTRL' + 'C' to stop watching output:"


def field_name(written: str) -> str:
    return re.sub(r"\W+", "_", written.lower()).strip("_")


def sensor_name(field: str, is_monitor: bool) -> str:
    """Return the sensor. The field `mem` is activity in `monitor` and a temperature in `metric`."""
    if field == "mem":
        return "umc_activity" if is_monitor else "temperature_memory"
    return _SENSORS.get(field, field)


def usual_unit(sensor: str) -> str | None:
    return next(unit for pattern, unit in _WRITTEN_UNITS if re.search(pattern, sensor))


def is_known_unit(written: str) -> bool:
    return written in _BASE_UNITS


def time_ns(seconds: pl.Series, written: pl.Series) -> pl.Series:
    """Return times in nanoseconds, with any fraction of a second that a wrapper script wrote."""
    fraction = written.str.extract(r"^\d{4,}[.,](\d{1,9})\d*$").str.pad_end(9, "0")
    return seconds * 10**9 + fraction.cast(pl.Int64).fill_null(0)


def sensor_rows(
    keys: pl.DataFrame, sensor: str, readings: pl.Series, written_unit: str | None
) -> pl.DataFrame:
    """Return telemetry rows for numbers or text. `keys` has each one's time_ns and device."""
    rows = keys.with_columns(sensor=pl.lit(sensor), clock=pl.lit("epoch"))
    if readings.dtype == pl.String:
        return TELEMETRY.conform(rows.with_columns(text=readings.replace(["", "N/A"], None)))
    scale, unit = _BASE_UNITS.get(written_unit, (1, None))
    return TELEMETRY.conform(rows.with_columns(value=readings * scale, unit=pl.lit(unit)))
