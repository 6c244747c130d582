"""Choose the rows of kernel_summary that a run's totals are taken from."""

import polars as pl


def main_pass(kernels: pl.DataFrame) -> pl.DataFrame:
    """Return the kernels of the pass with the most calls. Adding passes would count work twice."""
    calls = pl.sum("calls").over("pass_index")
    return kernels.filter(
        pl.col("pass_index").eq_missing(pl.col("pass_index").sort_by(calls).last())
    )
