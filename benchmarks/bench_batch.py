"""A batch over many small recordings: the first round, an idle one, and queries across the runs."""

import shutil
import sys
from functools import partial
from pathlib import Path

import polars as pl

from harness import MEMORY_LIMIT_MIB, Bench, Job, roclake
from sdk_recordings import write_csv


def _write_inbox(runs: int, folder: Path) -> None:
    for number in range(runs):
        (folder / f"job{number}").mkdir()
        write_csv(folder / f"job{number}", 20, kernels=5, seed=8 + number)


def run(bench: Bench) -> None:
    runs, lake = max(10, round(1000 * bench.scale)), bench.folder / "batch-lake"
    tenth, inbox = (
        bench.generated(f"inbox-{n}", partial(_write_inbox, n)) for n in (runs // 10, runs)
    )

    def batch(name: str, folder: Path, *options: object) -> Job:
        return roclake(name, "batch", folder, "--lake", lake, "--settle", 0, *options, clears=lake)

    _, few = bench.compare(
        f"A first round of {runs // 10} runs",
        batch("one process", tenth),
        batch("--jobs 2", tenth, "--jobs", 2),
    )
    first = bench.once(batch("first round", inbox, "--jobs", 2))
    print(f"  {runs:,} runs with --jobs 2, once: {first.seconds:.1f} s, {first.peak_mib:.0f} MiB")
    bench.at_most("time for ten times the runs", first.seconds / few.seconds, 11)
    bench.at_most("peak MiB", first.peak_mib, MEMORY_LIMIT_MIB)
    if pl.scan_parquet(lake / "analyses").select(pl.len()).collect().item() != runs:
        sys.exit(f"{lake} does not hold {runs} analyses")

    query = "select run_id, max(value) from kernel_metrics where metric = 'L2CacheHit' group by 1"
    _, idle, *_ = bench.compare(
        f"A lake of {runs:,} runs",
        Job("import polars", ("-c", "import polars")),
        roclake("an idle round", "batch", inbox, "--lake", lake),
        roclake("runs", "runs", "--lake", lake),
        roclake("sql over kernel_metrics", "sql", query, "--lake", lake),
    )
    bench.at_most("seconds of an idle round", idle.seconds, 3)
    shutil.rmtree(lake)
