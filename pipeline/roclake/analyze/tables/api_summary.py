"""Computes the api_summary table."""

import polars as pl

from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.events import best_pass_rows, time_columns
from roclake.lake.tables.events import API_CALLS
from roclake.lake.tables.summaries import API_SUMMARY

_BLOCKING = (
    r"Synchronize$|^(hip|cuda)(Drv)?Memcpy|^(hip|cuda)(Host)?Free(Host|Array)?$"
    r"|^hsa_(amd_)?signal_wait"
)
IS_BLOCKING = pl.col("function").str.contains(_BLOCKING) & ~pl.col("function").str.contains("Async")
# These pass on the status of an earlier call, or answer "not yet".
_REPORTS_ANOTHER = r"^hip(Ext)?(GetLastError|PeekAtLastError)$"
_NOT_READY = 600
FAILED = ~pl.col("status").is_in([0, _NOT_READY]) & ~pl.col("function").str.contains(
    _REPORTS_ANOTHER
)


def api_summary(compiled: Compiled) -> pl.DataFrame:
    if (calls := best_pass_rows(compiled, API_CALLS)) is None:
        return API_SUMMARY.empty()
    status = pl.col("status")
    totals = calls.group_by("domain", "function", "pass_index").agg(
        calls=pl.len(),
        **time_columns(),
        errors=pl.when(status.count() > 0).then((FAILED & status.is_not_null()).sum()),
    )
    summary = compiled.metadata.run.collect(totals, API_CALLS).with_columns(
        blocking_calls=pl.when(IS_BLOCKING).then("calls").otherwise(0),
        blocking_ns=pl.when(IS_BLOCKING).then("total_ns").fill_null(0),
    )
    share = 100 * pl.col("total_ns") / pl.sum("total_ns").over("domain")
    return summary.with_columns(percent=share.fill_nan(None)).sort(
        "domain", -pl.col("total_ns").fill_null(0), "function"
    )
