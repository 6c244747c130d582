"""Importing in two steps, so that bad input anywhere leaves the lake as it was.

Every run is first written to a scratch lake, and copied to the real one only when all are good.
"""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from roclake.agents import Supplied
from roclake.collect.discovery import Discovery
from roclake.collect.file_notes import share_out
from roclake.collect.grouping import Recording, as_one_run, group_runs
from roclake.collect.readers.pass_lists import pass_lists
from roclake.collect.sources import DEFAULT_MAX_UNPACKED, Reading
from roclake.collect.storing import content_hash, store_recording
from roclake.errors import LakeError
from roclake.lake.agent_rows import agents_of
from roclake.lake.diagnostics import Code
from roclake.lake.raw_tables import AGENTS
from roclake.lake.reading import Run, committed_ids, find_run
from roclake.lake.store import Store
from roclake.lake.writing import checked_run_id, publish_run, redescribe_run
from roclake.text import listing

_HASH_DIGITS = 10


@dataclass(frozen=True)
class ImportSettings:
    run: str | None = None
    supplied: Supplied = field(default_factory=Supplied)
    keeps_overrides: bool = True
    """False keeps only what fills a gap of a new run, as analysis may change no raw table."""
    salvage: bool = False
    max_unpacked: int = DEFAULT_MAX_UNPACKED


@dataclass(frozen=True)
class Staged:
    run: Run
    """In the scratch lake where it is new, and otherwise in the real one."""
    is_new: bool
    settings: ImportSettings

    def commit(self, store: Store) -> Run:
        if self.is_new:
            publish_run(self.run.store, store, self.run.id)
        elif self.settings.keeps_overrides:
            before = agents_of(self.run.read(AGENTS))
            agents = {key: self.settings.supplied.apply(agent) for key, agent in before.items()}
            if agents != before:
                redescribe_run(self.run, agents)
        return Run(store, self.run.id)


@contextmanager
def stage(
    paths: Sequence[str | os.PathLike[str]], store: Store, settings: ImportSettings
) -> Iterator[list[Staged]]:
    name = None if settings.run is None else checked_run_id(settings.run)
    with tempfile.TemporaryDirectory(prefix="roclake-") as folder:
        scratch = Path(folder).resolve()
        yield _stage(paths, store, name, settings, scratch)


def _stage(
    paths: Sequence[str | os.PathLike[str]],
    store: Store,
    name: str | None,
    settings: ImportSettings,
    scratch: Path,
) -> list[Staged]:
    discovery = Discovery(Reading(scratch, settings.salvage, settings.max_unpacked))
    recordings = group_runs(discovery.captures(paths))
    for recording in recordings:
        _note_missing_passes(recording, _attach_input_file(recording, discovery))
    if name:
        distinct = {content_hash(each): each for each in reversed(recordings)}.values()
        recordings = [
            as_one_run(
                [each for each in recordings if any(each is kept for kept in distinct)], name
            )
        ]
    unused = discovery.passed_over({source for each in recordings for source in each.sources})
    staging = Store(scratch / "lake")
    by_hash = {run_id[-_HASH_DIGITS:]: run_id for run_id in committed_ids(store)}
    staged: dict[str, Staged] = {}
    for recording, near in zip(recordings, share_out(unused, recordings), strict=True):
        digest = content_hash(recording)
        # The same content under another name, say in a copied folder, is the same run.
        run_id = name or by_hash.setdefault(
            digest[:_HASH_DIGITS], f"{_readable(recording.name)}-{digest[:_HASH_DIGITS]}"
        )
        if existing := find_run(store, run_id):
            if existing.row["content_hash"] != digest:
                raise LakeError(
                    f"the lake {store} already has a different run named {run_id}: choose another "
                    "name with --run"
                )
            staged[run_id] = Staged(existing, False, settings)
        elif run_id not in staged:
            gaps_only = not settings.keeps_overrides
            store_recording(recording, staging, run_id, digest, settings.supplied, gaps_only, near)
            staged[run_id] = Staged(Run(staging, run_id), True, settings)
    return list(staged.values())


def _attach_input_file(recording: Recording, discovery: Discovery) -> list[str]:
    """The file given to `rocprofv3 -i` says what each pass was asked for. Returns their names."""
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
    """Those of the input file, and those that the numbering of the folders skips."""
    names = [each.name for each in recording.passes]
    numbered = [re.fullmatch(r"((?:pmc|pass)_)([1-9]\d{0,3})", name) for name in names]
    if recording.captures[0].own_pass is None and (first := numbered[0]) and (last := numbered[-1]):
        between = (f"{first[1]}{number}" for number in range(int(first[2]), int(last[2])))
        if missing := [name for name in dict.fromkeys([*listed, *between]) if name not in names]:
            message = f"{recording.name} has no recording of {listing(missing)}"
            recording.sources[0].notes.add(Code.COUNTER_ABSENT, message, len(missing))


def _readable(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9._]+", "-", name).strip("-._")[:60].rstrip("-._") or "run"
