"""Integrates each GPU's power readings, for the agent_summary table."""

import polars as pl

from roclake.analyze.checks.telemetry import GPU, checked_readings
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.events import best_pass
from roclake.lake.reading import readable
from roclake.lake.sensors import POWER
from roclake.lake.tables.events import TELEMETRY


def energy(compiled: Compiled, prefer_pass: int | None) -> pl.DataFrame | None:
    """Return the energy and mean power of each GPU with a power sensor, or None if none has one."""
    if (sampled := best_pass(compiled, TELEMETRY, prefer_pass)) is None:
        return None
    run, watts = compiled.metadata.run, pl.col("value")
    power = (
        checked_readings(run)
        .filter(pl.col("sensor").str.contains(POWER), pass_index=sampled)
        .group_by(GPU.alias("agent"), "time_ns")
        .agg(watts.mean(), pl.max("gap_ns"))
    )
    # The trapezoid that ends at a reading is left out if it spans a gap.
    seconds = pl.when(pl.col("gap_ns").is_null()).then(pl.col("time_ns").diff() / 1e9)
    totals = (
        power.drop_nulls(["time_ns", "value"])
        .sort("time_ns")
        .group_by("agent")
        .agg(energy_j=(seconds * (watts + watts.shift()) / 2).sum(), seconds=seconds.sum())
        .filter(pl.col("seconds") > 0)
        .select("agent", "energy_j", mean_power_w=pl.col("energy_j") / pl.col("seconds"))
    )
    with readable([run], [TELEMETRY]):
        return power.select("agent").unique().join(totals, on="agent", how="left").collect()
