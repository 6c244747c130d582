"""Imports recordings in two steps, so that bad input anywhere leaves the lake unchanged.

Every run is first written to a staging lake in the scratch folder. The runs are copied to the real
lake only after all of them have been read.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, time
from pathlib import Path

import polars as pl

from roclake import progress
from roclake.agents import AgentOverrides
from roclake.collect.assemble.grouping.recording_time import recording_time
from roclake.collect.assemble.grouping.runs import Recording, as_one_run, group_runs
from roclake.collect.assemble.matching import number_processes
from roclake.collect.assemble.tables.run_agents import RunAgents
from roclake.collect.assemble.tables.run_tables import write_recording
from roclake.collect.model import Capture
from roclake.collect.readers.pass_lists import pass_lists
from roclake.collect.reimport.comparison import has_same_tables
from roclake.collect.reimport.predecessors import Predecessors, find_predecessors
from roclake.collect.sources.description_files import description_from_files
from roclake.collect.sources.discovery import Discovery
from roclake.collect.sources.file_notes import assign_to_nearest_runs, file_notes
from roclake.collect.sources.s3_mirror import Mirror
from roclake.collect.sources.source import DEFAULT_MAX_UNPACKED, ImportContext
from roclake.collect.sources.unread_records import mark_unread_records
from roclake.lake.commit.replacement import is_older
from roclake.lake.commit.runs import find_by_content
from roclake.lake.description import Description
from roclake.lake.diagnostics import Code
from roclake.lake.reading import Run, find_run
from roclake.lake.run_ids import HASH_DIGITS, checked_run_id, run_id_stem
from roclake.lake.storage.scratch import scratch_folder
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.text import listing


@dataclass(frozen=True)
class ImportSettings:
    run: str | None = None
    overrides: AgentOverrides = field(default_factory=AgentOverrides)
    keeps_overrides: bool = True
    """If False, overrides only fill the gaps of new runs, because analysis changes no raw table."""
    salvage: bool = False
    max_unpacked: int = DEFAULT_MAX_UNPACKED
    trim: Callable[[Capture], None] | None = None
    """Drops records from each capture before it is assembled."""
    description: Description = field(default_factory=Description)
    """What flags say of every run, which overrides a roclake.toml, or a batch's folder names."""
    is_batch: bool = False
    """A batch undoes nothing that was done by hand: it changes no tag, and restores no run."""


@dataclass(frozen=True)
class Staged:
    run: Run
    """A new run is in the staging lake, and a known one in the real lake."""
    is_new: bool
    replaces: tuple[str, ...] = ()
    """The runs that an earlier release made of the same recording, and that differ from this."""
    warnings: tuple[str, ...] = ()
    description: Description = field(default_factory=Description)
    """What this import says of the run, which a known run has yet to take over."""


@contextmanager
def stage(
    paths: Sequence[str | os.PathLike[str]], store: Store, settings: ImportSettings
) -> Iterator[list[Staged]]:
    """Read the recordings and yield their runs, which must be committed inside the block."""
    name = None if settings.run is None else checked_run_id(settings.run)
    with scratch_folder() as scratch, ThreadPoolExecutor(1) as cleaner:
        mirror = Mirror(scratch)
        with mirror.naming_errors(), progress.step("finding the recordings"):
            local = [mirror.local(path) for path in paths]

        def read(
            folder: str, stored: Mapping[str, AgentOverrides]
        ) -> tuple[list[Staged], set[str]]:
            staging, work = Store.scratch(scratch / folder), scratch / f"{folder}-work"
            work.mkdir()
            with mirror.naming_errors():
                staged, seen = _stage(local, store, name, settings, staging, work, stored)
            # Deleting large spill files is slow, so it overlaps the commit.
            cleaner.submit(shutil.rmtree, work, ignore_errors=True)
            for each in staged:
                if each.is_new:
                    mirror.relabel(each.run)
            return staged, seen

        staged, seen = read("first", {})
        found = find_predecessors(store, [each.run for each in staged], seen, name is not None)
        stored = {digest: each.overrides() for digest, each in found.items() if each.same}
        if any(overrides != settings.overrides for overrides in stored.values()):
            # Only a run whose GPUs are described as before can be compared with the older one.
            staged, _ = read("second", stored)
        yield [
            _reconcile(each, found[each.run.row["content_hash"]], store, name) for each in staged
        ]


def _reconcile(staged: Staged, older: Predecessors, store: Store, name: str | None) -> Staged:
    """Keep an older run that is the same as the new one. Any other of its recording is replaced."""
    if name and not older.same:  # This refuses a name that another recording has.
        find_by_content(store, name, staged.run.row["content_hash"], is_named=True)
    doubles = tuple(
        f"run {old.id}, which roclake {old.row['roclake_version']} imported, has records of "
        f"{staged.run.id} and is kept; `roclake runs --remove {old.id}` removes it"
        for old in older.overlapping
        if staged.is_new and not has_same_tables(old, staged.run)
    )
    if staged.is_new and len(older.same) == 1 and has_same_tables(older.same[0], staged.run):
        kept = older.same[0]
        warnings = _unreported(kept, staged.run.read(DIAGNOSTICS))
        return replace(staged, run=kept, is_new=False, warnings=warnings)
    # The new run keeps the analysis options of the last, so that is the largest.
    ids = tuple(old.id for old in sorted(older.same, key=lambda old: old.row["dispatches"]))
    return replace(staged, replaces=ids, warnings=staged.warnings + doubles)


def _stage(
    paths: Sequence[str | os.PathLike[str]],
    store: Store,
    name: str | None,
    settings: ImportSettings,
    staging: Store,
    scratch: Path,
    stored_overrides: Mapping[str, AgentOverrides],
) -> tuple[list[Staged], set[str]]:
    """Return the runs, and the labels of all the files that were found."""
    discovery = Discovery(ImportContext(scratch, settings.salvage, settings.max_unpacked))
    recordings = group_runs(discovery.captures(paths))
    for recording in recordings:
        _note_missing_passes(recording, _attach_input_file(recording, discovery))
        if settings.trim:
            for capture in recording.captures:
                settings.trim(capture)
    if name:
        distinct: dict[str, Recording] = {}
        for recording in recordings:
            distinct.setdefault(recording.content_hash, recording)
        recordings = [as_one_run(list(distinct.values()), name)]
    unused = discovery.unused_sources({source for each in recordings for source in each.sources})
    captures = [capture for each in recordings for capture in each.captures]
    mark_unread_records(unused, discovery.recognised, captures)
    staged: dict[str, Staged] = {}
    for recording, near in zip(recordings, assign_to_nearest_runs(unused, recordings), strict=True):
        digest = recording.content_hash
        run_id = name or f"{run_id_stem(recording.name)}-{digest[:HASH_DIGITS]}"
        if digest in staged:
            continue
        existing = find_run(store, name) if name else None
        if not (existing and is_older(existing)):
            existing = find_by_content(store, run_id, digest, name is not None)
        from_files, warnings = description_from_files(recording.sources)
        description = _description(recording, from_files, settings)
        is_restored = existing and existing.dropped_tables and not settings.is_batch
        if existing and not is_older(existing) and not is_restored:
            warnings += _unreported(existing, file_notes([], near).frame())
            staged[digest] = Staged(existing, False, (), (*warnings,), description)
            continue
        run_id = existing.id if existing else run_id
        overrides = stored_overrides.get(digest, settings.overrides)
        gaps_only = not settings.keeps_overrides and digest not in stored_overrides
        agents = RunAgents(number_processes(recording.passes), overrides, gaps_only)
        with progress.step(f"storing {run_id}"):
            write_recording(recording, description, agents, near, staging, run_id)
        staged[digest] = Staged(Run(staging, run_id), True, (), (*warnings,), description)
    return list(staged.values()), {source.label for source in discovery.sources.values()}


def _description(
    recording: Recording, from_files: Description, settings: ImportSettings
) -> Description:
    found, given = recording_time(recording), settings.description
    if not settings.is_batch:
        return found.updated(from_files).updated(given)
    # A folder's name gives only the day, which leaves the runs of one day without an order.
    day = given.recorded_at
    if day and found.recorded_at and day == datetime.combine(found.recorded_at, time(), UTC):
        given = Description(given.tags)
    return found.updated(given).updated(from_files)


def _unreported(run: Run, diagnostics: pl.DataFrame) -> tuple[str, ...]:
    """Return the warnings about passed-over files that a run already in the lake does not have."""
    messages = diagnostics.filter(code=Code.RECORDS_PASSED_OVER.name.lower())["message"]
    known = run.read(DIAGNOSTICS)["message"] if messages.len() else messages
    return tuple(message for message in messages if message not in known)


def _attach_input_file(recording: Recording, discovery: Discovery) -> list[str]:
    """Take the requested counters from the file given to `rocprofv3 -i`, and return its passes."""
    names = [each.name for each in recording.passes]
    if any(capture.requested for capture in recording.captures) or not names[0].startswith("pmc_"):
        return []
    for source in discovery.sources.values():
        near = source.path.parent in (recording.root, recording.root.parent)
        lists = {listed.name: listed for listed in pass_lists(source)} if near else {}
        if set(names) <= set(lists) and all(
            each.counters <= set(lists[each.name].counters) for each in recording.passes
        ):
            for each in recording.passes:
                for capture in each.processes:
                    capture.requested = list(lists[each.name].counters)
                    capture.sources = [*capture.sources, source]
            return list(lists)
    return []


def _note_missing_passes(recording: Recording, listed: list[str]) -> None:
    """Note the absent passes that the input file lists or that the folders' numbers skip."""
    names = [each.name for each in recording.passes]
    numbered = [re.fullmatch(r"((?:pmc|pass)_)([1-9]\d{0,3})", name) for name in names]
    if (
        recording.captures[0].pass_name is None
        and (first := numbered[0])
        and (last := numbered[-1])
    ):
        between = (f"{first[1]}{number}" for number in range(int(first[2]), int(last[2])))
        if missing := [name for name in dict.fromkeys([*listed, *between]) if name not in names]:
            message = f"{recording.name} has no recording of {listing(missing)}"
            recording.sources[0].notes.add(Code.COUNTER_ABSENT, message, len(missing))
