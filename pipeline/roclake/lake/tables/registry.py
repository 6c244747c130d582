"""Every table of the lake, by name."""

from collections.abc import Mapping

from roclake.errors import UsageError, did_you_mean
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.raw import RUNS
from roclake.lake.tables.schema import DECLARED, Table

TABLES: Mapping[str, Table] = DECLARED
RAW_TABLES = [table for table in TABLES.values() if table.stage != "analysed" and table is not RUNS]
"""The tables that a row of `runs` commits."""
ANALYSED_TABLES = [t for t in TABLES.values() if t.stage != "raw" and t is not ANALYSES]
"""The tables that a row of `analyses` commits."""


def table_named(name: str) -> Table:
    if name not in TABLES:
        hint = did_you_mean(name, TABLES) or f"; the tables are {', '.join(TABLES)}"
        raise UsageError(f"there is no table {name!r}{hint}")
    return TABLES[name]
