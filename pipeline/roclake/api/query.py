"""Queries that are answered from the raw tables on demand, and write nothing."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import polars as pl

from roclake.agents import AgentOverrides
from roclake.analyze.checks.relevance import relevant_warnings
from roclake.analyze.plan.compilation import Compiled, compile_runs
from roclake.analyze.plan.explanation import explain_definition, explain_run
from roclake.analyze.plan.request import Request, read_question
from roclake.analyze.query import (
    Level,
    Selection,
    check_level,
    default_level,
    note_plan,
    note_result,
    query_plan,
)
from roclake.analyze.tables.metric_status import metric_status
from roclake.api.arguments import Location, Locations, Properties, Texts, as_list, existing_runs
from roclake.api.definitions import Definitions, library_of
from roclake.api.tables import read_table
from roclake.argument_types import type_checked
from roclake.errors import UsageError, warn
from roclake.lake.reading import open_runs, readable, retry_on_conflict
from roclake.lake.storage.store import Store
from roclake.lake.tables.raw import COUNTER_SAMPLES, DISPATCHES
from roclake.metrics.comments import division_comments
from roclake.metrics.resolve import Resolver, check_library, check_names, required_counters
from roclake.metrics.unparse import unparse

Passes = int | str | Iterable[int | str]


@type_checked
@retry_on_conflict
def evaluate(
    expression: str,
    *,
    lake: Location | None = None,
    runs: Texts = (),
    by: Literal["dispatch", "kernel", "instance"] | None = None,
    kernel: str | None = None,
    dispatches: int | Iterable[int] = (),
    definitions: Locations | Definitions = (),
    arch: str | None = None,
    properties: Properties | None = None,
    prefer_pass: Passes = (),
) -> pl.DataFrame:
    """Return the values of a metric or expression, each with its basis.

    `by` defaults to instances for an expression that keeps dimensions, and else to dispatches.
    `kernel` keeps the kernels whose names contain that text, and `dispatches` keeps those keys.
    What a run cannot answer has no row, and a `RoclakeWarning` says why.

    >>> hits = roclake.evaluate("L2CacheHit", by="kernel")
    """
    request = _question(expression, definitions, arch, properties, prefer_pass)
    compiled = compile_runs(existing_runs(Store(lake), runs), request)
    level, selection = _level(compiled, by), _select(compiled, kernel, dispatches)
    with readable([each.metadata.run for each in compiled], [COUNTER_SAMPLES, DISPATCHES]):
        result = query_plan(selection, level).collect()
    by_run = result.partition_by("run_id", as_dict=True)
    for each, chosen in selection:
        note_plan(each, chosen, level)
        note_result(each, chosen, level, by_run.get((each.metadata.run.id,), result.clear()))
    _warn(selection)
    return result


@type_checked
@retry_on_conflict
def metric_plan(
    expression: str,
    *,
    lake: Location | None = None,
    runs: Texts = (),
    by: Literal["dispatch", "kernel", "instance"] | None = None,
    kernel: str | None = None,
    dispatches: int | Iterable[int] = (),
    definitions: Locations | Definitions = (),
    arch: str | None = None,
    properties: Properties | None = None,
    prefer_pass: Passes = (),
) -> pl.LazyFrame:
    """Return the Polars plan that `evaluate` collects for the same arguments.

    The files that it will scan are verified now, so collect it before the run is changed. It warns
    of what the runs cannot answer, but only `evaluate` can also warn about the values.

    >>> plan = roclake.metric_plan("L2CacheHit")
    >>> poor = plan.filter(pl.col("value") < 50).group_by("kernel_name").len().collect()
    """
    request = _question(expression, definitions, arch, properties, prefer_pass)
    compiled = compile_runs(existing_runs(Store(lake), runs), request)
    level, selection = _level(compiled, by), _select(compiled, kernel, dispatches)
    plan = query_plan(selection, level)
    for each, chosen in selection:
        note_plan(each, chosen, level)
    _warn(selection)
    return plan


def _level(compiled: Sequence[Compiled], by: Level | None) -> Level:
    if by not in (None, "dispatch", "kernel", "instance"):
        raise UsageError(f"by={by!r}: use dispatch, kernel or instance")
    check_level(compiled, level := by or default_level(compiled))
    return level


def _select(
    compiled: Sequence[Compiled], kernel: str | None, dispatches: int | Iterable[int]
) -> Selection:
    is_chosen = pl.col("kernel_name").str.contains(kernel or "", literal=True)
    if keys := as_list(dispatches):
        is_chosen &= pl.col("dispatch").is_in([key for key in keys if 0 <= key < 2**63])
    selection = [(each, each.metadata.dispatch_index.filter(is_chosen)) for each in compiled]
    if (kernel or keys) and all(rows.is_empty() for _, rows in selection):
        asked = [f"--kernel {kernel!r}"] * bool(kernel) + [f"--dispatch {key}" for key in keys]
        raise UsageError(f"no dispatch fits {' '.join(asked)}")
    return selection


def _question(
    text: str,
    definitions: Locations | Definitions,
    arch: str | None,
    properties: Properties | None,
    prefer_pass: Passes,
) -> Request:
    name, inline = read_question(text)
    preferred = tuple(str(each) for each in as_list(prefer_pass))
    return Request(
        library_of(definitions, inline),
        (name,),
        True,
        AgentOverrides.checked(arch, properties),
        preferred,
    )


def _warn(selection: Selection) -> None:
    has_several = len(selection) > 1
    for compiled in (each for each, rows in selection if rows.height or not has_several):
        prefix = f"{compiled.metadata.run.id}: " if has_several else ""
        for code, message, remedy in relevant_warnings(compiled)[
            "code", "message", "remedy"
        ].rows():
            suffix = "" if code in ("metric_unavailable", "out_of_range") else f". {remedy}"
            warn(prefix + message + suffix)


@type_checked
@retry_on_conflict
def explain(
    metric: str,
    *,
    lake: Location | None = None,
    runs: Texts = (),
    by: Literal["dispatch", "kernel", "instance"] | None = None,
    kernel: str | None = None,
    dispatches: int | Iterable[int] = (),
    definitions: Locations | Definitions = (),
    arch: str | None = None,
    properties: Properties | None = None,
    prefer_pass: Passes = (),
) -> str:
    """Describe a metric: its expansion, inputs, passes, constants, and the plan of `metric_plan`.

    With no `runs` it takes the newest run, unless that is of another architecture than `arch`.
    With no run at all it gives what follows from the definitions alone.

    >>> text = roclake.explain("L2CacheHit", by="kernel")
    """
    request, names = _question(metric, definitions, arch, properties, prefer_pass), as_list(runs)
    opened, wanted = open_runs(Store(lake), names), request.overrides.arch
    for message in division_comments(request.library):
        warn(message)
    if not names:
        fitting = (run for run in opened if not wanted or wanted in (run.row["arch"] or wanted))
        opened = sorted(fitting, key=lambda run: run.row["created_ns"])[-1:]
    if not opened:
        check_names(request.library, request.metrics, ())
        resolved = Resolver(request.library, wanted).metric(request.metrics[0])
        return "\n".join(explain_definition(request.metrics[0], resolved))
    compiled = compile_runs(opened, request)
    lines = [line for each in compiled for line in explain_run(each)]
    if any(plan.answer for each in compiled for group in each.groups for plan in group.plans):
        level = _level(compiled, by)
        plan = query_plan(_select(compiled, kernel, dispatches), level)
        lines += [f"Polars plan, by {level}", plan.explain()]
    return "\n".join(lines)


@type_checked
@retry_on_conflict
def list_metrics(
    *,
    lake: Location | None = None,
    runs: Texts = (),
    definitions: Locations | Definitions = (),
    arch: str | None = None,
    properties: Properties | None = None,
) -> pl.DataFrame:
    """List the metrics of every architecture, or those of `arch` with their counters.

    With `runs`, say whether each run can answer each metric, and why not. Where the runs are
    analysed and nothing else is given, that is their `metric_status`.

    >>> metrics = roclake.list_metrics(arch="gfx942")
    """
    library, overrides = library_of(definitions), AgentOverrides.checked(arch, properties)
    if names := as_list(runs):
        opened = existing_runs(Store(lake), names)
        if (
            all(run.is_analysed for run in opened)
            and not library.added
            and overrides == AgentOverrides()
        ):
            return read_table("metric_status", lake=lake, runs=names).drop(
                "analysis_id", "requested"
            )
        compiled = compile_runs(opened, Request(library, overrides=overrides))
        frames = (
            metric_status(each).select(pl.lit(each.metadata.run.id).alias("run_id"), pl.all())
            for each in compiled
        )
        return pl.concat(frames).drop("analysis_id", "requested")
    resolver = Resolver(library, overrides.arch)
    rows: list[dict[str, Any]] = []
    check_library(library)
    for definition in library.in_force(overrides.arch):
        counters = None
        if overrides.arch:
            counters = list(map(unparse, required_counters(resolver.metric(definition.name))))
        texts = {
            key: getattr(definition, key) for key in ("unit", "description", "expression", "source")
        }
        architectures = overrides.arch or " ".join(definition.architectures)
        rows.append(
            {
                "metric": definition.name,
                "architectures": architectures,
                **texts,
                "counters": counters,
            }
        )
    return pl.DataFrame(rows, dict.fromkeys(rows[0], pl.String) | {"counters": pl.List(pl.String)})
