"""Importing and analysing long traces: HIP calls, ranges left open, and a PyTorch trace."""

from functools import partial
from pathlib import Path

from harness import MEMORY_LIMIT_MIB, Bench, Job, roclake
from trace_recordings import write_calls, write_open_ranges, write_repeated_trace

_SHARED = Path(__file__).resolve().parents[2] / "shared"
_TRACE = _SHARED / "more-recordings/torch-mi300x-resnet/resnet_act_checkpoint.json.gz"
_REPEATS_IN_A_GIGABYTE = 60
_LOOP = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
    for row in database.execute(f'SELECT * FROM "{table}"'):
        pass
"""


def run(bench: Bench) -> None:
    _growth(bench, "calls", write_calls, 2_000_000, MEMORY_LIMIT_MIB)
    _growth(bench, "open-ranges", write_open_ranges, 5_000, 1024)
    _pytorch(bench)
    _calls_beside_sqlite(bench)


def _analyze(bench: Bench, folder: Path) -> Job:
    lake = bench.folder / "traces-lake"
    return roclake(folder.name, "analyze", folder, "--lake", lake, clears=lake)


def _growth(bench: Bench, name: str, write, size: int, limit_mib: int) -> None:
    counts = [round(factor * size * bench.scale) for factor in (1, 10)]
    folders = [bench.generated(f"{name}-{n}", lambda to, n=n: write(to, n)) for n in counts]
    jobs = [_analyze(bench, folder) for folder in folders]
    small, large = bench.compare(f"Importing and analysing {name}, at two sizes", *jobs)
    bench.at_most(f"{name}: ten times the size, over the time", large.seconds / small.seconds, 11)
    bench.at_most(f"{name}: peak MiB", small.peak_mib, 1024)
    bench.at_most(f"{name}: peak MiB at ten times the size", large.peak_mib, limit_mib)
    lake = bench.folder / "traces-lake"
    outputs = [bench.folder / name for name in ("calls.parquet", "timeline.pftrace")]
    if write is write_calls:
        written = bench.compare(
            "Writing the larger run's calls",
            roclake("export", "export", "api_calls", "-o", outputs[0], "--lake", lake),
            roclake("timeline", "report", "-o", outputs[1], "--lake", lake),
        )
        bench.at_most("writing: peak MiB", max(each.peak_mib for each in written), limit_mib)
    for output in outputs:
        output.unlink(missing_ok=True)


def _calls_beside_sqlite(bench: Bench) -> None:
    count, lake = round(2_000_000 * bench.scale), bench.folder / "traces-lake"
    folder = bench.generated(f"calls-{count}", lambda to: write_calls(to, count))
    loop, ours = bench.compare(
        "Importing HIP calls with their arguments",
        Job("a bare sqlite3 loop", ("-c", _LOOP, *folder.glob("*.db"))),
        roclake("import", "import", folder, "--lake", lake, clears=lake),
    )
    bench.at_most("calls: the time over that of the loop", ours.seconds / loop.seconds, 2)


def _pytorch(bench: Bench) -> None:
    if not _TRACE.exists():
        print(f"\nNot run: the PyTorch benchmark needs {_TRACE.name} in ../shared")
        return
    times = max(1, round(_REPEATS_IN_A_GIGABYTE * bench.scale))
    write = partial(write_repeated_trace, trace=_TRACE, times=times)
    folder = bench.generated(f"pytorch-{times}", write)
    load = "import json, sys; json.load(open(sys.argv[1]))"
    parsed, ours = bench.compare(
        "A PyTorch trace",
        Job("json.load", ("-c", load, folder / "repeated.json")),
        _analyze(bench, folder),
    )
    bench.at_most("PyTorch: the time over that of json.load", ours.seconds / parsed.seconds, 1)
    bench.at_most("PyTorch: peak MiB", ours.peak_mib, MEMORY_LIMIT_MIB)
