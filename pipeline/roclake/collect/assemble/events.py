"""Gives a capture's events the run's keys, and links them to the API calls that caused them."""

from collections.abc import Iterator

import polars as pl

from roclake.collect.model import Capture
from roclake.hip.columns import with_typed_columns
from roclake.lake.tables.events import API_CALLS
from roclake.lake.tables.raw import PASS_STRIDE, PROCESS_STRIDE
from roclake.lake.tables.schema import Table


class ApiCalls:
    """One capture's API calls, each with its key and the key of its parent call."""

    def __init__(self, capture: Capture, pass_index: int, process: int) -> None:
        calls = capture.events.get(API_CALLS, pl.DataFrame())
        self.frame, self._causes = calls, None
        if calls.is_empty():
            return
        first = pass_index * PASS_STRIDE + process * PROCESS_STRIDE
        calls = calls.sort("start_ns", "correlation_id", maintain_order=True)
        calls = calls.with_columns(call=pl.int_range(pl.len(), dtype=pl.Int64) + first)
        known = calls.filter(pl.col("correlation_id") > 0).unique("correlation_id", keep="first")
        domain, is_hip = pl.col("domain"), pl.col("domain").str.starts_with("HIP")
        recorded = pl.col("parent").replace_strict(
            known["correlation_id"], known["call"], default=None
        )
        # CSV files record no parents, but a parent's time span contains its child's on a thread.
        in_hip = _enclosing(calls, domain == "HSA", is_hip)
        in_library = _enclosing(calls, is_hip, ~is_hip & ~domain.is_in(["HSA", "ROCTX"]))
        calls = calls.with_columns(recorded=pl.when(recorded != pl.col("call")).then(recorded))
        self.frame = calls.with_columns(parent=pl.coalesce("recorded", in_hip, in_library)).drop(
            "recorded"
        )
        hip_parent = pl.when(
            (domain == "HSA") & pl.col("recorded").is_in(calls.filter(is_hip)["call"].implode())
        ).then("recorded")
        causes = calls.select("correlation_id", cause=pl.coalesce(in_hip, hip_parent, "call"))
        self._causes = causes.filter(pl.col("correlation_id") > 0).unique(
            "correlation_id", keep="first"
        )

    def cause(self) -> pl.Expr:
        """Return the `call` of a correlation id. For an HSA call it is the enclosing HIP call."""
        if self._causes is None:
            return pl.lit(None, pl.Int64).alias("call")
        ids, calls = self._causes["correlation_id"], self._causes["cause"]
        return (
            pl.col("correlation_id")
            .replace_strict(ids, calls, default=None, return_dtype=pl.Int64)
            .alias("call")
        )


def _enclosing(calls: pl.DataFrame, inner: pl.Expr, outer: pl.Expr) -> pl.Series:
    """Return for each inner call the outermost outer call that contains it on its thread."""
    latest_end = pl.col("end_ns").cum_max().shift().over("thread_id")
    outers = calls.filter(outer).drop_nulls(["start_ns", "end_ns"])
    outers = outers.filter((pl.col("end_ns") > latest_end).fill_null(True))
    outers = outers.select("thread_id", "start_ns", outer_end="end_ns", outer="call")
    inners = (
        calls.filter(inner).drop_nulls("start_ns").select("call", "thread_id", "start_ns", "end_ns")
    )
    pairs = inners.join_asof(outers, on="start_ns", by="thread_id", check_sortedness=False)
    pairs = pairs.filter(pl.col("end_ns") <= pl.col("outer_end")).select("call", "outer")
    return calls.select("call").join(pairs, on="call", how="left", maintain_order="left")["outer"]


def event_rows(
    capture: Capture, calls: ApiCalls, agent_keys: dict[str, str], pass_index: int, process: int
) -> Iterator[tuple[Table, pl.DataFrame]]:
    typed = with_typed_columns(calls.frame) if calls.frame.height else calls.frame
    for table, frame in (capture.events | {API_CALLS: typed}).items():
        if frame.is_empty():
            continue
        changes = [
            pl.col(name).replace(agent_keys) for name in frame.columns if name.endswith("agent")
        ]
        constants = {"pass_index": pass_index, "process": process}
        changes += [
            pl.lit(number).alias(name) for name, number in constants.items() if name in frame
        ]
        if "call" in frame.columns and table is not API_CALLS:
            changes.append(calls.cause())
        yield table, table.conform(frame.with_columns(changes))
