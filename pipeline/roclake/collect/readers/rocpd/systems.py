"""Reads what rocprofiler-systems adds to rocpd: its own categories of regions, and GPU sensors."""

from collections import Counter

import polars as pl

from roclake.collect.model import Capture
from roclake.collect.readers.rocpd.database import Database
from roclake.lake.diagnostics import Code
from roclake.lake.sensors import with_codes_as_text
from roclake.lake.tables.events import TELEMETRY
from roclake.text import counted, listing

# These regions are named by the program, like ROCTx ranges.
_MARKERS = ["rocm_marker_api", "user", "kokkos"]
# These are the program's own functions and samples of its call stack, not calls of a library.
_NOT_CALLS = ["host", "python", "rocprofsys", "sampling", "timer_sampling", "overflow_sampling"]
# Each sensor has the name and the unit that live collection gives it, and the factor to that unit.
_SENSORS = {
    "device_power": ("socket_power", "W", 1.0),
    "device_temp": ("temperature", "°C", 1.0),
    "device_busy_gfx": ("gfx_activity", "%", 1.0),
    "device_busy_umc": ("umc_activity", "%", 1.0),
    "device_busy_mm": ("mm_activity", "%", 1.0),
    "device_gfx_clock": ("gfx_0_clk", "Hz", 1e6),
    "device_mem_clock": ("mem_0_clk", "Hz", 1e6),
    "device_memory_usage": ("used_vram", "B", 1e6),
}
_MAX_MEGABYTES = 2**22


def with_sdk_domains(regions: pl.DataFrame, skipped: Counter[str]) -> pl.DataFrame:
    """Give regions rocprofv3's domains. Drop and count those that are neither calls nor ranges."""
    domain = pl.col("domain")
    skipped.update(
        dict(
            regions.select(domain.filter(domain.is_in(_NOT_CALLS)))["domain"].value_counts().rows()
        )
    )
    renamed = domain.replace(_MARKERS, "marker").str.strip_prefix("rocm_")
    return regions.filter(~domain.is_in(_NOT_CALLS)).with_columns(renamed)


def note_skipped(capture: Capture, skipped: Counter[str]) -> None:
    if count := skipped.total():
        regions = f"{counted(count, 'region')} of the program's own functions"
        message = f"{regions} not read ({listing(sorted(skipped))})"
        capture.sources[0].note(Code.IGNORED_TEXT, message, count)


def add_telemetry(capture: Capture, database: Database) -> int:
    """Add the samples of the GPUs' sensors, and return how many there are."""
    infos = database.read("info_pmc", "id AS pmc_id, name, units, agent_id AS agent")
    infos = infos.filter(pl.col("name").str.starts_with("device_"))
    if infos.is_empty():
        return 0
    # All the sensors that were read together share one event, and so one time.
    times = database.read("sample", "event_id, timestamp AS time_ns").unique("event_id")
    values = database.read("pmc_event", "event_id, pmc_id, value", floats={"value"})
    rows = values.join(infos, on="pmc_id", maintain_order="left")
    rows = rows.join(times, on="event_id", maintain_order="left")
    name, value, agent = pl.col("name"), pl.col("value"), pl.col("agent").cast(pl.String)

    def known(field: int, default: pl.Expr) -> pl.Expr:
        return name.replace_strict(
            {n: each[field] for n, each in _SENSORS.items()}, default=default
        )

    # Early releases store bytes, although they give the unit as MB.
    is_bytes = (name == "device_memory_usage") & (value.median().over(name) > _MAX_MEGABYTES)
    devices = {key: each.logical_node_type_id for key, each in capture.agents.items()}
    readings = rows.select(
        "time_ns",
        clock=pl.lit("boot"),
        host=pl.lit(capture.host, pl.String),
        agent=pl.when(agent.is_in(list(devices))).then(agent),
        device=agent.replace_strict(devices, default=None, return_dtype=pl.Int32),
        sensor=known(0, name.str.strip_prefix("device_")),
        unit=known(1, pl.when(pl.col("units") == "%").then("units")),
        value=pl.when(is_bytes).then(value).otherwise(value * known(2, pl.lit(1.0))),
    )
    capture.add_events(TELEMETRY, with_codes_as_text(TELEMETRY.conform(readings)))
    return readings.height
