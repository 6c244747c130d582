"""Which runs need analysing, and why."""

from dataclasses import dataclass

from roclake.batch.ledger import Ledger, short_hash
from roclake.errors import LakeError
from roclake.lake.commit.writer_manifests import may_be_growing
from roclake.lake.reading import NewerFormat, Run, RunChanged
from roclake.lake.storage import StorageUnreachable
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.raw import RUNS
from roclake.version import VERSION


@dataclass(frozen=True)
class Stale:
    live_since: float | None = None
    """When a run that may still be being recorded was last written."""


def why_stale(run: Run, request_hash: str) -> str | None:
    content_hash = run.row["content_hash"]
    try:
        analysis = run.analysis_row
    except (StorageUnreachable, RunChanged):
        raise
    except LakeError:
        return "its analysis was damaged"
    if analysis is None:
        return "it had no analysis"
    if analysis["content_hash"] != content_hash:
        return "its data changed"
    if analysis["roclake_version"] != VERSION:
        return f"roclake {analysis['roclake_version']} had analysed it"
    if analysis["request_hash"] != request_hash:
        return "the definitions or options changed"
    return None


class Survey:
    """Looks at each committed run whose files differ from when it was last found fresh."""

    def __init__(self, store: Store, request_hash: str) -> None:
        self._store, self._request_hash = store, request_hash
        self._fresh = Ledger(store, "runs", str)

    def take(self) -> dict[str, Stale | None]:
        runs, analyses = (self._store.inventory(table.name) for table in (RUNS, ANALYSES))
        stamps = {
            run_id: short_hash(f"{files} {analyses.get(run_id)} {self._request_hash}")
            for run_id, files in runs.items()
        }
        unknown = [run_id for run_id in runs if self._fresh.entries.get(run_id) != stamps[run_id]]

        def look(run_id: str) -> Stale | None:
            return self._look(run_id, max(entry.modified for entry in runs[run_id].values()))

        found = dict.fromkeys(runs) | dict(
            zip(unknown, self._store.storage.each(look, unknown), strict=True)
        )
        self._fresh.entries = {run_id: stamps[run_id] for run_id in runs if not found[run_id]}
        self._fresh.save()
        return found

    def _look(self, run_id: str, modified: float) -> Stale | None:
        run = Run(self._store, run_id)
        try:
            reason = why_stale(run, self._request_hash)
        except (StorageUnreachable, NewerFormat):
            raise
        except LakeError:
            return Stale()  # its own task looks again, and reports it
        return Stale(modified if may_be_growing(run.row) else None) if reason else None
