"""The dispatch_metrics, instance_metrics and kernel_metrics tables, from collected inputs.

They are computed a few metrics at a time over all dispatches, so a median is exact, and memory does
not grow with the number of metrics.
"""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from roclake.analyze.inputs.collected import CollectedInputs, collect_in_memory
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.pooling import Pooling
from roclake.lake.tables.schema import Table
from roclake.lake.threads import overlapped
from roclake.metrics.compiler.plan import MetricPlan
from roclake.metrics.lower.labels import label_types
from roclake.metrics.lower.tables import ScalarMetrics, instance_rows

ROWS_AT_ONCE = 500_000
_KERNEL = ("kernel_name", "agent")
_Group = tuple[Sequence[MetricPlan], pl.DataFrame]


def number_kernels(dispatches: pl.DataFrame) -> pl.DataFrame:
    """Add `kernel`, which is the row of the first dispatch with that kernel name and agent."""
    # Grouping by one integer needs a fraction of the memory that two texts do.
    name, agent = (pl.col(each).cast(pl.Categorical).to_physical() for each in _KERNEL)
    key = name.cast(pl.Int64) * 2**32 + agent
    return dispatches.with_row_index("kernel").with_columns(pl.min("kernel").over(key))


class MetricTables:
    def __init__(
        self, compiled: Compiled, inputs: CollectedInputs, dispatches: pl.DataFrame
    ) -> None:
        """`dispatches` has `dispatch`, `kernel_name` and `agent`. A dispatch may have two names."""
        self._inputs, self._names = inputs, dispatches.select(_KERNEL)
        groups, self._pooling = compiled.groups, Pooling(compiled)
        self._types = label_types([plan for group in groups for plan in group.plans])
        numbered = number_kernels(dispatches).select("dispatch", "kernel")
        chosen = ((g.plans, numbered.filter(dispatches["agent"].is_in(g.agents))) for g in groups)
        self._groups = [(plans, rows) for plans, rows in chosen if rows.height]
        self._kernel_rows: list[pl.DataFrame] | None = None

    def _batches(self, groups: Iterable[_Group]) -> Iterator[ScalarMetrics]:
        for plans, rows in groups:
            scalar = [plan for plan in plans if plan.per_dispatch and rows.height]
            step = max(1, ROWS_AT_ONCE // max(1, rows.height))
            for start in range(0, len(scalar), step):
                yield ScalarMetrics(scalar[start : start + step], rows, self._inputs, self._types)

    def _pooled(self) -> Iterator[_Group]:
        return (each for group in self._groups for each in self._pooling.groups(*group))

    def dispatch_rows(self, *, only_pooled: bool = False) -> Iterator[pl.DataFrame]:
        """Yield the table's rows, and keep those of `kernel_rows`, which need the same values.

        `only_pooled` leaves out the rows that are not part of a kernel's value.
        """
        with_kernels = only_pooled or not self._pooling.is_selective

        def compute(batch: ScalarMetrics) -> tuple[list[pl.DataFrame], pl.DataFrame]:
            kernels = [collect_in_memory(batch.kernel_rows())] if with_kernels else []
            return kernels, collect_in_memory(batch.dispatch_rows("dispatch"))

        kernel_rows = []
        batches = self._batches(self._pooled() if only_pooled else self._groups)
        for kernels, dispatches in overlapped(compute, batches):
            kernel_rows += kernels
            yield dispatches
        self._kernel_rows = kernel_rows

    def instance_rows(self) -> Iterator[pl.DataFrame]:
        for plans, rows in self._groups:
            for plan in (plan for plan in plans if plan.per_instance):
                found = instance_rows(plan, rows.select("dispatch"), self._inputs, self._types)
                yield from found.collect_batches(chunk_size=ROWS_AT_ONCE)

    def kernel_rows(self) -> Iterator[pl.DataFrame]:
        """Yield the table's rows in the order of the kernels' first dispatches."""
        batches = self._batches(self._pooled())
        found = self._kernel_rows or [collect_in_memory(batch.kernel_rows()) for batch in batches]
        self._kernel_rows = None
        if found:
            rows = pl.concat(found)
            order = rows.select(pl.arg_sort_by("kernel", maintain_order=True)).to_series()
            for start in range(0, rows.height, ROWS_AT_ONCE):
                part = rows[order.slice(start, ROWS_AT_ONCE)]
                yield self._names[part["kernel"]].hstack(part.drop("kernel"))


def concat_rows(table: Table, frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Return the rows of one of the three tables as one frame, in the table's types."""
    return pl.concat([table.empty(), *map(table.conform, frames)]).drop("analysis_id")
