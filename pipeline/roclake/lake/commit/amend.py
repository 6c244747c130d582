"""A new analysis that carries over the current one, with some rows replaced."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from roclake.lake.commit.protocol import write_analysis
from roclake.lake.reading import Run, readable
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.registry import TABLES
from roclake.lake.tables.schema import Table

_ROWS_AT_ONCE = 1_000_000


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
    row = run.read(ANALYSES).drop("analysis_id").row(-1, named=True)
    return write_analysis(run.store, run.id, frames, row | dict(changes))


def _rows(
    run: Run, table: Table, replaced: pl.Expr | None, added: pl.DataFrame | None
) -> Iterator[pl.DataFrame]:
    """Slice by slice, since a table of metrics may be larger than memory."""
    with readable([run], [table]):
        scan = run.scan(table)
        for offset in range(0, scan.select(pl.len()).collect().item(), _ROWS_AT_ONCE):
            # A row with no analysis is the import's, and stays in its own file.
            rows = scan.slice(offset, _ROWS_AT_ONCE).collect().drop_nulls("analysis_id")
            yield rows if replaced is None else rows.remove(replaced)
    if added is not None:
        yield added
