"""The headings under which every CSV format gives a dispatch."""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from roclake.collect.model import rises
from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.csv.file import CsvFile
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code
from roclake.lake.tables.raw import DISPATCHES
from roclake.text import counted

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
_FEW_ROWS = 100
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


def dispatch_cells(sheet: CsvBatch) -> pl.DataFrame:
    """What each row says of its dispatch."""
    return pl.DataFrame(
        {
            "dispatch_id": sheet.whole(*DISPATCH_ID, required=True),
            "kernel_name": sheet.text("kernelname", required=True),
            "agent": agent_cells(sheet, "agentid", "gpuid", required=True),
            "pid": sheet.whole(*PID),
            "start_ns": sheet.time(*START),
            "end_ns": sheet.time(*END),
            **{name: sheet.whole(*keys) for name, keys in _WHOLE.items() if sheet.has_any(keys)},
        }
    )


def compact(rows: pl.DataFrame) -> pl.DataFrame:
    """Most facts of a dispatch are the same all through a file, and Polars can hold those once."""
    if rows.height < _FEW_ROWS:
        return rows
    return rows.with_columns(
        pl.lit(column[0], column.dtype).alias(column.name)
        for column in rows
        if column[0] == column[-1] and column.n_unique() == 1
    )


def dispatch_rows(file: CsvFile, cells: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The dispatch cells of a whole file, numbered by row, with every column of a dispatch."""
    rows = _without_rounded_times(with_pids(pl.concat(cells, rechunk=False), file), file)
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
    count = sum(file.map(lambda sheet: sheet.time(*START).count() + sheet.time(*END).count()))
    message = f"timestamps are rounded, as in {times[0]}, so durations are unknown"
    file.source.note(Code.BAD_TIMES, message, count)
    return rows.drop("start_ns", "end_ns")


def with_pids(rows: pl.DataFrame, file: CsvFile) -> pl.DataFrame:
    """A row that lost its pid must not become a process of its own."""
    if not rows.select(pl.col("pid").null_count()).item():
        return rows
    known = rows["pid"].drop_nulls().unique()
    if known.len() > 1:
        file.map(lambda sheet: sheet.whole(*PID, required=True).len())
    return rows.with_columns(pl.col("pid").fill_null(known[0])) if known.len() else rows


def agent_cells(sheet: CsvBatch, *keys: str, required: bool = False) -> pl.Series:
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


def one_of(values: Iterable[int | None]) -> int | None:
    distinct = set(values) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def repeats_an_id(rows: pl.DataFrame) -> bool:
    ids = rows["dispatch_id"]
    return not rises(ids) and ids.n_unique() < ids.len()


def updated(rows: pl.DataFrame, details: pl.DataFrame) -> pl.DataFrame:
    """Dispatches with whatever the details say of their ids. Few columns change, as a rule."""
    ids = details.select("dispatch_id").with_row_index("place")
    places = rows.select("dispatch_id").join(
        ids, on="dispatch_id", how="left", maintain_order="left"
    )["place"]
    for name in details.columns:
        told = details.select(pl.col(name).gather(places)).to_series()
        if rows.select((pl.col(name).ne_missing(told) & told.is_not_null()).any()).item():
            rows = rows.with_columns(pl.coalesce(told, name))
    return rows


def distinct_dispatches(rows: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Count a row that stands twice once."""
    if not repeats_an_id(rows):
        return rows
    distinct = rows.unique(
        [name for name in rows.columns if name != "dispatch"], keep="first", maintain_order=True
    )
    if repeats := rows.height - distinct.height:
        source.note(
            Code.DUPLICATE_RECORDS, f"{counted(repeats, 'repeated dispatch')} counted once", repeats
        )
    return distinct
