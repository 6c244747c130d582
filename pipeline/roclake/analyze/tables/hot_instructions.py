"""Computes the hot_instructions table from PC samples and thread traces."""

import polars as pl

from roclake.lake.reading import Run, readable
from roclake.lake.tables.instructions import (
    HOT_INSTRUCTIONS,
    INSTRUCTION_STATS,
    PC_SAMPLES,
    THREAD_TRACE,
)

_KERNEL = ["kernel_name", "method"]
# Each process and GPU has its own number for a code object, so that is no part of the key.
_INSTRUCTION = [*_KERNEL, "address", "instruction", "source"]


def hot_instructions(run: Run) -> pl.DataFrame:
    """Return the rows of hot_instructions: the hottest kernel first, and its hottest row first.

    For a `SelectedRun`, only the samples and traces of its dispatches count.
    """
    if not (run.may_have(PC_SAMPLES) or run.may_have(INSTRUCTION_STATS)):
        return HOT_INSTRUCTIONS.empty()
    with readable([run], [PC_SAMPLES, INSTRUCTION_STATS]):
        samples, stats = run.scan(PC_SAMPLES), run.scan(INSTRUCTION_STATS)
        parts = [
            _ranked(summarise(rows), weight).collect(engine="streaming")
            for rows, summarise, weight in (
                (samples, _count_samples, "samples"),
                (stats, _sum_cycles, "latency_cycles"),
            )
            if rows.select(pl.len()).collect().item()
        ]
    return pl.concat([HOT_INSTRUCTIONS.empty(), *map(HOT_INSTRUCTIONS.conform, parts)])


def _count_samples(samples: pl.LazyFrame) -> pl.LazyFrame:
    counts = samples.group_by(*_INSTRUCTION, "issued", reason="stall_reason").agg(
        samples=pl.len().cast(pl.Int64)
    )
    counts = counts.sort(-pl.col("samples"), "reason")
    is_stalled, is_known = ~pl.col("issued"), pl.col("issued").is_not_null().any()
    reasons = pl.struct("reason", "samples").filter(is_stalled & pl.col("reason").is_not_null())
    rows = counts.group_by(_INSTRUCTION).agg(
        pl.sum("samples"),
        stalled_samples=pl.when(is_known).then(pl.col("samples").filter(is_stalled).sum()),
        stall_reasons=reasons,
    )
    return rows.with_columns(pl.when(pl.col("stalled_samples").is_not_null()).then("stall_reasons"))


def _sum_cycles(stats: pl.LazyFrame) -> pl.LazyFrame:
    executed = stats.filter(pl.col("hits") > 0).with_columns(method=pl.lit(THREAD_TRACE))
    return executed.group_by(_INSTRUCTION).agg(
        pl.when(pl.col(name).null_count() == 0).then(pl.sum(name)).alias(name)
        for name in ("hits", "latency_cycles", "stall_cycles", "idle_cycles")
    )


def _ranked(rows: pl.LazyFrame, weight: str) -> pl.LazyFrame:
    total = pl.sum(weight).over(_KERNEL)
    rows = rows.with_columns(share=pl.when(total > 0).then(pl.col(weight) / total))
    return rows.sort(-total, *_KERNEL, -pl.col(weight), *_INSTRUCTION[2:], nulls_last=True)
