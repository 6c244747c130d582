"""What `roclake.record` adds to a hip-python call, against the same calls untraced.

    python benchmarks/record_overhead.py [--calls N] [--rounds N]

It needs a HIP runtime and no GPU. With a GPU, hide it (HIP_VISIBLE_DEVICES=-1): the addresses are
made up. A traced round is a whole `record` block, so it includes starting the run, formatting,
the typed columns and writing Parquet. CPU time is that of all threads.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable

from hip import hip
from roclake.api.recording.record import record

BASE = 0x7F00_0000_0000


# No two calls have the same arguments, so that no cache flatters the result.
def malloc(calls: int) -> None:
    for number in range(calls):
        hip.hipMalloc(number)


def copy(calls: int) -> None:
    kind, stream = hip.hipMemcpyKind.hipMemcpyHostToDevice, hip.ihipStream_t.fromObj(BASE)
    for number in range(calls):
        hip.hipMemcpyAsync(BASE + number, BASE - number, number, kind, stream)


def module_launch(calls: int) -> None:
    for number in range(calls):
        hip.hipModuleLaunchKernel(BASE, number, 1, 1, 256, 1, 1, 0, None, None, None)


def launch(calls: int) -> None:
    blocks, workgroup = hip.dim3(1, 1, 1), hip.dim3(256, 1, 1)
    for number in range(calls):
        blocks.x = number
        hip.hipLaunchKernel(BASE, blocks, workgroup, None, 0, None)


def copy_3d(calls: int) -> None:
    parameters = hip.hipMemcpy3DParms()
    extent = parameters.extent
    for number in range(calls):
        extent.width = number
        hip.hipMemcpy3D(parameters)


CASES = {
    "hipMalloc": malloc,
    "hipMemcpyAsync": copy,
    "hipModuleLaunchKernel": module_launch,
    "hipLaunchKernel": launch,
    "hipMemcpy3D": copy_3d,
}


def timed(work: Callable[[int], None], calls: int, lake: str | None) -> tuple[float, float]:
    """Wall and CPU microseconds a call."""
    wall, cpu = time.perf_counter(), time.process_time()
    if lake is None:
        work(calls)
    else:
        with record(lake):
            work(calls)
    return (time.perf_counter() - wall) * 1e6 / calls, (time.process_time() - cpu) * 1e6 / calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if hip.hipGetDeviceCount()[1]:
        sys.exit("a GPU is visible, and the addresses are made up: set HIP_VISIBLE_DEVICES=-1")
    heads = ("untraced CPU", "added CPU", "added wall", "added CPU, median")
    print(f"{'µs a call, best round':22}", *(f"{head:>13}" for head in heads))
    with tempfile.TemporaryDirectory() as lake:
        for name, work in CASES.items():
            timed(work, 1000, lake)
            rounds = [
                (timed(work, options.calls, None), timed(work, options.calls, lake))
                for _ in range(options.rounds)
            ]
            # Other work on the machine only ever adds time, so the best of each is the fairest.
            bare_wall, bare_cpu = (min(bare[clock] for bare, _ in rounds) for clock in (0, 1))
            wall, cpu = (min(traced[clock] for _, traced in rounds) for clock in (0, 1))
            median = statistics.median(traced[1] - bare[1] for bare, traced in rounds)
            figures = bare_cpu, cpu - bare_cpu, wall - bare_wall, median
            print(f"{name:22}", *(f"{figure:13.1f}" for figure in figures))
        print(f"an empty block takes {timed(lambda _: None, 1, lake)[0] / 1000:.0f} ms")


if __name__ == "__main__":
    main()
