"""Records which lake published each run, so that no lake replaces or deletes another's runs.

A lake is identified by its location. If it has moved, or published before locations were recorded,
the published run is compared with the lake's own instead.
"""

import socket
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from roclake.errors import LakeError, warn
from roclake.lake.commit.writer_manifests import LIVE_FORMAT
from roclake.lake.delta import OWNERS, DeltaTables
from roclake.lake.reading import Run
from roclake.lake.storage import Storage
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.raw import PROCESSES, RUNS
from roclake.lake.tables.schema import Table
from roclake.text import listing, name_as_text

_FOLDER = f"{RUNS.name}/{OWNERS}"
_PROCESS_KEY = ("pass_index", "process", "host", "pid")
_ANALYSIS_OPTIONS = (
    "metrics",
    "only",
    "definition_files",
    "rule_files",
    "arch",
    "properties",
    "prefer_pass",
)


class Owners:
    """Keeps a file for each published run, with the location of the lake that published it."""

    def __init__(self, storage: Storage, tables: DeltaTables, lake: Store) -> None:
        self._storage, self._location = storage, _location_of(lake)
        self._recorded = set(storage.names(_FOLDER))
        self._published = cache(lambda table: tables.read(table).rows_by_key("run_id", named=True))

    def other_lake(self, run_id: str) -> str | None:
        """Return the location of the lake that published a run, if it is recorded and not ours."""
        if run_id not in self._recorded:
            return None
        location = self._storage.read(f"{_FOLDER}/{run_id}").decode(errors="replace")
        return None if location == self._location else location or "an unknown place"

    def claim(self, runs: Sequence[Run], outdated: Collection[str], force: bool) -> list[str]:
        """Record this lake as the runs' owner, and return the ids that must be left out.

        A run is left out if another lake has published an identical one. If an outdated run would
        replace a different run of another lake, LakeError is raised before anything is written.
        """
        changing = [run for run in runs if run.id in outdated]
        others = self._storage.each(lambda run: self.other_lake(run.id), changing)
        owned = {run.id for run, other in zip(changing, others, strict=True) if other}
        foreign = [r for r in changing if not force and not self._is_ours(r, r.id in owned)]
        if refused := [
            run.id for run in foreign if not self._is_same_recording(run, run.id in owned)
        ]:
            raise self._refusal(refused)
        left_out = [run.id for run in foreign if run.id in owned]
        if replaced := [run.id for run in changing if self._holds_other_recording(run)]:
            warn(f"this replaces another recording that was published as {listing(replaced)}")
        for run_id in owned.difference(left_out):
            with self._storage.create(f"{_FOLDER}/{run_id}") as file:
                file.write(self._location.encode())
        new = [run.id for run in runs if run.id not in self._recorded]
        self._storage.each(self._claim_new, new)
        return left_out

    def _claim_new(self, run_id: str) -> None:
        self._storage.put_if_absent(f"{_FOLDER}/{run_id}", self._location.encode())
        self._recorded.add(run_id)
        if self.other_lake(run_id):  # Another lake is publishing at the same moment.
            raise self._refusal([run_id])

    def release(self, run_id: str) -> None:
        self._storage.delete(f"{_FOLDER}/{run_id}")

    def _is_ours(self, run: Run, has_other_owner: bool) -> bool:
        if run.id in self._recorded and not has_other_owner:
            return True
        if not (theirs := self._row(RUNS, run.id)):
            return not has_other_owner
        # Two containers may have the same host name and pids, so a finished run needs more proof.
        has_grown = not theirs["complete"] and self._has_grown_from(run, theirs)
        return theirs["created_ns"] == run.row["created_ns"] or has_grown

    def _holds_other_recording(self, run: Run) -> bool:
        if not (theirs := self._row(RUNS, run.id)):
            return False
        is_same = any(theirs[name] == run.row[name] for name in ("content_hash", "created_ns"))
        return not is_same and not self._has_grown_from(run, theirs)

    def _is_same_recording(self, run: Run, has_other_owner: bool) -> bool:
        """Return whether the published run has the same content and no conflicting options."""
        if (self._row(RUNS, run.id) or {}).get("content_hash") != run.row["content_hash"]:
            return False
        theirs, ours = (
            {name: row[name] for name in _ANALYSIS_OPTIONS if row and row[name]}
            for row in (self._row(ANALYSES, run.id), run.analysis_row)
        )
        return theirs == ours or not (theirs or has_other_owner)

    def _has_grown_from(self, run: Run, theirs: dict[str, Any]) -> bool:
        """Return whether the published run is an earlier state of this live run.

        A live run's hash and time change as it grows, but it keeps its processes.
        """
        if {theirs["source_format"], run.row["source_format"]} != {LIVE_FORMAT}:
            return False
        rows = self._published(PROCESSES).get(run.id, ())
        before = {tuple(row[name] for name in _PROCESS_KEY) for row in rows}
        if not before:
            return not theirs["complete"] and theirs["command"] == run.row["command"]
        return before <= set(run.read(PROCESSES, _PROCESS_KEY).rows())

    def _row(self, table: Table, run_id: str) -> dict[str, Any] | None:
        return next(iter(self._published(table).get(run_id, ())), None)

    def _refusal(self, run_ids: Sequence[str]) -> LakeError:
        named = (f"{each} (from {self.other_lake(each) or 'an unknown lake'})" for each in run_ids)
        return LakeError(
            f"{self._storage.label()} already has another lake's run of the same name: "
            f"{listing(named)}. Nothing was published. Give the run another name, leave it out "
            "by choosing the others with --run, or replace the published one with --force"
        )


def _location_of(lake: Store) -> str:
    url = lake.storage.url()
    if not lake.storage.is_local:
        return url
    return name_as_text(f"{socket.gethostname()}:{Path(url).resolve()}")
