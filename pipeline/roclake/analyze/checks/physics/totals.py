"""Reads the totals of a few counters, beside the facts of their dispatches and GPUs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import polars as pl

from roclake.agents import Agent
from roclake.analyze.inputs.queries import plan_queries, run_queries
from roclake.analyze.plan.metadata import RunMetadata
from roclake.metrics import nodes
from roclake.metrics.inventory import RecordedCounter
from roclake.metrics.lower.inputs import column_name
from roclake.metrics.topology import most_dies

KEYS = ("dispatch", "pass_index")
CYCLE_COUNTERS = ("GRBM_GUI_ACTIVE", "GRBM_COUNT")
_FACTS = ("agent", "duration_ns", "timing", "grid_size", "workgroup_size")
_AXES = tuple(f"{size}_{axis}" for size in ("grid", "workgroup") for axis in "xyz")
_GPU = {
    "agent": pl.String,
    "is_cdna": pl.Boolean,
    **dict.fromkeys(("dies", "cus", "wave_slots", "top_ghz"), pl.Float64),
}
# This stands in for a top clock that was not recorded.
_HIGHEST_GHZ = 3.0


def most_cycles() -> pl.Expr:
    """Return the most cycles that one die can count during a dispatch.

    RDNA boosts beyond its declared clock, and counters run for some microseconds before and after
    a kernel. A duration from another execution says far less: real ones are 0.8 ms too short.
    """
    duration, is_own = pl.col("duration_ns"), pl.col("timing") == "measured"
    longest = pl.when(is_own).then(1.5 * duration + 50_000).otherwise(10 * duration + 2_000_000)
    return longest * pl.col("top_ghz")


def total_name(item: RecordedCounter) -> str | None:
    """Return the hardware counter whose total these values add up to, if they can be used."""
    if item.problem or item.dead or item.channels:
        return None
    return "SQ_WAVES" if item.name == "Wavefronts" else item.name.removesuffix("_sum")


def sum_of(item: RecordedCounter) -> nodes.Samples:
    return nodes.Samples(item.name, item.pass_index, item.channels or range(item.count))


def read_sums(
    metadata: RunMetadata, inputs: Iterable[nodes.Samples]
) -> Mapping[nodes.Samples, pl.DataFrame]:
    """Return the `dispatch` and `value` of each input. The value is null unless it is complete."""
    node_of = {column_name(node): node for node in inputs}
    results = run_queries(metadata, plan_queries(metadata, node_of.values()))
    return {node_of[column]: rows for column, rows in results}


def read_totals(
    metadata: RunMetadata, counters: Collection[str], passes: Collection[int]
) -> pl.DataFrame:
    """Return a row for each dispatch and pass that has any of the counters, with a column for each.

    A total is null where it was not recorded whole. So is a duration that cannot be true.
    """
    names: dict[nodes.Samples, str] = {}
    for item in {item for stored in metadata.stored.values() for item in stored}:
        if item.pass_index in passes and (name := total_name(item)) and name in counters:
            names[sum_of(item)] = name
    parts = defaultdict[str, list[pl.DataFrame]](list)
    for node, rows in read_sums(metadata, names).items():
        parts[names[node]].append(rows.with_columns(pass_index=pl.lit(node.pass_index, pl.Int32)))
    is_measured = pl.col("pass_index").is_in(list({node.pass_index for node in names}))
    totals = metadata.read_dispatches(
        lambda rows: rows.filter(is_measured).select(*KEYS, *_FACTS, *_AXES)
    ).lazy()
    for name, frames in parts.items():
        values = pl.concat(frames).lazy().group_by(KEYS).agg(pl.max("value").alias(name))
        totals = totals.join(values, on=KEYS, how="left", maintain_order="left")
    absent = (pl.lit(None, pl.Float64).alias(name) for name in counters if name not in parts)
    totals = totals.join(gpu_facts(metadata).lazy(), on="agent", maintain_order="left")
    return totals.with_columns(absent).collect()


def gpu_facts(metadata: RunMetadata) -> pl.DataFrame:
    """Return the size and the top clock of each agent that ran kernels."""
    gpus = [{"agent": key} | _gpu(metadata.agents[key]) for key in metadata.dispatch_counts]
    return pl.DataFrame(gpus, _GPU)


def _gpu(agent: Agent) -> dict[str, object]:
    known = agent.properties
    return {
        "is_cdna": (agent.arch or "").startswith("gfx9"),
        "dies": known.get("num_xcc") or most_dies(agent.arch),
        "cus": known.get("cu_count"),
        "wave_slots": known.get("cu_count", 0) * known.get("max_waves_per_cu", 0) or None,
        "top_ghz": known.get("max_engine_clk_fcompute", 0) / 1000 or _HIGHEST_GHZ,
    }
