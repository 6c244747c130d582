"""A view of a run that has only some of its dispatches. The stored run is not changed."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from roclake.lake.reading import Run
from roclake.lake.tables.commit_rows import StoredFile
from roclake.lake.tables.schema import Table


class SelectedRun(Run):
    """`scan` and `read` give only the selected rows of any table that has a column `dispatch`."""

    def __init__(self, whole: Run, keys: pl.Series | None, caption: str) -> None:
        """With None for `keys`, every dispatch is selected."""
        vars(self).update(vars(whole))
        self.whole, self._keys = whole, keys
        self.caption = caption
        """This says what is selected, as in `--skip 1: 8 of 10 dispatches`."""
        self._computed: Mapping[Table, pl.LazyFrame] = {}

    def replace_analysis(self, row: dict[str, Any], tables: Mapping[Table, pl.LazyFrame]) -> None:
        """Give the view its own row of `analyses`, and these tables in place of the stored ones."""
        self.analysis_row, self._computed = row, tables

    def files(self, table: Table) -> list[StoredFile]:
        return self.whole.files(table)

    def scan(self, table: Table) -> pl.LazyFrame:
        if table in self._computed:
            return self._computed[table]
        rows = self.whole.scan(table)
        if self._keys is None or "dispatch" not in table.schema:
            return rows
        return rows.filter(pl.col("dispatch").is_in(self._keys.implode()))
