"""Turns a selection of dispatches into the periods of each GPU's time that it covers."""

import polars as pl

from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.ranges.membership import RangeMembership
from roclake.analyze.ranges.metrics import range_names
from roclake.analyze.selection.criteria import Selection, ranges_matching
from roclake.analyze.selection.filters import Candidates
from roclake.analyze.timeline.intervals import END, START, covered_before, merged
from roclake.analyze.timeline.operations import IS_KERNEL, Timeline

_BY = ["worker"]


def selected_periods(
    compiled: Compiled, timeline: Timeline, membership: RangeMembership | None
) -> pl.DataFrame | None:
    """Return the periods of each worker, or None for all of the time.

    A period runs from the first selected kernel to the end of the last. Each `--between`, and each
    entry into a `--range`, has its own period. Two are joined if no other kernel lies between them.
    """
    selection = compiled.metadata.selection
    if selection == Selection(agents=selection.agents, ranks=selection.ranks):
        return _whole_workers(compiled, timeline)
    rows = timeline.operations.with_row_index("operation").with_columns(
        is_selected=_has_dispatch(compiled.metadata.dispatch_index["dispatch"])
    )
    if timeline.predates_trace is not None and not (selection.periods or selection.dispatches):
        is_traced = pl.col("is_selected") & ~timeline.predates_trace
        rows = rows.with_columns(pl.when(is_traced.any()).then(is_traced).otherwise("is_selected"))
    keys, is_between = [*_BY], IS_KERNEL
    if selection.periods:
        whole = compiled.whole
        in_period = Candidates(whole).masks(Selection(periods=selection.periods))["--between"]
        is_between = _has_dispatch(whole.metadata.dispatch_index["dispatch"].filter(in_period))
        rows = rows.with_columns(period=(IS_KERNEL & ~is_between).cum_sum().over(_BY))
        keys.append("period")
    is_included = pl.col("is_selected")
    if selection.ranges and membership:
        names = ranges_matching(selection.ranges, range_names(compiled.metadata.run))
        rows = rows.join(_entries(membership, names), "operation", "left", maintain_order="left")
        keys.append("entry")
        if selection == Selection(
            ranges=selection.ranges, agents=selection.agents, ranks=selection.ranks
        ):
            is_included |= ~IS_KERNEL & pl.col("entry").is_not_null()
    others = (IS_KERNEL & ~pl.col("is_selected")).cum_sum().over(_BY)
    included = rows.with_columns(others=others).filter(is_included).drop_nulls("end_ns")
    periods = included.group_by(keys).agg(
        START.min(), END.max(), pl.any("is_selected"), first=pl.min("others"), last=pl.max("others")
    )
    periods = periods.filter("is_selected").sort("start_ns")
    is_adjacent = pl.col("first").shift(-1) == pl.col("last")
    end = pl.max_horizontal(END, pl.when(is_adjacent).then(START.shift(-1))).over(_BY)
    return merged(periods.with_columns(end), _BY)


def _whole_workers(compiled: Compiled, timeline: Timeline) -> pl.DataFrame | None:
    if not compiled.metadata.selection and timeline.predates_trace is None:
        return None
    rows = timeline.operations.lazy()
    if timeline.predates_trace is not None:
        rows = rows.filter(~timeline.predates_trace)
    if compiled.metadata.selection:
        is_selected = _has_dispatch(compiled.metadata.dispatch_index["dispatch"])
        rows = rows.filter(is_selected.any().over(_BY))
    periods = rows.drop_nulls("end_ns").group_by(_BY).agg(START.min(), END.max())
    return periods.sort("start_ns").collect()


def selected_operations(
    compiled: Compiled, timeline: Timeline, periods: pl.DataFrame | None
) -> pl.Series | None:
    """Return which operations count: the selected kernels and any copies, within the periods."""
    if periods is None:
        return None
    operations = timeline.operations
    is_selected = _has_dispatch(compiled.metadata.dispatch_index["dispatch"])
    start, end = (covered_before(operations, t, periods, _BY) for t in ("start_ns", "end_ns"))
    is_within = pl.lit(end > start)
    is_selected &= is_within.fill_null(True)
    if not compiled.metadata.selection.kernels:
        is_selected |= ~IS_KERNEL & is_within.fill_null(False)
    return operations.select(is_selected).to_series()


def _has_dispatch(keys: pl.Series) -> pl.Expr:
    return pl.col("dispatch").is_in(keys.implode()).fill_null(False)


def _entries(membership: RangeMembership, names: list[str]) -> pl.DataFrame:
    """Return the operations of these ranges, each with the time at which its range was entered."""
    ranges = membership.ranges.filter(pl.col("range").cast(pl.String).is_in(names))
    entries = merged(ranges, ["process"]).select("process", time=START, entry=START)
    members = membership.members(membership.slices_by_name(pl.Series(names, dtype=pl.String)))
    rows = members.sort("time").join_asof(entries, on="time", by="process", check_sortedness=False)
    return rows.select("operation", "entry")
