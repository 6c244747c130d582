"""Reading every byte of a committed run, to find what is damaged or missing."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from roclake.errors import LakeError
from roclake.lake.commit.writer_manifests import may_be_growing
from roclake.lake.reading import NewerFormat, Run, RunChanged, damaged
from roclake.lake.storage import StorageUnreachable
from roclake.lake.tables import raw as raw_tables
from roclake.lake.tables.registry import TABLES
from roclake.lake.tables.schema import Table


def problems_of(run: Run) -> list[str]:
    rows: dict[Table, int] = {}
    problems: list[str] = []
    for table in TABLES.values():
        try:
            rows[table] = sum(_count_rows(run, table, name) for name in run.names(table))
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
    may_lead = may_be_growing(run.row)
    counts = {
        "samples": rows[raw_tables.COUNTER_SAMPLES],
        "dispatches": run.read(raw_tables.DISPATCHES, ["dispatch"]).n_unique(),
    }
    for what, count in counts.items():
        if count < run.row[what] or (count > run.row[what] and not may_lead):
            yield f"it should have {run.row[what]:,} {what}, and its files hold {count:,}"
