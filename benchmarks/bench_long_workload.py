"""The workload as a long file for each pass, beside Polars converting those straight to Parquet."""

from functools import partial

from bench_workload import check_totals, workload_folder
from harness import Bench, Job, roclake
from synthetic_workload import write_long_workload

_CONVERT = """
import pathlib, polars, sys
for file in pathlib.Path(sys.argv[1]).glob("results_*.csv"):
    polars.scan_csv(file).sink_parquet(f"{sys.argv[2]}/{file.stem}.parquet", mkdir=True)
"""


def run(bench: Bench) -> None:
    wide = workload_folder(bench)
    folder = bench.generated(f"long-{wide.name}", partial(write_long_workload, wide))
    lake, converted = bench.folder / "long-lake", bench.folder / "long-converted"
    size = sum(file.stat().st_size for file in folder.glob("*.csv"))
    polars, whole, again = bench.compare(
        f"The folder {folder.name} ({size / 1e9:.1f} GB)",
        Job("Polars, straight to Parquet", ("-c", _CONVERT, folder, converted), clears=converted),
        roclake("import and analyse", "analyze", folder, "--lake", lake, clears=lake),
        roclake("analyse again", "analyze", "--lake", lake),
    )
    check_totals(wide / "pmc_perf.csv", lake)
    importing = whole.seconds - again.seconds
    bench.at_most("the import over Polars", importing / polars.seconds, 2)
    bench.at_most("peak MiB", whole.peak_mib, 1024)
