"""Questions that are answered on the spot, and write nothing."""

import warnings
from collections.abc import Iterable
from typing import Any, Literal

import polars as pl

from roclake.agents import AgentOverrides
from roclake.analyze.checks.relevance import relevant_warnings
from roclake.analyze.plan.compilation import Compiled, compile_runs
from roclake.analyze.plan.explanation import explain_definition, explain_run
from roclake.analyze.plan.request import Request, read_question
from roclake.analyze.query import answer, check_level, default_level
from roclake.analyze.tables.metric_status import metric_status
from roclake.api.arguments import Location, Locations, Properties, Texts, existing_runs, listed
from roclake.api.definitions import Definitions, library_of
from roclake.api.tables import read_table
from roclake.errors import RoclakeWarning, UsageError
from roclake.lake.reading import open_runs, retry_on_conflict
from roclake.lake.storage.store import Store
from roclake.lake.tables.raw import COORDINATES, POSITION
from roclake.metrics.limits import room_to_recurse
from roclake.metrics.resolve import Resolver, check_library, check_names, required_counters
from roclake.metrics.unparse import unparse

Passes = int | str | Iterable[int | str]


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
    """The values of a metric or expression, with their basis.

    `by` defaults to instances for an expression that keeps dimensions, and else to dispatches.
    `kernel` keeps the kernels whose names contain that text, and `dispatches` those keys. What a
    run cannot answer has no row, and a `RoclakeWarning` says why.
    """
    if by not in (None, "dispatch", "kernel", "instance"):
        raise UsageError(f"by={by!r}: use dispatch, kernel or instance")
    request = _question(expression, definitions, arch, properties, prefer_pass)
    compiled = compile_runs(existing_runs(Store(lake), runs), request)
    grain, keys = by or default_level(compiled), listed(dispatches)
    check_level(compiled, grain)
    is_chosen = pl.col("kernel_name").str.contains(kernel or "", literal=True)
    is_chosen &= (
        pl.col("dispatch").is_in([key for key in keys if 0 <= key < 2**63]) if keys else True
    )
    chosen = [each.metadata.spine.filter(is_chosen) for each in compiled]
    if (kernel or keys) and all(rows.is_empty() for rows in chosen):
        asked = [f"--kernel {kernel!r}"] * bool(kernel) + [f"--dispatch {key}" for key in keys]
        raise UsageError(f"no dispatch fits {' '.join(asked)}")
    frames = []
    for each, rows in zip(compiled, chosen, strict=True):
        frames.append(
            answer(each, grain, rows).select(pl.lit(each.metadata.run.id).alias("run_id"), pl.all())
        )
        if rows.height or len(compiled) == 1:
            _warn(each, with_run=len(compiled) > 1)
    result = pl.concat(frames)
    unused = (
        c.name
        for c in (POSITION, *COORDINATES)
        if c.name in result and result[c.name].null_count() == result.height
    )
    return result.drop(unused)


def _question(
    text: str,
    definitions: Locations | Definitions,
    arch: str | None,
    properties: Properties | None,
    prefer_pass: Passes,
) -> Request:
    name, inline = read_question(text)
    preferred = tuple(str(each) for each in listed(prefer_pass))
    return Request(
        library_of(definitions, inline),
        (name,),
        True,
        AgentOverrides.checked(arch, properties),
        preferred,
    )


def _warn(compiled: Compiled, with_run: bool) -> None:
    run = compiled.metadata.run
    for row in relevant_warnings(compiled).iter_rows(named=True):
        remedy = (
            "" if row["code"] in ("metric_unavailable", "out_of_range") else f". {row['remedy']}"
        )
        warnings.warn(
            f"{f'{run.id}: ' * with_run}{row['message']}{remedy}", RoclakeWarning, stacklevel=4
        )


@retry_on_conflict
def explain(
    metric: str,
    *,
    lake: Location | None = None,
    runs: Texts = (),
    definitions: Locations | Definitions = (),
    arch: str | None = None,
    properties: Properties | None = None,
    prefer_pass: Passes = (),
) -> str:
    """A metric's expansion, inputs, passes, constants and Polars plan, as text for people.

    With no `runs` it takes the newest run, unless that is of another architecture than `arch`.
    With no run at all it gives what follows from the definitions alone.
    """
    request, names = _question(metric, definitions, arch, properties, prefer_pass), listed(runs)
    opened, wanted = open_runs(Store(lake), names), request.supplied.arch
    if not names:
        fitting = (run for run in opened if not wanted or wanted in (run.row["arch"] or wanted))
        opened = sorted(fitting, key=lambda run: run.row["created_ns"])[-1:]
    with room_to_recurse():
        if opened:
            return "\n".join(
                line for each in compile_runs(opened, request) for line in explain_run(each)
            )
        check_names(request.library, request.metrics, ())
        resolved = Resolver(request.library, wanted).metric(request.metrics[0])
        return "\n".join(explain_definition(request.metrics[0], resolved))


@retry_on_conflict
def list_metrics(
    *,
    lake: Location | None = None,
    runs: Texts = (),
    definitions: Locations | Definitions = (),
    arch: str | None = None,
    properties: Properties | None = None,
) -> pl.DataFrame:
    """The metrics that are defined: for every architecture, or for `arch` with their counters.

    With `runs`, whether each run can answer each metric and why not. Where the runs are analysed
    and nothing else is given, that is their `metric_status`.
    """
    library, supplied = library_of(definitions), AgentOverrides.checked(arch, properties)
    if names := listed(runs):
        opened = existing_runs(Store(lake), names)
        if (
            all(run.is_analysed for run in opened)
            and not library.added
            and supplied == AgentOverrides()
        ):
            return read_table("metric_status", lake=lake, runs=names).drop(
                "analysis_id", "requested"
            )
        compiled = compile_runs(opened, Request(library, supplied=supplied))
        frames = (
            metric_status(each).select(pl.lit(each.metadata.run.id).alias("run_id"), pl.all())
            for each in compiled
        )
        return pl.concat(frames).drop("analysis_id", "requested")
    resolver = Resolver(library, supplied.arch)
    rows: list[dict[str, Any]] = []
    with room_to_recurse():
        check_library(library)
        for definition in library.in_force(supplied.arch):
            counters = (
                required_counters(resolver.metric(definition.name)) if supplied.arch else None
            )
            rows.append(
                {
                    "metric": definition.name,
                    "architectures": supplied.arch or " ".join(definition.architectures),
                    **{
                        key: getattr(definition, key)
                        for key in ("unit", "description", "expression", "source")
                    },
                    "counters": None
                    if counters is None
                    else [unparse(counter) for counter in counters],
                }
            )
    return pl.DataFrame(rows, dict.fromkeys(rows[0], pl.String) | {"counters": pl.List(pl.String)})
