"""A synthetic rocprof-compute folder of any length, in the shape of a real MI300X recording."""

import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl

TEMPLATE = Path(__file__).resolve().parents[2] / "shared" / "recordings" / "workload-mi300x"
_ROWS_AT_ONCE = 5_000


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
