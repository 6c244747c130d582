"""Recognises rocprof v1's database and JSON, and finds the description of the GPUs beside them."""

import re
from collections.abc import Sequence

from roclake.collect.model import Capture
from roclake.collect.readers.interface import Probe, RecognisedFile
from roclake.collect.readers.rocprof_v1.captures import trace_captures
from roclake.collect.readers.rocprof_v1.database import read_database
from roclake.collect.readers.rocprof_v1.rocminfo import parse_rocminfo
from roclake.collect.readers.rocprof_v1.tables import Trace
from roclake.collect.readers.rocprof_v1.trace_json import FORMAT, read_json
from roclake.collect.readers.sqlite_file import SIGNATURE
from roclake.collect.sources.source import Source

_TABLE = re.compile(rb'CREATE TABLE "?(KERN|A|OPS|COPY|HIP|HSA|rocTX)"? ?\(\s*"(Index|BeginNs)"')
_SECTION = re.compile(r'"name"\s*:\s*"(COPY|CPU HIP API|CPU HSA API)"')
_FIRST_TIME = re.compile(r'"BeginNs"\s*:\s*"?(\d{1,18})')
# With --stats alone, rocprof writes only the labels of the sections, which are not valid JSON.
_LABELS = re.compile(r'(\s*,\{"args":\{"name":"[\w ]+"\},"ph":"M",[^{}]*\})+\s*')


def recognise(probe: Probe) -> RecognisedFile | None:
    if probe.head.startswith(SIGNATURE):
        return RecognisedFile(probe.source, "database") if _TABLE.search(probe.head) else None
    if _LABELS.fullmatch(probe.text):
        return RecognisedFile(probe.source, "labels")
    has_rows = _FIRST_TIME.search(probe.text) or '"ts"' not in probe.text
    if has_rows and '"traceEvents"' in probe.text and _SECTION.search(probe.text):
        return RecognisedFile(probe.source, "json")
    return None


def read(files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
    traces = {file.source: read_database(file.source) for file in files if file.kind == "database"}
    databases = list(traces.values())
    for file in files:
        if file.kind == "labels":
            traces[file.source] = Trace(FORMAT)
        elif file.kind == "json" and not any(_is_dump_of(file.source, d) for d in databases):
            traces[file.source] = read_json(file.source)
    captures = []
    for source, trace in traces.items():
        name = f"{source.stem.lower()}.sysinfo.txt"
        sysinfo = [s for s in nearby if (s.name, s.path.parent) == (name, source.path.parent)][:1]
        for each in sysinfo:
            trace.rocminfo = parse_rocminfo(each.text().decode())
        for capture in trace_captures(trace, source, nearby):
            capture.sources = [*capture.sources, *sysinfo]
            captures.append(capture)
    return captures


def _is_dump_of(json: Source, database: Trace) -> bool:
    """Return whether the JSON starts with one of the database's records.

    It is then not parsed: it is much larger, and is invalid if a name in it holds a quote.
    """
    match = _FIRST_TIME.search(Probe(json, json.head()).text)
    return match is not None and (
        any(int(match[1]) in rows["start_ns"] for rows in database.events.values())
        or ("BeginNs" in database.kernels and match[1] in database.kernels["BeginNs"])
    )
