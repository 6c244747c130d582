"""Reading the columns that describe a dispatch, under the names that each CSV format uses."""

import re
from collections.abc import Sequence

import polars as pl

from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.csv.file import CsvFile
from roclake.lake.diagnostics import Code
from roclake.lake.tables.raw import DISPATCHES

_INTEGER_COLUMNS = {
    "thread_id": ("threadid", "tid"),
    "queue_id": ("queueid",),
    "stream_id": ("streamid",),
    "correlation_id": ("correlationid",),
    "grid_size": ("gridsize", "grd"),
    "workgroup_size": ("workgroupsize", "wgr"),
    **{f"grid_{axis}": (f"gridsize{axis}",) for axis in "xyz"},
    **{f"workgroup_{axis}": (f"workgroupsize{axis}",) for axis in "xyz"},
    "lds_bytes": ("ldsblocksize", "ldsperworkgroup", "lds", "groupsegmentsize"),
    "scratch_bytes": ("scratchsize", "scratchperworkitem", "scr", "privatesegmentsize"),
    "vgprs": ("vgprcount", "archvgpr", "vgpr"),
    "accum_vgprs": ("accumvgprcount", "accumvgpr"),
    "sgprs": ("sgprcount", "sgpr"),
}
PID = ("processid", "pid")
DISPATCH_ID = ("dispatchid", "index")
START, END = ("starttimestamp", "beginns"), ("endtimestamp", "endns")
DISPATCH_HEADINGS = {"kernelname", "gpuid"}.union(
    DISPATCH_ID, PID, START, END, *_INTEGER_COLUMNS.values()
)


def read_dispatches(batch: CsvBatch) -> pl.DataFrame:
    """Return each row's dispatch columns."""
    columns = {
        "dispatch_id": batch.integers(*DISPATCH_ID, required=True),
        "kernel_name": batch.text("kernelname", required=True),
        "agent": read_agent_keys(batch, "agentid", "gpuid", required=True),
        "pid": batch.integers(*PID),
        "start_ns": batch.timestamps(*START),
        "end_ns": batch.timestamps(*END),
    }
    for name, keys in _INTEGER_COLUMNS.items():
        if any(map(batch.header.has, keys)):
            columns[name] = batch.integers(*keys)
    return pl.DataFrame(columns)


def concat_dispatches(file: CsvFile, batches: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Join the batches of a file, number the rows, and add the dispatch columns that it lacks."""
    rows = _without_rounded_times(fill_missing_pids(pl.concat(batches, rechunk=False), file), file)
    rows = rows.with_columns(dispatch=pl.int_range(pl.len()), timing=pl.lit("measured"))
    absent = {name: dtype for name, dtype in DISPATCHES.schema.items() if name not in rows}
    return rows.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in absent.items())


def _without_rounded_times(rows: pl.DataFrame, file: CsvFile) -> pl.DataFrame:
    """Drop timestamps such as 810970000000000, which is 8.1097E+14 saved again in full."""
    times = pl.concat([rows["start_ns"], rows["end_ns"]], rechunk=False).drop_nulls()
    if times.is_empty() or times[0] % 10**8 or not ((times >= 10**13) & (times % 10**8 == 0)).all():
        return rows
    count = sum(file.map(lambda b: b.timestamps(*START).count() + b.timestamps(*END).count()))
    message = f"timestamps are rounded, as in {times[0]}, so durations are unknown"
    file.source.note(Code.BAD_TIMES, message, count)
    return rows.drop("start_ns", "end_ns")


def fill_missing_pids(rows: pl.DataFrame, file: CsvFile) -> pl.DataFrame:
    """Give rows without a pid the file's only pid. If the file has several, refuse those rows."""
    if not rows.select(pl.col("pid").null_count()).item():
        return rows
    known = rows["pid"].drop_nulls().unique()
    if known.len() > 1:
        file.map(lambda batch: batch.integers(*PID, required=True).len())  # This raises.
    return rows.with_columns(pl.col("pid").fill_null(known[0])) if known.len() else rows


def read_agent_keys(batch: CsvBatch, *keys: str, required: bool = False) -> pl.Series:
    """Return the agents in one spelling: `2` for `2.0` or `Agent 2`, `GPU 0` for `gpu_0`."""
    fields = batch.text(*keys, required=required)
    if not required:
        # In CSV converted from rocpd, the empty agent of a free operation has two sets of quotes.
        fields = fields.str.strip_chars('"').replace("", None)
    agent_keys = {}
    for field in fields.drop_nulls().unique(maintain_order=True):
        match = re.fullmatch(
            r"(?i)(?:agent|(cpu|gpu))?[\s_-]*(\d{1,9}(?:[, ]\d{3})?)(?:[.,]0+)?", field
        )
        if not match:
            row = int((fields == field).arg_true()[0])
            raise batch.error(row, f"{field[:40]!r} does not name an agent")
        kind, number = (match[1] or "").upper(), int(re.sub("[, ]", "", match[2]))
        agent_keys[field] = f"{kind} {number}".strip()
    return fields.replace(agent_keys)
