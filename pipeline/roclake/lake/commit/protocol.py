"""The two commit protocols: a run's raw tables, and an analysis of them."""

import re
import secrets
import time
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import polars as pl

from roclake.agents import Agent
from roclake.errors import LakeError, UsageError
from roclake.lake.maintenance.garbage_collection import (
    ANALYSED,
    ORIGINS,
    RAW_PARTS,
    drop_analyses,
    erase,
    write_lease,
)
from roclake.lake.parquet import write_commit, write_file
from roclake.lake.reading import (
    ANALYSIS_PREFIX,
    FIRST_PART,
    Run,
    RunChanged,
    analysis_file,
    find_run,
)
from roclake.lake.storage.store import Store
from roclake.lake.tables.agent_rows import agents_frame
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.raw import AGENTS, DISPATCHES, RUNS
from roclake.lake.tables.schema import Table
from roclake.version import VERSION

Rows = pl.DataFrame | Iterable[pl.DataFrame]
HASH_DIGITS = 10


def checked_run_id(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,119}", name):
        raise UsageError(
            f"{name!r} cannot name a run: use up to 120 letters, digits and . _ + -, "
            "starting with a letter or digit"
        )
    return name


def run_id_stem(name: str) -> str:
    """Turn any name into the readable start of a run id."""
    return re.sub(r"[^A-Za-z0-9._]+", "-", name).strip("-._")[:60].rstrip("-._") or "run"


def stamp() -> dict[str, Any]:
    return {"created_ns": time.time_ns(), "roclake_version": VERSION}


def stored_as(store: Store, run_id: str, content_hash: str, is_named: bool) -> Run | None:
    """The run that already holds this content. Unless it is named, it may have another name."""
    ending = f"-{content_hash[:HASH_DIGITS]}"
    ids = [run_id] if is_named else [n for n in store.run_ids(RUNS.name) if n.endswith(ending)]
    run = next(filter(None, (find_run(store, each) for each in ids)), None)
    if run and run.row["content_hash"] != content_hash:
        raise LakeError(
            f"the lake {store} already has a different run named {run.id}: choose another name "
            "with --run"
        )
    return run


def publish_run(staged: Run, target: Store, is_named: bool) -> tuple[Run, bool]:
    """Copy a run from a scratch lake, whole or not at all. False where another writer was first."""
    source, run_id = staged.store, staged.id
    with write_lease(target, run_id) as lease:
        if existing := stored_as(target, run_id, staged.row["content_hash"], is_named):
            return existing, False
        erase(lease, run_id)  # what is left of an earlier run of this name

        def copy(folder: str) -> None:
            for name in source.files(folder, run_id, ""):
                lease.check()
                target.copy_from(source, folder, run_id, name)

        target.storage.each(copy, (ORIGINS, *(table.name for table in RAW_PARTS)))
        copy(RUNS.name)
    return Run(target, run_id), True


def redescribe_run(run: Run, agents: Mapping[str, Agent]) -> None:
    """Change what is known of a run's agents. What was computed from the old facts goes first."""
    archs = {agents[key].arch for key in run.read(DISPATCHES, ["agent"])["agent"].unique()}
    row = run.row | {"arch": ", ".join(sorted(filter(None, archs))) or None}
    with write_lease(run.store, run.id) as lease:
        Run(run.store, run.id).check_unchanged()
        drop_analyses(lease, run.id)
        # The agents go last: while they are the old ones, a second attempt does it all again.
        write_commit(run.store, RUNS, run.id, FIRST_PART, row, run.commit.files)
        write_file(run.store, AGENTS, run.id, FIRST_PART, [agents_frame(agents)])


def write_analysis(
    store: Store, run_id: str, frames: Mapping[Table, Rows], analysis: Mapping[str, Any]
) -> str:
    """Write the analysed tables, commit them, and delete the run's older analysed files.

    Tables are written in the order given, so a generator may rest on those before it.
    """
    unfilled = {table: table.empty() for table in ANALYSED if table not in frames}
    frames = {**frames, **unfilled}
    with write_lease(store, run_id) as lease:
        if not store.files(RUNS.name, run_id):
            raise RunChanged(f"run {run_id} was removed from {store} while it was in use")
        analysis_id = _next_analysis_id(store, run_id)
        name, mark = analysis_file(analysis_id), pl.lit(analysis_id, pl.Enum([analysis_id]))
        files = []
        for table, rows in frames.items():
            groups = [rows] if isinstance(rows, pl.DataFrame) else rows
            marked = (group.with_columns(analysis_id=mark) for group in groups)
            lease.check()
            files.append(write_file(store, table, run_id, name, marked))
        lease.check()
        row = {**analysis, **stamp(), "analysis_id": analysis_id}
        write_commit(store, ANALYSES, run_id, name, row, files)
        try:
            lease.check()
        except LakeError:
            store.delete(ANALYSES.name, run_id, name)  # its tables may have been tidied away
            raise
        drop_analyses(lease, run_id, keep=name)
    return analysis_id


def _next_analysis_id(store: Store, run_id: str) -> str:
    """A serial number leads, so that the order holds even where clocks disagree."""
    serials = (re.match(rf"{ANALYSIS_PREFIX}(\d+)", n) for n in store.files(ANALYSES.name, run_id))
    serial = max((int(match[1]) for match in serials if match), default=0) + 1
    return f"{serial:06}-{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{secrets.token_hex(3)}"
