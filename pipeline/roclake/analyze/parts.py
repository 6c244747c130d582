"""The reduction of one run's samples, whole or in parts that other processes work out.

Reducing `counter_samples` to cells, a few numbers a dispatch, is most of an analysis. To share it:

    count = count_parts(compiled, samples_per_part)
    frames = reduce_part(compiled, index, count)     # for each index in range(count), anywhere
    analyse(compiled, store, options, reduced=[a scan of each part's frames, by index])

Each process compiles the same run and request itself. A part is deterministic and independent of
the others. It is at least one frame, each of the schema `PART`. Store them in the order given; the
scan must keep that order, as a scan of one Parquet file does. `analyse` then reads no samples, and
writes the very values that it would have written alone. It refuses parts that are missing,
repeated, out of order or of another request with a `LakeError`, before it writes anything.
"""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import polars as pl

from roclake.analyze.engine import pieces
from roclake.analyze.engine.cell_store import CellStore
from roclake.analyze.engine.metric_tables import MetricTables
from roclake.analyze.engine.reduction import reduce_pieces
from roclake.analyze.plan.compilation import Compiled
from roclake.errors import LakeError
from roclake.metrics import nodes
from roclake.metrics.limits import room_to_recurse
from roclake.metrics.lower.arrays import column_type, width_of
from roclake.metrics.lower.program import Group

PART = pl.Schema(
    {"cell": pl.Int64(), "row": pl.Int64(), "value": pl.Float64(), "values": pl.List(pl.Float64)}
)
"""A cell of the run's dispatch number `row`. It has `values` where it keeps dimensions."""
_NOT_ITS_OWN = ("_hash", "at", "shape", "over", "operand", "operands", "ways")


@room_to_recurse()
def count_parts(compiled: Compiled, samples_per_part: int) -> int:
    """How many parts give each about so many of the samples that the request needs; at least 1."""
    clusters, rows = pieces.clusters(cells_of(compiled.groups)), compiled.metadata.spine.height
    samples = rows * sum(cluster.samples for cluster in clusters)
    return max(1, min(math.ceil(samples / samples_per_part), rows * len(clusters)))


def reduce_part(compiled: Compiled, index: int, count: int) -> Iterator[pl.DataFrame]:
    if not 0 <= index < count:
        raise ValueError(f"there is no part {index} of {count}")
    with room_to_recurse():
        yield from _part(compiled, index, count)


def _part(compiled: Compiled, index: int, count: int) -> Iterator[pl.DataFrame]:
    cells = cells_of(compiled.groups)
    every = pieces.cut(cells, compiled.metadata.spine.height, count)
    sizes = [piece.bundle.weight * (piece.stop - piece.start) for piece in every]
    own, done, total = [], 0, sum(sizes)
    for piece, size in zip(every, sizes, strict=True):
        if done * count // total == index:
            own.append(piece)
        done += size
    if not own:
        yield pl.DataFrame(schema=PART)
    for piece, found in reduce_pieces(compiled.metadata, own):
        rows = pl.int_range(piece.start, piece.stop, eager=True)
        yield pl.concat(_part_rows(cell, rows, values) for cell, values in found.items())


@contextmanager
def run_cells(compiled: Compiled, reduced: Sequence[pl.LazyFrame] | None) -> Iterator[CellStore]:
    """Every cell of every dispatch, from the parts if they are given."""
    with room_to_recurse(), CellStore(compiled.metadata.spine["dispatch"]) as store:
        cells = cells_of(compiled.groups)
        if reduced is None:
            _reduce(compiled, cells, store)
        else:
            _load(reduced, cells, store, compiled.metadata.run.id)
        yield store


@contextmanager
def tables_for(
    compiled: Compiled, launches: pl.DataFrame, *, instances: bool = False
) -> Iterator[MetricTables]:
    """The tables of some dispatches, under the `kernel_name` and `agent` that `launches` gives."""
    launches, agents = launches.sort("dispatch"), set(launches["agent"].unique())
    groups = [group for group in compiled.groups if agents.intersection(group.agents)]
    with room_to_recurse(), CellStore(launches["dispatch"]) as store:
        _reduce(compiled, cells_of(groups, instances=instances), store)
        yield MetricTables(groups, store, launches)


def cells_of(groups: Sequence[Group], *, instances: bool = True) -> tuple[nodes.Node, ...]:
    metrics = (
        metric
        for group in groups
        for metric in (*group.by_dispatch, *(group.by_instance if instances else ()))
    )
    return tuple(dict.fromkeys(cell for metric in metrics for cell in metric.cells.values()))


def _reduce(compiled: Compiled, cells: Sequence[nodes.Node], store: CellStore) -> None:
    rows = compiled.metadata.spine.height
    chosen = None if len(store.spine) == rows else store.spine
    for _, found in reduce_pieces(compiled.metadata, pieces.cut(cells, rows), chosen):
        for cell, values in found.items():
            store.append(cell, values)


@lru_cache(1 << 14)
def _key(cell: nodes.Node) -> int:
    """Names what the cell is, so that a part of another request cannot pass for it."""
    own = {name: value for name, value in vars(cell).items() if name not in _NOT_ITS_OWN}
    text = f"{type(cell).__name__} {own} {cell.shape} {[_key(each) for each in cell.children]}"
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:7])


def _part_rows(cell: nodes.Node, rows: pl.Series, values: pl.Series) -> pl.DataFrame:
    filled, empty = ("value", "values") if width_of(cell) == 1 else ("values", "value")
    frame = pl.DataFrame({"row": rows, filled: values.cast(PART[filled])})
    lacking = {"cell": pl.lit(_key(cell), pl.Int64), empty: pl.lit(None, PART[empty])}
    return frame.with_columns(**lacking).select(PART.names())


def _load(
    reduced: Sequence[pl.LazyFrame], cells: Sequence[nodes.Node], store: CellStore, run_id: str
) -> None:
    shape_error = LakeError(
        f"the reduced parts of run {run_id} do not fit its analysis: reduce it again"
    )
    by_key = {_key(cell): cell for cell in cells}
    step = max(1, pieces.PIECE_VALUES // max(16, *map(width_of, cells), 1))
    for part in reduced:
        for batch in part.collect_batches(chunk_size=step):
            for (key,), rows in batch.partition_by("cell", as_dict=True).items():
                if (cell := by_key.get(key)) is None:
                    raise shape_error
                start, width = store.rows(cell), width_of(cell)
                if not rows["row"].equals(pl.int_range(start, start + rows.height, eager=True)):
                    raise shape_error
                values = rows["value" if width == 1 else "values"]
                store.append(cell, values.cast(column_type(width)).rename("value"))
    if any(store.rows(cell) != len(store.spine) for cell in cells):
        raise shape_error
