"""Puts rows into a stored run, for cases that no small recording holds."""

import polars as pl

import roclake
from roclake.lake.tables.registry import TABLES


def forget_file_list(lake):
    """Make every commit look like another writer's, so that a test may rewrite the run's files."""
    for file in (*lake.glob("runs/*/*.parquet"), *lake.glob("analyses/*/*.parquet")):
        pl.read_parquet(file.read_bytes()).drop("files", strict=False).write_parquet(file)


def replace_rows(lake, table, rows):
    forget_file_list(lake)
    (file,) = lake.glob(f"{table}/*/*.parquet")
    TABLES[table].from_rows(rows).write_parquet(file)


def power(time_ns, value, clock="boot"):
    place = {"host": "node", "agent": "node/gpu0", "device": 0, "clock": clock}
    return place | {"time_ns": time_ns, "sensor": "socket_power", "value": value, "unit": "W"}


def flip_bit(file, offset, mask=1):
    data = bytearray(file.read_bytes())
    data[offset] ^= mask
    file.write_bytes(data)


def analysis_warnings():
    """The (code, message) of each warning that analysing the default lake raised."""
    rows = roclake.read_table("diagnostics").filter(severity="warning").drop_nulls("analysis_id")
    return rows.select("code", "message").rows()
