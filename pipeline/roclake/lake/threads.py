"""Threads that overlap reading, computing and writing."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import polars as pl

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# Each thread holds an item, so this bounds the memory on a machine of any size.
_MAX_THREADS = 3
_FILE_THREADS = 8


@contextmanager
def file_threads(count: int = _FILE_THREADS) -> Iterator[ThreadPoolExecutor]:
    """Yield a pool for work that waits for a disk or a bucket. On exit, queued work is dropped."""
    pool = ThreadPoolExecutor(count)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def overlapped(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Yield `work(item)` in order, while threads work on the next few items."""
    threads = min(pl.thread_pool_size(), _MAX_THREADS)
    pending: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            del item
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
