"""Importing rocprofv3's formats, beside the least that a library must do with the same file."""

import json
import sqlite3
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import polars as pl

from harness import MEMORY_LIMIT_MIB, Bench, Job, Timing, roclake
from sdk_recordings import COUNTERS, SIZES, rocpd_table, write_csv, write_json, write_rocpd

Totals = dict[str, tuple[int, float]]
"""The count and the sum of each counter's values."""

_CONVERT = "import polars, sys; polars.scan_csv(sys.argv[1]).sink_parquet(sys.argv[2])"
_LOAD = "import json, os, sys; tree = json.load(open(sys.argv[1])); os._exit(0)"
_LOOP = f"""
import sqlite3, sys
for row in sqlite3.connect(sys.argv[1]).execute(
    "SELECT event_id, pmc_id, value FROM {rocpd_table("pmc_event")}"
):
    pass
"""


def run(bench: Bench) -> None:
    usual, ours = _beside_polars(bench, "csv", write_csv, SIZES[write_csv])
    bench.at_most("CSV import over Polars' conversion", ours.seconds / usual.seconds, 2)
    _json(bench)
    _rocpd(bench)

    def write_few(folder: Path, dispatches: int) -> None:
        write_csv(folder, dispatches, counters=COUNTERS[:2])

    polars, many = _beside_polars(bench, "csv-2-counters", write_few, 1_000_000)
    bench.at_most("many dispatches: import over conversion", many.seconds / polars.seconds, 3)

    def write_varied(folder: Path, dispatches: int) -> None:
        write_csv(folder, dispatches, kernels=10_000)

    _, varied = _beside_polars(bench, "csv-10000-kernels", write_varied, SIZES[write_csv])
    bench.at_most("10,000 kernels over 50", varied.seconds / ours.seconds, 1.5)
    _small_runs(bench)


def _beside_polars(
    bench: Bench, name: str, write: Callable[[Path, int], None], dispatches: int
) -> tuple[Timing, Timing]:
    path, converted = _recording(bench, name, write, dispatches), bench.folder / "csv.parquet"
    timings = _compare(bench, path, Job("Polars, to Parquet", ("-c", _CONVERT, path, converted)))
    rows = pl.scan_parquet(converted).select(counter="Counter_Name", value="Counter_Value")
    _check(bench, path, _totals(rows))
    return timings


def _json(bench: Bench) -> None:
    path = _recording(bench, "json", write_json, SIZES[write_json])
    load, ours = _compare(bench, path, Job("json.load", ("-c", _LOAD, path)))
    counts, sums = Counter(), Counter()

    def add_up(record: dict) -> dict | None:
        if "counter_id" not in record:
            return record
        counts[record["counter_id"]["handle"]] += 1
        sums[record["counter_id"]["handle"]] += record["value"]
        return None

    (process,) = json.loads(path.read_text(), object_hook=add_up)["rocprofiler-sdk-tool"]
    handles = {counter["name"]: counter["id"]["handle"] for counter in process["counters"]}
    _check(bench, path, {name: (counts[handle], sums[handle]) for name, handle in handles.items()})
    bench.at_least("json.load over JSON import", load.seconds / ours.seconds, 2)


def _rocpd(bench: Bench) -> None:
    path = _recording(bench, "rocpd", write_rocpd, SIZES[write_rocpd])
    loop, ours = _compare(bench, path, Job("sqlite3 loop", ("-c", _LOOP, path)))
    with closing(sqlite3.connect(path)) as db:
        rows = db.execute(
            f"SELECT name, count(*), sum(value) FROM {rocpd_table('pmc_event')} "
            f"JOIN {rocpd_table('info_pmc')} AS counter ON counter.id = pmc_id GROUP BY pmc_id"
        )
        _check(bench, path, {name: (count, total) for name, count, total in rows})
    bench.at_most("rocpd import over the loop", ours.seconds / loop.seconds, 1)


def _small_runs(bench: Bench) -> None:
    """Each has 20 dispatches. All are given to one command, which has to tell them apart."""

    def write(folder: Path, runs: int) -> None:
        for number in range(runs):
            (folder / f"run{number}").mkdir()
            write_csv(folder / f"run{number}", 20, kernels=5, seed=8 + number)

    few, lake, jobs = max(round(100 * bench.scale), 1), bench.folder / "import-lake", []
    for runs in (few, 10 * few):
        folder = bench.generated(f"csv-{runs}-runs", lambda f, runs=runs: write(f, runs))
        jobs.append(roclake(f"import {runs:,} runs", "import", folder, "--lake", lake, clears=lake))
    some, all_ = bench.compare("Small runs", *jobs)
    rows = pl.scan_csv(folder / "*" / "*_counter_collection.csv")
    expected = _totals(rows.select(counter="Counter_Name", value="Counter_Value"))
    if _totals(pl.scan_parquet(lake / "counter_samples")) != expected:
        sys.exit(f"the lake differs from {folder}")
    print(f"  {1000 * (all_.seconds - some.seconds) / (9 * few):.0f} ms for each further run")
    bench.at_most("ten times the runs, over the time", all_.seconds / some.seconds, 11)
    bench.at_most("peak MiB", all_.peak_mib, MEMORY_LIMIT_MIB)


def _recording(
    bench: Bench, name: str, write: Callable[[Path, int], None], dispatches: int
) -> Path:
    """The large file of a generated folder."""
    count = round(dispatches * bench.scale)
    folder = bench.generated(f"{name}-{count}", lambda folder: write(folder, count))
    return max(folder.iterdir(), key=lambda path: path.stat().st_size)


def _compare(bench: Bench, path: Path, baseline: Job) -> tuple[Timing, Timing]:
    lake = bench.folder / "import-lake"
    theirs, ours = bench.compare(
        f"{path.parent.name} dispatches ({path.stat().st_size / 1e6:,.0f} MB)",
        baseline,
        roclake("import", "import", path.parent, "--lake", lake, clears=lake),
    )
    bench.at_most("peak MiB", ours.peak_mib, MEMORY_LIMIT_MIB)
    return theirs, ours


def _totals(rows: pl.LazyFrame) -> Totals:
    """The values are whole numbers, so their sums are exact in any order."""
    totals = rows.group_by("counter").agg(pl.len(), pl.sum("value")).collect(engine="streaming")
    return {counter: (count, total) for counter, count, total in totals.iter_rows()}


def _check(bench: Bench, path: Path, expected: Totals) -> None:
    lake = bench.folder / "import-lake"
    if _totals(pl.scan_parquet(lake / "counter_samples")) != expected:
        sys.exit(f"the lake differs from {path}")
    stored = sum(file.stat().st_size for file in lake.rglob("*.parquet"))
    bench.at_most("size in the lake over the file's", stored / path.stat().st_size, 0.2)
