"""A synthetic rocprof-compute folder of any length, in the shape of a real MI300X recording."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl

TEMPLATE = Path(__file__).resolve().parents[2] / "shared" / "recordings" / "workload-mi300x"
_ROWS_AT_ONCE = 5_000
_LONG_COLUMNS = (
    *("GPU_ID", "GUID", "Correlation_Id", "Dispatch_ID", "Grid_Size", "Workgroup_Size"),
    *("LDS_Per_Workgroup", "Scratch_Per_Workitem", "Arch_VGPR", "Accum_VGPR", "SGPR"),
    *("Kernel_Name", "Start_Timestamp", "End_Timestamp", "Kernel_ID"),
)


def write_workload(folder: Path, dispatches: int, kernels: int = 50) -> None:
    """Each kernel does its own amount of work; each dispatch, and each cell, varies around it."""
    if not TEMPLATE.is_dir():
        sys.exit(f"this benchmark needs the real recording {TEMPLATE}")
    (folder / "perfmon").mkdir(parents=True, exist_ok=True)
    for path in (TEMPLATE / "sysinfo.csv", *TEMPLATE.glob("perfmon/*")):
        shutil.copyfile(path, folder / path.relative_to(TEMPLATE))
    random = np.random.default_rng(8)
    kernel = random.permutation(np.arange(dispatches) % kernels)
    work = 2 ** random.uniform(-1.5, 1.5, kernels)[kernel]
    duration = (14_000 * work * random.normal(1, 0.03, dispatches)).astype(np.int64)
    end = 716_165_268_000_000 + np.cumsum(duration + random.integers(5_000, 30_000, dispatches))
    launches = pl.DataFrame(
        {
            "Dispatch_ID": np.arange(dispatches),
            "Kernel_Name": [
                f"void stage_{k}<double>(double*, double*, int, int) (.kd)" for k in kernel
            ],
            "Grid_Size": 256 * (4096 * work).astype(np.int64),
            "Start_Timestamp": end - duration,
            "End_Timestamp": end,
        }
    )
    for path in sorted(TEMPLATE.glob("*.csv")):
        if path.name != "sysinfo.csv":
            template = pl.read_csv(path)
            with (folder / path.name).open("wb") as file:
                for at in range(0, dispatches, _ROWS_AT_ONCE):
                    own = slice(at, at + _ROWS_AT_ONCE)
                    rows = _noisy(template, launches[own], work[own], random)
                    rows.write_csv(file, include_header=at == 0)


def _noisy(
    template: pl.DataFrame, launches: pl.DataFrame, work: np.ndarray, random: np.random.Generator
) -> pl.DataFrame:
    rows = template[launches["Dispatch_ID"] % template.height]
    counters = [name for name, dtype in template.schema.items() if dtype == pl.Float64]
    scale = work * random.normal(1, 0.02, rows.height)
    noisy = [
        (rows[name] * (scale * random.normal(1, 0.01, rows.height))).round().cast(pl.Int64)
        for name in counters
    ]
    launches = launches.with_columns(pl.col("Dispatch_ID") + template["Dispatch_ID"][0])
    return rows.with_columns(*noisy, *(each for each in launches if each.name in rows.columns))


def write_long_workload(wide: Path, folder: Path) -> None:
    """Write a wide folder's values as rocprof-compute 3.6 does: a long file for each pass."""
    (folder / "perfmon").mkdir()
    shutil.copyfile(wide / "sysinfo.csv", folder / "sysinfo.csv")
    launches = pl.read_csv(wide / "timestamps.csv").with_columns(Kernel_ID=0, Correlation_Id=0)
    for number, listed in enumerate(sorted(wide.glob("perfmon/*.txt"))):
        own = wide / f"{listed.stem}.csv"
        rows = pl.scan_csv(own if own.exists() else wide / "pmc_perf.csv")
        wanted = {name.partition("[")[0] for name in listed.read_text().split()}
        names = [name for name in rows.collect_schema() if name.partition("[")[0] in wanted]
        if not names:
            continue
        values = rows.select(names).cast(pl.Float64).collect()
        values = values.rename({"SQ_ACCUM_PREV_HIRES": f"{listed.stem}_ACCUM"}, strict=False)
        name = f"pmc_perf_{listed.stem}_ACCUM" if own.exists() else listed.stem
        jobs = {"jobs": [{"pmc": values.columns}]}
        (folder / "perfmon" / f"{name}.yaml").write_text(json.dumps(jobs))
        guid = pl.lit(f"0001fa7a-e847-7847-a3ce-{number:012}")
        records = launches.with_columns(GUID=guid).select(_LONG_COLUMNS)
        records.lazy().with_columns(
            Counter_Name=pl.lit(values.columns),
            Counter_Value=values.select(pl.concat_list(pl.all())).to_series(),
        ).explode("Counter_Name", "Counter_Value").sink_csv(folder / f"results_{name}.csv")
