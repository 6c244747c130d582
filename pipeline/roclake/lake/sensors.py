"""What both stages know about sensors: their names, and the codes that stand for no reading."""

import polars as pl

# These patterns match the names that the sources of telemetry give to the same sensor.
POWER = r"^(socket_power|power_usage|power)$"
TEMPERATURE = r"temperature"
CLOCK = r"^(gfx|mem)(_0)?_(clk|clock)$"
LOAD = r"^(gfx|umc|mem)_activity$"
MEMORY_USED = r"^(used_vram|vram_used)$"
MEMORY_TOTAL = r"^(total_vram|vram_total)$"

# The firmware fills a field that it cannot read with ones. For each unit, these are the factors
# by which amd-smi's and sysfs's numbers were scaled, and the widths that no real reading fills.
_ALL_ONES: dict[str, dict[float, tuple[int, ...]]] = {
    "W": {1: (16, 32, 64), 1e-6: (32, 64)},
    "Hz": {1e6: (16, 32, 64), 1: (32, 64)},
    "°C": {1: (16, 32, 64), 1e-3: (32, 64)},
    "V": {1e-3: (16, 32, 64)},
    "%": {1: (8, 16, 32, 64)},
    "B": {2**20: (32, 64), 1: (64,)},
}


def no_reading_code() -> pl.Expr:
    """Return the code that a telemetry row holds in place of a reading, such as "65535"."""
    value, unit = pl.col("value"), pl.col("unit")
    return pl.coalesce(
        pl.when(unit == name, (value / float((2**bits - 1) * scale) - 1).abs() < 1e-12).then(
            pl.lit(str(2**bits - 1))
        )
        for name, scales in _ALL_ONES.items()
        for scale, widths in scales.items()
        for bits in widths
    )


def with_codes_as_text(rows: pl.DataFrame) -> pl.DataFrame:
    """Move each code for no reading from `value` to `text`, so that no query averages it."""
    code = no_reading_code()
    return rows.with_columns(
        value=pl.when(code.is_null()).then("value"), text=pl.coalesce(code, "text")
    )
