"""One metric's values, on the spot."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from roclake.analyze.checks.definitions import note_faulty_definitions
from roclake.analyze.checks.out_of_range import OutOfRange
from roclake.analyze.engine.metric_tables import gathered
from roclake.analyze.parts import tables_for
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.metric_status import metric_status, note_unavailable
from roclake.errors import UsageError
from roclake.lake.diagnostics import Code
from roclake.lake.tables.analysed import DISPATCH_METRICS, INSTANCE_METRICS, KERNEL_METRICS
from roclake.lake.tables.raw import COORDINATES, POSITION
from roclake.metrics.definition_files import NAME
from roclake.text import counted

By = Literal["dispatch", "kernel", "instance"]
_LOCATION = [POSITION.name, *(column.name for column in COORDINATES)]
_NO_TOTAL = "it keeps dimensions and has no total; reduce it, or use --by instance"
_SCALAR = "it has one value a dispatch"
_RESULT = ["value", "unit", "basis"]


def check_level(compiled: Sequence[Compiled], by: By) -> None:
    """A grain that the expression has on no agent is a mistake, not a gap in the data."""
    plans = [
        plan for each in compiled for group in each.groups for plan in group.plans if plan.answer
    ]
    if plans and by == "instance" and not any(plan.keeps_dimensions for plan in plans):
        raise UsageError(f"--by instance: {_SCALAR}")
    if plans and by != "instance" and not any(plan.per_dispatch or plan.reason for plan in plans):
        raise UsageError(f"--by {by}: {_NO_TOTAL}")


def default_level(compiled: Sequence[Compiled]) -> By:
    """Instances for an expression that keeps dimensions; the total for a name that has one."""
    plans = [plan for each in compiled for group in each.groups for plan in group.plans]
    is_spread = (
        p.per_instance and not (p.per_dispatch and NAME.fullmatch(p.name) and not p.is_inline)
        for p in plans
    )
    return "instance" if any(is_spread) else "dispatch"


def answer(compiled: Compiled, by: By, dispatches: pl.DataFrame) -> pl.DataFrame:
    """Rows for some rows of a run's spine. What is amiss goes to the compiled run's notes."""
    status = metric_status(compiled)
    status = status.filter(pl.col("agent").is_in(dispatches["agent"].unique().implode()))
    with tables_for(compiled, dispatches, instances=by == "instance") as tables:
        table, frames = {
            "dispatch": (DISPATCH_METRICS, tables.dispatch_rows),
            "kernel": (KERNEL_METRICS, tables.kernel_rows),
            "instance": (INSTANCE_METRICS, tables.instance_rows),
        }[by]
        outliers = OutOfRange(compiled.groups, by)
        rows = gathered(table, outliers.watch(frames()))
    status = _at_grain(compiled, by, status)
    note_unavailable(status, compiled.notes)
    outliers.note(compiled.notes)
    note_faulty_definitions(compiled.groups, compiled.metadata.agents, compiled.notes)
    rows = rows.with_columns(pl.col(name).cast(pl.Int32) for name in _LOCATION if name in rows)
    units = status.select("agent", "unit")
    if by == "kernel":
        rows = rows.join(units, on="agent", how="left", maintain_order="left")
        return rows.select(
            "kernel_name",
            "agent",
            *_RESULT,
            "min",
            "median",
            "max",
            pl.col("dispatches").cast(pl.Int64),
            "out_of_range",
        )
    launches = dispatches.join(units, on="agent")
    answerable = launches.join(status.filter("available"), on="agent", how="semi")
    if lacking := answerable.join(rows, on="dispatch", how="anti").height:
        compiled.notes.add(
            Code.METRIC_UNAVAILABLE,
            f"{counted(lacking, 'dispatch')} without all the inputs left out",
            lacking,
        )
    keys = ["dispatch", *(_LOCATION if by == "instance" else ())]
    rows = rows.join(launches, on="dispatch").sort(keys)
    return rows.select(
        "dispatch", "kernel_name", "agent", *keys[1:], *_RESULT, "pass_index", "out_of_range"
    )


def _at_grain(compiled: Compiled, by: By, status: pl.DataFrame) -> pl.DataFrame:
    """A metric can be available, and still have nothing at the grain that was asked for."""
    reasons: dict[str, str] = {}
    for group in compiled.groups:
        (plan,) = group.plans
        if plan.answer and not (plan.per_instance if by == "instance" else plan.per_dispatch):
            other = _NO_TOTAL if plan.keeps_dimensions else _SCALAR
            reasons |= dict.fromkeys(group.agents, plan.reason or other)
    reason = pl.col("agent").replace_strict(
        reasons, default=pl.col("reason"), return_dtype=pl.String
    )
    available = pl.col("available") & ~pl.col("agent").is_in(list(reasons))
    return status.with_columns(reason=reason, available=available)
