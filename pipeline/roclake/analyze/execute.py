"""Running a compiled request and writing the analysed tables."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import cached_property
from itertools import chain
from types import MappingProxyType
from typing import Any

import polars as pl

from roclake.analyze.checks.definitions import note_faulty_definitions, note_redefinitions
from roclake.analyze.checks.out_of_range import OutOfRange
from roclake.analyze.engine.cell_store import CellStore
from roclake.analyze.engine.metric_tables import MetricTables, gathered
from roclake.analyze.findings.verdicts import findings
from roclake.analyze.parts import run_cells
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.agent_summary import agent_summary
from roclake.analyze.tables.api_summary import api_summary
from roclake.analyze.tables.copy_summary import copy_summary
from roclake.analyze.tables.kernel_summary import kernel_summary
from roclake.analyze.tables.metric_status import metric_status, note_unavailable
from roclake.analyze.tables.ranges import range_tables
from roclake.lake.commit.protocol import write_analysis
from roclake.lake.storage.store import Store
from roclake.lake.tables import analysed as tables
from roclake.lake.tables import summaries
from roclake.lake.tables.schema import Table


def analyse(
    compiled: Compiled,
    store: Store,
    options: Mapping[str, Any],
    reduced: Sequence[pl.LazyFrame] | None = None,
    extra: Mapping[Table, pl.DataFrame] = MappingProxyType({}),
) -> dict[str, Any]:
    """Write one analysis into `store`, and return its id and how many metrics it answers.

    `options` are columns of its row in `analyses`. `reduced` is described in `parts`. `extra` are
    further tables, or further rows for the end of those that it writes anyway.
    """
    run = compiled.metadata.run
    formulas = {f"{plan.name} {plan.hash}" for group in compiled.groups for plan in group.plans}
    row = {
        **options,
        "content_hash": run.row["content_hash"],
        "definitions_hash": hashlib.sha256("\n".join(sorted(formulas)).encode()).hexdigest(),
    }
    # These come first, so that what they read is gone before the cells take their room.
    summed = _summaries(compiled)
    with run_cells(compiled, reduced) as cells:
        analysis = _Analysis(compiled, cells, summed[tables.KERNEL_SUMMARY])
        frames = analysis.tables() | {table: [rows] for table, rows in summed.items()}
        frames |= {table: chain(frames.get(table, ()), [rows]) for table, rows in extra.items()}
        analysis_id = write_analysis(store, run.id, frames, row)
    compiled.metadata.release()
    status = analysis.status
    available = status.filter("available")["metric"].n_unique()
    return {
        "analysis_id": analysis_id,
        "available": available,
        "unavailable": status["metric"].n_unique() - available,
    }


def _summaries(compiled: Compiled) -> dict[Table, pl.DataFrame]:
    return {
        tables.KERNEL_SUMMARY: kernel_summary(compiled.metadata, compiled.order),
        summaries.API_SUMMARY: api_summary(compiled),
        summaries.COPY_SUMMARY: copy_summary(compiled),
        summaries.AGENT_SUMMARY: agent_summary(compiled),
    }


class _Analysis:
    """The large tables pass through in pieces, and leave what the later ones need of them."""

    def __init__(self, compiled: Compiled, cells: CellStore, kernels: pl.DataFrame) -> None:
        self._compiled, self._cells, self._kernels = compiled, cells, kernels
        self._metrics = MetricTables(compiled.groups, cells, compiled.metadata.spine)
        compiled.metadata.release()
        self._outside = {
            noun: OutOfRange(compiled.groups, noun) for noun in ("dispatch", "instance", "kernel")
        }
        self._answered: set[tuple[str, str]] = set()
        self._judged: list[pl.DataFrame] = []

    def tables(self) -> dict[Table, Iterable[pl.DataFrame]]:
        """To be written in this order."""
        compiled, metrics, outside = self._compiled, self._metrics, self._outside
        ranges, range_metrics = range_tables(compiled, self._cells)
        return {
            tables.DISPATCH_METRICS: _ahead(outside["dispatch"].watch(metrics.dispatch_rows())),
            tables.INSTANCE_METRICS: _ahead(outside["instance"].watch(metrics.instance_rows())),
            tables.KERNEL_METRICS: _ahead(self._kernel_rows()),
            tables.METRIC_STATUS: _later(lambda: self.status),
            summaries.RANGE_SUMMARY: [ranges],
            summaries.RANGE_METRICS: range_metrics,
            summaries.FINDINGS: _later(self._findings),
            tables.DIAGNOSTICS: _later(self._diagnostics),
        }

    def _kernel_rows(self) -> Iterator[pl.DataFrame]:
        judged = {name for rule in self._compiled.request.rules for name in rule.metrics}
        for rows in self._metrics.kernel_rows():
            answered = set(rows.select("agent", "metric").unique().iter_rows())
            self._answered |= answered
            if names := judged.intersection(name for _, name in answered):
                self._judged.append(rows.filter(pl.col("metric").is_in(names)))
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
        judged = gathered(tables.KERNEL_METRICS, self._judged)
        return findings(self._compiled, self._kernels, judged)

    def _diagnostics(self) -> pl.DataFrame:
        compiled, notes = self._compiled, deepcopy(self._compiled.notes)
        note_unavailable(self.status.filter("requested"), notes)
        note_redefinitions(compiled.groups, notes)
        note_faulty_definitions(compiled.groups, compiled.metadata.agents, notes)
        for each in self._outside.values():
            each.note(notes)
        return notes.frame()


def _later(make: Callable[[], pl.DataFrame]) -> Iterator[pl.DataFrame]:
    yield make()


def _ahead(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The next frame is worked out while this one is written."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, frames, None)
        while (frame := coming.result()) is not None:
            coming = thread.submit(next, frames, None)
            yield frame
