"""Reports what a long job is doing. Nothing is shown unless a command sets a display."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Advance = Callable[[], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]
"""A display shows a step's text and its number of parts until the `with` block ends."""

_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def displayed_by(display: Display | None) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def step(text: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Show a step during the block, which gets a function to call after each part."""
    display = _display.get()
    return display(text, total) if display else nullcontext(lambda: None)


@contextmanager
def steps(text: str, items: Collection[Item]) -> Iterator[Iterator[Item]]:
    """Show a step that advances as each item is used, and yield an iterator over the items."""

    def counted(advance: Advance) -> Iterator[Item]:
        for item in items:
            yield item
            advance()

    with step(text, len(items) if len(items) > 1 else None) as advance:
        yield counted(advance)
