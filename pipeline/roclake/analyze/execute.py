"""Running a compiled request, and writing the analysed tables."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import cached_property
from itertools import chain
from types import MappingProxyType
from typing import Any

import polars as pl

from roclake.analyze.checks.definitions import note_faulty_definitions, note_redefinitions
from roclake.analyze.checks.failed_calls import note_failed_calls
from roclake.analyze.checks.out_of_range import OutOfRange
from roclake.analyze.checks.telemetry import check_telemetry
from roclake.analyze.findings.verdicts import findings
from roclake.analyze.inputs.collected import CollectedInputs, collect_inputs
from roclake.analyze.inputs.parts import Part, queries_of, results_of
from roclake.analyze.inputs.running import run_queries
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.api_summary import api_summary
from roclake.analyze.tables.copy_summary import copy_summary
from roclake.analyze.tables.dispatch_summary import dispatch_summary_batches
from roclake.analyze.tables.hot_instructions import hot_instructions
from roclake.analyze.tables.kernel_summary import kernel_summary
from roclake.analyze.tables.metric_status import count_metrics, metric_status, note_unavailable
from roclake.analyze.tables.metrics import MetricTables, concat_rows
from roclake.analyze.trace_tables import TraceTables
from roclake.lake.commit.analyses import write_analysis
from roclake.lake.storage.store import Store
from roclake.lake.tables import analysed as tables
from roclake.lake.tables import summaries
from roclake.lake.tables.instructions import HOT_INSTRUCTIONS
from roclake.lake.tables.schema import Table

_Frames = dict[Table, Iterable[pl.DataFrame]]


def analyse(
    compiled: Compiled,
    store: Store,
    options: Mapping[str, Any],
    parts: Sequence[Part] | None = None,
    extra: Mapping[Table, pl.DataFrame] = MappingProxyType({}),
) -> dict[str, Any]:
    """Write one analysis into `store`, and return its id and how many metrics it answers.

    `options` are columns of its row in `analyses`. `parts` come from other workers. `extra` holds
    further tables, or further rows for the end of the tables that it writes anyway.
    """
    run = compiled.metadata.run
    formulas = {f"{plan.name} {plan.hash}" for group in compiled.groups for plan in group.plans}
    row = {
        **options,
        "content_hash": run.row["content_hash"],
        "definitions_hash": hashlib.sha256("\n".join(sorted(formulas)).encode()).hexdigest(),
    }
    with _analysis(compiled, parts) as (analysis, frames):
        frames |= {table: chain(frames.get(table, ()), [rows]) for table, rows in extra.items()}
        analysis_id = write_analysis(store, run.id, frames, row)
    available, defined = count_metrics(analysis.status)
    return {"analysis_id": analysis_id, "available": available, "unavailable": defined - available}


@contextmanager
def analysed_tables(compiled: Compiled) -> Iterator[_Frames]:
    """Give the rows of each analysed table. They must be read in order, and within the block."""
    with _analysis(compiled, None) as (_, frames):
        yield frames


@contextmanager
def _analysis(
    compiled: Compiled, parts: Sequence[Part] | None
) -> Iterator[tuple["_Analysis", _Frames]]:
    # The summaries come first, so that what they read is freed before the inputs are collected.
    traced, metadata = TraceTables(compiled), compiled.metadata
    summed = _summaries(compiled, traced)
    results = results_of(compiled, parts) if parts else run_queries(metadata, queries_of(compiled))
    with collect_inputs(metadata.dispatch_index["dispatch"], results) as inputs:
        analysis = _Analysis(compiled, inputs, summed, traced)
        yield analysis, analysis.tables() | {table: [rows] for table, rows in summed.items()}
    metadata.release()


def _summaries(compiled: Compiled, traced: TraceTables) -> dict[Table, pl.DataFrame]:
    """Calls, copies and agent_summary concern the whole run, whatever is selected."""
    return {
        tables.KERNEL_SUMMARY: kernel_summary(compiled.metadata, compiled.order, traced.categories),
        summaries.API_SUMMARY: api_summary(compiled.whole),
        summaries.COPY_SUMMARY: copy_summary(compiled.whole),
        **traced.rows,
        HOT_INSTRUCTIONS: hot_instructions(compiled.metadata.run),
    }


class _Analysis:
    """The large tables stream to the writer. This keeps what the later tables need of them."""

    def __init__(
        self,
        compiled: Compiled,
        inputs: CollectedInputs,
        summed: Mapping[Table, pl.DataFrame],
        traced: TraceTables,
    ) -> None:
        self._compiled, self._inputs = compiled, inputs
        self._summed, self._traced, self._notes = summed, traced, deepcopy(compiled.notes)
        self._metrics = MetricTables(compiled, inputs, compiled.metadata.dispatch_index)
        self._dispatch_summary = dispatch_summary_batches(compiled.metadata, compiled.order)
        compiled.metadata.release()
        self._outside = {
            noun: OutOfRange(compiled.groups, noun) for noun in ("dispatch", "instance", "kernel")
        }
        self._answered: set[tuple[str, str]] = set()
        self._rule_inputs: list[pl.DataFrame] = []

    def tables(self) -> _Frames:
        """Return the tables in the order in which they must be written."""
        metrics, outside = self._metrics, self._outside
        return {
            tables.DISPATCH_SUMMARY: self._dispatch_summary,
            tables.DISPATCH_METRICS: outside["dispatch"].watch(metrics.dispatch_rows()),
            tables.INSTANCE_METRICS: outside["instance"].watch(metrics.instance_rows()),
            tables.KERNEL_METRICS: self._kernel_rows(),
            tables.METRIC_STATUS: _later(lambda: self.status),
            **self._traced.with_metrics(self._inputs, self._notes),
            summaries.FINDINGS: _later(self._findings),
            tables.DIAGNOSTICS: _later(self._diagnostics),
        }

    def _kernel_rows(self) -> Iterator[pl.DataFrame]:
        rule_inputs = {name for rule in self._compiled.request.rules for name in rule.metrics}
        for rows in self._metrics.kernel_rows():
            answered = set(rows.select("agent", "metric").unique().iter_rows())
            self._answered |= answered
            if names := rule_inputs.intersection(name for _, name in answered):
                self._rule_inputs.append(rows.filter(pl.col("metric").is_in(names)))
            self._outside["kernel"].add(rows.filter("out_of_range", basis="cross_dispatch"))
            yield rows

    @cached_property
    def status(self) -> pl.DataFrame:
        planned = {
            (agent, plan.name)
            for group in self._compiled.groups
            for agent in group.agents
            for plan in group.plans
            if plan.per_dispatch
        }
        return metric_status(self._compiled, planned - self._answered)

    def _findings(self) -> pl.DataFrame:
        rule_inputs = concat_rows(tables.KERNEL_METRICS, self._rule_inputs)
        return findings(
            self._compiled, self._summed[tables.KERNEL_SUMMARY], rule_inputs, self._summed
        )

    def _diagnostics(self) -> pl.DataFrame:
        compiled, notes = self._compiled, self._notes
        note_unavailable(self.status.filter("requested"), notes)
        note_redefinitions(compiled.groups, notes)
        note_faulty_definitions(compiled.groups, compiled.metadata, notes)
        check_telemetry(compiled.metadata.run, notes)
        note_failed_calls(compiled, self._summed[summaries.API_SUMMARY], notes)
        for each in self._outside.values():
            each.note(notes)
        return notes.frame()


def _later(make: Callable[[], pl.DataFrame]) -> Iterator[pl.DataFrame]:
    yield make()
