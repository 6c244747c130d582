"""Deleting what no commit stands for, and holding a run's turn so that this is safe."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import MappingProxyType

from roclake.errors import LakeError
from roclake.lake.analysed_tables import ANALYSES
from roclake.lake.raw_tables import AGENTS, COUNTER_SAMPLES, DISPATCHES, RUNS
from roclake.lake.reading import ANALYSIS_PREFIX, FIRST_PART, NewerFormat, find_run
from roclake.lake.storage import StorageUnreachable
from roclake.lake.store import Store
from roclake.lake.tables import TABLES
from roclake.lake.turns import Turn

SHARES, ORIGINS, WORK = "_writers", "_origins", "_work"
"""Folders that are not tables: a live run's writers, where a batch found a run, reduced parts."""
RAW_PARTS = [table for table in TABLES.values() if table.stage != "analysed" and table is not RUNS]
ANALYSED = [table for table in TABLES.values() if table.stage != "raw" and table is not ANALYSES]
FOLDERS = (*dict.fromkeys((RUNS.name, ANALYSES.name, *TABLES)), SHARES, ORIGINS, WORK)
"""All that can hold a run's files, the committing ones first."""

_turns: ContextVar[Mapping[tuple[str, str], Turn]] = ContextVar("", default=MappingProxyType({}))


@contextmanager
def writing(store: Store, run_id: str) -> Iterator[Turn]:
    """The sole right to change a run. What a dead writer left, or this one on failure, goes."""
    key = (store.storage.url(), run_id)
    if held := _turns.get().get(key):
        yield held
        return
    turn = Turn(store, run_id)
    with turn.taken():
        token = _turns.set({**_turns.get(), key: turn})
        try:
            for abandoned in sorted(turn.abandoned):
                tidy(turn, abandoned)
            turn.forget_the_dead()
            yield turn
        except StorageUnreachable:
            raise
        except BaseException:
            with suppress(LakeError):
                with suppress(NewerFormat):
                    tidy(turn, run_id)
                turn.release()
            raise
        finally:
            _turns.reset(token)
        turn.release()


def tidy(turn: Turn, run_id: str) -> None:
    # A writer that stood still may, on waking, commit a run whose files were tidied away.
    is_hollow = not any(
        turn.store.files(table.name, run_id) for table in (AGENTS, DISPATCHES, COUNTER_SAMPLES)
    )
    if not is_committed(turn.store, run_id) or is_hollow:
        erase(turn, run_id)
    else:
        drop_analyses(turn, run_id, max(turn.store.files(ANALYSES.name, run_id), default=None))


def is_committed(store: Store, run_id: str) -> bool:
    """A run whose row is damaged is committed. One of a newer format is refused."""
    try:
        return find_run(store, run_id) is not None
    except NewerFormat:
        raise
    except LakeError:
        return bool(store.files(RUNS.name, run_id))


def drop_analyses(turn: Turn, run_id: str, keep: str | None = None) -> None:
    def drop(table: str) -> None:
        for name in turn.store.files(table, run_id):
            if name.startswith(ANALYSIS_PREFIX) and name != keep:
                turn.check()
                turn.store.delete(table, run_id, name)

    drop(ANALYSES.name)
    turn.store.storage.each(drop, (table.name for table in ANALYSED))


def erase(turn: Turn, run_id: str) -> None:
    """Delete a run. Its commits go first, so that readers never see what is left."""

    def empty(folder: str) -> None:
        for name in sorted(turn.store.files(folder, run_id, ""), key=lambda n: n != FIRST_PART):
            turn.check()
            turn.store.delete(folder, run_id, name)
        turn.store.forget_folder(folder, run_id)

    for folder in FOLDERS[:2]:
        empty(folder)
    turn.store.storage.each(empty, FOLDERS[2:])
