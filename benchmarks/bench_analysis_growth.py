"""Analysing ten times as much: memory should stay level, and time grow in step."""

import shutil
from functools import partial
from pathlib import Path

from bench_metrics import OPTIONS, metrics_lake
from harness import MEMORY_LIMIT_MIB, Bench, roclake
from synthetic_workload import write_workload

_DISK_NEEDED = 10e9


def run(bench: Bench) -> None:
    bench.folder.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(bench.folder).free < _DISK_NEEDED * bench.scale:
        print(f"\nNot run: analysis_growth needs {_DISK_NEEDED * bench.scale / 1e9:.0f} GB of disk")
        return
    sizes = (bench.scale, 10 * bench.scale)
    _compare(bench, "per-instance samples", [metrics_lake(bench, size) for size in sizes], *OPTIONS)
    counts = (round(10_000 * size) for size in sizes)
    lakes = [bench.generated(f"wide-{n}", partial(_import_workload, bench, n)) for n in counts]
    _compare(bench, "a workload folder", lakes)


def _import_workload(bench: Bench, dispatches: int, lake: Path) -> None:
    folder = bench.generated(
        f"workload-{dispatches}", partial(write_workload, dispatches=dispatches)
    )
    bench.once(roclake("import", "import", folder, "--lake", lake))


def _compare(bench: Bench, what: str, lakes: list[Path], *options: str) -> None:
    small, large = bench.compare(
        f"Analysing {what}, at two sizes",
        *(roclake(lake.name, "analyze", "--lake", lake, *options) for lake in lakes),
    )
    bench.at_most(f"{what}: ten times the size, over the time", large.seconds / small.seconds, 11)
    bench.at_most(f"{what}: peak MiB at ten times the size", large.peak_mib, MEMORY_LIMIT_MIB)
    bench.at_most(f"{what}: that over the peak at one", large.peak_mib / small.peak_mib, 1.5)
