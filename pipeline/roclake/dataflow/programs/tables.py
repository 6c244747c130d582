"""Builds a run's dataflow tables. Each process of each pass is traced separately."""

from collections import Counter
from typing import Any

import polars as pl

from roclake.dataflow.programs.calls import IS_HIP, read_calls
from roclake.dataflow.programs.checks.defects import DefectKind
from roclake.dataflow.programs.checks.lifetimes import peaks
from roclake.dataflow.programs.output.buffer_rows import access_rows, buffer_rows
from roclake.dataflow.programs.output.diagnostic_rows import CODES, DiagnosticCounts
from roclake.dataflow.programs.output.finding_rows import FindingFormatter
from roclake.dataflow.programs.process_trace import ProcessContext, ProcessTrace
from roclake.lake.diagnostics import Code
from roclake.lake.reading import Run, readable
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.lake.tables.dataflow import ACCESSES, BUFFERS, MEMORY_SUMMARY
from roclake.lake.tables.events import API_CALLS, MEMORY_ALLOCATIONS, MEMORY_COPIES
from roclake.lake.tables.raw import AGENTS, DISPATCHES, PASS_STRIDE, PROCESS_STRIDE, PROCESSES
from roclake.lake.tables.schema import Table
from roclake.lake.tables.summaries import FINDINGS

OWN_ROWS = {
    **dict.fromkeys((ACCESSES, BUFFERS, MEMORY_SUMMARY), pl.lit(True)),
    FINDINGS: pl.col("rank").is_null(),
    DIAGNOSTICS: pl.col("code").is_in([code.name.lower() for code in CODES]),
}
"""For each table, a filter for the rows that dataflow tracing adds to an analysis."""
_PROCESS_KEY = ("pass_index", "process")
_HSA_ACCESS = "^hsa_(amd_)?(memory_(async_)?copy|memory_fill|ipc_|portable_)"
_DIRECT_HSA = pl.col("parent").is_null() & pl.col("function").str.contains(_HSA_ACCESS)
_SEVERITY = {rule.value: rank for rank, rule in enumerate(DefectKind)}


def run_tables(run: Run) -> dict[Table, pl.DataFrame]:
    parts = {table: [table.empty()] for table in (ACCESSES, BUFFERS, MEMORY_SUMMARY)}
    findings: dict[tuple[object, ...], dict[str, Any]] = {}
    counts = DiagnosticCounts()
    with readable([run], [API_CALLS, MEMORY_ALLOCATIONS, MEMORY_COPIES, DISPATCHES]):
        keys = run.scan(API_CALLS).filter(IS_HIP).select(_PROCESS_KEY)
        processes = keys.unique().sort(_PROCESS_KEY).collect()
        for key in processes.iter_rows(named=True):
            _add_process(run, key, parts, findings, counts)
    diagnostics = counts.summary()
    if processes.is_empty():
        diagnostics.add(Code.NO_HIP_CALLS, "the run has no HIP calls, so there is nothing to trace")
    ordered = sorted(findings.values(), key=lambda row: _SEVERITY[row["rule"]])
    return {
        **{table: pl.concat(frames) for table, frames in parts.items()},
        FINDINGS: FINDINGS.from_rows(ordered),
        DIAGNOSTICS: diagnostics.frame(),
    }


def _add_process(
    run: Run,
    key: dict[str, int],
    parts: dict[Table, list[pl.DataFrame]],
    findings: dict[tuple[object, ...], dict[str, Any]],
    counts: DiagnosticCounts,
) -> None:
    in_process = pl.all_horizontal(pl.col(name) == value for name, value in key.items())
    process = ProcessTrace(read_calls(run, in_process), _context(run, in_process))
    first_key = key["pass_index"] * PASS_STRIDE + key["process"] * PROCESS_STRIDE
    accesses = access_rows(process, first_key)
    buffers = buffer_rows(process, first_key, accesses)
    summary = MEMORY_SUMMARY.from_rows(peaks(process.memory, not process.missing_calls))
    for table, rows in ((ACCESSES, accesses), (BUFFERS, buffers), (MEMORY_SUMMARY, summary)):
        parts[table].append(table.conform(rows.with_columns(**key)))
    counts.add(process, key["pass_index"])
    # Addresses differ between passes, so a later pass adds a finding only if it has more of that
    # kind than any earlier pass.
    formatter, functions = FindingFormatter(process, first_key), process.calls["function"]
    seen: Counter[tuple[object, ...]] = Counter()
    for defect in sorted(process.replay.defects.kept.values(), key=lambda each: each.row or 0):
        size = defect.buffer and defect.buffer.root().bytes
        kind = (key["process"], defect.rule, size, *defect.functions(functions))
        seen[kind] += 1
        if (*kind, seen[kind]) not in findings:
            findings[*kind, seen[kind]] = formatter.row(defect)


def _context(run: Run, in_process: pl.Expr) -> ProcessContext:
    gpus = run.read(AGENTS).filter(type="GPU")
    outside = None
    if run.read(PROCESSES).filter(in_process)["rank"].count():
        outside = "MPI"
    elif gpus["name"].str.contains("MI300A").any():
        outside = "an MI300A's host"
    elif run.scan(API_CALLS).filter(in_process, _DIRECT_HSA).select(pl.len()).collect().item():
        outside = "HSA"
    is_internal = pl.col("kernel_name").str.starts_with("__amd_rocclr_")
    dispatches = run.scan(DISPATCHES).filter(in_process, ~is_internal).select(pl.len()).collect()
    return ProcessContext(bool(run.row["complete"]), gpus.height == 1, dispatches.item(), outside)
