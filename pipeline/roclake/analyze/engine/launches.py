"""The launches of one group of agents: their cells, and aggregates by kernel."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import polars as pl

from roclake.analyze.engine.cell_store import CellStore
from roclake.metrics import nodes
from roclake.metrics.lower.expressions import computed


def stacked(columns: Sequence[pl.Series]) -> pl.Series:
    return pl.concat(columns, rechunk=True)


def column_numbers(columns: int, height: int) -> pl.Expr:
    """For stacked columns, the column of each value."""
    return pl.int_range(columns * height, dtype=pl.UInt32) // height


class Launches:
    def __init__(self, store: CellStore, rows: pl.DataFrame) -> None:
        """`rows` has `dispatch`, `kernel` and the `row` of the store, ascending."""
        self._store, self.rows = store, rows
        self.means: dict[str, pl.Series] = {}
        """The columns for kernel formulas that have been worked out, with a row for each kernel."""
        self._known_keys = pl.Series(dtype=pl.UInt32)

    def cells(self, cells: Mapping[str, nodes.Node]) -> pl.LazyFrame:
        """`dispatch`, and then the cells."""
        row = self.rows["row"]
        start, stop = row[0], row[-1] + 1
        columns = {name: self._store.read(cell, start, stop) for name, cell in cells.items()}
        if stop - start > len(row):
            wanted = row - start
            columns = {name: values.gather(wanted) for name, values in columns.items()}
        return pl.LazyFrame({"dispatch": self.rows["dispatch"], **columns})

    def in_ranges(self, length: int) -> Iterator["Launches"]:
        """Each within so many rows of the store."""
        row, start = self.rows["row"], 0
        while start < len(row):
            stop = row.search_sorted(min(row[start] + max(1, length), row[-1] + 1), "left")
            yield Launches(self._store, self.rows.slice(start, stop - start))
            start = stop

    @cached_property
    def kernels(self) -> pl.Series:
        return self._by_kernel["kernel"].unique(maintain_order=True)

    @cached_property
    def _by_kernel(self) -> pl.DataFrame:
        rows = self.rows.select("kernel").with_row_index().sort("kernel", maintain_order=True)
        return rows.with_columns(place=pl.col("kernel").rle_id())

    def by_kernel(self, columns: pl.DataFrame, **aggregates: pl.Expr) -> pl.DataFrame:
        """Aggregates of `value`: for each of the columns in turn, a row for each of `kernels`.

        Each kernel's values lie together in a fixed order, so that sums round alike every time.
        """
        values = stacked(columns[self._by_kernel["index"]].get_columns())
        rows = pl.LazyFrame({"value": values, "key": self._keys(columns.width)})
        groups = rows.set_sorted("key").group_by("key", maintain_order=True)
        return computed(groups.agg(**aggregates)).drop("key")

    def _keys(self, columns: int) -> pl.Series:
        """A number for each column and kernel. Those of fewer columns are their beginning."""
        height = self.rows.height
        if len(self._known_keys) < columns * height:
            places = pl.lit(stacked([self._by_kernel["place"]] * columns))
            keys = column_numbers(columns, height) * len(self.kernels) + places
            self._known_keys = computed(pl.LazyFrame().select(keys)).to_series()
        return self._known_keys.slice(0, columns * height)
