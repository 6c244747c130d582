"""One pass's dispatches, each with the time of the API call that launched it."""

import polars as pl

from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.launches import timing_order
from roclake.lake.reading import readable
from roclake.lake.tables.events import API_CALLS
from roclake.lake.tables.raw import DISPATCHES


def timeline_dispatches(compiled: Compiled, pass_index: int | None, *columns: str) -> pl.DataFrame:
    """Return these dispatch columns, with `pass_index`, `launch_ns` and `launch_thread`."""
    run = compiled.metadata.run
    in_pass = pl.col("pass_index") == pl.lit(pass_index, pl.Int32)
    dispatches = compiled.metadata.checked_dispatches.filter(in_pass)
    with readable([run], [DISPATCHES, API_CALLS]):
        rows = dispatches.select("pass_index", "call", *columns).collect()
        if not rows["call"].count():
            return rows.with_columns(
                **dict.fromkeys(("launch_ns", "launch_thread"), pl.col("call"))
            )
        calls = run.scan(API_CALLS).select("call", launch_ns="start_ns", launch_thread="thread_id")
        return rows.lazy().join(calls, on="call", how="left").collect()


def timeline_pass(compiled: Compiled) -> int | None:
    """Pick the pass to summarise: one that has times of its own and, if possible, API calls."""
    run, ranking = compiled.metadata.run, timing_order(compiled.metadata, compiled.order)
    if len(ranking) == 1:
        return ranking[0] if compiled.metadata.dispatch_counts else None
    facts = (
        run.scan(DISPATCHES)
        .group_by("pass_index")
        .agg(
            timed=pl.col("duration_ns").count() > 0,
            measured=(pl.col("timing") == "measured").all(),
            linked=pl.col("call").count() > 0,
        )
    )
    with readable([run], [DISPATCHES]):
        merits = {index: tuple(rest) for index, *rest in facts.collect().iter_rows()}
    return max(
        (index for index in ranking if index in merits),
        key=merits.__getitem__,
        default=None,
    )
