"""Every table of the lake, by name."""

from collections.abc import Mapping

from roclake.errors import UsageError, did_you_mean
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.raw import RUN_TAGS, RUNS
from roclake.lake.tables.schema import DECLARED, Table

TABLES: Mapping[str, Table] = DECLARED
RAW_TABLES = [t for t in TABLES.values() if t.stage != "analysed" and t not in (RUNS, RUN_TAGS)]
"""The tables that a row of `runs` commits. Tags can change, so it does not list their file."""
ANALYSED_TABLES = [t for t in TABLES.values() if t.stage != "raw" and t is not ANALYSES]
"""The tables that a row of `analyses` commits."""


def table_named(name: str) -> Table:
    if name not in TABLES:
        hint = did_you_mean(name, TABLES) or f"; the tables are {', '.join(TABLES)}"
        raise UsageError(f"there is no table {name!r}{hint}")
    return TABLES[name]
