"""Show a command's progress on a terminal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from roclake.progress import Advance
from roclake.text import clipped, printable

_TEXT_WIDTH = 44


class _Terminal(Console):
    def show_cursor(self, show: bool = True) -> bool:
        """Leave the cursor alone, since an interrupt or a kill could leave it hidden."""
        return False


class ProgressBars(Progress):
    """The bars are on the screen only during a step, so they never mix with a command's output."""

    def __init__(self, quiet_seconds: float) -> None:
        self._visible_from = time.monotonic() + quiet_seconds
        counts = "{task.completed:,.0f}/{task.total:,.0f}"
        super().__init__(
            TextColumn("{task.description}", markup=False),
            *(BarColumn(16), TaskProgressColumn(counts), TimeElapsedColumn()),
            console=_Terminal(stderr=True),
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def get_renderables(self) -> Iterator[RenderableType]:
        if time.monotonic() >= self._visible_from:
            yield from super().get_renderables()

    @contextmanager
    def show(self, text: str, total: int | None) -> Iterator[Advance]:
        if total and not self.tasks:  # A job of several parts is expected to be long.
            self._visible_from = 0
        self.start()
        task = self.add_task(clipped(printable(text), _TEXT_WIDTH), total=total)
        try:
            yield lambda: self.advance(task)
        finally:
            self.remove_task(task)
            if not self.tasks:
                self.stop()
