"""Runs a round's tasks on a Dask cluster."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from queue import Empty, SimpleQueue
from typing import Any

from roclake.batch.workers import WORKER_DIED, Failure, Result, Workers
from roclake.errors import RoclakeError, UsageError


class Cluster(Workers):
    """Connects only once there is work, so that an idle round stays quick."""

    is_parallel = True

    def __init__(self, address: str, worker_timeout: float) -> None:
        self._address, self._worker_timeout = address, worker_timeout
        self._client: Any = None

    def map(self, tasks: Sequence[Callable[[], Result]]) -> Iterator[tuple[int, Result | Failure]]:
        if not tasks:
            return
        client, ended = self._connect(), SimpleQueue[Any]()
        futures = {client.submit(task, pure=False): index for index, task in enumerate(tasks)}
        for future in futures:
            future.add_done_callback(ended.put)
        while futures:
            future = self._next(ended)
            yield futures.pop(future), self._result(future)

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _connect(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            raise UsageError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
        try:
            self._client = self._client or Client(self._address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(f"no Dask scheduler answers at {self._address}: {error}") from None
        return self._client

    def _next(self, ended: SimpleQueue[Any]) -> Any:
        last_had_workers = time.monotonic()
        while True:
            try:
                return ended.get(timeout=min(5, max(0.1, self._worker_timeout)))
            except Empty:
                if self._has_workers():
                    last_had_workers = time.monotonic()
                elif time.monotonic() - last_had_workers >= self._worker_timeout:
                    raise RoclakeError(
                        f"the Dask scheduler at {self._address} has had no worker for "
                        f"{self._worker_timeout:g} s: start some, or raise --worker-timeout"
                    ) from None

    def _has_workers(self) -> bool:
        try:
            return bool(self._client.nthreads())
        except Exception:  # Dask has no single exception for a lost connection.
            raise self._lost() from None

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            return Failure(WORKER_DIED)
        except (CancelledError, OSError):
            raise self._lost() from None
        except RoclakeError:
            raise
        except Exception as error:
            raise RoclakeError(
                f"the cluster at {self._address} cannot run roclake's tasks ({error}): its "
                "scheduler and workers need this release of roclake"
            ) from None

    def _lost(self) -> RoclakeError:
        return RoclakeError(
            f"the Dask scheduler at {self._address} was lost; the next round will resume the work"
        )
