"""Runs of awkward shapes, each beside one of a tenth of its size: no cliff in time or memory."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from harness import MEMORY_LIMIT_MIB, Bench, roclake
from metric_set import PASSES
from synthetic_run import SyntheticRun

_FEW = ("GRBM_COUNT", "GRBM_GUI_ACTIVE", "SQ_WAVES", "SQ_INSTS_VALU", "TCC_HIT", "TCC_MISS")
_LINEAR = 11
"""Ten times the work may take so many times as long."""


def _dispatches(count: int, lake: Path) -> None:
    SyntheticRun([{name: PASSES[0][name] for name in _FEW}], count, per_instance=False).write(lake)


def _kernels(count: int, lake: Path) -> None:
    SyntheticRun(PASSES, 3 * count, kernels=count, per_instance=False).write(lake)


def _runs(count: int, lake: Path) -> None:
    for seed in range(count):
        SyntheticRun(PASSES, 20 + seed % 11, kernels=5, seed=seed).write(lake, f"job-{seed:04}")


def run(bench: Bench) -> None:
    _case(bench, "dispatches", 1_000_000, _dispatches, "kernel_summary", pl.sum("calls"))
    _case(bench, "kernels", 10_000, _kernels, "findings", pl.n_unique("kernel_name"))
    _case(bench, "runs", 1_000, _runs, "kernel_metrics", pl.n_unique("run_id"))


def _case(
    bench: Bench,
    what: str,
    size: int,
    write: Callable[[int, Path], None],
    table: str,
    counted: pl.Expr,
) -> None:
    tenth = max(1, round(size * bench.scale / 10))
    lakes = {n: bench.generated(f"{what}-{n}", partial(write, n)) for n in (tenth, 10 * tenth)}
    small, large = bench.compare(
        f"Many {what}, with the whole catalogue",
        *(roclake(f"{n:,} {what}", "analyze", "--lake", lake) for n, lake in lakes.items()),
    )
    for n, lake in lakes.items():
        if (found := pl.scan_parquet(lake / table).select(counted).collect().item()) != n:
            sys.exit(f"{table} has {found:,} {what} of {n:,}")
    bench.at_most(f"time for ten times the {what}", large.seconds / small.seconds, _LINEAR)
    bench.at_most("peak MiB", large.peak_mib, MEMORY_LIMIT_MIB)
