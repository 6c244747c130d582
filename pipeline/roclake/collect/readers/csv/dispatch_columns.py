"""The headings under which every CSV format gives a dispatch."""

import re
from collections.abc import Sequence

import polars as pl

from roclake.collect.readers import dispatch_frames
from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.csv.file import CsvFile
from roclake.lake.diagnostics import Code
from roclake.lake.tables.raw import DISPATCHES

_WHOLE = {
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
DISPATCH_HEADINGS = frozenset(
    {
        *DISPATCH_ID,
        *PID,
        *START,
        *END,
        "kernelname",
        "gpuid",
        *(k for keys in _WHOLE.values() for k in keys),
    }
)


def read_dispatches(sheet: CsvBatch) -> pl.DataFrame:
    """What each row says of its dispatch."""
    return pl.DataFrame(
        {
            "dispatch_id": sheet.integers(*DISPATCH_ID, required=True),
            "kernel_name": sheet.text("kernelname", required=True),
            "agent": read_agent_keys(sheet, "agentid", "gpuid", required=True),
            "pid": sheet.integers(*PID),
            "start_ns": sheet.timestamps(*START),
            "end_ns": sheet.timestamps(*END),
            **{name: sheet.integers(*keys) for name, keys in _WHOLE.items() if sheet.has_any(keys)},
        }
    )


def concat_dispatches(file: CsvFile, cells: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The dispatch cells of a whole file, numbered by row, with every column of a dispatch."""
    rows = _without_rounded_times(fill_missing_pids(pl.concat(cells, rechunk=False), file), file)
    rows = rows.with_columns(dispatch=pl.int_range(pl.len()), timing=pl.lit("measured"))
    absent = (
        pl.lit(None, DISPATCHES.schema[n]).alias(n) for n in DISPATCHES.schema if n not in rows
    )
    return rows.with_columns(absent)


def _without_rounded_times(rows: pl.DataFrame, file: CsvFile) -> pl.DataFrame:
    """8.1097E+14, saved once more as a plain number, looks like a time."""
    times = pl.concat([rows["start_ns"], rows["end_ns"]], rechunk=False).drop_nulls()
    if times.is_empty() or times[0] % 10**8 or not ((times >= 10**13) & (times % 10**8 == 0)).all():
        return rows
    count = sum(
        file.map(lambda sheet: sheet.timestamps(*START).count() + sheet.timestamps(*END).count())
    )
    message = f"timestamps are rounded, as in {times[0]}, so durations are unknown"
    file.source.note(Code.BAD_TIMES, message, count)
    return rows.drop("start_ns", "end_ns")


def fill_missing_pids(rows: pl.DataFrame, file: CsvFile) -> pl.DataFrame:
    """A row that lost its pid must not become a process of its own."""
    if not rows.select(pl.col("pid").null_count()).item():
        return rows
    known = rows["pid"].drop_nulls().unique()
    if known.len() > 1:
        file.map(lambda sheet: sheet.integers(*PID, required=True).len())
    return rows.with_columns(pl.col("pid").fill_null(known[0])) if known.len() else rows


def read_agent_keys(sheet: CsvBatch, *keys: str, required: bool = False) -> pl.Series:
    """`2`, `2.0` and `Agent 2` all become `2`; a number within a type becomes `GPU 0`."""
    cells = sheet.text(*keys, required=required)
    if not required:
        # Converted from rocpd, a release's absent agent is quoted twice over.
        cells = cells.str.strip_chars('"').replace("", None)
    spelt = {}
    for cell in cells.drop_nulls().unique(maintain_order=True):
        match = re.fullmatch(
            r"(?i)(?:agent|(cpu|gpu))?[\s_-]*(\d{1,9}(?:[, ]\d{3})?)(?:[.,]0+)?", cell
        )
        if not match:
            raise sheet.error(
                int((cells == cell).arg_true()[0]), f"{cell[:40]!r} does not name an agent"
            )
        spelt[cell] = f"{(match[1] or '').upper()} {int(re.sub('[, ]', '', match[2]))}".strip()
    return cells.replace(spelt)


dispatch_cells, dispatch_rows = read_dispatches, concat_dispatches
with_pids, agent_cells = fill_missing_pids, read_agent_keys
compact, distinct_dispatches = dispatch_frames.compact, dispatch_frames.distinct_dispatches
one_of, updated = dispatch_frames.only_value, dispatch_frames.with_details
repeats_an_id = dispatch_frames.has_duplicate_ids
