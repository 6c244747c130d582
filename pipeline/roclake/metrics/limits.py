"""Bounds on definitions, far above real use, so that a runaway one is refused at once."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

EXPRESSION_CHARACTERS = 100_000
DEPTH = 400
EXPANDED_NODES = 20_000
INDEX = 32_767
YAML_BYTES = 64 * 2**20
YAML_DEPTH = 50
YAML_NODES = 5_000_000

# The limit is the process's, so only the last thread to leave may lower it.
_lock, _limits_found = threading.Lock(), list[int]()


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """The passes take several Python frames for each level of a tree."""
    with _lock:
        _limits_found.append(sys.getrecursionlimit())
        sys.setrecursionlimit(max(_limits_found[-1], 25 * DEPTH))
    try:
        yield
    finally:
        with _lock:
            sys.setrecursionlimit(_limits_found.pop())
