"""Reading every byte of a committed run, to find what is damaged or missing."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from roclake.errors import LakeError
from roclake.lake import analysed_tables, raw_tables
from roclake.lake.reading import FIRST_PART, NewerFormat, Run, RunChanged, damaged
from roclake.lake.schema import Table
from roclake.lake.shares import LIVE_FORMAT
from roclake.lake.storage import StorageUnreachable
from roclake.lake.tables import TABLES

_AFTER_THE_FIRST_RELEASE = ("accesses", "buffers", "memory_summary")


def problems_of(run: Run) -> list[str]:
    rows: dict[Table, int] = {}
    problems: list[str] = []
    for table in TABLES.values():
        names = run.names(table)
        problems += _missing(run, table, names)
        for name in names:
            try:
                rows[table] = rows.get(table, 0) + _count_rows(run, table, name)
            except (StorageUnreachable, RunChanged):
                raise
            except LakeError as error:
                run.check_unchanged()
                problems.append(str(error))
    try:
        return problems or list(_disagreements(run, rows))
    except (StorageUnreachable, RunChanged, NewerFormat):
        raise
    except LakeError as error:
        return [str(error)]


def _missing(run: Run, table: Table, names: list[str]) -> Iterator[str]:
    expected = [] if table.stage == "analysed" else [FIRST_PART]
    if table.stage != "raw" and run.analysis_file and table.name not in _AFTER_THE_FIRST_RELEASE:
        expected.append(run.analysis_file)
    for name in expected:
        if name not in names:
            yield str(damaged(run, table, name, "it is missing"))


def _count_rows(run: Run, table: Table, name: str) -> int:
    with run.store.open(table.name, run.id, name) as source:
        try:
            with pq.ParquetFile(source, page_checksum_verification=True) as file:
                if not set(file.schema_arrow.names) & set(table.schema):
                    raise ValueError(f"it has none of the columns of {table.name}")
                return sum(file.read_row_group(n).num_rows for n in range(file.num_row_groups))
        except (pa.ArrowException, OSError, ValueError) as error:
            raise damaged(run, table, name, str(error)) from None


def _disagreements(run: Run, rows: dict[Table, int]) -> Iterator[str]:
    """A live run that is unfinished may have stored more than its row says yet."""
    may_lead = run.row["source_format"] == LIVE_FORMAT and not run.row["complete"]
    counts = {
        "samples": rows[raw_tables.COUNTER_SAMPLES],
        "dispatches": run.read(raw_tables.DISPATCHES, ["dispatch"]).n_unique(),
    }
    for what, count in counts.items():
        if count < run.row[what] or (count > run.row[what] and not may_lead):
            yield f"it should have {run.row[what]:,} {what}, and its files hold {count:,}"
    if rows.get(analysed_tables.ANALYSES, 1) != 1:
        yield f"its analysis has {rows[analysed_tables.ANALYSES]} rows in analyses, not one"
