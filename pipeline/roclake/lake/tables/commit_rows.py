"""What the rows of `runs` and `analyses`, which commit all other files, have in common."""

import time
from collections.abc import Mapping
from typing import Any

import msgspec

from roclake.lake.tables.schema import FLAG, INT32, INT64, TEXT, Column, records
from roclake.version import VERSION

FILES = Column(
    "files",
    records(
        table=TEXT,
        name=TEXT,
        size=INT64,
        rows=INT64,
        checksum=TEXT,
        counters=records(counter=TEXT, pass_index=INT32, ordered=FLAG),
    ),
    "The files that it commits, with their XXH3 checksums; null for live runs and older releases",
)
# A commit with no list is sure to have written these tables. This is history: never add to it.
_ALWAYS_WRITTEN = frozenset(
    {
        *("agents", "api_calls", "counter_samples", "counters", "definitions", "diagnostics"),
        *("dispatch_metrics", "dispatches", "instance_metrics", "kernel_metrics", "kernel_summary"),
        *("markers", "memory_allocations", "memory_copies", "metric_status", "passes", "processes"),
        "telemetry",
    }
)
_WRITTEN_AFTER_0_1 = _ALWAYS_WRITTEN | {
    *("accesses", "agent_summary", "api_summary", "buffers", "ceilings", "copy_summary"),
    *("findings", "memory_summary", "range_metrics", "range_summary"),
}


class StoredCounter(msgspec.Struct, frozen=True):
    counter: str
    pass_index: int
    ordered: bool
    """True if its dispatches ascend from those in earlier files, with positions 0, 1, 2, ..."""


class StoredFile(msgspec.Struct, frozen=True):
    table: str
    name: str
    size: int | None = None
    rows: int | None = None
    checksum: str | None = None
    """None, like the size, for a file that may be rewritten after the commit."""
    counters: list[StoredCounter] | None = None
    """What a file of counter_samples holds."""


def commit_columns(files: list[StoredFile] | None) -> dict[str, Any]:
    """Return the columns that say when a commit is made, by which release, and of which files."""
    listed = msgspec.to_builtins(files)
    return {"created_ns": time.time_ns(), "roclake_version": VERSION, FILES.name: listed}


def listed_files(commit_row: Mapping[str, Any], table: str) -> list[StoredFile]:
    own = [entry for entry in commit_row[FILES.name] if entry["table"] == table]
    return msgspec.convert(own, list[StoredFile])


def expected_tables(commit_row: Mapping[str, Any]) -> frozenset[str]:
    """Return the tables that must have a file, for a commit that has no list of files."""
    return _ALWAYS_WRITTEN if commit_row["roclake_version"] == "0.1.0" else _WRITTEN_AFTER_0_1
