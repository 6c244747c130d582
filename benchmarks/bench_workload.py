"""Importing and analysing a rocprof-compute folder, beside only reading its largest file."""

import sys
from pathlib import Path

import polars as pl

from harness import Bench, Job, roclake
from synthetic_workload import write_workload

_READ_CSV = "import polars, sys; polars.read_csv(sys.argv[1])"


def workload_folder(bench: Bench) -> Path:
    dispatches = round(10_000 * bench.scale)
    return bench.generated(f"workload-{dispatches}", lambda f: write_workload(f, dispatches))


def run(bench: Bench) -> None:
    folder = workload_folder(bench)
    table, lake = folder / "pmc_perf.csv", bench.folder / "workload-lake"
    read, imported, whole, again = bench.compare(
        f"The folder {folder.name} ({table.stat().st_size / 1e6:.0f} MB)",
        Job("polars.read_csv", ("-c", _READ_CSV, table)),
        roclake("import", "import", folder, "--lake", lake, clears=lake),
        roclake("import and analyse", "analyze", folder, "--lake", lake, clears=lake),
        roclake("analyse again", "analyze", "--lake", lake),
    )
    check_totals(table, lake)
    bench.at_most("import and analysis over read_csv", whole.seconds / read.seconds, 4.5)
    bench.at_most("analysing again over read_csv", again.seconds / read.seconds, 1.5)
    peak = max(each.peak_mib for each in (imported, whole, again))
    bench.at_most("peak MiB", peak, 1024)
    bare, *questions = bench.compare(
        "A question about that workload",
        Job("importing Polars", ("-c", "import polars")),
        roclake("kernel", "kernel", 1, "--lake", lake),
        roclake("eval", "eval", "L2CacheHit", "--lake", lake),
    )
    slowest = max(each.seconds for each in questions)
    bench.at_most("a question over importing Polars", slowest / bare.seconds, 4)


def check_totals(table: Path, lake: Path) -> None:
    """Every channel's total, and that of each block's sum, is the table's."""
    totals = pl.scan_csv(table).select(pl.col(r"^.*(\[\d+\]|_sum)$").sum()).collect()
    name = pl.when(pl.col("counter").str.ends_with("_sum")).then("counter")
    stored = (
        pl.scan_parquet(lake / "counter_samples")
        .group_by("counter", "position")
        .agg(pl.sum("value"))
        .select(name.otherwise(pl.format("{}[{}]", "counter", "position")), "value")
        .collect(engine="streaming")
    )
    if wrong := totals.row(0, named=True).items() - set(stored.rows()):
        sys.exit(f"the lake differs from {table} in {min(wrong)[0]} and {len(wrong) - 1} more")
