"""Verifies every file of a committed run."""

from collections.abc import Iterator

import polars as pl

from roclake.lake.commit.writer_manifests import may_be_growing
from roclake.lake.reading import ANALYSIS_PREFIX, DamagedFile, Run, readable
from roclake.lake.tables.raw import COUNTER_SAMPLES, DISPATCHES
from roclake.lake.tables.registry import TABLES
from roclake.lake.tables.schema import Table


def find_damage(run: Run) -> list[str]:
    """Return a message for each thing that is wrong with the run's files."""
    rows: dict[Table, int] = {}
    problems: list[str] = []
    for table in TABLES.values():
        try:
            with readable([run], [table]):
                rows[table] = (
                    run.scan_files(table, run.files(table)).select(pl.len()).collect().item()
                )
            problems += _unlisted_files(run, table)
        except DamagedFile as error:
            problems.append(str(error))
    try:
        return list(dict.fromkeys(problems)) or list(_wrong_counts(run, rows[COUNTER_SAMPLES]))
    except DamagedFile as error:
        return [str(error)]


def _unlisted_files(run: Run, table: Table) -> Iterator[str]:
    """Report files that roclake ignores, but whose rows another engine would read."""
    if run.row["files"] is None:
        return
    for name in sorted(
        set(run.store.files(table.name, run.id)) - {file.name for file in run.files(table)}
    ):
        if not name.startswith(ANALYSIS_PREFIX):
            yield f"{run.store.locate(table.name, run.id, name)} is not one of its files: delete it"


def _wrong_counts(run: Run, samples: int) -> Iterator[str]:
    # An unfinished live run may have stored more than its row says so far.
    may_have_more = may_be_growing(run.row)
    counts = {"samples": samples, "dispatches": _dispatch_count(run)}
    if COUNTER_SAMPLES.name in run.dropped_tables:
        del counts["samples"]
    for what, count in counts.items():
        if count < run.row[what] or (count > run.row[what] and not may_have_more):
            yield f"it should have {run.row[what]:,} {what}, and its files hold {count:,}"


def _dispatch_count(run: Run) -> int:
    """Return the number of dispatches in the files, as close to the stored count as they allow.

    Where passes differ, the longest pass and the union of all are both valid counts, because
    releases have counted in both ways.
    """
    rows = run.read(DISPATCHES, ["dispatch", "pass_index"]).unique()
    longest = max(rows["pass_index"].unique_counts(), default=0)
    return int(min(max(longest, run.row["dispatches"]), rows["dispatch"].n_unique()))
