"""Makes the few decisions that depend on a file's name, such as which files go with it."""

import re
from pathlib import Path

from roclake.collect.readers.interface import Probe
from roclake.collect.sources.source import Source, normalised_name
from roclake.errors import RecordingError
from roclake.text import listing

FORMATS = (
    "rocprofv3 JSON, CSV, rocpd and thread-trace stats, rocprof-compute workloads, rocprof v1 "
    "CSV, JSON and databases, rocprof v2 CSV, rocprofiler-systems' rocpd, PyTorch profiler traces, "
    "and amd-smi's logs"
)
ROCPROFV3_CSV_NAME = re.compile(
    r"(?i)(.*?)_?(counter_collection(_trace)?|kernel_trace|agent_info|[a-z]+_api_trace|"
    r"(memory_copy|memory_allocation|scratch_memory)_trace|pc_sampling_(host_trap|stochastic))"
    r"\.csv(\.gz)?"
)
_PASS = r"pmc_perf_\d+|pmc_perf_\w+_accum|timestamps|sqc?_\w*level\w*"
WORKLOAD_PASS = re.compile(_PASS, re.IGNORECASE)
WORKLOAD_FILE_NAME = re.compile(rf"(pmc_perf|sysinfo|(results_)?({_PASS}))\.csv")
WORKLOAD_SUBFOLDER = re.compile(rf"(ml_api|torch)_trace|(prev|saved)_analysis|{_PASS}", re.I)
WORKLOAD_CONFIG = "profiling_config.yaml"
_WORKLOAD_MARKERS = re.compile(rf"(\w+_trace_)?({_PASS})_marker_api_trace\.csv")
_RESULTS_NAME = re.compile(r"(.+)_results\.(json|db)")
_OTHER_COMPRESSION = re.compile(r"\.(bz2|xz|zst)$")
_DATA_SUFFIXES = (".csv", ".tsv", ".json", ".db", ".sqlite")
_MEMBER_NAME = re.compile(
    rb"(_collection|_trace|agent_info|pmc_perf\w*)\.csv|\d_results\.(json|db)"
)
_SIGNATURES = ('{"rocprofiler-sdk-tool"', "SQLiteformat3\0")


def has_recording_name(name: str) -> bool:
    """Return whether the name is one that a profiler gives to its output."""
    name = normalised_name(name)
    results = _RESULTS_NAME.fullmatch(name)
    return bool(
        (results and (results[1].isdecimal() or results[1] == "out"))
        or name.endswith(".pt.trace.json")
        or ROCPROFV3_CSV_NAME.fullmatch(name)
        or WORKLOAD_FILE_NAME.fullmatch(name)
    )


def is_named_as_recording(source: Source) -> bool:
    """Return whether the file has a profiler's name for its output, ignoring any compression."""
    return has_recording_name(_OTHER_COMPRESSION.sub("", source.name))


def has_data_suffix(source: Source) -> bool:
    return source.name.endswith(_DATA_SUFFIXES)


def is_truncated_at_start(probe: Probe) -> bool:
    """Return whether a file that no reader recognises is a recording that ends too early."""
    name, start = probe.source.name, "".join(probe.text[:200].split())
    if results := _RESULTS_NAME.fullmatch(name):
        # Other programs write x_results.json too, so it must also start as a recording does.
        is_of_process = has_recording_name(name) or re.search(r"\d", results[1]) is not None
        return any(s.startswith(start) for s in _SIGNATURES) if start else is_of_process
    return has_recording_name(name) and not re.search(r"[\r\n\0]", probe.text.lstrip())


def lists_recordings(archive: Probe) -> bool:
    """Return whether the start of a tar or zip file has the name of a profiler's file."""
    return _MEMBER_NAME.search(archive.head) is not None


def refusal_error(probe: Probe) -> RecordingError:
    """Return an error that explains why no reader recognises the file."""
    source = probe.source
    if not probe.text.strip():
        return source.error("the file is empty")
    if _OTHER_COMPRESSION.search(source.name):
        return source.error("unpack it first: a single compressed file must be gzip")
    if source.name == "sysinfo.csv" and probe.headers and probe.headers[0].has("gpuarch"):
        return source.error("this only describes the machine; import its workload folder")
    if source.name.endswith(("_stats.csv", "pmc_dispatch_info.csv", "pmc_kernel_top.csv")):
        return source.error("this is a summary; import the trace beside it, or the whole folder")
    if source.name.endswith(".csv") and probe.headers:
        header = max(probe.headers[:5], key=lambda each: len(each.names))
        return source.error(
            f"its headings ({listing(header.names, 8)}) match no known format: a dispatch "
            "table needs a kernel name, an agent or GPU id and a dispatch id. roclake reads "
            f"{FORMATS}",
            f"line {header.line}",
        )
    return source.error(f"not a recording, or truncated at its start; roclake reads {FORMATS}")


def companions(file: Path) -> list[Path]:
    """Return the files that must be imported with this one, such as its agent_info.csv."""
    try:
        files = [each for each in file.parent.iterdir() if is_companion(file.name, each.name)]
        if normalised_name(file.name) == "pmc_perf.csv":
            files += (file.parent / "perfmon").glob("*")
        return sorted(each for each in files if each.is_file())
    except OSError:
        return []


def is_companion(name: str, other: str) -> bool:
    """Return whether importing the file `name` also needs the file `other` of the same folder."""
    if match := ROCPROFV3_CSV_NAME.fullmatch(name):
        other_match = ROCPROFV3_CSV_NAME.fullmatch(other)
        # Only the kernel trace says which kernel a PC sample belongs to.
        kinds = ["agent_info", *["kernel_trace"] * match[2].lower().startswith("pc_sampling")]
        return bool(other_match and other_match[1] == match[1] and other_match[2].lower() in kinds)
    if normalised_name(name).endswith(".db"):
        return normalised_name(other) == normalised_name(name).removesuffix("db") + "sysinfo.txt"
    if normalised_name(name) == "pmc_perf.csv":
        patterns = (WORKLOAD_FILE_NAME, _WORKLOAD_MARKERS)
        return other == WORKLOAD_CONFIG or any(
            p.fullmatch(normalised_name(other)) for p in patterns
        )
    return (
        normalised_name(other) in ("sysinfo.csv", WORKLOAD_CONFIG)
        and WORKLOAD_FILE_NAME.fullmatch(normalised_name(name)) is not None
    )
