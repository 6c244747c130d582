"""Deleting what no commit stands for, and holding a run's turn so that this is safe."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import MappingProxyType

from roclake.errors import LakeError
from roclake.lake.commit.leases import Lease
from roclake.lake.reading import ANALYSIS_PREFIX, FIRST_PART, NewerFormat, find_run
from roclake.lake.storage import StorageUnreachable
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.raw import AGENTS, COUNTER_SAMPLES, DISPATCHES, RUNS
from roclake.lake.tables.registry import TABLES

WRITER_MANIFESTS, ORIGINS, WORK = "_writers", "_origins", "_work"
"""Folders that are not tables: a live run's writers, where a batch found a run, reduced parts."""
RAW_PARTS = [table for table in TABLES.values() if table.stage != "analysed" and table is not RUNS]
ANALYSED = [table for table in TABLES.values() if table.stage != "raw" and table is not ANALYSES]
FOLDERS = (*dict.fromkeys((RUNS.name, ANALYSES.name, *TABLES)), WRITER_MANIFESTS, ORIGINS, WORK)
"""All that can hold a run's files, the committing ones first."""

_turns: ContextVar[Mapping[tuple[str, str], Lease]] = ContextVar("", default=MappingProxyType({}))


@contextmanager
def write_lease(store: Store, run_id: str) -> Iterator[Lease]:
    """The sole right to change a run. What a dead writer left, or this one on failure, goes."""
    key = (store.storage.url(), run_id)
    if held := _turns.get().get(key):
        yield held
        return
    lease = Lease(store, run_id)
    with lease.taken():
        token = _turns.set({**_turns.get(), key: lease})
        try:
            for abandoned in sorted(lease.abandoned):
                tidy(lease, abandoned)
            lease.forget_the_dead()
            yield lease
        except StorageUnreachable:
            raise
        except BaseException:
            with suppress(LakeError):
                with suppress(NewerFormat):
                    tidy(lease, run_id)
                lease.release()
            raise
        finally:
            _turns.reset(token)
        lease.release()


def tidy(lease: Lease, run_id: str) -> None:
    # A writer that stood still may, on waking, commit a run whose files were tidied away.
    is_hollow = not any(
        lease.store.files(table.name, run_id) for table in (AGENTS, DISPATCHES, COUNTER_SAMPLES)
    )
    if not is_committed(lease.store, run_id) or is_hollow:
        erase(lease, run_id)
    else:
        drop_analyses(lease, run_id, max(lease.store.files(ANALYSES.name, run_id), default=None))


def is_committed(store: Store, run_id: str) -> bool:
    """A run whose row is damaged is committed. One of a newer format is refused."""
    try:
        return find_run(store, run_id) is not None
    except NewerFormat:
        raise
    except LakeError:
        return bool(store.files(RUNS.name, run_id))


def drop_analyses(lease: Lease, run_id: str, keep: str | None = None) -> None:
    def drop(table: str) -> None:
        for name in lease.store.files(table, run_id):
            if name.startswith(ANALYSIS_PREFIX) and name != keep:
                lease.check()
                lease.store.delete(table, run_id, name)

    drop(ANALYSES.name)
    lease.store.storage.each(drop, (table.name for table in ANALYSED))


def erase(lease: Lease, run_id: str) -> None:
    """Delete a run. Its commits go first, so that readers never see what is left."""

    def empty(folder: str) -> None:
        for name in sorted(lease.store.files(folder, run_id, ""), key=lambda n: n != FIRST_PART):
            lease.check()
            lease.store.delete(folder, run_id, name)
        lease.store.forget_folder(folder, run_id)

    for folder in FOLDERS[:2]:
        empty(folder)
    lease.store.storage.each(empty, FOLDERS[2:])
