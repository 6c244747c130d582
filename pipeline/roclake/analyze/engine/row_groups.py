"""Finding and decoding the row groups of counter_samples that hold a counter."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from roclake.analyze.engine.stretches import Order, Stretch, order_of
from roclake.lake.reading import Run, readable
from roclake.lake.tables.raw import COUNTER_SAMPLES

Key = tuple[str, int]
"""A counter and a pass."""

Decoded = dict[Key, Stretch]
_BOUNDED = ("counter", "pass_index", "dispatch")
_KEYS = ("dispatch", "position")
_REMEMBERED_DISPATCHES = 4_000_000


@dataclass(frozen=True)
class RowGroup:
    file: str
    number: int
    bounds: dict[str, tuple[Any, Any]] = field(compare=False)
    """The least and the greatest value of the columns that have statistics."""
    metadata: Any = field(compare=False)
    """Of the file."""

    @property
    def key(self) -> Key | None:
        """Its only counter and pass, if the statistics show that it has no other."""
        counters, passes = self.bounds.get("counter"), self.bounds.get("pass_index")
        if counters and passes and counters[0] == counters[1] and passes[0] == passes[1]:
            return counters[0], passes[0]
        return None

    def may_hold(self, column: str, first: Any, last: Any) -> bool:
        least, greatest = self.bounds.get(column, (first, last))
        return bool(least <= last and first <= greatest)


class RowGroups:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._own: dict[Key | None, list[RowGroup]] = {}
        self._orders: dict[tuple[bytes, bytes], Order] = {}
        self._latest_positions = b"", pl.DataFrame()
        self._known: dict[Key, list[RowGroup]] = {}
        # A run that has lost its files is refused here.
        run.scan(COUNTER_SAMPLES)
        for groups in run.store.storage.each(self._listed, run.names(COUNTER_SAMPLES)):
            for group in groups:
                self._own.setdefault(group.key, []).append(group)

    def _listed(self, name: str) -> list[RowGroup]:
        with self._opened(name) as file:
            return list(_row_groups(name, pq.read_metadata(file)))

    def holding(self, key: Key, first: int, last: int) -> list[RowGroup]:
        """Those that may have the counter's samples of the dispatches from `first` to `last`."""
        if key not in self._known:
            self._known[key] = self._candidates(key)
        return [group for group in self._known[key] if group.may_hold("dispatch", first, last)]

    def _candidates(self, key: Key) -> list[RowGroup]:
        counter, index = key
        return self._own.get(key, []) + [
            group
            for group in self._own.get(None, ())
            if group.may_hold("pass_index", index, index)
            and group.may_hold("counter", counter, counter)
        ]

    def decode(self, group: RowGroup) -> Decoded:
        """Several threads may call this at once."""
        with self._opened(group.file) as file:
            if group.key is None:
                return _by_counter(_read(file, group, "counter", "pass_index", *_KEYS, "value"))
            # Counters of one block and pass have their rows in the same order, which is then the
            # same few bytes in the file. So it is decoded and checked once, and only values after.
            digests = _digest(file, group, "dispatch"), _digest(file, group, "position")
            order = self._orders.get(digests) or self._new_order(file, group, digests)
            return {group.key: Stretch(order, _frame(_read(file, group, "value")).to_series())}

    def _new_order(self, file: BinaryIO, group: RowGroup, digests: tuple[bytes, bytes]) -> Order:
        digest, positions = self._latest_positions
        if digest != digests[1]:
            positions = _frame(_read(file, group, "position"))
            self._latest_positions = digests[1], positions
        order = order_of(_frame(_read(file, group, "dispatch")).hstack(positions))
        if sum(each.size for each in list(self._orders.values())) > _REMEMBERED_DISPATCHES:
            self._orders = {}
        self._orders[digests] = order
        return order

    @contextmanager
    def _opened(self, name: str) -> Iterator[BinaryIO]:
        run = self._run
        with (
            readable([run], [COUNTER_SAMPLES]),
            run.store.open(COUNTER_SAMPLES.name, run.id, name) as file,
        ):
            try:
                yield file
            except pa.ArrowException as error:
                raise OSError(f"{name} of {COUNTER_SAMPLES.name}: {error}") from error


def _row_groups(file: str, metadata: Any) -> Iterator[RowGroup]:
    columns = {name: index for index, name in enumerate(metadata.schema.names) if name in _BOUNDED}
    for number in range(metadata.num_row_groups):
        group = metadata.row_group(number)
        if group.num_rows:
            known = {name: group.column(index).statistics for name, index in columns.items()}
            bounds = {name: (s.min, s.max) for name, s in known.items() if s and s.has_min_max}
            yield RowGroup(file, number, bounds, metadata)


def _digest(file: BinaryIO, group: RowGroup, column: str) -> bytes:
    """Of the column's stored bytes."""
    metadata = group.metadata
    chunk = metadata.row_group(group.number).column(metadata.schema.names.index(column))
    file.seek(chunk.dictionary_page_offset or chunk.data_page_offset)
    about = f"{chunk.num_values} {chunk.compression} {chunk.physical_type}".encode()
    return hashlib.sha256(about + file.read(chunk.total_compressed_size)).digest()


def _read(file: BinaryIO, group: RowGroup, *columns: str) -> Any:
    coded = ["counter"] if "counter" in columns else None
    parquet = pq.ParquetFile(
        file,
        metadata=group.metadata,
        read_dictionary=coded,
        pre_buffer=False,
        page_checksum_verification=True,
    )
    return parquet.read_row_group(group.number, columns=list(columns), use_threads=False)


def _frame(table: Any) -> pl.DataFrame:
    frame = pl.DataFrame(table)
    wrong = {n: t for n in frame.columns if frame.schema[n] != (t := COUNTER_SAMPLES.schema[n])}
    return frame.cast(pl.Schema(wrong)) if wrong else frame


def _by_counter(table: Any) -> Decoded:
    """The counters of a shared row group."""
    counters = table["counter"].combine_chunks()
    names, rows = counters.dictionary.to_pylist(), _frame(table.drop_columns("counter"))
    code = rows["pass_index"].cast(pl.Int64) * len(names) + pl.Series(counters.indices)
    runs = code.rle().struct.unnest()
    if runs["value"].n_unique() < runs.height:
        rows = rows.with_columns(code=code).sort("code", *_KEYS)
        runs = rows["code"].rle().struct.unnest()
    keys, values = rows.select(_KEYS), rows["value"]
    decoded, start = {}, 0
    latest: dict[int, tuple[pl.DataFrame, Order]] = {}
    for length, number in runs.select("len", "value").iter_rows():
        own = keys.slice(start, length)
        if length not in latest or not own.equals(latest[length][0]):
            latest[length] = own, order_of(own)
        index, counter = divmod(number, len(names))
        decoded[names[counter], index] = Stretch(latest[length][1], values.slice(start, length))
        start += length
    return decoded
