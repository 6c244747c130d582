"""Finds the runs that need analysing, and why."""

from dataclasses import dataclass

from roclake.api.analysis.analysis_job import AnalysisJob
from roclake.batch.cache import Cache, short_hash
from roclake.errors import DefinitionError, UsageError
from roclake.lake.commit.writer_manifests import may_be_growing
from roclake.lake.reading import FIRST_PART, DamagedFile, Run, RunChanged
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.raw import RUNS
from roclake.version import VERSION


@dataclass(frozen=True)
class Stale:
    last_written: float | None = None
    """When the run was last written, if it may still be recording."""


def why_stale(run: Run, job: AnalysisJob) -> str | None:
    content_hash = run.row["content_hash"]
    try:
        analysis = run.analysis_row
    except DamagedFile:
        return "its analysis was damaged"
    if analysis is None:
        return "it had no analysis"
    if analysis["content_hash"] != content_hash:
        return "its data changed"
    if run.dropped_tables:
        return None
    if analysis["roclake_version"] != VERSION:
        return f"roclake {analysis['roclake_version']} had analysed it"
    if analysis["request_hash"] != job.hash_for(run):
        return "the definitions or options changed"
    return None


class StalenessCheck:
    """Checks only the runs whose commit files have changed since they were last up to date."""

    def __init__(self, store: Store, job: AnalysisJob) -> None:
        self._store, self._job = store, job
        self._fresh = Cache(store, "runs", str)

    def check_all(self) -> dict[str, Stale | None]:
        """Return every committed run, with None for those that are up to date."""
        runs, analyses = (self._store.inventory(table.name) for table in (RUNS, ANALYSES))
        runs = {run_id: files for run_id, files in runs.items() if FIRST_PART in files}
        fingerprints = {
            run_id: short_hash(f"{files} {analyses.get(run_id)} {self._job.fingerprint}")
            for run_id, files in runs.items()
        }
        unknown = [
            run_id for run_id in runs if self._fresh.entries.get(run_id) != fingerprints[run_id]
        ]

        def check(run_id: str) -> Stale | None:
            return self._check(run_id, max(entry.modified for entry in runs[run_id].values()))

        found = dict.fromkeys(runs) | dict(
            zip(unknown, self._store.storage.each(check, unknown), strict=True)
        )
        self._fresh.entries = {run_id: fingerprints[run_id] for run_id in runs if not found[run_id]}
        self._fresh.save()
        return found

    def _check(self, run_id: str, modified: float) -> Stale | None:
        run = Run(self._store, run_id)
        try:
            reason = why_stale(run, self._job)
        except (DamagedFile, RunChanged, DefinitionError, UsageError):
            return Stale()  # The run's own task checks again, and reports the error.
        return Stale(modified if may_be_growing(run.row) else None) if reason else None
