"""Inputs that are collected once, because many metrics and tables read them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import polars as pl

from roclake.analyze.inputs.running import Result, aligned
from roclake.errors import RoclakeError
from roclake.lake.storage.scratch import scratch_folder
from roclake.metrics.language import nodes
from roclake.metrics.lower.inputs import column_name

# The results beyond this many bytes go to Arrow files in a scratch folder.
BYTES_IN_MEMORY = 64 * 2**20


@contextmanager
def collect_inputs(index: pl.Series, results: Iterable[Result]) -> Iterator["CollectedInputs"]:
    """`index` has the run's dispatches in ascending order."""
    with ExitStack() as cleanup:
        inputs = CollectedInputs(index, cleanup)
        for name, rows in results:
            inputs.add(name, rows)
        yield inputs


class CollectedInputs:
    def __init__(self, index: pl.Series, cleanup: ExitStack) -> None:
        self._index, self._cleanup = index, cleanup
        self._results: dict[str, list[pl.DataFrame | Path]] = {}
        self._bytes = 0

    def add(self, name: str, rows: pl.DataFrame) -> None:
        if rows.width == 2 and rows["dispatch"].equals(self._index):
            rows = rows[:, ["value"]]
        self._bytes += int(rows.estimated_size())
        is_small = self._bytes <= BYTES_IN_MEMORY or rows.is_empty()
        self._results.setdefault(name, []).append(rows if is_small else self._write(rows))

    @cached_property
    def _folder(self) -> Path:
        return self._cleanup.enter_context(scratch_folder())

    def _write(self, rows: pl.DataFrame) -> Path:
        path = self._folder / f"{self._bytes}.arrow"
        try:
            rows.write_ipc(path)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise RoclakeError(
                f"cannot write a temporary file in {self._folder.parent}: {error}; set TMPDIR to "
                "a folder with room"
            ) from error
        return path

    def join_scalars(self, dispatches: pl.DataFrame, inputs: Sequence[nodes.Node]) -> pl.LazyFrame:
        columns = pl.DataFrame([self._index, *(self._column(column_name(n)) for n in inputs)])
        if dispatches["dispatch"].equals(self._index):
            return dispatches.hstack(columns.get_columns()[1:]).lazy()
        rows = dispatches.lazy()
        return rows.join(columns.lazy(), on="dispatch", how="left", maintain_order="left")

    def _column(self, name: str) -> pl.Series:
        """Return a scalar input with a value, or null, for each dispatch of the index."""
        parts = self._results[name]
        rows = pl.concat(pl.read_ipc(each) if isinstance(each, Path) else each for each in parts)
        return (aligned(rows, self._index) if "dispatch" in rows else rows["value"]).alias(name)

    def instances(self, node: nodes.Node) -> pl.LazyFrame:
        return self._scan(column_name(node))

    def _scan(self, name: str) -> pl.LazyFrame:
        return pl.concat(
            pl.scan_ipc(each, glob=False) if isinstance(each, Path) else each.lazy()
            for each in self._results[name]
        )

    def reuse(self, plan: pl.LazyFrame, *, of_instances: bool = False) -> pl.LazyFrame:
        if not of_instances:
            return collect_in_memory(plan).lazy()
        must_stream = self._bytes > BYTES_IN_MEMORY
        return plan.collect(engine="streaming" if must_stream else "in-memory").lazy()


def collect_in_memory(plan: pl.LazyFrame) -> pl.DataFrame:
    # The data is in memory already, and there are many small steps with nothing to optimise.
    return plan.collect(engine="in-memory", optimizations=pl.QueryOptFlags.none())
