"""Kernels across runs, computed on the spot. Nothing is written."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from roclake.agents import AgentOverrides
from roclake.analyze.checks.definitions import note_faulty_definitions
from roclake.analyze.checks.relevance import relevant_warnings
from roclake.analyze.comparison.gates import Gate
from roclake.analyze.comparison.history import history
from roclake.analyze.comparison.measures import TIMINGS, metric_named
from roclake.analyze.comparison.pairing import Question, compare
from roclake.analyze.plan.compilation import Compiled, compile_runs
from roclake.analyze.plan.request import Request, read_metric_options, read_question
from roclake.api.arguments import Location, Locations, Properties, Texts, as_list, existing_runs
from roclake.api.definitions import Definitions, library_of
from roclake.errors import DefinitionError, RoclakeWarning, UsageError, did_you_mean
from roclake.lake.reading import Run, retry_on_conflict
from roclake.lake.storage.store import Store
from roclake.metrics.definitions import Definition

_HEADLINES = ("OccupancyPercent", "VALUBusy", "L2CacheHit", "FETCH_SIZE", "WRITE_SIZE")


@retry_on_conflict
def compare_runs(
    base: str,
    new: str,
    *,
    lake: Location | None = None,
    metrics: Texts = (),
    fail_on: Texts = (),
    kernel: str | None = None,
    definitions: Locations | Definitions = (),
    arch: str | None = None,
    properties: Properties | None = None,
) -> pl.DataFrame:
    """Two runs side by side: a row for each kernel and metric, the most important kernels first.

    Compares duration, calls, total_duration, each gated metric and `metrics` ("NAME" or
    "NAME=EXPR"); with no `metrics`, also the headline ones that both runs have. `kernel` keeps the
    kernels whose names contain that text. `fail_on` takes gates such as "duration>5%". A failed
    gate raises nothing: every gate passed if `result["gate_passed"].all()`.
    """
    gates = list(dict.fromkeys(Gate.parse(text) for text in as_list(fail_on)))
    names, inline = read_metric_options(as_list(metrics))
    asked = [*map(metric_named, names), *(gate.metric for gate in gates)]
    request = _request([*asked, *(() if names else _HEADLINES)], definitions, inline)
    runs = [existing_runs(Store(lake), name)[0] for name in (base, new)]
    compiled = _compile(runs, replace(request, supplied=AgentOverrides.checked(arch, properties)))
    rows = compare(compiled[0], compiled[1], Question(asked, gates, kernel))
    doubts = [doubt for each in compiled for doubt in _doubts(each)]
    if runs[0].id == runs[1].id:
        doubts.insert(0, f"{runs[0].id} is compared with itself")
    for doubt in dict.fromkeys(doubts):
        warnings.warn(doubt, RoclakeWarning, stacklevel=3)
    return rows


@retry_on_conflict
def metric_history(
    metric: str,
    *,
    kernel: str,
    lake: Location | None = None,
    runs: Texts = (),
    definitions: Locations | Definitions = (),
    arch: str | None = None,
    properties: Properties | None = None,
) -> pl.DataFrame:
    """One kernel's metric, expression or duration in each run that has it, oldest first.

    `kernel` is a whole name, or text that only one name contains. Where a run cannot answer,
    `value` is null and `note` says why.
    """
    name, inline = read_question(metric)
    request = _request([metric_named(name)], definitions, inline)
    opened = sorted(existing_runs(Store(lake), runs), key=lambda run: run.row["created_ns"])
    compiled = _compile(opened, replace(request, supplied=AgentOverrides.checked(arch, properties)))
    rows = history(compiled, metric_named(name), kernel)
    answered = set(rows.drop_nulls("value")["run_id"])
    for each in compiled:
        for doubt in _doubts(each) if each.metadata.run.id in answered else ():
            warnings.warn(doubt, RoclakeWarning, stacklevel=3)
    return rows


def _request(
    names: Sequence[str], definitions: Locations | Definitions, inline: Sequence[Definition]
) -> Request:
    library = library_of(definitions, inline)
    if taken := [each.name for each in library.added if each.name in TIMINGS]:
        raise UsageError(f"{taken[0]} is built into a comparison: give your metric another name")
    return Request(library, tuple(n for n in dict.fromkeys(names) if n not in TIMINGS), True)


def _compile(runs: Sequence[Run], request: Request) -> list[Compiled]:
    try:
        return compile_runs(runs, request)
    except DefinitionError as error:
        # The compiler does not know the names that only a comparison has.
        for name in set(request.metrics) - request.library.names:
            if name in str(error) and (hint := did_you_mean(name, TIMINGS)):
                raise DefinitionError(f"{name} is not a metric{hint}") from None
        raise


def _doubts(compiled: Compiled) -> Iterator[str]:
    run = compiled.metadata.run
    note_faulty_definitions(compiled.groups, compiled.metadata.agents, compiled.notes)
    for message, remedy in relevant_warnings(compiled).select("message", "remedy").iter_rows():
        yield f"{run.id}: {message}. {remedy}"
