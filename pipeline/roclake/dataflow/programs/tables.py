"""A run's dataflow tables."""

import polars as pl

from roclake.lake.dataflow_tables import ACCESSES, BUFFERS
from roclake.lake.event_tables import API_CALLS
from roclake.lake.reading import Run
from roclake.lake.schema import Table
from roclake.lake.summary_tables import FINDINGS

OWN_ROWS = {ACCESSES: pl.lit(True)}


def run_tables(run: Run) -> dict[Table, pl.DataFrame]:
    calls = run.scan(API_CALLS).filter(pl.col("status").fill_null(0) == 0)
    columns = ("pass_index", "process", "call", "function", "start_ns", "stream", "bytes")
    sides = (
        calls.drop_nulls(f"{side}_address").select(*columns, access=pl.lit(access))
        for side, access in (("source", "READ"), ("destination", "WRITE"))
    )
    accesses = ACCESSES.conform(pl.concat(sides).sort("call", "access").collect())
    return {ACCESSES: accesses, BUFFERS: BUFFERS.empty(), FINDINGS: FINDINGS.empty()}
