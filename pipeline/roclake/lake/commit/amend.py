"""A new analysis that carries over the current one, with some rows replaced."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from roclake.lake.commit.protocol import write_analysis
from roclake.lake.reading import Run
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.registry import TABLES
from roclake.lake.tables.schema import Table


def amend_analysis(
    run: Run,
    added: Mapping[Table, pl.DataFrame],
    replaced: Mapping[Table, pl.Expr],
    changes: Mapping[str, Any],
) -> str:
    """Drop the rows that `replaced` picks, append `added`, and change the row of analyses."""
    frames = {
        table: _rows(run, table, replaced.get(table), added.get(table))
        for table in TABLES.values()
        if table.stage != "raw" and table is not ANALYSES
    }
    assert run.analysis_row, "the run has no analysis"
    return write_analysis(run.store, run.id, frames, run.analysis_row | dict(changes))


def _rows(
    run: Run, table: Table, replaced: pl.Expr | None, added: pl.DataFrame | None
) -> Iterator[pl.DataFrame]:
    for batch in run.row_groups(table):
        rows = batch.drop_nulls("analysis_id")  # The import's rows stay in their own file.
        yield rows if replaced is None else rows.remove(replaced)
    if added is not None:
        yield added
