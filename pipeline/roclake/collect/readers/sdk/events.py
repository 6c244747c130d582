"""Translates rocprofiler-sdk's names for API domains, copies and allocations to the lake's."""

import polars as pl

from roclake.collect.model import Capture
from roclake.lake.tables.events import API_CALLS, MARKERS


def add_calls(capture: Capture, calls: pl.DataFrame) -> None:
    """Add API records as calls and markers, by their domain. A marker's text is in `function`."""
    domain = pl.col("domain").str.to_uppercase()
    # Naming a thread or pausing the profiler is an ordinary call, not a marker.
    is_marker = domain.str.starts_with("MARKER") & ~domain.str.contains("CONTROL|NAME")
    kept = [name for name in calls.columns if name in MARKERS.schema]
    capture.add_events(MARKERS, calls.filter(is_marker).select(*kept, name="function"))
    library = domain.str.extract(r"^(HIP_COMPILER|[A-Z0-9]+)").replace("MARKER", "ROCTX")
    capture.add_events(API_CALLS, calls.filter(~is_marker).with_columns(domain=library))


def with_known_agents(rows: pl.DataFrame, capture: Capture) -> pl.DataFrame:
    """Turn the agent columns into keys of `capture.agents`, or null if it lacks the agent."""
    key = pl.col("^.*agent$").cast(pl.String)
    return rows.with_columns(pl.when(key.is_in(list(capture.agents))).then(key))


def direction(name: pl.Expr) -> pl.Expr:
    """Return the direction of a copy: HostToDevice for MEMORY_COPY_HOST_TO_DEVICE."""
    words = name.str.to_uppercase().str.strip_prefix("MEMORY_COPY_").str.replace_all("_", " ")
    return words.str.to_titlecase().str.replace_all(" ", "").alias("direction")


def allocation_kind(name: pl.Expr) -> list[pl.Expr]:
    """Return the operation and space: free and virtual for MEMORY_ALLOCATION_VMEM_FREE."""
    words = name.str.to_lowercase().str.strip_prefix("memory_allocation_")
    operation = words.str.extract(r"([a-z]+)$").replace("alloc", "allocate")
    space = (
        pl.when(words.str.contains("scratch"))
        .then(pl.lit("scratch"))
        .when(words.str.contains("vmem|virtual"))
        .then(pl.lit("virtual"))
        .otherwise(pl.lit("real"))
    )
    return [operation.alias("operation"), space.alias("space")]
