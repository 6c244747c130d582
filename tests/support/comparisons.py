import tempfile
from pathlib import Path

import roclake
from support.synthetic import Launch, Process, write_json


def store(name, launches, **process):
    """Imports launches as a run of that name."""
    with tempfile.TemporaryDirectory() as folder:
        roclake.import_recordings(write_json(Path(folder), Process(launches, **process)), run=name)


def timed(*durations, kernel="kernel", **more):
    return [Launch(kernel, duration=duration, **more) for duration in durations]


def cached(hits, misses, **more):
    return Launch(counters={"TCC_HIT_sum": hits, "TCC_MISS_sum": misses}, **more)


def row_of(metric, **options):
    rows = roclake.compare_runs("base", "new", **options).filter(metric=metric)
    assert rows.height == 1
    return rows.row(0, named=True)
