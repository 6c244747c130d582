"""The history of 300 and of 3,000 analysed runs, which are copies of the sample."""

import os
import shutil
from pathlib import Path

from harness import Bench, Job, roclake

_SAMPLE = Path(__file__).resolve().parents[1] / "sample_traces/synthetic-mi300x"
_QUESTIONS = (
    ("duration",),
    ("duration", "--kernel", "stream_triad"),
    ("L2CacheHit", "--kernel", "stream_triad"),
)


def run(bench: Bench) -> None:
    counts = [round(count * bench.scale) for count in (300, 3000)]
    lakes = [bench.generated(f"history-{n}", lambda to, n=n: _write(bench, to, n)) for n in counts]
    for question in _QUESTIONS:
        name = f"history {' '.join(question)}"
        jobs = [roclake(lake.name, "history", *question, "--lake", lake) for lake in lakes]
        _, few, many = bench.compare(name, Job("importing Polars", ("-c", "import polars")), *jobs)
        bench.at_most(f"{name}: seconds", few.seconds, 3)
        bench.at_most(f"{name}: ten times the runs, over the time", many.seconds / few.seconds, 11)


def _write(bench: Bench, lake: Path, count: int) -> None:
    """A run's id is only in the names of its folders, so links to its files make another run."""
    bench.once(roclake("analyze", "analyze", _SAMPLE, "--run", "night-0", "--lake", lake))
    for folder in list(lake.glob("*/run_id=night-0")):
        for number in range(1, count):
            shutil.copytree(
                folder, folder.with_name(f"run_id=night-{number}"), copy_function=os.link
            )
