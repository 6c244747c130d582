"""Synthetic PyTorch traces, laid out as Kineto writes them. Times are in microseconds."""

import gzip
import json

import roclake

T0 = 3_743_411_000_000
MAIN, AUTOGRAD = 100, 101
RCCL = "ncclDevKernel_Generic(ncclDevKernelArgsStorage<4096ul>)"
MI300X = {"id": 0, "name": "AMD Instinct MI300X", "warpSize": 64, "numSms": 304}


class Trace:
    def __init__(self, rank=None, shift=0, **members):
        self.events, self._origin = [], T0 + shift
        ranks = {} if rank is None else {"distributedInfo": {"rank": rank, "world_size": 8}}
        self.members = {"schemaVersion": 1, "deviceProperties": [MI300X], **ranks, **members}

    def event(self, category, name, start, end, thread, pid=MAIN, **arguments):
        self.events.append(
            {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": thread}
            | {"ts": self._origin + start, "dur": end - start, "args": arguments}
        )
        return self

    def annotation(self, name, start, end, thread=MAIN, **arguments):
        return self.event("user_annotation", name, start, end, thread, **arguments)

    def operator(self, name, start, end, thread=MAIN, **arguments):
        return self.event("cpu_op", name, start, end, thread, **arguments)

    def call(self, name, start, end, thread=MAIN):
        return self.event(
            "cuda_runtime", name, start, end, thread, correlation=len(self.events) + 1
        )

    def kernel(self, name, start, end, launch=0, thread=MAIN, category="kernel", **arguments):
        """`launch` is when its call began, which takes a microsecond. None records no call."""
        ids = {"correlation": len(self.events) + 1, "device": 2, "stream": 0}
        if launch is not None:
            self.call("hipLaunchKernel", launch, launch + 1, thread)
        return self.event(category, name, start, end, 0, pid=2, **ids, **arguments)

    def copy(self, start, end, launch=0):
        return self.kernel(
            "Memcpy HtoD (Host -> Device)", start, end, launch, category="gpu_memcpy"
        )

    def document(self):
        return self.members | {"traceEvents": self.events}

    def save(self, folder, name="trace.json"):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(self.document(), indent=1))
        return folder / name


def analyse_times(path, **options):
    """Analyse a recording without the catalogue, which takes most of the time."""
    return roclake.analyze_runs(path, metrics="duration_ns", only=True, **options)


def real_trace(shared, name):
    """Return the first file of a real set, and its text."""
    file = min((shared / "more-recordings" / name).iterdir())
    return file, gzip.decompress(file.read_bytes()).decode()
