"""Gives a capture's events the run's keys, and links them to the API calls that caused them."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import polars as pl

from roclake.collect.model import Capture
from roclake.hip.columns import with_typed_columns
from roclake.lake.tables.events import API_CALLS
from roclake.lake.tables.raw import PASS_STRIDE, PROCESS_STRIDE
from roclake.lake.tables.schema import Table

_LINKING = ("domain", "thread_id", "start_ns", "end_ns", "correlation_id", "parent")
_ID, _DOMAIN = pl.col("correlation_id"), pl.col("domain")
_IS_HIP = _DOMAIN.str.starts_with("HIP")


class ApiCalls:
    """One capture's API calls, which are numbered in the order of their starts.

    They are read a window of time at once, together with the earlier calls that are still open.
    """

    def __init__(self, capture: Capture, pass_index: int, process: int) -> None:
        self._capture, self._calls = capture, capture.events.get(API_CALLS)
        self._first_key = pass_index * PASS_STRIDE + process * PROCESS_STRIDE

    def batches(self) -> Iterator[pl.DataFrame]:
        """Yield the calls, each with its key and the key of its parent call."""
        for calls in self._linked(*API_CALLS.schema):
            yield with_typed_columns(calls.drop("cause"))

    def cause(self, correlation_ids: pl.Series) -> pl.Series:
        """Return the `call` of each id. For an HSA call it is the enclosing HIP call."""
        ids, calls = self._causes
        if ids.is_empty():
            return pl.Series("call", [None], pl.Int64).new_from_index(0, len(correlation_ids))
        rows = ids.search_sorted(correlation_ids.fill_null(0), "left").clip(0, len(ids) - 1)
        found = pl.when(ids.gather(rows) == correlation_ids).then(calls.gather(rows))
        return pl.select(call=found).to_series()

    @cached_property
    def _causes(self) -> tuple[pl.Series, pl.Series]:
        """The ascending correlation ids that any other record has, and the call of each."""
        found = [pl.DataFrame(schema={"correlation_id": pl.Int64, "cause": pl.Int64})]
        if self._calls and self._calls.count:
            effects = (rows.scan() for t, rows in self._capture.events.items() if _has_cause(t))
            ids = (rows.select(_ID) for rows in (self._capture.dispatches.lazy(), *effects))
            wanted = pl.concat(ids).filter(_ID > 0).collect().to_series().sort()
            for calls in self._linked(*_LINKING):
                least, greatest = calls.select(a=_ID.min(), b=_ID.max()).fill_null(0).row(0)
                near = wanted[wanted.search_sorted(least, "left") :]
                near = near.head(near.search_sorted(greatest, "right"))
                found.append(calls.select(_ID, "cause").filter(_ID.is_in(near.implode())))
        causes = pl.concat(found, rechunk=True)
        if not causes["correlation_id"].is_sorted():
            causes = causes.sort(_ID, maintain_order=True)
        return causes["correlation_id"], causes["cause"]

    def _linked(self, *columns: str) -> Iterator[pl.DataFrame]:
        """Yield these columns of each window, with `call`, `cause`, and `parent` as a key."""
        if not (self._calls and self._calls.count):
            return
        first, still_open = self._first_key, API_CALLS.empty().select(*_LINKING, "call")
        for window in self._calls.windows():
            calls = self._calls.within(window).select(columns).collect()
            calls = calls.sort("start_ns", "correlation_id", maintain_order=True)
            calls = calls.with_columns(call=pl.int_range(pl.len(), dtype=pl.Int64) + first)
            known = pl.concat([still_open, calls.select(still_open.columns)])
            yield calls.with_columns(_links(known).slice(still_open.height))
            first += calls.height
            still_open = known.filter(pl.col("end_ns") >= (window.end or 0))


def _has_cause(table: Table) -> bool:
    return "call" in table.schema and table is not API_CALLS


def _links(calls: pl.DataFrame) -> pl.DataFrame:
    """Return each call's `parent`, and the `cause` of whatever shares its correlation id."""
    recorded = pl.col("parent")
    if calls["parent"].count():
        known = calls.filter(_ID > 0).unique("correlation_id", keep="first")
        recorded = recorded.replace_strict(known["correlation_id"], known["call"], default=None)
    # CSV files record no parents, but a parent's time span contains its child's on a thread.
    in_hip = _enclosing(calls, _DOMAIN == "HSA", _IS_HIP)
    in_library = _enclosing(calls, _IS_HIP, ~_IS_HIP & ~_DOMAIN.is_in(["HSA", "ROCTX"]))
    calls = calls.with_columns(parent=pl.when(recorded != pl.col("call")).then(recorded))
    has_hip_parent = pl.col("parent").is_in(pl.col("call").filter(_IS_HIP).implode())
    hip_parent = pl.when((_DOMAIN == "HSA") & has_hip_parent).then("parent")
    return calls.select(
        parent=pl.coalesce("parent", in_hip, in_library),
        cause=pl.coalesce(in_hip, hip_parent, "call"),
    )


def _enclosing(calls: pl.DataFrame, inner: pl.Expr, outer: pl.Expr) -> pl.Expr:
    """Return for each inner call the outermost outer call that contains it on its thread."""
    if not calls.select(inner.any() & outer.any()).item():
        return pl.lit(None, pl.Int64)
    latest_end = pl.col("end_ns").cum_max().shift().over("thread_id")
    outers = calls.filter(outer).drop_nulls(["start_ns", "end_ns"])
    outers = outers.filter((pl.col("end_ns") > latest_end).fill_null(True))
    outers = outers.select("thread_id", "start_ns", outer_end="end_ns", outer="call")
    inners = (
        calls.filter(inner).drop_nulls("start_ns").select("call", "thread_id", "start_ns", "end_ns")
    )
    pairs = inners.join_asof(outers, on="start_ns", by="thread_id", check_sortedness=False)
    pairs = pairs.filter(pl.col("end_ns") <= pl.col("outer_end")).select("call", "outer")
    found = calls.select("call").join(pairs, on="call", how="left", maintain_order="left")
    return pl.lit(found["outer"])


def event_rows(
    capture: Capture, calls: ApiCalls, agent_keys: dict[str, str], pass_index: int, process: int
) -> Mapping[Table, Iterator[pl.DataFrame]]:
    """Return the rows of each table that the capture has any for, in batches."""

    def with_keys(table: Table) -> Iterator[pl.DataFrame]:
        changes = [
            pl.col(name).replace(agent_keys) for name in table.schema if name.endswith("agent")
        ]
        constants = {"pass_index": pass_index, "process": process}
        changes += [pl.lit(n).alias(name) for name, n in constants.items() if name in table.schema]
        for rows in calls.batches() if table is API_CALLS else capture.events[table].batches():
            causes = [calls.cause(rows["correlation_id"])] if _has_cause(table) else []
            yield table.conform(rows.with_columns(*changes, *causes))

    return {table: with_keys(table) for table, rows in capture.events.items() if rows.count}
