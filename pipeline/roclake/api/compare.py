"""Compare kernels across runs. The values are computed on demand, and nothing is written."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from roclake.agents import AgentOverrides
from roclake.analyze.checks.definitions import note_faulty_definitions
from roclake.analyze.checks.relevance import relevant_warnings
from roclake.analyze.comparison.gates import Gate
from roclake.analyze.comparison.history import history
from roclake.analyze.comparison.measures import TIMINGS, metric_named
from roclake.analyze.comparison.pairing import compare
from roclake.analyze.plan.compilation import Compiled, compile_runs
from roclake.analyze.plan.metadata import RunMetadata
from roclake.analyze.plan.request import Request, read_metric_options, read_question
from roclake.analyze.selection.narrowing import select
from roclake.api.arguments import Location, Locations, Properties, Texts, as_list, existing_runs
from roclake.api.definitions import Definitions, library_of
from roclake.api.selection import Numbers, selection_of
from roclake.argument_types import type_checked
from roclake.errors import DefinitionError, UsageError, did_you_mean, warn
from roclake.lake.reading import Run, is_id_without_hash, retry_on_conflict
from roclake.lake.storage.store import Store
from roclake.metrics.definitions import Definition
from roclake.report.summary import HEADLINE_METRICS
from roclake.text import clipped, listing


@type_checked
@retry_on_conflict
def compare_runs(
    base: str,
    new: str,
    *,
    lake: Location | None = None,
    metrics: Texts = (),
    fail_on: Texts = (),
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
) -> pl.DataFrame:
    """Compare two runs, and return a row for each kernel and metric, most important first.

    The rows cover duration, calls, total_duration, each gated metric, and `metrics`, which are
    names, topics, globs or "NAME=EXPR". Without `metrics`, they also cover the headline metrics
    that both runs have. The arguments from `kernel` to `between` select dispatches in each run, as
    in `evaluate`.

    `fail_on` takes gates such as "duration>5%". A failed gate does not raise an error, so check the
    column `gate_passed`.

    >>> rows = roclake.compare_runs("main", "patch", fail_on="duration>5%")
    >>> rows["gate_passed"].all()
    True
    """
    selection = selection_of(kernel, dispatches, skip, agent, rank, range, between)
    gates = list(dict.fromkeys(Gate.parse(text) for text in as_list(fail_on)))
    names, inline = read_metric_options(as_list(metrics))
    requested = [*map(metric_named, names), *(gate.metric for gate in gates)]
    computed = requested if names else [*requested, *HEADLINE_METRICS]
    request = _request(computed, definitions, inline, AgentOverrides.checked(arch, properties))
    runs = [existing_runs(Store(lake), name)[0] for name in (base, new)]
    compiled = _compile(runs, request)
    if any(each.request.metrics != request.metrics for each in compiled):
        # A topic or a glob stands for what either run can answer.
        expanded = tuple(dict.fromkeys(name for each in compiled for name in each.request.metrics))
        if topics := [gate for gate in gates if gate.metric not in (*TIMINGS, *expanded)]:
            raise UsageError(f"--fail-on {topics[0].text}: a gate needs one metric, not a topic")
        earlier, requested = compiled, [*requested, *expanded]
        compiled = _compile(runs, replace(request, metrics=expanded))
        for each, first in zip(compiled, earlier, strict=True):
            each.notes.counts |= first.notes.counts
    selected = select(compiled, selection)
    rows = compare(selected, requested, gates)
    messages = [message for each in compiled for message in _warnings(each)]
    messages += _one_sided(selected)
    for name, run in zip((base, new), runs, strict=True):
        if gates and name != run.id and not is_id_without_hash(run.store, name, run.id):
            messages.insert(0, f"{name!r} is only a prefix: the gate used the run {run.id}")
    if runs[0].id == runs[1].id:
        messages.insert(0, f"{runs[0].id} is compared with itself")
    for message in dict.fromkeys(messages):
        warn(message)
    return rows


@type_checked
@retry_on_conflict
def metric_history(
    metric: str,
    *,
    kernel: Texts,
    lake: Location | None = None,
    runs: Texts = (),
    dispatches: Numbers = (),
    skip: int = 0,
    agent: Texts | None = None,
    rank: Numbers | None = None,
    range: Texts | None = None,
    between: Texts | None = None,
    definitions: Locations | Definitions = (),
    arch: str | None = None,
    properties: Properties | None = None,
) -> pl.DataFrame:
    """Return one kernel's value of a metric in each run that has the kernel, oldest first.

    `metric` is "duration", a metric's name or an expression. `kernel` is a full kernel name, or
    text that only one name contains, or a list of those. The other arguments that select dispatches
    are as in `evaluate`. If a run has no value, `value` is null and `note` says why.

    >>> rows = roclake.metric_history("L2CacheHit", kernel="stream_triad")
    >>> rows["run_id"].to_list()
    ['demo', 'main', 'patch']
    """
    selection = selection_of(as_list(kernel), dispatches, skip, agent, rank, range, between)
    if not selection.kernels:
        raise UsageError("name a kernel with --kernel")
    name, inline = read_question(metric)
    name = metric_named(name)
    request = _request([name], definitions, inline, AgentOverrides.checked(arch, properties))
    opened = sorted(existing_runs(Store(lake), runs), key=lambda run: run.row["created_ns"])
    compiled = _compile(opened, request)
    if any(each.request.metrics != request.metrics for each in compiled):
        raise UsageError(f"{name} is a topic, and a history follows one metric")
    rows = history(compiled, name, selection)
    with_value = set(rows.drop_nulls("value")["run_id"])
    for each in compiled:
        for message in _warnings(each) if each.metadata.run.id in with_value else ():
            warn(message)
    return rows


def _request(
    names: Sequence[str],
    definitions: Locations | Definitions,
    inline: Sequence[Definition],
    overrides: AgentOverrides,
) -> Request:
    library = library_of(definitions, inline)
    if reserved := [each.name for each in library.added if each.name in TIMINGS]:
        raise UsageError(f"{reserved[0]} is built into a comparison: give your metric another name")
    metrics = tuple(name for name in dict.fromkeys(names) if name not in TIMINGS)
    return Request(library, metrics, True, overrides)


def _compile(runs: Sequence[Run], request: Request) -> list[Compiled]:
    try:
        return compile_runs(runs, request)
    except DefinitionError as error:
        # The compiler cannot suggest the names that exist only in a comparison, such as `calls`.
        for name in set(request.metrics) - request.library.names:
            if name in str(error) and (hint := did_you_mean(name, TIMINGS)):
                raise DefinitionError(f"{name} is not a metric{hint}") from None
        raise


def _one_sided(selected: Sequence[Compiled]) -> Iterator[str]:
    """Name the kernels that look added or removed only because of the selection."""

    def names(metadata: RunMetadata) -> set[str]:
        return set(metadata.dispatch_index["kernel_name"].unique())

    runs = [each.metadata for each in selected]
    for own, other in (runs, runs[::-1]):
        if own is not own.whole and (lost := names(other) & (names(own.whole) - names(own))):
            kernels = listing((repr(clipped(name)) for name in sorted(lost)), 3)
            yield f"{own.run.id} has launches of {kernels}, but none of them is selected"


def _warnings(compiled: Compiled) -> Iterator[str]:
    note_faulty_definitions(compiled.groups, compiled.metadata, compiled.notes)
    for message, remedy in relevant_warnings(compiled).select("message", "remedy").iter_rows():
        yield f"{compiled.metadata.run.id}: {message}. {remedy}"
