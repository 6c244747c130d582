"""The time and size of both reports, for a large synthetic run."""

import random
from functools import partial
from pathlib import Path

import polars as pl

from harness import Bench, roclake

_COUNTERS = ("TCC_HIT", "TCC_MISS", "GRBM_GUI_ACTIVE", "SQ_ACTIVE_INST_VALU")
_LONG_EVERY = 10


def kernel_names(count: int) -> pl.Series:
    """Templates of about 300 characters; every tenth has about 5,000."""
    seeded = random.Random(0)

    def name(number: int) -> str:
        parts = 12 if number % _LONG_EVERY else 200
        sizes = (2 ** seeded.randrange(9) for _ in range(parts))
        arguments = ", ".join(f"ck::Sequence<{size}, {seeded.randrange(4)}, 1>" for size in sizes)
        return f"void ck::kernel_{number}<{arguments}>(float const*, float*, int)"

    return pl.Series([name(number) for number in range(count)])


def write_recording(folder: Path, dispatches: int, kernels: int) -> None:
    """A kernel trace in which each long name is launched once, and counters for each kernel."""
    number = pl.int_range(dispatches, eager=True)
    repeat = number % kernels
    short = repeat + (repeat % _LONG_EVERY == 0).cast(pl.Int64)
    which = number.zip_with(number < kernels, short.clip(0, kernels - 1))
    start = 10**12 + number * 20_000
    rows = pl.DataFrame(
        {
            "Dispatch_Id": number + 1,
            "Correlation_Id": number + 1,
            "Kernel_Name": kernel_names(kernels).gather(which),
            "Start_Timestamp": start,
            "End_Timestamp": start + 2000 + which % 9973,
        }
    ).with_columns(Agent_Id=pl.lit("Agent 1"), Queue_Id=1, Thread_Id=1)
    axes = {
        f"{key}_{a}": 256 if a == "X" else 1
        for key in ("Grid_Size", "Workgroup_Size")
        for a in "XYZ"
    }
    rows.with_columns(Kind=pl.lit("KERNEL_DISPATCH"), **axes).write_csv(
        folder / "1_kernel_trace.csv"
    )
    counted = rows.head(kernels).with_columns(Process_Id=1, Grid_Size=256, Workgroup_Size=256)
    pl.concat(
        counted.with_columns(
            Counter_Name=pl.lit(name), Counter_Value=pl.col("Dispatch_Id") * step % 997 + 10.0**4
        )
        for step, name in enumerate(_COUNTERS, 3)
    ).write_csv(folder / "1_counter_collection.csv")


def run(bench: Bench) -> None:
    dispatches, kernels = (max(10, round(n * bench.scale)) for n in (1_000_000, 10_000))
    write = partial(write_recording, dispatches=dispatches, kernels=kernels)
    recording, lake = (
        bench.generated(f"long-names-{dispatches}", write),
        bench.folder / "report-lake",
    )
    gpu = ("cu_count=304", "simd_count=1216", "num_xcc=8", "max_engine_clk_fcompute=2100")
    described = ("--arch", "gfx942", *(f"--property={each}" for each in gpu))
    reports = [bench.folder / name for name in ("large.html", "large.pftrace")]
    bench.compare(
        f"Reports of {dispatches:,} dispatches and {kernels:,} long kernel names",
        roclake(
            "import and analysis", "analyze", recording, *described, "--lake", lake, clears=lake
        ),
        *(roclake(file.name, "report", "-o", file, "--lake", lake) for file in reports),
    )
    for file in reports:
        print(f"  {file.name} has {file.stat().st_size / 1e6:.1f} MB")
