"""The two commit protocols: a run's raw tables, and an analysis of them."""

import re
import secrets
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import polars as pl

from roclake.agents import Agent
from roclake.errors import LakeError, UsageError
from roclake.lake.agent_rows import agents_frame
from roclake.lake.analysed_tables import ANALYSES
from roclake.lake.parquet import write_file
from roclake.lake.raw_tables import AGENTS, DISPATCHES, RUNS
from roclake.lake.reading import ANALYSIS_PREFIX, Run, analysis_file
from roclake.lake.schema import Table
from roclake.lake.store import Store
from roclake.lake.tables import TABLES
from roclake.version import VERSION

Rows = pl.DataFrame | Iterable[pl.DataFrame]
FIRST_PART = "part-00000.parquet"
RAW_PARTS = [table for table in TABLES.values() if table.stage != "analysed" and table is not RUNS]
_ANALYSED = [table for table in TABLES.values() if table.stage != "raw" and table is not ANALYSES]


def checked_run_id(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,119}", name):
        raise UsageError(
            f"{name!r} cannot name a run: use up to 120 letters, digits and . _ + -, "
            "starting with a letter or digit"
        )
    return name


def stamp() -> dict[str, Any]:
    return {"created_ns": time.time_ns(), "roclake_version": VERSION}


def publish_run(source: Store, target: Store, run_id: str) -> None:
    """Copy a run that `target` has not committed. On failure, leave none of it there."""
    try:
        _drop_analysis(target, run_id)  # of an earlier run of this name, deleted in part
        for table in (*RAW_PARTS, RUNS):
            names = source.files(table.name, run_id)
            for leftover in set(target.files(table.name, run_id)) - set(names):
                target.delete(table.name, run_id, leftover)
            for name in names:
                target.copy_from(source, table.name, run_id, name)
    except LakeError:
        with suppress(LakeError):
            if not target.files(RUNS.name, run_id):
                for table in RAW_PARTS:
                    for name in target.files(table.name, run_id):
                        target.delete(table.name, run_id, name)
        raise


def redescribe_run(run: Run, agents: Mapping[str, Agent]) -> None:
    """Change what is known of a run's agents. What was computed from the old facts goes first."""
    _drop_analysis(run.store, run.id)
    write_file(run.store, AGENTS, run.id, FIRST_PART, [agents_frame(agents)])
    archs = {agents[key].arch for key in run.read(DISPATCHES, ["agent"])["agent"].unique()}
    row = run.row | {"arch": ", ".join(sorted(filter(None, archs))) or None}
    write_file(run.store, RUNS, run.id, FIRST_PART, [RUNS.from_rows([row])])


def _drop_analysis(store: Store, run_id: str, before: str = "~") -> None:
    """Delete the analysed files whose names sort before this one, the committing ones first."""
    for table in (ANALYSES, *_ANALYSED):
        for name in store.files(table.name, run_id):
            if name.startswith(ANALYSIS_PREFIX) and name < before:
                store.delete(table.name, run_id, name)


def write_analysis(
    store: Store, run_id: str, frames: Mapping[Table, Rows], analysis: Mapping[str, Any]
) -> str:
    """Write the analysed tables, commit them, and delete the run's older analysed files.

    Tables are written in the order given, so a generator may rest on those before it.
    """
    analysis_id = _next_analysis_id(store, run_id)
    name = analysis_file(analysis_id)
    row = {**analysis, **stamp()}
    unfilled = {table: table.empty() for table in _ANALYSED if table not in frames}
    frames = {**frames, **unfilled, ANALYSES: ANALYSES.from_rows([row])}
    try:
        for table, rows in frames.items():
            groups = [rows] if isinstance(rows, pl.DataFrame) else rows
            marked = (group.with_columns(analysis_id=pl.lit(analysis_id)) for group in groups)
            write_file(store, table, run_id, name, marked)
    except LakeError:
        with suppress(LakeError):
            for table in _ANALYSED:
                store.delete(table.name, run_id, name)
        raise
    _drop_analysis(store, run_id, before=name)
    return analysis_id


def _next_analysis_id(store: Store, run_id: str) -> str:
    """A serial number leads, so that the order holds even where clocks disagree."""
    serials = (re.match(rf"{ANALYSIS_PREFIX}(\d+)", n) for n in store.files(ANALYSES.name, run_id))
    serial = max((int(match[1]) for match in serials if match), default=0) + 1
    return f"{serial:06}-{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{secrets.token_hex(3)}"
