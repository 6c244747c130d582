"""The dispatch, instance and kernel tables, from a run's cells.

A batch is a few metrics over all dispatches, so a median is exact and memory does not grow with the
number of metrics.
"""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from roclake.analyze.engine import pieces
from roclake.analyze.engine.cell_store import CellStore
from roclake.analyze.engine.kernel_values import kernel_values
from roclake.analyze.engine.labels import Labels
from roclake.analyze.engine.launches import Launches, stacked
from roclake.lake.tables.schema import Table
from roclake.metrics.lower.arrays import coordinates, places_of, width_of
from roclake.metrics.lower.expressions import computed, finished
from roclake.metrics.lower.program import ByDispatch, ByInstance, Group

# A row of a table takes several times the room of a value.
_ROW_COST = 8


class MetricTables:
    def __init__(self, groups: Sequence[Group], store: CellStore, launches: pl.DataFrame) -> None:
        """`launches` has the `kernel_name` and `agent` of some of the store's dispatches."""
        names = ["kernel_name", "agent"]
        # A kernel's number is the row of its first launch.
        numbered = launches.with_row_index("kernel").select(pl.min("kernel").over(names))
        self._kernels, dispatch = launches.select(names), launches["dispatch"]
        is_whole = len(dispatch) == len(store.spine)
        row = (
            pl.int_range(pl.len(), dtype=pl.UInt32)
            if is_whole
            else store.spine.search_sorted(dispatch)
        )
        rows = numbered.with_columns(dispatch, row=row)
        self._groups = []
        for group in groups:
            own = rows.filter(launches["agent"].is_in(group.agents))
            if own.height:
                self._groups.append((group.by_dispatch, group.by_instance, Launches(store, own)))
        self._labels = Labels([m for one, other, _ in self._groups for m in (*one, *other)])
        self._by_kernel: list[pl.DataFrame] | None = None

    def dispatch_rows(self) -> Iterator[pl.DataFrame]:
        """The kernels' rows are worked out on the way."""
        by_kernel = []
        for batch in self._batches():
            by_kernel.append(batch.kernel_rows())
            yield batch.dispatch_rows()
        self._by_kernel = by_kernel

    def instance_rows(self) -> Iterator[pl.DataFrame]:
        for _, metrics, launches in self._groups:
            for metric in metrics:
                weight = _ROW_COST * sum(map(width_of, metric.cells.values()))
                for part in launches.in_ranges(pieces.PIECE_VALUES // weight):
                    yield _instance_rows(metric, part, self._labels)

    def kernel_rows(self) -> Iterator[pl.DataFrame]:
        """In the order of the kernels' first launches."""
        found = self._by_kernel or [batch.kernel_rows() for batch in self._batches()]
        self._by_kernel = None
        if not found:
            return
        rows = pl.concat(found, rechunk=False)
        order = rows.select(pl.arg_sort_by("kernel", maintain_order=True)).to_series()
        step = max(1, pieces.PIECE_VALUES // _ROW_COST)
        for start in range(0, rows.height, step):
            part = rows[order.slice(start, step)]
            yield self._kernels[part["kernel"]].hstack(part.drop("kernel"))

    def _batches(self) -> Iterator["_Batch"]:
        """Of one size where the cells allow, so that the writer meets the same keys again."""
        for metrics, _, launches in self._groups:
            columns = pieces.PIECE_VALUES // launches.rows.height
            waiting, cells = list[ByDispatch](), set[str]()
            for metric in metrics:
                cells.update(metric.cells)
                if waiting and max(len(cells), _ROW_COST * (len(waiting) + 1)) > columns:
                    yield _Batch(waiting, launches, self._labels)
                    waiting, cells = [], set(metric.cells)
                waiting.append(metric)
            if waiting:
                yield _Batch(waiting, launches, self._labels)


def gathered(table: Table, frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """All the rows of one of the three tables, in its own types."""
    return pl.concat([table.empty(), *map(table.conform, frames)]).drop("analysis_id")


class _Batch:
    def __init__(self, metrics: Sequence[ByDispatch], launches: Launches, labels: Labels) -> None:
        self._metrics, self._launches, self._labels = metrics, launches, labels
        self._cells = launches.cells(
            {name: cell for m in metrics for name, cell in m.cells.items() if width_of(cell) == 1}
        )
        self._values = self._each([metric.value for metric in metrics])
        self._label = None
        if any(metric.choice is not None for metric in metrics):
            first = [pl.lit(labels.first[metric], pl.UInt32) for metric in metrics]
            self._label = self._each(
                [
                    label if metric.choice is None else label + metric.choice
                    for label, metric in zip(first, metrics, strict=True)
                ]
            )

    def _each(self, expressions: Sequence[pl.Expr]) -> pl.DataFrame:
        named = (each.alias(str(number)) for number, each in enumerate(expressions))
        return computed(self._cells.select("dispatch", *named)).drop("dispatch")

    def dispatch_rows(self) -> pl.DataFrame:
        dispatch = stacked([self._launches.rows["dispatch"]] * len(self._metrics))
        rows = pl.DataFrame({"dispatch": dispatch, "value": stacked(self._values.get_columns())})
        if self._label is None:
            return rows.hstack(self._labels.of_columns(self._metrics, self._values))
        present = rows.lazy().with_columns(label=stacked(self._label.get_columns()))
        return _labelled(present.drop_nulls("label"), self._labels)

    def kernel_rows(self) -> pl.DataFrame:
        labels, ranks = self._labels, None
        if self._label is not None:
            ranks = pl.DataFrame(
                {
                    each.name: labels.columns["rank"].gather(each)
                    for each in self._label.get_columns()
                }
            )
        rows = kernel_values(
            self._launches, self._metrics, self._cells, self._values, ranks, labels
        )
        spread = ("min", "median", "max", "dispatches")
        return computed(rows.lazy().select("kernel", "value", *spread, *labels.of_kernels()))


def _labelled(rows: pl.LazyFrame, labels: Labels, *location: str) -> pl.DataFrame:
    return computed(rows.select("dispatch", *location, "value", *labels.of_dispatches()))


def _instance_rows(metric: ByInstance, launches: Launches, labels: Labels) -> pl.DataFrame:
    assert metric.choice is not None
    cells = launches.cells(metric.cells)
    label = metric.choice + pl.lit(labels.first[metric], pl.UInt32)
    found = computed(cells.select("dispatch", label=label, value=metric.value).drop_nulls("label"))
    names = coordinates(metric.shape)
    places = pl.DataFrame(places_of(metric.shape), dict.fromkeys(names, pl.Int32), orient="row")
    index = pl.int_range(found.height * places.height, dtype=pl.UInt32, eager=True)
    rows = found.select("dispatch", "label")[index // places.height]
    values = found["value"].reshape((-1,)) if found.height else pl.Series("value", dtype=pl.Float64)
    rows = rows.hstack([*places[index % places.height], values])
    return _labelled(rows.lazy().with_columns(finished(pl.col("value"))), labels, *names)
