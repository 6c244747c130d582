"""Puts rows into a stored run, for cases that no small recording holds."""

from roclake.lake.tables.registry import TABLES


def replace_rows(lake, table, rows):
    (file,) = lake.glob(f"{table}/*/*.parquet")
    TABLES[table].from_rows(rows).write_parquet(file)


def power(time_ns, value, clock="boot"):
    place = {"host": "node", "agent": "node/gpu0", "device": 0, "clock": clock}
    return place | {"time_ns": time_ns, "sensor": "socket_power", "value": value, "unit": "W"}
