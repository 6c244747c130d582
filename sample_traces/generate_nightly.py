"""Write an inbox of synthetic nightly kernel traces, and the trace of a pull request."""

import argparse
import csv
from pathlib import Path
from random import Random

NIGHTS, STEPS = 12, 20
RETUNED_ON = 8
"""From this night on, the GEMM has another tile size and is a quarter slower."""
HEADINGS = [
    *("Kind", "Agent_Id", "Dispatch_Id", "Kernel_Name", "Start_Timestamp", "End_Timestamp"),
    *(f"{what}_Size_{axis}" for what in ("Workgroup", "Grid") for axis in "XYZ"),
]


def kernels(night: int, attention_us: float) -> dict[str, float]:
    gemm = {"gemm<256, 64>": 500} if night >= RETUNED_ON else {"gemm<128, 128>": 400}
    return {**gemm, "attention_forward": attention_us, "layer_norm": 40}


def write_trace(folder: Path, night: int, attention_us: float = 300) -> None:
    """Each kernel's time varies by 1 % between runs, and by 2 % between launches."""
    rng, now = Random(night), 10**12
    means = {name: us * rng.gauss(1, 0.01) for name, us in kernels(night, attention_us).items()}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "roclake.toml").write_text(f'[tags]\ncommit = "{rng.getrandbits(28):07x}"\n')
    with (folder / "synthetic_kernel_trace.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(HEADINGS)
        for number, (name, us) in enumerate(STEPS * list(means.items()), 1):
            start, now = now + 5000, now + 5000 + round(1000 * us * rng.gauss(1, 0.02))
            shape = (256, 1, 1, 65536, 1, 1)
            rows.writerow(["KERNEL_DISPATCH", "Agent 1", number, name, start, now, *shape])


def write_example(folder: Path) -> None:
    for night in range(1, NIGHTS + 1):
        write_trace(folder / f"inbox/toy/main/2026-03-{night:02}", night)
    write_trace(folder / "pull-request", NIGHTS + 1, attention_us=345)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    write_example(parser.parse_args().folder)
