"""Runs a round's tasks in this process, or in a pool of processes.

This module loads no Polars, so that a new process can set its number of threads first.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import Any, TypeVar

Result = TypeVar("Result")
_ATTEMPTS = 3
WORKER_DIED = "each process that worked on it died, possibly from running out of memory"


@dataclass(frozen=True)
class Failure:
    message: str


class Workers:
    """Runs tasks one after another, in this process."""

    is_parallel = False

    def map(self, tasks: Sequence[Callable[[], Result]]) -> Iterator[tuple[int, Result | Failure]]:
        """Yield each task's index and result as it ends. A task may run more than once."""
        return enumerate(task() for task in tasks)

    def close(self) -> None:
        pass


class Pool(Workers):
    """Uses one executor for each process, so that a crash is attributed to the right task."""

    is_parallel = True

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._idle: list[ProcessPoolExecutor] = []
        self._busy: dict[Future[Any], tuple[ProcessPoolExecutor, int, int]] = {}

    def map(self, tasks: Sequence[Callable[[], Result]]) -> Iterator[tuple[int, Result | Failure]]:
        waiting = [(index, 1) for index in reversed(range(len(tasks)))]
        while waiting or self._busy:
            while waiting and len(self._busy) < self._jobs:
                executor = self._idle.pop() if self._idle else self._new_executor()
                try:
                    future = executor.submit(tasks[waiting[-1][0]])
                except BrokenProcessPool:
                    continue
                self._busy[future] = (executor, *waiting.pop())
            for future in wait(self._busy, return_when=FIRST_COMPLETED).done:
                executor, index, attempt = self._busy.pop(future)
                if not isinstance(future.exception(), BrokenProcessPool):
                    self._idle.append(executor)
                    yield index, future.result()
                    continue
                executor.shutdown()
                if attempt < _ATTEMPTS:
                    waiting.append((index, attempt + 1))
                else:
                    yield index, Failure(WORKER_DIED)

    def close(self) -> None:
        for executor, _, _ in self._busy.values():
            for process in executor._processes.values():
                process.kill()
            self._idle.append(executor)
        for executor in self._idle:
            executor.shutdown()

    def _new_executor(self) -> ProcessPoolExecutor:
        # Polars' threads do not survive a fork.
        context = multiprocessing.get_context("spawn")
        threads = max(1, _usable_cores() // self._jobs)
        return ProcessPoolExecutor(1, context, initializer=_start_worker, initargs=(threads,))


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _start_worker(threads: int) -> None:
    os.environ.setdefault("POLARS_MAX_THREADS", str(threads))
    # The parent gets SIGINT too, and ends its workers itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
