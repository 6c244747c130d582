"""A run's dataflow tables. Each process of each pass has its own addresses and its own graph."""

from collections import Counter
from typing import Any

import polars as pl

from roclake.dataflow.programs import frames
from roclake.dataflow.programs.calls import IS_HIP, read_calls
from roclake.dataflow.programs.faults import Rule
from roclake.dataflow.programs.lifetimes import peaks
from roclake.dataflow.programs.process import Process, Setting
from roclake.dataflow.programs.unknowns import CODES, Unknowns
from roclake.dataflow.programs.wording import Wording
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
"""Picks the rows of an analysis that were made here."""
_PLACE = ("pass_index", "process")
_DIRECT_HSA = (
    pl.col("parent").is_null(),
    pl.col("function").str.contains(
        "^hsa_(amd_)?(memory_(async_)?copy|memory_fill|ipc_|portable_)"
    ),
)
_GRAVITY = {rule.value: place for place, rule in enumerate(Rule)}


def run_tables(run: Run) -> dict[Table, pl.DataFrame]:
    parts = {table: [table.empty()] for table in (ACCESSES, BUFFERS, MEMORY_SUMMARY)}
    findings: dict[tuple[object, ...], dict[str, Any]] = {}
    unknowns = Unknowns()
    with readable([run], [API_CALLS, MEMORY_ALLOCATIONS, MEMORY_COPIES, DISPATCHES]):
        places = run.scan(API_CALLS).filter(IS_HIP).select(_PLACE).unique().sort(_PLACE).collect()
        for place in places.iter_rows(named=True):
            _add_process(run, place, parts, findings, unknowns)
    notes = unknowns.diagnostics()
    if places.is_empty():
        notes.add(Code.NO_HIP_CALLS, "the run has no HIP calls, so there is nothing to trace")
    ordered = sorted(findings.values(), key=lambda row: _GRAVITY[row["rule"]])
    return {
        **{table: pl.concat(own) for table, own in parts.items()},
        FINDINGS: FINDINGS.from_rows(ordered),
        DIAGNOSTICS: notes.frame(),
    }


def _add_process(
    run: Run,
    place: dict[str, int],
    parts: dict[Table, list[pl.DataFrame]],
    findings: dict[tuple[object, ...], dict[str, Any]],
    unknowns: Unknowns,
) -> None:
    is_here = (pl.col("pass_index") == place["pass_index"]) & (
        pl.col("process") == place["process"]
    )
    process = Process(read_calls(run, is_here), _setting(run, is_here))
    first_key = place["pass_index"] * PASS_STRIDE + place["process"] * PROCESS_STRIDE
    accesses = frames.accesses(process, first_key)
    for table, rows in (
        (ACCESSES, accesses),
        (BUFFERS, frames.buffers(process, first_key, accesses)),
        (MEMORY_SUMMARY, MEMORY_SUMMARY.from_rows(peaks(process.memory, not process.unseen))),
    ):
        placed = rows.with_columns(pl.lit(value).alias(name) for name, value in place.items())
        parts[table].append(table.conform(placed))
    unknowns.add(process, place["pass_index"])
    # A later pass has other addresses, and adds only what no earlier one showed as often.
    wording, functions = Wording(process, first_key), process.calls["function"]
    seen: Counter[tuple[object, ...]] = Counter()
    for fault in sorted(process.faults, key=lambda each: each.row or 0):
        names = sorted(functions[row] for row in (fault.row, fault.other_row) if row is not None)
        kind = (place["process"], fault.rule, fault.buffer and fault.buffer.whole().bytes, *names)
        seen[kind] += 1
        if (*kind, seen[kind]) not in findings:
            findings[*kind, seen[kind]] = wording.row(fault)


def _setting(run: Run, is_here: pl.Expr) -> Setting:
    gpus = run.read(AGENTS).filter(type="GPU")
    outside = None
    if run.read(PROCESSES).filter(is_here)["rank"].count():
        outside = "MPI"
    elif gpus["name"].str.contains("MI300A").any():
        outside = "an MI300A's host"
    elif run.scan(API_CALLS).filter(is_here, *_DIRECT_HSA).select(pl.len()).collect().item():
        outside = "HSA"
    is_runtimes = pl.col("kernel_name").str.starts_with("__amd_rocclr_")
    dispatches = run.scan(DISPATCHES).filter(is_here, ~is_runtimes).select(pl.len()).collect()
    return Setting(bool(run.row["complete"]), gpus.height == 1, dispatches.item(), outside)
