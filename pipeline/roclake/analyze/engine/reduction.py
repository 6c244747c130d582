"""Reducing samples to cells, a piece at a time, while threads decode what the next ones need."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import polars as pl
import pyarrow as pa

from roclake.analyze.engine.pieces import Piece
from roclake.analyze.engine.row_groups import Decoded, Key, RowGroup, RowGroups
from roclake.analyze.engine.stretches import Stretch, arrays_of
from roclake.analyze.plan.metadata import RunMetadata
from roclake.metrics import nodes
from roclake.metrics.lower.arrays import Source, fact_column
from roclake.metrics.lower.expressions import computed

_MOST_THREADS = 16


def reduce_pieces(
    contents: RunMetadata, pieces: Sequence[Piece], chosen: pl.Series | None = None
) -> Iterator[tuple[Piece, dict[nodes.Node, pl.Series]]]:
    """Each piece's cells, for all its dispatches or for those of the ascending `chosen`."""
    spines = [(piece, _spine(contents, piece, chosen)) for piece in pieces]
    spines = [(piece, spine) for piece, spine in spines if len(spine)]
    for (piece, spine), stretches in zip(spines, _read(contents, spines), strict=True):
        yield piece, _cells(contents, piece, spine, stretches)


def _spine(contents: RunMetadata, piece: Piece, chosen: pl.Series | None) -> pl.Series:
    spine = contents.spine["dispatch"].slice(piece.start, piece.stop - piece.start)
    if chosen is None:
        return spine
    start, stop = chosen.search_sorted(spine[0], "left"), chosen.search_sorted(spine[-1], "right")
    return chosen.slice(start, stop - start)


def _read(
    contents: RunMetadata, spines: Sequence[tuple[Piece, pl.Series]]
) -> Iterator[dict[Key, list[Stretch]]]:
    if not any(piece.bundle.sources for piece, _ in spines):
        yield from ({} for _ in spines)
        return
    groups, threads = RowGroups(contents.run), min(pl.thread_pool_size(), _MOST_THREADS)
    needs = []
    for piece, spine in spines:
        keys = ((source.counter, source.pass_index) for source in piece.bundle.sources)
        first, last = spine[0], spine[-1]
        needs.append({key: groups.holding(key, first, last) for key in keys})
    wanted = [dict.fromkeys(group for own in need.values() for group in own) for need in needs]
    decoding: dict[RowGroup, Future[Decoded]] = {}
    with ThreadPoolExecutor(threads) as pool:
        for number, need in enumerate(needs):
            window, later = dict(wanted[number]), number + 1
            while later < len(wanted) and len(window) <= len(wanted[number]) + threads:
                window |= wanted[later]
                later += 1
            decoding = {g: decoding.get(g) or pool.submit(groups.decode, g) for g in window}
            decoded = {group: decoding[group].result() for group in wanted[number]}
            yield {
                key: [decoded[group][key] for group in own if key in decoded[group]]
                for key, own in need.items()
            }
    # What follows takes its memory from Polars' allocator, which cannot reuse this one's.
    decoding, decoded = {}, {}
    pa.default_memory_pool().release_unused()


def _fact(
    contents: RunMetadata, fact: nodes.Duration | nodes.Fact, piece: Piece, spine: pl.Series
) -> pl.Series:
    if len(spine) == piece.stop - piece.start:
        return contents.fact(fact).slice(piece.start, len(spine))
    return contents.fact(fact).gather(contents.spine["dispatch"].search_sorted(spine))


def _cells(
    contents: RunMetadata, piece: Piece, spine: pl.Series, stretches: dict[Key, list[Stretch]]
) -> dict[nodes.Node, pl.Series]:
    bundle = piece.bundle
    arrays, expressions = bundle.plan
    read = {
        source: arrays_of(source, stretches[source.counter, source.pass_index], spine)
        for source in bundle.sources
    }
    cells: dict[nodes.Node, pl.Series] = {}
    for cell in bundle.cells:
        if isinstance(cell, nodes.Duration | nodes.Fact):
            cells[cell] = _fact(contents, cell, piece, spine)
        elif isinstance(cell, nodes.Samples) and cell not in expressions:
            values, whole = read[Source.of(cell)]
            cells[cell] = values if whole is None else values.zip_with(whole, values.clear(1))
    if expressions:
        columns = {fact_column(fact): _fact(contents, fact, piece, spine) for fact in arrays.facts}
        for source in arrays.sources:
            values, whole = read[source]
            # In the chunks of the values, or Polars would copy those to line them up.
            whole = values.is_not_null() if whole is None else whole
            columns |= {source.column: values, source.whole: whole}
        named = (each.alias(str(number)) for number, each in enumerate(expressions.values()))
        reduced = computed(arrays.staged(pl.LazyFrame(columns)).select(named))
        cells |= dict(zip(expressions, reduced.get_columns(), strict=True))
    return cells
