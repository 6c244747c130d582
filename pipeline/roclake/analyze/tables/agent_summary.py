"""Computes the agent_summary table."""

import polars as pl

from roclake.agents import AgentType
from roclake.analyze.tables.energy import energy
from roclake.analyze.timeline.intervals import END, START, covered
from roclake.analyze.timeline.operations import IS_KERNEL, Timeline
from roclake.lake.tables.events import MEMORY_COPIES
from roclake.lake.unknown_hosts import COPY_ENDS

_INTERVAL = (pl.col("agent").cast(pl.String), START, END)
# A launch that queues behind a running kernel says nothing about launch latency.
_ON_IDLE = pl.col("launch_ns").is_between(END.cum_max().shift().fill_null(0), START)
_LATENCY = (START - pl.col("launch_ns")).filter(_ON_IDLE).median()


def agent_summary(timeline: Timeline) -> pl.DataFrame:
    launches = timeline.operations.lazy().filter(IS_KERNEL)
    kernels = launches.drop_nulls("end_ns")
    span, busy = END.max() - START.min(), pl.col("busy_ns")
    counts = launches.group_by("agent").agg(dispatches=pl.len())
    times = kernels.group_by("agent").agg(
        span_ns=span, busy_ns=covered(), launch_latency_ns=_LATENCY
    )
    rows = (
        counts.join(times, "agent", "left")
        .join(_skew(kernels), "agent", "left")
        .with_columns(
            pl.col("agent").cast(pl.String),
            pass_index=pl.lit(timeline.pass_index, pl.Int32),
            idle_ns=pl.col("span_ns") - busy,
            busy_percent=100 * busy / pl.col("span_ns"),
        )
        .collect(engine="in-memory")
    )
    if timeline.run.may_have(MEMORY_COPIES) and (copies := _copies(timeline)).height:
        either = pl.concat([kernels.select(_INTERVAL).collect(), copies])
        for name, intervals in (("copy_ns", copies), ("either_ns", either)):
            union = intervals.sort("start_ns").group_by("agent").agg(covered().alias(name))
            rows = rows.join(union, "agent", "left")
        overlap = busy + pl.col("copy_ns") - pl.col("either_ns")
        rows = rows.with_columns(overlap_ns=overlap).drop("either_ns")
    if (sampled := energy(timeline.compiled, timeline.pass_index)) is not None:
        rows = rows.join(sampled, on="agent", how="full", coalesce=True)
    return rows.sort("agent")


def _copies(timeline: Timeline) -> pl.DataFrame:
    agents = timeline.compiled.metadata.agents
    gpus = [key for key, agent in agents.items() if agent.type is AgentType.GPU]
    copies = timeline.scan(MEMORY_COPIES).filter(END > START)
    by_end = (copies.select(pl.col(end).alias("agent"), START, END) for end in COPY_ENDS)
    return timeline.run.collect(
        pl.concat(by_end).filter(pl.col("agent").is_in(gpus)), MEMORY_COPIES
    )


def _skew(kernels: pl.LazyFrame) -> pl.LazyFrame:
    """Where ranks are missing or are all alike, each process stands for one.

    A rank that waits for the others does so in a communication kernel, so that is not work.
    """
    work = ((END - START) * (pl.col("activity") != "communication")).sum()
    times = kernels.group_by("agent", "process", "rank").agg(time=work)
    rank = pl.col("rank")
    rank = pl.when(rank.has_nulls() | (rank.n_unique() == 1)).then("process").otherwise(rank)
    times = times.group_by("agent", rank=rank).agg(pl.sum("time"))
    times = times.with_columns(pl.sum("time").over("rank"))
    behind = pl.when(pl.n_unique("rank") > 1).then(pl.max("time") - pl.col("time"))
    return (
        times.with_columns(behind=behind)
        .group_by("agent")
        .agg(ranks=pl.len(), skew_ns=pl.max("behind"))
    )
