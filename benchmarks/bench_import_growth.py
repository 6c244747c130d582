"""Importing ten times as much: memory should stay level, and time grow in step."""

import shutil
from functools import partial

from harness import MEMORY_LIMIT_MIB, Bench, roclake
from sdk_recordings import SIZES
from synthetic_workload import write_workload

# The largest input, and the import's scratch files.
_DISK_NEEDED = 20e9


def run(bench: Bench) -> None:
    bench.folder.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(bench.folder).free < _DISK_NEEDED * bench.scale:
        print(f"\nNot run: import_growth needs {_DISK_NEEDED * bench.scale / 1e9:.0f} GB of disk")
        return
    lake = bench.folder / "import-lake"
    for write, size in {write_workload: 10_000, **SIZES}.items():
        name, usual = write.__name__.removeprefix("write_"), round(size * bench.scale)
        folders = [
            bench.generated(f"{name}-{count}", partial(write, dispatches=count))
            for count in (usual, 10 * usual)
        ]
        small, large = bench.compare(
            f"Importing {name}, at two sizes",
            *(roclake(f.name, "import", f, "--lake", lake, clears=lake) for f in folders),
        )
        shutil.rmtree(folders[1])
        bench.at_most(
            f"{name}: ten times the size, over the time", large.seconds / small.seconds, 11
        )
        bench.at_most(f"{name}: peak MiB at ten times the size", large.peak_mib, MEMORY_LIMIT_MIB)
        bench.at_most(f"{name}: that over the peak at one", large.peak_mib / small.peak_mib, 1.5)
