"""Chooses the one execution of the program whose launches are counted and timed.

A program need not launch the same kernels, or the same grids, in every pass. Launches that match
nothing in another pass are then other executions of the same work, and must not be added up.
"""

from collections.abc import Sequence

import polars as pl

from roclake.analyze.plan.metadata import RunMetadata
from roclake.metrics.compiler.passes import PassOrder

_IS_UNTIMED = pl.col("duration_ns").is_null()
_IS_DERIVED = (pl.col("timing") != "measured").fill_null(False)


def timing_order(metadata: RunMetadata, order: PassOrder) -> list[int]:
    """Return the passes that have dispatches, starting with the best one to count and time."""
    if len(order.ranking) == 1:
        return list(order.ranking)
    ranking, index = list(order.ranking), pl.col("pass_index")
    rank = place_in(ranking)
    passes = metadata.whole.times.group_by(index).agg(
        pl.len(), untimed=_IS_UNTIMED.all(), derived=_IS_DERIVED.all()
    )
    passes = passes.sort(
        "untimed",
        "derived",
        pl.when(index.is_in(list(order.preferred))).then(rank),
        index.is_in(metadata.counters["pass_index"].implode()),
        -pl.col("len").cast(pl.Int64),
        rank,
        nulls_last=True,
    )
    return passes["pass_index"].to_list()


def best_timed_rows(dispatches: pl.DataFrame, passes: Sequence[int]) -> pl.DataFrame:
    """Return each dispatch's row from the first of the passes that timed it.

    `place` is the position, among the passes, of the first one that has the dispatch at all.
    """
    first_place = pl.lit(0, pl.Int32)
    if len(passes) < 2:
        return dispatches.with_columns(place=first_place)
    # Usually the first pass has timed them all.
    best = dispatches.filter(~_IS_UNTIMED, pass_index=passes[0])
    others = dispatches.join(best, on="dispatch", how="anti").with_columns(place=place_in(passes))
    others = others.sort(_IS_UNTIMED, "place").with_columns(pl.min("place").over("dispatch"))
    others = others.unique("dispatch", keep="first", maintain_order=True)
    return pl.concat([best.with_columns(place=first_place), others])


def is_counted(*keys: str) -> pl.Expr:
    """Select each group's launches in the first pass that has any, by their `place`."""
    return pl.col("place") == pl.min("place").over(keys)


def place_in(passes: Sequence[int]) -> pl.Expr:
    """Return the position of each row's pass among these passes."""
    return pl.col("pass_index").replace_strict(passes, range(len(passes)), return_dtype=pl.Int32)
