"""Finds the skipped files that hold measurements which no imported run has."""

import csv
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

import polars as pl

from roclake.collect.model import Capture
from roclake.collect.readers.counter_names import ACCUMULATOR, base_name, is_counter_like
from roclake.collect.readers.csv.header import LINE_BREAK, Header
from roclake.collect.readers.interface import Probe
from roclake.collect.sources.file_names import WORKLOAD_FILE_NAME
from roclake.collect.sources.source import Source
from roclake.errors import RecordingError
from roclake.lake.tables.raw import DISPATCHES

_TIME_HEADING = re.compile(r"starttimestamp\w*|beginns|startns")
_KINDS_BY_HEADINGS = {
    ("sampletimestamp",): "PC samples",
    ("instruction", "hitcount"): "a thread trace",
}
_KINDS_BY_NAME = {
    r".*counter_(values|collection)\.dat": "counters",
    r".*\.att": "a thread trace",
    r".*(\.(pftrace|perfetto-trace|otf2|rpd)|_trace\.(txt|dat))|perfetto-trace.*\.proto": "events",
}
_KINDS_BY_TEXT = {
    r'\s*\{(?s:.*?)"traceEvents"\s*:': "events",
    r"SQLite format 3(?s:.*?)rocpd_": "events",
    r"dispatch\[\d+\], gpu": "counters",
}
_OTHER_OUTPUT = re.compile(r"(.*?)_?results\.(pftrace|otf2)")
_ROWS_SEARCHED = 1000


def mark_unread_records(
    unused: Iterable[Source], recognised: Collection[Source], captures: Sequence[Capture]
) -> None:
    """Set `unread` on each file that has measurements and cannot be shown to be a copy."""
    imported = _ImportedRecords(captures)
    for source in unused:
        if source.unread or source.is_truncated:
            continue
        try:
            probe = Probe(source, source.head())
        except RecordingError:
            continue
        kind = next(filter(None, (_kind_of_table(probe, h, imported) for h in probe.headers)), None)
        if not kind and source not in recognised and not imported.has_other_output(source):
            kind = _kind_of_file(probe)
        if kind:
            source.unread = f"with {kind}"


class _ImportedRecords:
    def __init__(self, captures: Sequence[Capture]) -> None:
        self._captures = captures

    @cached_property
    def _counters(self) -> set[str]:
        names = (name for capture in self._captures for name in capture.counters)
        return {base_name(name).lower() for name in (*names, ACCUMULATOR)}

    def has_counter(self, name: str) -> bool:
        # In a table of merged passes, a repeated name gets a numeric suffix.
        name = base_name(name).lower()
        return name in self._counters or re.sub(r"[._]\d+$", "", name) in self._counters

    def has_time(self, text: str) -> bool:
        is_time = re.fullmatch(r"[0-9]{1,18}", text) is not None
        return is_time and any(
            capture.scan(table).select((pl.col("start_ns") == int(text)).any()).collect().item()
            for capture in self._captures
            for table in (DISPATCHES, *capture.events)
            if "start_ns" in table.schema
        )

    def has_sample_at(self, text: str) -> bool:
        spans = (c.pc_samples.span for c in self._captures)
        is_time = re.fullmatch(r"[0-9]{1,18}", text) is not None
        return is_time and any(first <= int(text) <= last for first, last in filter(None, spans))

    def has_other_output(self, source: Source) -> bool:
        """Return whether rocprofv3 wrote this timeline beside a format that was read."""
        match = _OTHER_OUTPUT.fullmatch(source.name)
        return match is not None and any(
            (c.sources[0].path.parent, c.prefix.lower()) == (source.path.parent, match[1])
            and c.record_count
            for c in self._captures
        )


def _kind_of_file(probe: Probe) -> str | None:
    by_name = (k for name, k in _KINDS_BY_NAME.items() if re.fullmatch(name, probe.source.name))
    by_text = (kind for start, kind in _KINDS_BY_TEXT.items() if re.match(start, probe.text))
    return next(by_name, None) or next(by_text, None) if probe.head else None


def _kind_of_table(probe: Probe, header: Header, imported: _ImportedRecords) -> str | None:
    """Return what the rows below this header hold, unless they were imported from another file."""
    kinds = [kind for keys, kind in _KINDS_BY_HEADINGS.items() if header.has(*keys)]
    times = [at for at, key in enumerate(header.keys) if _TIME_HEADING.fullmatch(key)]
    columns = [at for at, name in enumerate(header.names) if "_" in name and is_counter_like(name)]
    is_long = header.has("countername", "countervalue")
    if not (kinds or times or columns or is_long) or not (rows := _first_rows(probe, header)):
        return None
    if kinds:
        return None if imported.has_sample_at(rows[0][0]) else kinds[0]
    counters = {header.names[at] for at in columns if rows[0][at][:1].isdecimal()}
    if is_long:
        counters |= {row[header.indices["countername"][0]] for row in rows}
    starts = [rows[0][at] for at in times if rows[0][at][:1].isdecimal()]
    # A workload's merged table has the values of its passes, but may have other times.
    is_merged = counters and WORKLOAD_FILE_NAME.fullmatch(probe.source.name)
    if all(map(imported.has_counter, counters)) and (
        is_merged or any(map(imported.has_time, starts))
    ):
        return None
    return "counters" if counters else "events" if starts else None


def _first_rows(probe: Probe, header: Header) -> list[list[str]]:
    last = header.line + _ROWS_SEARCHED
    lines = LINE_BREAK.split(probe.text, last)[header.line : last]
    try:
        rows = list(csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    return [row for row in rows if len(row) >= len(header.names)]
