"""Reading every byte of a committed run, to find what is damaged or missing."""

from collections.abc import Iterator

import polars as pl

from roclake.errors import LakeError
from roclake.lake.commit.writer_manifests import may_be_growing
from roclake.lake.reading import ANALYSIS_PREFIX, NewerFormat, Run, RunChanged, readable
from roclake.lake.storage import StorageUnreachable
from roclake.lake.tables import raw as raw_tables
from roclake.lake.tables.registry import TABLES
from roclake.lake.tables.schema import Table


def problems_of(run: Run) -> list[str]:
    rows: dict[Table, int] = {}
    problems: list[str] = []
    for table in TABLES.values():
        try:
            rows[table] = _count_rows(run, table)
            if run.commit.files is not None:
                problems += _unlisted_files(run, table)
        except (StorageUnreachable, RunChanged):
            raise
        except LakeError as error:
            run.check_unchanged()
            problems.append(str(error))
    try:
        return list(dict.fromkeys(problems)) or list(_disagreements(run, rows))
    except (StorageUnreachable, RunChanged, NewerFormat):
        raise
    except LakeError as error:
        return [str(error)]


def _count_rows(run: Run, table: Table) -> int:
    with readable([run], [table]):
        return int(run.scan(table).select(pl.len()).collect().item())


def _unlisted_files(run: Run, table: Table) -> Iterator[str]:
    """roclake ignores such a file, but other engines would read its rows."""
    for name in set(run.store.files(table.name, run.id)) - set(run.names(table)):
        if not name.startswith(ANALYSIS_PREFIX):
            yield f"{run.store.locate(table.name, run.id, name)} is not one of its files: delete it"


def _disagreements(run: Run, rows: dict[Table, int]) -> Iterator[str]:
    """A live run that is unfinished may have stored more than its row says yet."""
    may_lead = may_be_growing(run.row)
    counts = {
        "samples": rows[raw_tables.COUNTER_SAMPLES],
        "dispatches": run.read(raw_tables.DISPATCHES, ["dispatch"]).n_unique(),
    }
    for what, count in counts.items():
        if count < run.row[what] or (count > run.row[what] and not may_lead):
            yield f"it should have {run.row[what]:,} {what}, and its files hold {count:,}"
