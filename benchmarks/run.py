"""Runs the benchmarks: each `bench_NAME.py` here has a function `run(bench)`."""

import argparse
import importlib
import tempfile
from pathlib import Path

from harness import Bench


def main() -> None:
    names = [
        p.stem.removeprefix("bench_") for p in sorted(Path(__file__).parent.glob("bench_*.py"))
    ]
    parser = argparse.ArgumentParser(description="Time roclake beside its baselines.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(names)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every input's size")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the generated inputs")
    options = parser.parse_args()
    if unknown := set(options.names) - set(names):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")
    missed = []
    for name in options.names or names:
        with tempfile.TemporaryDirectory(prefix="roclake-bench-") as scratch:
            bench = Bench((options.keep or Path(scratch)).resolve(), options.repeats, options.scale)
            importlib.import_module(f"bench_{name}").run(bench)
        missed += [f"{name}: {line}" for line in bench.missed]
    print("\nMissed:" if missed else "\nEvery target was met.", *missed, sep="\n  ")


if __name__ == "__main__":
    main()
