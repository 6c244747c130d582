"""Turns rocprof v1's HIP and HSA tables into API calls."""

import polars as pl

from roclake.collect.readers.rocprof_v1 import tables
from roclake.hip.argument_lists import argument_lists

# rocprof puts the kernel's name, which may hold any brackets, before a launch's first parameter.
_KERNEL = r"^kernel\(.*?\) ((function_address|f|func|hostFunction|launchParamsList)\()"
_STRUCT = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_ARGUMENT = rf"\w+=(?:{_STRUCT}|[^,]*)"


def api_calls(trace: tables.Trace) -> pl.DataFrame:
    """Return the columns of api_calls that the trace has, and each call's pid."""
    hip, hsa = trace.table(tables.HIP), trace.table(tables.HSA)
    calls = pl.concat(
        [
            hip.with_columns(_arguments(hip["args"]), domain=pl.lit("HIP")),
            hsa.drop("args").with_columns(domain=pl.lit("HSA")),
        ],
        how="diagonal",
    )
    # Some releases number the HSA calls by themselves, so their ids may be those of HIP calls.
    is_ambiguous = (pl.col("domain") == "HSA") & pl.struct("pid", "correlation_id").is_duplicated()
    return calls.select(
        *("pid", "domain", "thread_id", "start_ns", "end_ns", "args"),
        function="name",
        correlation_id=pl.when(~is_ambiguous).then("correlation_id"),
    )


def _arguments(written: pl.Series) -> pl.Series:
    """Parse `( dst(0x1) size(8))`, which rocprof made from `dst=0x1, size=8`."""
    inner = written.str.extract(r"(?s)^\(\s*(.*)\)\)$").str.replace(_KERNEL, "$1")
    restored = inner.str.replace_many({") ": ", ", "(": "="})
    entries = restored.str.extract_all(_ARGUMENT)
    pairs = entries.explode().drop_nulls().str.splitn("=", 2)
    names, values = pairs.struct.unnest()
    # Without a type, rocprof's serial number for a stream is not taken for a handle.
    return argument_lists(
        names, names.clear(names.len()), values, entries.list.len().cast(pl.Int64)
    )
