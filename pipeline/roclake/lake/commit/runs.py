"""Committing a run's raw tables."""

import secrets
import shutil
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
import polars as pl

from roclake.agents import Agent
from roclake.errors import LakeError, warn
from roclake.lake.commit.analysis_options import (
    AnalysisOptions,
    pass_options_on,
    read_options,
    set_options_aside,
)
from roclake.lake.commit.deletion import delete_analyses, delete_leftovers, delete_run
from roclake.lake.commit.descriptions import inherit_description, write_tags
from roclake.lake.commit.leases import Lease
from roclake.lake.commit.run_files import (
    RunFiles,
    list_run_files,
    refuse_foreign_files,
    was_committed,
)
from roclake.lake.commit.write_lease import write_lease
from roclake.lake.parquet import write_file
from roclake.lake.reading import FIRST_PART, Run, find_run, recorded_content_hash
from roclake.lake.run_ids import HASH_DIGITS
from roclake.lake.samples import write_samples
from roclake.lake.storage.store import KEPT_OPTIONS, ORIGINS, Store
from roclake.lake.tables.agent_rows import agents_frame, agents_of
from roclake.lake.tables.commit_rows import commit_columns
from roclake.lake.tables.raw import AGENTS, COUNTER_SAMPLES, DISPATCHES, RUN_TAGS, RUNS
from roclake.lake.tables.registry import RAW_TABLES
from roclake.lake.tables.schema import FORMAT_VERSION, Table
from roclake.lake.threads import file_threads

_REPLACES = "replaces-"


def write_run(
    store: Store,
    run_id: str,
    frames: Mapping[Table, pl.DataFrame | Iterable[pl.DataFrame]],
    samples: Iterable[pl.DataFrame],
    run: Mapping[str, Any],
    tags: Mapping[str, str] | None = None,
) -> None:
    """Write every raw table, empty where there is no frame, and then the row that commits them.

    A frame of `samples` has rows of one large counter, or all those of some small ones. Analysis
    is fastest if each counter's rows are in the order of dispatch and position.
    """
    files = write_samples(store, run_id, samples)
    for table in RAW_TABLES:
        if table is not COUNTER_SAMPLES:
            rows = frames.get(table, ())
            batches = [rows] if isinstance(rows, pl.DataFrame) else rows
            files.append(write_file(store, table, run_id, FIRST_PART, batches))
    write_tags(store, run_id, tags or {})
    row = {**run, "format_version": FORMAT_VERSION, **commit_columns(files)}
    write_file(store, RUNS, run_id, FIRST_PART, [RUNS.from_rows([row])])


def find_by_content(store: Store, run_id: str, content_hash: str, is_named: bool) -> Run | None:
    """Return the run that already holds this content.

    Unless the user chose the id, that run may have another readable name before its hash.
    """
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
    """Copy a run from a scratch lake, completely or not at all.

    Return the run in `target`, and False if another writer had stored it first.
    """
    source, run_id = staged.store, staged.id
    with write_lease(target, run_id) as lease:
        if existing := find_by_content(target, run_id, staged.row["content_hash"], is_named):
            return existing, False
        _make_room(lease, staged)

        def copy(file: tuple[str, str]) -> None:
            lease.check()
            target.copy_from(source, file[0], run_id, file[1])

        folders = (ORIGINS, KEPT_OPTIONS, RUN_TAGS.name, *(table.name for table in RAW_TABLES))
        with file_threads() as pool:
            list(pool.map(copy, [(f, n) for f in folders for n in source.files(f, run_id, "")]))
        copy((RUNS.name, FIRST_PART))
    return Run(target, run_id), True


def _make_room(lease: Lease, staged: Run) -> None:
    """Delete what an earlier run with this id left, unless it is all that remains of other data."""
    store, run_id = lease.store, staged.id
    files = list_run_files(store, run_id)
    if not was_committed(files):
        refuse_foreign_files(store, run_id, files)
        delete_leftovers(lease, run_id, files)
    elif recorded_content_hash(store, run_id) == staged.row["content_hash"]:
        options = read_options(store, run_id)
        delete_run(lease, run_id)
        set_options_aside(store, run_id, options)
    else:
        _move_aside(lease, files)


def _move_aside(lease: Lease, files: RunFiles) -> None:
    """Free the name of a run that has lost its row, and keep its files under another id."""
    store, run_id = lease.store, lease.run_id
    kept_id = f"{run_id[:100]}.lost-{secrets.token_hex(3)}"
    for folder, names in files.items():
        for name in names:
            lease.check()
            with store.open(folder, run_id, name) as old, store.create(folder, kept_id, name) as to:
                shutil.copyfileobj(old, to, 2**20)
    delete_run(lease, run_id)
    warn(f"an earlier run {run_id} had lost its row in `runs`; its files are kept as {kept_id}")


def redescribe_run(run: Run, agents: Mapping[str, Agent]) -> None:
    """Replace a run's agents, after deleting the analyses that used the old ones."""
    archs = {agents[key].arch for key in run.read(DISPATCHES, ["agent"])["agent"].unique()}
    row = run.row | {"arch": ", ".join(sorted(filter(None, archs))) or None}
    # The list cannot change at the same moment as the agents, so it forgets their checksum.
    unlisted = {"size": None, "checksum": None}
    files = run.row["files"]
    row["files"] = files and [f | unlisted if f["table"] == AGENTS.name else f for f in files]
    with write_lease(run.store, run.id) as lease:
        Run(run.store, run.id).check_unchanged()
        options = _without_corrected(read_options(run.store, run.id), run, agents)
        set_options_aside(run.store, run.id, options)
        delete_analyses(lease, run.id)
        # The agents are written last, so that a retry after a crash repeats every step.
        write_file(run.store, RUNS, run.id, FIRST_PART, [RUNS.from_rows([row])])
        write_file(run.store, AGENTS, run.id, FIRST_PART, [agents_frame(agents)])


def _without_corrected(
    options: AnalysisOptions, run: Run, agents: Mapping[str, Agent]
) -> AnalysisOptions:
    """Leave out each --arch and --property that would override the new description."""
    before = agents_of(run.read(AGENTS))
    corrected = {
        name
        for key, agent in agents.items()
        for name, _ in agent.supplied.items() - before[key].supplied.items()
    }
    has_new_arch = any(agent.arch != before[key].arch for key, agent in agents.items())
    return msgspec.structs.replace(
        options,
        arch=None if has_new_arch else options.arch,
        properties=tuple(p for p in options.properties if p.partition("=")[0] not in corrected),
    )


def note_replacement(store: Store, old_id: str, new_id: str) -> None:
    """Record that a run was replaced, so that publishing deletes its copy too.

    The new run gets the old one's tags, and is analysed with its options.
    """
    inherit_description(Run(store, old_id), store, new_id)
    pass_options_on(store, old_id, new_id)
    inherited = [name for name in store.files(ORIGINS, old_id, "") if name.startswith(_REPLACES)]
    for name in (*inherited, _REPLACES + old_id):
        with store.create(ORIGINS, new_id, name):
            pass


def replaced_ids(store: Store, by: set[str]) -> set[str]:
    """Return the ids of the runs that the runs in `by` replaced."""
    return {
        name.removeprefix(_REPLACES)
        for run_id, names in store.inventory(ORIGINS, "").items()
        for name in names
        if run_id in by and name.startswith(_REPLACES)
    }
