"""Reads the totals of a few counters, beside the facts of their dispatches and GPUs."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import polars as pl

from roclake.agents import Agent
from roclake.analyze.inputs.queries import plan_queries
from roclake.analyze.inputs.running import aligned, run_queries
from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.tables.raw import LAUNCH_SIZES
from roclake.metrics.compiler.inventory import RecordedCounter
from roclake.metrics.hardware.topology import most_dies
from roclake.metrics.language import nodes
from roclake.metrics.lower.inputs import column_name, counter_key, samples_in

KEYS = ("dispatch", "pass_index")
CYCLE_COUNTERS = ("GRBM_GUI_ACTIVE", "GRBM_COUNT")
_FACTS = ("duration_ns", "grid_size", "workgroup_size")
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
    metadata: RunMetadata, sums: Collection[nodes.Samples], planned: Iterable[nodes.Node] = ()
) -> Mapping[nodes.Node, pl.DataFrame]:
    """Return the `dispatch` and `value` of each sum. The value is null unless it is complete.

    `planned` holds the aggregates that the metrics will need. Those that read the same counters
    are computed too and kept in `metadata`, so that each counter is read once.
    """
    large = {counter_key(each) for each in sums if each.count > 1}
    kept = [node for node in planned if counter_key(*samples_in(node)) in large]
    node_of = {column_name(node): node for node in (*sums, *kept)}
    results = run_queries(metadata, plan_queries(metadata, node_of.values()))
    found = {node_of[column]: rows for column, rows in results}
    metadata.aggregates |= {node: found[node] for node in kept}
    return found


def read_totals(
    metadata: RunMetadata,
    counters: Collection[str],
    passes: Collection[int],
    planned: Iterable[nodes.Node] = (),
) -> pl.DataFrame:
    """Return a row for each dispatch and pass that has any of the counters, with a column for each.

    A total is null where it was not recorded whole. So is a duration that cannot be true.
    """
    names: dict[nodes.Samples, str] = {}
    for item in {item for stored in metadata.stored.values() for item in stored}:
        if item.pass_index in passes and (name := total_name(item)) and name in counters:
            names[sum_of(item)] = name
    sums, summed_passes = read_sums(metadata, names, planned), {node.pass_index for node in names}
    words, gpus = pl.col("agent", "timing").cast(pl.Categorical), gpu_facts(metadata)
    facts = metadata.read_dispatches(
        lambda rows: rows.filter(pl.col("pass_index").is_in(list(summed_passes))).select(
            *KEYS, words, *_FACTS, *LAUNCH_SIZES
        )
    )
    absent = pl.DataFrame(schema=dict.fromkeys(counters, pl.Float64))
    frames = [facts.clear().hstack(gpus.drop("agent").clear()).hstack(absent)]
    # A join would copy every column, and these rows are an analysis's peak of memory.
    by_pass = facts.partition_by("pass_index", as_dict=True)
    del facts
    for (index,), rows in by_pass.items():
        columns: dict[str, list[pl.Series]] = {}
        for node, name in names.items():
            if node.pass_index == index:
                columns.setdefault(name, []).append(aligned(sums[node], rows["dispatch"]))
        gpu = rows["agent"].cast(pl.Enum(gpus["agent"])).to_physical()
        totals = [_largest(own).alias(name) for name, own in columns.items()]
        frames.append(rows.hstack(gpus.drop("agent")[gpu]).hstack(totals))
    return pl.concat(frames, how="diagonal", rechunk=False)


def _largest(sums: Sequence[pl.Series]) -> pl.Series:
    """Return each row's largest sum. A counter may have two names, or GPUs of two sizes."""
    return sums[0] if len(sums) == 1 else pl.select(pl.max_horizontal(sums)).to_series()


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
