"""Reads amd-smi's JSON. With --watch it prints one document after another, below a banner."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import polars as pl

from roclake.collect.readers.amd_smi import fields
from roclake.collect.readers.csv.numbers import clean_fields
from roclake.collect.readers.json_cursor import TOO_DEEP, Cursor, TruncatedError
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code
from roclake.lake.tables.events import TELEMETRY
from roclake.text import clipped, listing

_DOCUMENT = re.compile(r'\[\s*\{\s*"|\{\s*"')
_BRACE_OR_GPU = re.compile(r'[{}]|"(gpu|cpu)_data"\s*:|"gpu"\s*:\s*"?\d')
_RECORDS_AT_ONCE = 5_000

_Path = tuple[str, ...]


def starts_log(text: str) -> bool:
    """Return whether the first object names a GPU. Other programs nest amd-smi's fields deeper."""
    depth = 0
    for match in _BRACE_OR_GPU.finditer(text):
        step = {"{": 1, "}": -1}.get(match[0], 0)
        if depth == 1 and step <= 0:
            return step == 0
        depth += step
    return False


def readings(source: Source) -> pl.DataFrame:
    frames, skipped = [TELEMETRY.empty()], dict[str, None]()
    try:
        with source.checking_gzip_on_error():
            records = _records(source, skipped)
            while batch := list(islice(records, _RECORDS_AT_ONCE)):
                frames += _sensors(batch, source, skipped)
    except RecursionError:  # `_leaves` recurses too.
        raise source.error(TOO_DEEP) from None
    if skipped:
        source.note(Code.IGNORED_TEXT, f"lists or unknown units, not read: {listing(skipped)}")
    return pl.concat(frames)


def _records(source: Source, skipped: dict[str, None]) -> Iterator[dict[str, Any]]:
    """Yield the record of each GPU at each time."""
    cursor = Cursor(source, "amd-smi")
    with cursor.reporting_errors():
        while True:
            text = cursor.skip_to(_DOCUMENT).replace(fields.BANNER, "").strip()
            if text.endswith(("[", "{")) and not cursor.peek():
                raise TruncatedError(cursor.location)
            if text:
                source.note(Code.IGNORED_TEXT, f"text outside the JSON: {clipped(text)!r}")
            if not (start := cursor.peek()):
                return
            for _ in cursor.each("]") if start == "[" else range(1):
                records = [value := cursor.value()]
                if isinstance(value, dict) and ("gpu_data" in value or "cpu_data" in value):
                    records = value.pop("gpu_data", [])
                    skipped |= dict.fromkeys(value)
                if not (isinstance(records, list) and all(map(_names_gpu, records))):
                    raise source.error("the record that ends here names no gpu", cursor.location)
                yield from records


def _names_gpu(record: object) -> bool:
    return isinstance(record, dict) and "gpu" in record


def _sensors(
    records: list[dict[str, Any]], source: Source, skipped: dict[str, None]
) -> Iterator[pl.DataFrame]:
    columns = dict(_leaves(records, ()))
    keys = _keys(columns, source)
    for path, values in columns.items():
        if path[-1] == "unit" or path[0] in ("gpu", "timestamp"):
            continue
        named = path[:-1] if path[-1] == "value" and len(path) > 1 else path
        # As in CSV, a field's name leaves out its section, such as "power" or "clock".
        field = fields.field_name("_".join(named[1:] or named))
        sensor = fields.sensor_name(field, is_monitor=len(named) == 1)
        if list in map(type, values):
            skipped[field] = None
            continue
        text = clean_fields(_as_text(values))
        numbers, usual = text.cast(pl.Float64, strict=False), fields.usual_unit(sensor)
        if not numbers.count() and (text.count() or usual is None):
            yield fields.sensor_rows(keys, sensor, text, None)
            continue
        if (others := text.filter(~numbers.is_finite().fill_null(False)).drop_nulls()).len():
            raise source.error(f"{clipped(others[0], 40)!r} is not a number", ".".join(named))
        units = clean_fields(_as_text(columns.get((*named, "unit"), [None] * len(values))))
        units = units.fill_null(strategy="forward").fill_null(strategy="backward")
        for unit in units.unique(maintain_order=True):
            if unit and usual and not fields.is_known_unit(unit):
                skipped[field] = None
                continue
            is_own = units.eq_missing(unit)
            own = keys.filter(is_own), sensor, numbers.filter(is_own)
            yield fields.sensor_rows(*own, unit or usual)


def _leaves(values: Sequence[Any], path: _Path) -> Iterator[tuple[_Path, Sequence[Any]]]:
    """Yield the values under each path of keys, with None where a record lacks that path.

    Polars cannot infer a schema, because "N/A" may stand in place of any object.
    """
    if dict not in map(type, values):
        yield path, values
        return
    objects = [value if type(value) is dict else {"value": value} for value in values]
    names = dict.fromkeys(chain.from_iterable(each for each in values if type(each) is dict))
    for name in names:
        yield from _leaves([each.get(name) for each in objects], (*path, name))


def _as_text(values: Sequence[Any]) -> pl.Series:
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def _keys(columns: dict[_Path, Sequence[Any]], source: Source) -> pl.DataFrame:
    def whole(name: str, limit: int, meaning: str) -> tuple[pl.Series, pl.Series]:
        text = _as_text(columns.get((name,), [None] * height))
        numbers = text.str.extract(r"^(\d+)(\.\d*)?$").cast(pl.Int64, strict=False)
        if (others := text.filter(~(numbers <= limit).fill_null(False)).drop_nulls()).len():
            raise source.error(f"{clipped(others[0], 40)!r} is not {meaning}", name)
        return numbers, text

    height = len(next(iter(columns.values()), ()))
    times = fields.time_ns(*whole("timestamp", fields.LATEST_SECOND, "in seconds since 1970"))
    return pl.DataFrame({"time_ns": times, "device": whole("gpu", 2**16, "a GPU's number")[0]})
