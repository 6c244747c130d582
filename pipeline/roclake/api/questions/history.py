"""Follow a metric over the lake's runs, and find the runs at which it changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import polars as pl

from roclake.agents import AgentOverrides
from roclake.analyze.comparison.dispatches import read_launches
from roclake.analyze.comparison.measures import TIMINGS, measure, metric_named
from roclake.analyze.comparison.totals import GPU_TIME, is_total
from roclake.analyze.history.change_points import Series, find_changes, kernel_series, total_series
from roclake.analyze.history.series import chain_named, kernel_history, name_chains
from roclake.analyze.history.stored import (
    Values,
    add_launch_details,
    has_default_analysis,
    stored_values,
)
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.plan.request import Request, read_question
from roclake.analyze.selection.criteria import Selection
from roclake.analyze.selection.filters import kernels_matching
from roclake.analyze.selection.narrowing import select
from roclake.api.arguments import Location, Locations, Properties, Texts, as_list, existing_runs
from roclake.api.definitions import Definitions, library_of
from roclake.api.questions.compiling import compile_request, request_for, run_warnings
from roclake.api.questions.selection import Numbers, selection_of
from roclake.argument_types import type_checked
from roclake.errors import UsageError, warn
from roclake.lake.bulk_scan import scan_stored
from roclake.lake.reading import Run, readable, retry_on_conflict
from roclake.lake.run_choice import oldest_first
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.text import counted, listing


@type_checked
@retry_on_conflict
def metric_history(
    metric: str,
    *,
    kernel: Texts = (),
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
    """Return a kernel's value of a metric in each run, or without `kernel` the change points.

    `metric` is "duration", a metric's name or an expression. `kernel` is a full kernel name, or
    text that only one name contains, or a list of those. The other arguments that select dispatches
    are as in `evaluate`. The runs are in the order of their recording. If a run has no value,
    `value` is null and `note` says why.

    A change point is a run from which a kernel, or a total such as the span, stays at another
    level. The rows have `kernel_name`, `run_id`, `tags`, `change_percent` and `time_lost_ns`.

    >>> rows = roclake.metric_history("L2CacheHit", kernel="stream_triad")
    >>> sorted(rows["run_id"])
    ['demo', 'main', 'patch']
    """
    selection = selection_of(as_list(kernel), dispatches, skip, agent, rank, range, between)
    opened = oldest_first(existing_runs(Store(lake), runs))
    overrides = AgentOverrides.checked(arch, properties)
    if is_total(metric) and metric not in library_of(definitions).names:
        return _total_changes(opened, metric, selection)
    name, inline = read_question(metric)
    name = metric_named(name)
    request = request_for([name], library_of(definitions, inline), overrides)
    if not selection.kernels:
        return trends(opened, name, request, selection).changes
    values = _ValueSource(opened, name, request, selection)
    chains = dict.fromkeys(chain_named(values.chains, text) for text in selection.kernels)
    found = values.of(frozenset().union(*chains))
    rows = pl.concat(kernel_history(opened, found, name, chain) for chain in chains)
    values.warn(set(rows.drop_nulls("value")["run_id"]))
    return rows


@dataclass(frozen=True)
class Trends:
    series: Sequence[Series]
    changes: pl.DataFrame


def trends(runs: Sequence[Run], metric: str, request: Request, selection: Selection) -> Trends:
    """Follow every kernel and, for a metric of time, the totals of the whole run."""
    if len(runs) < 2:
        raise UsageError(
            "finding changes needs several runs; name a kernel with --kernel for its value"
        )
    source = _ValueSource(runs, metric, request, selection)
    values = source.of(None)
    texts = selection.kernels
    chains = [chain for chain in source.chains if not texts or kernels_matching(texts, list(chain))]
    series = list(kernel_series(runs, values, metric, chains))
    if not series:
        reasons = {k.measures[metric].reason for run in values.values() for k in run.values()}
        why = listing(filter(None, reasons), 3) or "there is no kernel"
        raise UsageError(f"no run has a value of {metric}: {why}")
    if metric in TIMINGS and not selection:
        analysed = _with_totals(runs)
        series += (totals := total_series(analysed))
        _warn_of_untimed(analysed, [each for each in totals if each.metric == GPU_TIME])
    source.warn({point.run.id for each in series for point in each.points})
    _warn_if_mixed([set(values[run.id]) for run in runs if values.get(run.id)], runs)
    return Trends(series, find_changes(series, values))


def _total_changes(runs: Sequence[Run], metric: str, selection: Selection) -> pl.DataFrame:
    if selection:
        raise UsageError(f"{selection}: the history of {metric} is that of whole runs")
    known = total_series(analysed := _with_totals(runs))
    if not (series := [each for each in known if each.metric.casefold() == metric.casefold()]):
        totals = listing((each.metric for each in known), 15) or "none, until `roclake analyze`"
        raise UsageError(f"there is no history of {metric}; the totals of these runs are: {totals}")
    if len(series[0].points) < 2:
        raise UsageError(
            f"finding changes needs several runs, and only {series[0].points[0].run.id} has a "
            f"value of {metric}, which needs times and `roclake analyze`"
        )
    _warn_of_untimed(analysed, series)
    return find_changes(series, {})


def _warn_of_untimed(runs: Sequence[Run], series: Sequence[Series]) -> None:
    for each in series:
        timed = {point.run.id for point in each.points}
        if others := [run.id for run in runs if run.id not in timed]:
            left_out = f"{counted(len(others), 'run')} for lack of times: {listing(others, 3)}"
            warn(f"the history of {each.metric} leaves out {left_out}")


def _with_totals(runs: Sequence[Run]) -> list[Run]:
    analysed = {run.id: run for run in runs if run.is_analysed and run.has_breakdown}
    if others := [run.id for run in runs if run.id not in analysed]:
        warn(f"the totals, such as the span, leave out {listing(others, 3)}: run `roclake analyze`")
    return list(analysed.values())


def _warn_if_mixed(kernels: Sequence[set[str]], runs: Sequence[Run]) -> None:
    switches = sum(2 * len(one & other) < len(one | other) for one, other in pairwise(kernels))
    archs = sum(one.row["arch"] != other.row["arch"] for one, other in pairwise(runs))
    if max(switches, archs) > 1:
        warn("the runs are of different programs or GPUs: choose one, as with --run model=NAME")


class _ValueSource:
    """Reads each run's values from its stored analysis if possible, and otherwise computes them."""

    def __init__(
        self, runs: Sequence[Run], metric: str, request: Request, selection: Selection
    ) -> None:
        self._metric, self._request, self._selection = metric, request, selection
        is_plain = (
            not (replace(selection, kernels=()) or request.library.added)
            and request.overrides == AgentOverrides()
        )
        usable = runs[0].store.storage.each(
            lambda r: is_plain and (r.dropped_tables or has_default_analysis(r)), runs
        )
        stored = [run for run, is_usable in zip(runs, usable, strict=True) if is_usable]
        self._values = stored_values(stored, metric)
        self._stored = [run for run in stored if run.id in self._values]
        self._compiled = self._compile([run for run in runs if run.id not in self._values])
        calls = {
            run_id: {name: kernel.calls for name, kernel in kernels.items()}
            for run_id, kernels in self._values.items()
        }
        for each in self._compiled:
            names = each.metadata.dispatch_index["kernel_name"]
            calls[each.metadata.run.id] = dict(names.value_counts().iter_rows())
        self.chains = name_chains([calls[run.id] for run in runs if calls[run.id]])

    def _compile(self, runs: Sequence[Run]) -> list[Compiled]:
        compiled = compile_request(runs, self._request) if runs else []
        if any(each.request.metrics != self._request.metrics for each in compiled):
            raise UsageError(f"{self._metric} is a topic, and a history follows one metric")
        return compiled

    def of(self, names: frozenset[str] | None) -> Values:
        """Return the values of these kernels, with their details, or else of all kernels."""
        if names and self._stored:
            add_launch_details(self._values, self._stored, self._metric, names)
        others = replace(self._selection, kernels=())
        for each in select(self._compiled, others):
            launches = read_launches(each)
            if names:
                launches = launches.filter(pl.col("kernel_name").is_in(names))
            if launches.height:
                self._values[each.metadata.run.id] = measure(each, launches)
        return self._values

    def warn(self, run_ids: set[str]) -> None:
        """Warn about these runs. Of analysed runs with equal codes, only the newest is compiled."""
        stored = {run.id: run for run in self._stored if run.id in run_ids}
        with readable(self._stored, [DIAGNOSTICS]):
            rows = scan_stored(list(stored.values()), DIAGNOSTICS).filter(severity="warning")
            codes = dict(
                rows.group_by("run_id")
                .agg(pl.col("code").unique().sort().str.join())
                .collect()
                .iter_rows()
            )
        alike: dict[str, list[Run]] = {}
        for run in (run for run in stored.values() if run.id in codes and not run.dropped_tables):
            alike.setdefault(codes[run.id], []).append(run)
        for *others, newest in alike.values():
            more = f" {counted(len(others), 'earlier run')} may have this too." * bool(others)
            for message in run_warnings(self._compile([newest])[0]):
                warn(message + more)
        for each in (each for each in self._compiled if each.metadata.run.id in run_ids):
            for message in run_warnings(each):
                warn(message)
