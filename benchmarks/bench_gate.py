"""How often `duration>5%` fails on a real trace's unchanged steps, and on slowed ones."""

import sys
import tempfile
import warnings
from itertools import combinations
from pathlib import Path

import roclake
from harness import Bench

_ROOT = Path(__file__).resolve().parents[1]
_RECORDINGS = _ROOT.parent / "shared/recordings"
_STEPS, _MAX_WINDOWS = 44, 8
# These are an attention kernel, a GEMM, a reduction, and an elementwise kernel of 4 µs.
_SLOWED = ("bwd_kernel_fuse", "Cijk_Ailk_Bljk_BBS", "reduce_kernel<128", "bfloat16_copy_kernel")

sys.path.append(str(_ROOT / "tests"))
from support.step_windows import store_window, training_steps  # noqa: E402


def run(bench: Bench) -> None:
    if not _RECORDINGS.exists():
        print("\nNot run: the gate's rates need json-gfx950-ktrace in ../shared")
        return
    warnings.simplefilter("ignore", roclake.errors.RoclakeWarning)
    steps = training_steps(_RECORDINGS)
    print("\nFailures of duration>5%, with one baseline run and with all the other windows")
    for size in (2, 3, 5, 10):
        windows = range(min(_MAX_WINDOWS, _STEPS // size))
        with tempfile.TemporaryDirectory() as lake:
            for n in windows:
                store_window(steps, size, n, f"w{n}", lake=lake, tags={"window": n})
            for index, kernel in enumerate((None, *_SLOWED)):
                for n in windows:
                    store_window(steps, size, n, f"new{index}-{n}", kernel, lake=lake)
                pairs, against_all = _failures(lake, windows, f"new{index}", kernel)
                counts = (f"{sum(each)} of {len(each)}" for each in (pairs, against_all))
                print(f"  {size:>2} steps, {kernel or 'unchanged':<22}", *counts, sep="  ")
                if size == 5 and index == 0:
                    bench.at_most("unchanged pairs that fail", sum(pairs), 4)
                    bench.at_most("unchanged windows that fail", sum(against_all), 1)
                if size == 5 and index == 1:
                    bench.at_least("slowed pairs that fail", sum(pairs), 24)
                    bench.at_least("slowed windows that fail", sum(against_all), 8)


def _failures(lake: str, windows: range, prefix: str, kernel: str | None) -> list[list[bool]]:
    """A slowdown counts as caught only if the slowed kernel is one that fails."""

    def fails(bases: list[int], new: int) -> bool:
        base = ",".join(f"window={n}" for n in bases)
        options = {"lake": lake, "last": len(bases), "fail_on": "duration>5%"}
        failed = roclake.compare_runs(base, f"{prefix}-{new}", **options).filter(gate_passed=False)
        return any((kernel or "") in (name or "") for name in failed["kernel_name"])

    return [
        [fails([base], new) for base, new in combinations(windows, 2)],
        [fails([n for n in windows if n != new], new) for new in windows],
    ]
