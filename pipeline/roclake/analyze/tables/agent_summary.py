"""Computes the agent_summary table."""

import polars as pl

from roclake.agents import AgentType
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.energy import energy
from roclake.analyze.tables.events import best_pass_rows
from roclake.analyze.tables.timeline import timeline_dispatches, timeline_pass
from roclake.lake.tables.events import MEMORY_COPIES

_INTERVAL = ("agent", "start_ns", "end_ns")
_TIMES = ("start_ns", "end_ns", "duration_ns")
# With the intervals sorted by start, this is the latest end among an agent's earlier ones.
_EARLIER_END = pl.col("end_ns").cum_max().shift().over("agent")
# Each interval adds only what lies beyond those before it, so nested ones count once.
_COVERED = (pl.col("end_ns") - pl.max_horizontal("start_ns", "earlier_end")).clip(0).sum()
# A launch that queues behind a running kernel says nothing about launch latency.
_ON_IDLE = pl.col("launch_ns").is_between(pl.col("earlier_end").fill_null(0), pl.col("start_ns"))
_LATENCY = pl.when(_ON_IDLE).then(pl.col("start_ns") - pl.col("launch_ns")).median()


def agent_summary(compiled: Compiled) -> pl.DataFrame:
    pass_index = timeline_pass(compiled)
    launches = timeline_dispatches(compiled, pass_index, "agent", "process", "rank", *_TIMES)
    rows = launches.group_by("agent", "pass_index").agg(dispatches=pl.len())
    kernels = (
        launches.drop_nulls("duration_ns").sort("start_ns").with_columns(earlier_end=_EARLIER_END)
    )
    span, busy = pl.max("end_ns") - pl.min("start_ns"), pl.col("busy_ns")
    parts = [
        kernels.group_by("agent").agg(span_ns=span, busy_ns=_COVERED, launch_latency_ns=_LATENCY),
        _skew(kernels),
    ]
    if (copies := _copies(compiled, pass_index)).height:
        either = pl.concat([kernels.select(_INTERVAL), copies])
        parts += [_union(copies, "copy_ns"), _union(either, "either_ns")]
    for part in parts:
        rows = rows.join(part, on="agent", how="left")
    rows = rows.with_columns(
        idle_ns=pl.col("span_ns") - busy, busy_percent=100 * busy / pl.col("span_ns")
    )
    if copies.height:
        overlap = busy + pl.col("copy_ns") - pl.col("either_ns")
        rows = rows.with_columns(overlap_ns=overlap).drop("either_ns")
    if (sampled := energy(compiled, pass_index)) is not None:
        rows = rows.join(sampled, on="agent", how="full", coalesce=True)
    return rows.sort("agent")


def _union(intervals: pl.DataFrame, name: str) -> pl.DataFrame:
    in_order = intervals.sort("start_ns").with_columns(earlier_end=_EARLIER_END)
    return in_order.group_by("agent").agg(_COVERED.alias(name))


def _copies(compiled: Compiled, pass_index: int | None) -> pl.DataFrame:
    ends = ("source_agent", "destination_agent")
    copies = best_pass_rows(compiled, MEMORY_COPIES, *ends, "start_ns", "end_ns", prefer=pass_index)
    if copies.is_empty():
        return copies
    copies = copies.filter(
        pl.col("pass_index").eq_missing(pass_index), pl.col("end_ns") > pl.col("start_ns")
    )
    gpus = [key for key, agent in compiled.metadata.agents.items() if agent.type is AgentType.GPU]
    by_end = (copies.select(pl.col(end).alias("agent"), "start_ns", "end_ns") for end in ends)
    return pl.concat(by_end).filter(pl.col("agent").is_in(gpus))


def _skew(kernels: pl.DataFrame) -> pl.DataFrame:
    """Where ranks are missing or are all alike, each process stands for one."""
    ranks = kernels["rank"]
    rank = pl.col("process" if ranks.has_nulls() or ranks.n_unique() == 1 else "rank")
    times = kernels.group_by("agent", rank=rank).agg(time=pl.sum("duration_ns"))
    times = times.with_columns(pl.sum("time").over("rank"))
    behind = pl.when(pl.n_unique("rank") > 1).then(pl.max("time") - pl.col("time"))
    return (
        times.with_columns(behind=behind)
        .group_by("agent")
        .agg(ranks=pl.len(), skew_ns=pl.max("behind"))
    )
