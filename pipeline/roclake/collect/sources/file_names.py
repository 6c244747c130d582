"""The little that rests on a file's name: its companions, and how to refuse it."""

import re
from pathlib import Path

from roclake.collect.readers.interface import Probe
from roclake.errors import RecordingError
from roclake.text import listing

FORMATS = (
    "rocprofv3 JSON, CSV and rocpd, rocprof-compute workloads, rocprof v1 and v2 CSV, and "
    "amd-smi CSV"
)
ROCPROFV3_CSV_NAME = re.compile(
    r"(?i)(.*?)_?(counter_collection(_trace)?|kernel_trace|agent_info|[a-z]+_api_trace|"
    r"(memory_copy|memory_allocation|scratch_memory)_trace)\.csv(\.gz)?"
)
WORKLOAD_FILE_NAME = re.compile(r"(pmc_perf(_\d+)?|sysinfo|timestamps|sqc?_\w*level\w*)\.csv")
_RESULTS = re.compile(r"(.+)_results\.(json|db)")
_OTHER_COMPRESSION = re.compile(r"\.(bz2|xz|zst)$")
_FIRST_BYTES = (b'{"rocprofiler-sdk-tool"', b"SQLiteformat3\0")


def _plain(name: str) -> str:
    return name.lower().removesuffix(".gz")


def has_recording_name(name: str) -> bool:
    name = _plain(name)
    results = _RESULTS.fullmatch(name)
    return bool(
        (results and (results[1].isdecimal() or results[1] == "out"))
        or ROCPROFV3_CSV_NAME.fullmatch(name)
        or WORKLOAD_FILE_NAME.fullmatch(name)
    )


def is_broken_recording(probe: Probe) -> bool:
    """Whether to refuse a file that no reader claims. Other programs write x_results.json too."""
    if has_recording_name(_OTHER_COMPRESSION.sub("", probe.source.name)):
        return True
    start = b"".join(probe.text[:200].split())
    is_stub = any(first.startswith(start) for first in _FIRST_BYTES)
    return is_stub and _RESULTS.fullmatch(probe.source.name) is not None


def refusal(probe: Probe) -> RecordingError:
    source = probe.source
    if not probe.text.strip():
        return source.error("the file is empty")
    if _OTHER_COMPRESSION.search(source.name):
        return source.error("unpack it first: of single compressed files, only gzip is read")
    if source.name == "sysinfo.csv" and probe.headers and probe.headers[0].has("gpuarch"):
        return source.error("this only describes the machine; import its workload folder")
    if source.name.endswith(("_stats.csv", "pmc_dispatch_info.csv", "pmc_kernel_top.csv")):
        return source.error("this is a summary; import the trace beside it, or the whole folder")
    if source.name.endswith(".csv") and probe.headers:
        header = max(probe.headers[:5], key=lambda each: len(each.names))
        return source.error(
            f"its headings ({listing(header.names, 8)}) are those of no known format: a dispatch "
            "table needs a kernel name, an agent or GPU id and a dispatch id. roclake reads "
            f"{FORMATS}",
            f"line {header.line}",
        )
    return source.error(f"not a recording, or cut off at its start; roclake reads {FORMATS}")


def companions(file: Path) -> list[Path]:
    """The files that one file cannot be understood without."""
    try:
        found = [each for each in file.parent.iterdir() if is_companion(file.name, each.name)]
        if _plain(file.name) == "pmc_perf.csv":
            found += (file.parent / "perfmon").glob("*")
        return sorted(each for each in found if each.is_file())
    except OSError:
        return []


def is_companion(name: str, other: str) -> bool:
    if ending := ROCPROFV3_CSV_NAME.fullmatch(name):
        its = ROCPROFV3_CSV_NAME.fullmatch(other)
        return its is not None and (its[1], its[2].lower()) == (ending[1], "agent_info")
    if _plain(name) == "pmc_perf.csv":
        return WORKLOAD_FILE_NAME.fullmatch(_plain(other)) is not None
    return _plain(other) == "sysinfo.csv" and WORKLOAD_FILE_NAME.fullmatch(_plain(name)) is not None


needs = is_companion
