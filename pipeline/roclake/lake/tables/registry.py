"""Every table of the lake, by name."""

from roclake.errors import UsageError, did_you_mean
from roclake.lake.tables import analysed as analysed_tables
from roclake.lake.tables import dataflow as dataflow_tables
from roclake.lake.tables import events as event_tables
from roclake.lake.tables import raw as raw_tables
from roclake.lake.tables import summaries as summary_tables
from roclake.lake.tables.schema import Table

TABLES: dict[str, Table] = {
    table.name: table
    for module in (raw_tables, event_tables, analysed_tables, summary_tables, dataflow_tables)
    for table in vars(module).values()
    if isinstance(table, Table)
}


def table_named(name: str) -> Table:
    if name not in TABLES:
        hint = did_you_mean(name, TABLES) or f"; the tables are {', '.join(TABLES)}"
        raise UsageError(f"there is no table {name!r}{hint}")
    return TABLES[name]
