"""Every table of the lake, by name."""

from roclake.errors import UsageError, did_you_mean
from roclake.lake import analysed_tables, dataflow_tables, event_tables, raw_tables, summary_tables
from roclake.lake.schema import Table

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
