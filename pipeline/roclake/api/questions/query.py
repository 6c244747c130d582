"""Queries that are answered from the raw tables on demand, and write nothing."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from roclake.agents import AgentOverrides
from roclake.analyze.checks.relevance import relevant_warnings
from roclake.analyze.levels import Level
from roclake.analyze.plan.compilation import Compiled, compile_runs
from roclake.analyze.plan.explanation import explain_definition, explain_run
from roclake.analyze.plan.metadata import RunMetadata
from roclake.analyze.plan.request import Request, read_question
from roclake.analyze.query import Query
from roclake.analyze.selection.narrowing import select
from roclake.analyze.tables.metric_status import metric_status
from roclake.api.arguments import (
    Location,
    Locations,
    Properties,
    Texts,
    as_list,
    existing_runs,
    newest_last,
)
from roclake.api.definitions import Definitions, library_of
from roclake.api.output.tables import read_table
from roclake.api.questions.selection import Numbers, selection_of
from roclake.argument_types import type_checked
from roclake.errors import UsageError, warn
from roclake.lake.reading import Run, readable, retry_on_conflict
from roclake.lake.run_choice import open_runs
from roclake.lake.storage.store import Store
from roclake.lake.tables.raw import COUNTER_SAMPLES, DISPATCHES
from roclake.metrics.compiler.resolve import Resolver, check_library, check_names, required_counters
from roclake.metrics.definitions.definition import Layer
from roclake.metrics.definitions.library import Library
from roclake.metrics.definitions.patterns import (
    is_glob,
    is_pattern,
    is_product,
    matching,
    without_patterns,
)
from roclake.metrics.language import nodes
from roclake.metrics.language.comments import division_comments
from roclake.metrics.language.unparse import unparse

Passes = int | str | Iterable[int | str]


@type_checked
@retry_on_conflict
def evaluate(
    expression: Texts,
    *,
    lake: Location | None = None,
    runs: Texts = (),
    by: Texts | None = None,
    kernel: Texts | None = None,
    dispatches: Numbers = (),
    skip: int = 0,
    agent: Texts | None = None,
    rank: Numbers | None = None,
    range: Texts | None = None,
    between: Texts | None = None,
    definitions: Locations | Definitions = (),
    arch: str | None = None,
    properties: Properties | None = None,
    prefer_pass: Passes = (),
) -> pl.DataFrame:
    """Return the values of a metric or expression, each with its basis.

    With a list of them, a topic or a glob, the result has a column `metric`. `by` is "dispatch",
    "instance", "kernel", "shape", "kernel,instance" or "shape,instance". It defaults to instances
    for an expression that keeps dimensions, and else to dispatches. What a run cannot answer has no
    row, and a `RoclakeWarning` says why.

    The arguments from `kernel` to `between` select dispatches, and all but `skip` take lists too.
    `kernel` is a part of a name, `dispatches` and `rank` are numbers or texts such as "5-20", and
    `skip` leaves out each kernel's first launches. `agent` is a GPU such as "gpu0", `range` is a
    marker range, and `between` is a period after the first kernel's start, such as "10ms:20ms".

    >>> hits = roclake.evaluate("L2CacheHit", by="kernel")
    >>> warm = roclake.evaluate(["duration_ns", "L2*"], by="shape", skip=1)
    """
    selection = selection_of(kernel, dispatches, skip, agent, rank, range, between)
    level = _level(by)
    opened = existing_runs(Store(lake), runs)
    request = _request(expression, definitions, arch, properties, prefer_pass, opened)
    compiled = select(compile_runs(opened, request), selection)
    query = _query(compiled, level, request, expression)
    with readable(opened, [COUNTER_SAMPLES, DISPATCHES]):
        result = query.plan().collect()
    query.note_plan()
    query.note_result(result)
    _warn(compiled)
    return result


@type_checked
@retry_on_conflict
def metric_plan(
    expression: Texts,
    *,
    lake: Location | None = None,
    runs: Texts = (),
    by: Texts | None = None,
    kernel: Texts | None = None,
    dispatches: Numbers = (),
    skip: int = 0,
    agent: Texts | None = None,
    rank: Numbers | None = None,
    range: Texts | None = None,
    between: Texts | None = None,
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
    selection = selection_of(kernel, dispatches, skip, agent, rank, range, between)
    level = _level(by)
    opened = existing_runs(Store(lake), runs)
    request = _request(expression, definitions, arch, properties, prefer_pass, opened)
    compiled = select(compile_runs(opened, request), selection)
    query = _query(compiled, level, request, expression)
    plan = query.plan()
    query.note_plan()
    _warn(compiled)
    return plan


def _level(by: Texts | None) -> Level | None:
    return Level.parse(() if by is None else as_list(by))


def _query(compiled: Sequence[Compiled], by: Level | None, request: Request, asked: Texts) -> Query:
    recorded = set[str]().union(*(each.metadata.names for each in compiled))
    resolver = Resolver(request.library, None, elsewhere=recorded)
    named = [name for name in request.metrics if not is_pattern(name, resolver)]
    return Query(compiled, by, named, is_list=not (named and isinstance(asked, str)))


def _request(
    asked: Texts,
    definitions: Locations | Definitions,
    arch: str | None,
    properties: Properties | None,
    prefer_pass: Passes,
    runs: Sequence[Run],
) -> Request:
    if not (texts := list(dict.fromkeys(as_list(asked)))):
        raise UsageError("name at least one metric or expression")
    overrides = AgentOverrides.checked(arch, properties)
    questions = {text: read_question(text) for text in texts}
    library = library_of(definitions, [each for _, inline in questions.values() for each in inline])
    if globs := [text for text in texts if is_glob(text)]:
        recorded = set[str]().union(*(RunMetadata(run, overrides).names for run in runs))
        bare = [each for text in globs for each in questions[text][1]]
        library = Library(each for each in library.added if each not in bare)
        resolver = Resolver(library, None, elsewhere=recorded)
        library = library.extended(each for each in bare if is_product(each.name, resolver))
    names = tuple(dict.fromkeys(name for name, _ in questions.values()))
    return Request(library, names, True, overrides, tuple(map(str, as_list(prefer_pass))))


def _warn(runs: Sequence[Compiled]) -> None:
    has_several = len(runs) > 1
    for compiled in (run for run in runs if run.metadata.dispatch_index.height or not has_several):
        prefix = f"{compiled.metadata.run.id}: " if has_several else ""
        warnings = relevant_warnings(compiled).select("code", "message", "remedy")
        for code, message, remedy in warnings.iter_rows():
            suffix = "" if code in ("metric_unavailable", "out_of_range") else f". {remedy}"
            warn(prefix + message + suffix)


@type_checked
@retry_on_conflict
def explain(
    metric: str,
    *,
    lake: Location | None = None,
    runs: Texts = (),
    by: Texts | None = None,
    kernel: Texts | None = None,
    dispatches: Numbers = (),
    skip: int = 0,
    agent: Texts | None = None,
    rank: Numbers | None = None,
    range: Texts | None = None,
    between: Texts | None = None,
    definitions: Locations | Definitions = (),
    arch: str | None = None,
    properties: Properties | None = None,
    prefer_pass: Passes = (),
) -> str:
    """Describe a metric: its expansion, inputs, passes, constants, and the plan of `metric_plan`.

    With no `runs` it takes the run stored last, of those whose architecture is `arch`.
    With no run at all it gives what follows from the definitions alone.

    >>> text = roclake.explain("L2CacheHit", by="kernel")
    """
    selection = selection_of(kernel, dispatches, skip, agent, rank, range, between)
    level = _level(by)
    names, wanted = as_list(runs), AgentOverrides.checked(arch, properties).arch
    opened = existing_runs(Store(lake), names) if names else open_runs(Store(lake))
    if not names:
        same_arch = (run for run in opened if not wanted or wanted in (run.row["arch"] or wanted))
        opened = newest_last(same_arch, is_chosen=False)[-1:]
    request = _request(metric, definitions, arch, properties, prefer_pass, opened)
    for message in division_comments(request.library):
        warn(message)
    if not opened:
        if selection:
            raise UsageError(f"{selection}: there is no run to select dispatches from")
        return _MultilineText(_explain_definitions(request.metrics[0], request.library, wanted))
    compiled = select(compile_runs(opened, request), selection)
    lines = [line for each in compiled for line in explain_run(each)]
    if any(plan.answer for each in compiled for group in each.groups for plan in group.plans):
        query = _query(compiled, level, request, metric)
        lines += [f"Polars plan, by {next(iter(query.levels.values()))}", query.plan().explain()]
    return _MultilineText("\n".join(lines))


class _MultilineText(str):
    """A notebook shows a result's repr, in which a plain string's lines would run together."""

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))


def _explain_definitions(text: str, library: Library, arch: str | None) -> str:
    resolver = Resolver(library, arch)
    check_names(library, named := without_patterns([text], resolver), ())
    names = named or matching(text, (each.name for each in library.in_force(arch)))
    return "\n\n".join("\n".join(explain_definition(n, resolver.metric(n))) for n in names)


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
            tree = resolver.metric(definition.name)
            rests_on_undefined = any(isinstance(part, nodes.Absent) for part in nodes.walk(tree))
            if rests_on_undefined and definition.layer is Layer.CATALOGUE:
                continue
            counters = list(map(unparse, required_counters(tree)))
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
