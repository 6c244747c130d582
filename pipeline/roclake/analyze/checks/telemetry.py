"""Finds sensor readings that cannot be true, and gaps between readings."""

from datetime import UTC, datetime

import polars as pl

from roclake.lake import sensors
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.lake.reading import Run, readable
from roclake.lake.tables.events import TELEMETRY
from roclake.text import counted, listing
from roclake.units import format_number

# A log from amd-smi has its own numbers for the GPUs, which need not be the profiler's.
GPU = pl.coalesce("agent", pl.format("device {}", "device"), pl.lit("the GPU"))

_SOURCE = ("pass_index", "clock", "host", "agent", "device")
_SERIES = (*_SOURCE, "sensor")
_SENSOR, _VALUE, _TIME = pl.col("sensor"), pl.col("value"), pl.col("time_ns")
_IS_POWER = _SENSOR.str.contains(sensors.POWER)
_IS_SHOWN = _SENSOR.str.contains(
    f"{sensors.POWER}|{sensors.TEMPERATURE}|{sensors.CLOCK}|{sensors.LOAD}|{sensors.MEMORY_USED}"
)
# Each entry has a unit, its sensors, and bounds that lie well beyond what any GPU reaches.
_BOUNDS = (
    ("W", sensors.POWER, 0, 5_000, "0 to 5,000 W"),
    ("°C", sensors.TEMPERATURE, -60, 150, "-60 to 150 °C"),
    ("Hz", "", 0, 10**10, "0 to 10 GHz"),
    ("%", "(activity|busy)$", 0, 100, "0 to 100 %"),
    ("V", "", 0, 60, "0 to 60 V"),
    ("B", "", 0, 2**44, "0 to 16 TiB"),
    ("J", "", 0, 10**13, "0 to 10 TJ"),
)
# A busy machine delays a fast sampler by many intervals, so a gap also has a least length.
_GAP_INTERVALS, _MIN_GAP_NS = 10, 2 * 10**9


def checked_readings(run: Run) -> pl.LazyFrame:
    """Return the run's telemetry in order of time, with null for each value that cannot be true.

    `fault` says why a value was removed. `gap_ns` is set on the first reading after a gap.
    """
    # A sensor that a GPU lacks may read 0 throughout. A real one never stays at 0 W or 0 °C.
    is_absent = pl.col("unit").is_in(["W", "°C"]) & (_VALUE == 0).all().over(_SERIES)
    return (
        run.scan(TELEMETRY)
        .sort("time_ns", maintain_order=True)
        .with_columns(value=pl.when(~is_absent.fill_null(False)).then(_VALUE))
        .with_columns(fault=_fault())
        .with_columns(value=pl.when(pl.col("fault").is_null()).then(_VALUE))
        .with_columns(step=_TIME.diff().replace(0, None).over(_SERIES))
        .with_columns(gap_ns=_gap().over(_SERIES))
        .drop("step")
    )


def _fault() -> pl.Expr:
    def at_that_time(pattern: str) -> pl.Expr:
        return pl.when(_SENSOR.str.contains(pattern)).then(_VALUE).max().over(*_SOURCE, "time_ns")

    # Import moves these codes to `text`, but earlier releases stored them as values.
    moved = pl.when(pl.col("unit").is_not_null()).then(pl.col("text").str.extract(r"^(\d+)$"))
    code = pl.coalesce(sensors.no_reading_code(), moved)
    is_old_monitor_log = _SENSOR.is_in(["gfx", "memory_temperature"]).any().over(_SOURCE)
    faults = {
        "not a finite number": ~_VALUE.is_finite(),
        **{
            f"outside {text}": (pl.col("unit") == unit)
            & _SENSOR.str.contains(pattern)
            & ~_VALUE.is_between(low, high)
            for unit, pattern, low, high, text in _BOUNDS
        },
        "0 W, with no sign that the GPU was idle": _IS_POWER
        & (_VALUE == 0)
        & at_that_time(sensors.LOAD).ne_missing(0),
        "more than the GPU's memory": _SENSOR.str.contains(sensors.MEMORY_USED)
        & (at_that_time(sensors.MEMORY_TOTAL).replace(0, None) < _VALUE),
        "memory activity that an earlier release took for a temperature; import the log again": (
            is_old_monitor_log & (_SENSOR == "temperature_memory")
        ),
    }
    return pl.coalesce(
        code + ", the code for no reading",
        *(pl.when(is_true).then(pl.lit(cause)) for cause, is_true in faults.items()),
    )


def _gap() -> pl.Expr:
    """Return the time since a series' last value, if that is far more than its usual interval."""
    step = pl.col("step")
    # Logs that were joined may have different intervals, so the neighbours count too.
    nearby = step.rolling_median(5, min_samples=3, center=True)
    usual = pl.max_horizontal(step.quantile(0.5, "lower"), nearby)
    read_at = pl.when(_VALUE.is_not_null()).then(_TIME)
    silence = read_at - read_at.forward_fill().shift()
    return pl.when(silence > _GAP_INTERVALS * usual, silence > _MIN_GAP_NS).then(silence)


def check_telemetry(run: Run, notes: Diagnostics) -> None:
    with readable([run], [TELEMETRY]):
        if not run.may_have(TELEMETRY) or run.scan(TELEMETRY).head(1).collect().is_empty():
            return
        readings = checked_readings(run).with_columns(gpu=GPU).collect()
    _note_faults(readings, notes)
    _note_gaps(readings, notes)
    power = readings.filter(_IS_POWER).group_by("gpu").agg(_VALUE.count()).sort("gpu")
    if unread := power.filter(value=0)["gpu"].to_list():
        message = f"{listing(unread)}: the power sensor gave no reading, so the energy is unknown"
        notes.add(Code.NO_POWER_READING, message, len(unread))


def _note_faults(readings: pl.DataFrame, notes: Diagnostics) -> None:
    # Every GPU lacks some sensors. That matters only if a table or a chart would show them.
    matters = _IS_SHOWN | (_VALUE.count().over(_SERIES) > 0)
    faults = readings.filter(pl.col("fault").is_not_null(), matters)
    by_cause = faults.group_by("gpu", "fault", maintain_order=True).agg(
        pl.len(), _SENSOR.unique(maintain_order=True), pl.first("time_ns", "clock")
    )
    for gpu, fault, count, names, time, clock in by_cause.iter_rows():
        first = "" if time is None else f", the first at {_moment(time, clock)}"
        message = f"{gpu}: left out {counted(count, 'reading')} of {listing(names)}{first}: {fault}"
        notes.add(Code.IMPOSSIBLE_READING, message, count)


def _note_gaps(readings: pl.DataFrame, notes: Diagnostics) -> None:
    gaps = readings.filter(pl.col("gap_ns").is_not_null(), _IS_SHOWN)
    by_gpu = gaps.group_by("gpu", maintain_order=True).agg(
        pl.n_unique("time_ns").alias("gaps"),
        _SENSOR.unique(maintain_order=True),
        pl.col("time_ns", "gap_ns", "clock").get(pl.col("gap_ns").arg_max()),
    )
    for gpu, count, names, end, length, clock in by_gpu.iter_rows():
        longest = f", the longest of {count:,} gaps" if count > 1 else ""
        message = (
            f"{gpu}: no reading of {listing(names, 3)} for {format_number(length / 1e9)} s after "
            f"{_moment(end - length, clock)}{longest}; energy and charts leave gaps out"
        )
        notes.add(Code.TELEMETRY_GAP, message, count)


def _moment(time_ns: int, clock: str) -> str:
    if clock == "epoch":
        return f"{datetime.fromtimestamp(time_ns // 10**9, UTC):%Y-%m-%d %H:%M:%S} UTC"
    return f"{time_ns / 1e9:,.3f} s since boot"
