"""The exclusive right to change a run, with a rollback after any failure."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import MappingProxyType

from roclake.errors import LakeError
from roclake.lake.commit.deletion import delete_uncommitted
from roclake.lake.commit.leases import Lease
from roclake.lake.reading import NewerFormat
from roclake.lake.storage import StorageUnreachable
from roclake.lake.storage.store import Store

_held: ContextVar[Mapping[tuple[str, str], Lease]] = ContextVar("", default=MappingProxyType({}))


@contextmanager
def write_lease(store: Store, run_id: str) -> Iterator[Lease]:
    """Wait for a run's lease and hold it. Calls may be nested.

    Uncommitted files are deleted: those of a dead writer on entry, and this one's if it fails.
    """
    key = (store.storage.url(), run_id)
    if held := _held.get().get(key):
        yield held
        return
    lease = Lease(store, run_id)
    with lease.acquire():
        token = _held.set({**_held.get(), key: lease})
        try:
            for abandoned in sorted(lease.abandoned_runs):
                delete_uncommitted(lease, abandoned)
            lease.delete_expired_locks()
            yield lease
        except StorageUnreachable:
            raise  # A rollback would only wait for the same timeouts again.
        except BaseException:
            with suppress(LakeError):
                with suppress(NewerFormat):
                    delete_uncommitted(lease, run_id)
                lease.release()
            raise
        finally:
            _held.reset(token)
        lease.release()
