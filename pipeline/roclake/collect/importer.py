"""Imports recordings in two steps, so that bad input anywhere leaves the lake unchanged.

Every run is first written to a staging lake in the scratch folder. The runs are copied to the real
lake only after all of them have been read.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from roclake.agents import AgentOverrides
from roclake.collect.assemble.grouping import Recording, as_one_run, group_runs
from roclake.collect.assemble.matching import number_processes
from roclake.collect.assemble.run_agents import RunAgents
from roclake.collect.assemble.run_tables import write_recording
from roclake.collect.readers.pass_lists import pass_lists
from roclake.collect.sources.discovery import Discovery
from roclake.collect.sources.file_notes import assign_to_nearest_runs
from roclake.collect.sources.s3_mirror import Mirror
from roclake.collect.sources.source import DEFAULT_MAX_UNPACKED, ImportContext
from roclake.collect.sources.unread_records import mark_unread_records
from roclake.lake.commit.runs import find_by_content, publish_run, redescribe_run
from roclake.lake.diagnostics import Code
from roclake.lake.reading import Run
from roclake.lake.run_ids import HASH_DIGITS, checked_run_id, run_id_stem
from roclake.lake.storage.scratch import scratch_folder
from roclake.lake.storage.store import Store
from roclake.lake.tables.agent_rows import agents_of
from roclake.lake.tables.raw import AGENTS
from roclake.text import listing


@dataclass(frozen=True)
class ImportSettings:
    run: str | None = None
    overrides: AgentOverrides = field(default_factory=AgentOverrides)
    keeps_overrides: bool = True
    """If False, overrides only fill the gaps of new runs, because analysis changes no raw table."""
    salvage: bool = False
    max_unpacked: int = DEFAULT_MAX_UNPACKED


@dataclass(frozen=True)
class Staged:
    run: Run
    """A new run is in the staging lake, and a known one in the real lake."""
    is_new: bool
    settings: ImportSettings

    def commit(self, store: Store) -> "Staged":
        """Publish the run to the real lake. It is not new if another writer stored it first."""
        run, is_new = self.run, False
        if self.is_new:
            run, is_new = publish_run(run, store, self.settings.run is not None)
        if self.settings.keeps_overrides and not is_new:
            before = agents_of(run.read(AGENTS))
            agents = {key: self.settings.overrides.apply(agent) for key, agent in before.items()}
            if agents != before:
                redescribe_run(run, agents)
        return Staged(Run(store, run.id), is_new, self.settings)


@contextmanager
def stage(
    paths: Sequence[str | os.PathLike[str]], store: Store, settings: ImportSettings
) -> Iterator[list[Staged]]:
    """Read the recordings and yield their runs, which must be committed inside the block."""
    name = None if settings.run is None else checked_run_id(settings.run)
    with scratch_folder() as scratch:
        mirror = Mirror(scratch)
        with mirror.naming_errors():
            staged = _stage([mirror.local(path) for path in paths], store, name, settings, scratch)
        for each in staged:
            if each.is_new:
                mirror.relabel(each.run)
        yield staged


def _stage(
    paths: Sequence[str | os.PathLike[str]],
    store: Store,
    name: str | None,
    settings: ImportSettings,
    scratch: Path,
) -> list[Staged]:
    discovery = Discovery(ImportContext(scratch, settings.salvage, settings.max_unpacked))
    recordings = group_runs(discovery.captures(paths))
    for recording in recordings:
        _note_missing_passes(recording, _attach_input_file(recording, discovery))
    if name:
        distinct: dict[str, Recording] = {}
        for recording in recordings:
            distinct.setdefault(recording.content_hash, recording)
        recordings = [as_one_run(list(distinct.values()), name)]
    unused = discovery.unused_sources({source for each in recordings for source in each.sources})
    captures = [capture for each in recordings for capture in each.captures]
    mark_unread_records(unused, discovery.recognised, captures)
    staging = Store.scratch(scratch / "lake")
    staged: dict[str, Staged] = {}
    for recording, near in zip(recordings, assign_to_nearest_runs(unused, recordings), strict=True):
        digest = recording.content_hash
        run_id = name or f"{run_id_stem(recording.name)}-{digest[:HASH_DIGITS]}"
        if digest in staged:
            continue
        if existing := find_by_content(store, run_id, digest, name is not None):
            staged[digest] = Staged(existing, False, settings)
        else:
            processes = number_processes(recording.passes)
            agents = RunAgents(processes, settings.overrides, not settings.keeps_overrides)
            write_recording(recording, agents, near, staging, run_id)
            staged[digest] = Staged(Run(staging, run_id), True, settings)
    return list(staged.values())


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
