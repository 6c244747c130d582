"""Finds the passes of a workload in its tables: a file for each pass, one merged file, or both."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from roclake.collect.model import Capture
from roclake.collect.readers.counter_names import base_name, listed_spellings
from roclake.collect.readers.csv.joined_passes import UNLISTED, rename_accumulators, split_columns
from roclake.collect.readers.csv.long_table import read_long_table, split_table
from roclake.collect.readers.csv.wide_table import CounterColumn, WideTable
from roclake.collect.readers.interface import RecognisedFile
from roclake.collect.readers.pass_lists import PassList
from roclake.collect.readers.workload.stacked_passes import is_one_execution, split_rows
from roclake.collect.sources.file_names import WORKLOAD_PASS
from roclake.collect.sources.source import Source
from roclake.collect.spill.samples import SpilledSamples
from roclake.lake.diagnostics import Code
from roclake.lake.tables.raw import MULTIPLEXED

TIMING_PASS, MERGED = "timestamps", "pmc_perf"
# A table with more counters than the SQ block has slots is taken for a join of several passes.
_COUNTERS_IN_ONE_PASS = 8
# Operator tracing keeps a second copy of each pass's table.
_AFFIXES = re.compile(r"(?i)^(results|torch_trace|ml_api_trace)_|_counter_collection$")


@dataclass(frozen=True)
class Tables:
    files: Sequence[RecognisedFile]
    lists: Sequence[PassList]
    is_multiplexed: bool | None
    """None if the workload's configuration is absent, or older than iteration multiplexing."""

    def captures(self) -> list[Capture]:
        """Read each pass once. Its own file is preferred: a merged table may lose its times."""
        own = self._own_files()
        captures = [each for name, file in own.items() for each in self._one_pass(file, name)]
        others = [file for file in self.files if self._pass_of(file) is None]
        merged = min(others, key=lambda file: stem(file) != MERGED, default=None)
        recorded = {name for capture in captures for name in capture.counters}
        is_complete = self.lists and all(
            each.name in own or (each.counters and recorded >= set(each.counters))
            for each in self.lists
        )
        if merged and not is_complete and not (own and self.is_multiplexed):
            captures += self._merged_passes(merged, captures)
        return captures

    def _pass_of(self, file: RecognisedFile) -> str | None:
        """Return the name of the pass that the file is named after."""
        if stem(file) == MERGED:
            return None
        name = _AFFIXES.sub("", file.source.path.name.partition(".")[0])
        listed = next((each.name for each in self.lists if each.name.lower() == name.lower()), None)
        return listed or (name if WORKLOAD_PASS.fullmatch(name) else None)

    def _own_files(self) -> dict[str, RecognisedFile]:
        own: dict[str, RecognisedFile] = {}
        for file in sorted(self.files, key=lambda each: "_trace_" in stem(each)):
            if name := self._pass_of(file):
                own.setdefault(name, file)
        return own

    def _one_pass(self, file: RecognisedFile, name: str) -> Iterator[Capture]:
        if file.kind == "long":
            yield from self._long_passes(file, name)
            return
        table = WideTable(file.csv_file(), self.lists)
        if self.is_multiplexed:
            yield from _wide_passes(table, {name: rename_accumulators(table.columns)}, "measured")
            _forget_missing_values(file.source)
            return
        requested = [c for each in self.lists if each.name == name for c in each.counters]
        columns = rename_accumulators(table.columns, requested or [name.removeprefix("pmc_perf_")])
        timing = "copied" if self._has_timing_pass and name.lower() != TIMING_PASS else "measured"
        yield from _wide_passes(table, {name: columns}, timing)

    @property
    def _has_timing_pass(self) -> bool:
        return TIMING_PASS in {*(each.name.lower() for each in self.lists), *map(stem, self.files)}

    def _merged_passes(self, file: RecognisedFile, known: Sequence[Capture]) -> Iterator[Capture]:
        """Yield the passes of a merged table that have no file of their own."""
        names = [capture.pass_name or "" for capture in known]

        def is_new(name: str, counters: set[str]) -> bool:
            # Without pass lists, only its counters show that a pass has a file of its own.
            if self.lists and name not in (UNLISTED, MULTIPLEXED):
                return name not in names
            return not any(counters <= capture.counters for capture in known)

        if self.is_multiplexed:
            yield from self._one_pass(file, MULTIPLEXED)
        elif file.kind == "long":
            found = self._long_passes(file, None)
            yield from (each for each in found if is_new(each.pass_name or "", set(each.counters)))
        else:
            table = WideTable(file.csv_file(), self.lists)
            passes = split_columns(table.columns, self.lists, names) or {"pass_0": []}
            counters = {base_name(column.name) for column in table.columns}
            if not self.lists and len(passes) == 1 and len(counters) > _COUNTERS_IN_ONE_PASS:
                # Some releases leave no trace in the header of where a pass begins.
                passes = {UNLISTED: passes["pass_0"]}
            is_mean = len(passes) > 1 or UNLISTED in passes
            timing = "copied" if self._has_timing_pass else "mean" if is_mean else "measured"
            new = {n: own for n, own in passes.items() if is_new(n, {each.name for each in own})}
            yield from _wide_passes(table, new, timing)

    def _long_passes(self, file: RecognisedFile, name: str | None) -> Iterator[Capture]:
        """Yield a capture for each process and pass. Without `name`, the file may have several."""
        table = read_long_table(
            file.csv_file(),
            listed_spellings(each.counters for each in self.lists),
            lambda batch: {"guid": batch.text("guid")},
        )
        if name:
            passes, values = {name: table.records}, [(table.values, pl.lit(True))]
        else:
            passes, values = split_rows(table, self.lists)
            if len(passes) > 1 and self.is_multiplexed is None and is_one_execution(table):
                passes, values = {MULTIPLEXED: table.records}, [(table.values, pl.lit(True))]
        groups = {
            (pass_name, guid): own
            for pass_name, rows in passes.items()
            for (guid,), own in (rows.partition_by("guid", as_dict=True) or {(None,): rows}).items()
        }
        parts = split_table(list(groups.values()), values, file.source)
        for (pass_name, guid), (dispatches, samples) in zip(groups, parts, strict=True):
            yield _capture(file.source, pass_name, dispatches, samples, guid)


def stem(file: RecognisedFile) -> str:
    return file.source.name.partition(".")[0]


def _wide_passes(
    table: WideTable, passes: Mapping[str, list[CounterColumn]], timing: str
) -> Iterator[Capture]:
    dispatches, samples = table.read(list(passes.values()), timing)
    for name, own in zip(passes, samples, strict=True):
        yield _capture(table.file.source, name, dispatches, own)


def _forget_missing_values(source: Source) -> None:
    """Drop the warning about empty fields: a multiplexed launch has only one group's counters."""
    counts = source.notes.counts
    source.notes.counts = {key: n for key, n in counts.items() if key[0] is not Code.MISSING_VALUES}


def _capture(
    source: Source,
    name: str,
    dispatches: pl.DataFrame,
    samples: SpilledSamples,
    guid: str | None = None,
) -> Capture:
    return Capture(
        format="rocprof-compute",
        sources=[source],
        is_whole_run=True,
        pass_name=name,
        merged=name == UNLISTED,
        guid=guid,
        dispatches=dispatches,
        samples=samples,
    )
