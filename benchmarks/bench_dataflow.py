"""The read/write tracer, on a synthetic program of a million calls and on a kernel graph."""

import json
from pathlib import Path

import polars as pl

from harness import Bench, Job, roclake
from roclake import analyze_runs, read_table
from roclake.collect.live.live_run import LiveRun
from roclake.hip.argument_lists import argument_lists
from roclake.hip.columns import with_typed_columns
from roclake.lake.storage.store import Store

STREAMS, CHUNK, BUFFER = 8, 4096, 2**20
BATCH = 100_000


class Recorder:
    def __init__(self, lake: Path) -> None:
        self.live = LiveRun(Store(lake), name="pipeline", stem="pipeline", command=None)
        self.count = 0
        self._functions: list[str] = []
        self._lengths: list[int] = []
        self._entries: list[tuple[str, str, str]] = []

    def call(self, function: str, *values: object, stream=None, event=None, made=None) -> None:
        entries = [("value", "int", str(value)) for value in values]
        handles = [("stream", "hipStream_t", stream), ("event", "hipEvent_t", event)]
        handles.append(("*value", "void*", made))
        entries += [(name, type, hex(each)) for name, type, each in handles if each is not None]
        self._functions.append(function)
        self._lengths.append(len(entries))
        self._entries += entries
        self.count += 1
        if len(self._functions) == BATCH:
            self.flush()

    def flush(self) -> None:
        if not self._functions:
            return
        entries = pl.DataFrame(self._entries, ["name", "type", "value"], orient="row")
        start = pl.int_range(self.count - len(self._functions), self.count, eager=True) * 1000
        calls = pl.DataFrame(
            {
                "call": start // 1000,
                "function": self._functions,
                "args": argument_lists(*entries, pl.Series(self._lengths)),
                "start_ns": start,
                "end_ns": start + 500,
            }
        ).with_columns(domain=pl.lit("HIP"), status=0, thread_id=1)
        self.live.add_calls(0, 1, with_typed_columns(calls))
        self._functions, self._lengths, self._entries = [], [], []


def write_program(lake: Path, calls: int) -> None:
    """Each stream uploads, launches, hands a chunk to the next, and downloads. One pair races."""
    program, streams = Recorder(lake), [0x1000 + 0x100 * n for n in range(STREAMS)]
    device, pinned = ([base + n * BUFFER for n in range(STREAMS)] for base in (2**46, 2**45))
    for n, stream in enumerate(streams):
        program.call("hipStreamCreateWithFlags", "0x10", 1, made=stream)
        program.call("hipMalloc", "0x10", BUFFER, made=device[n])
        program.call("hipHostMalloc", "0x10", BUFFER, 0, made=pinned[n])
    turn = 0
    while program.count < calls:
        n, offset = turn % STREAMS, turn // STREAMS % 128 * 2 * CHUNK
        here, there = streams[n], streams[(n + 1) % STREAMS]
        own, handed = hex(device[n] + offset), hex(device[(n + 1) % STREAMS] + offset + CHUNK)
        program.call("hipMemcpyAsync", own, hex(pinned[n] + offset), CHUNK, 1, stream=here)
        program.call("hipLaunchKernel", "0x20", "{1,1,1}", "{64,1,1}", "0x30", 0, stream=here)
        program.call("hipMemcpyAsync", handed, own, CHUNK, 3, stream=here)
        program.call("hipEventRecord", stream=here, event=here + 1)
        program.call("hipStreamWaitEvent", stream=there, event=here + 1)
        program.call(
            "hipMemcpyAsync", hex(pinned[n] + offset + CHUNK), handed, CHUNK, 2, stream=there
        )
        turn += 1
        if turn % 64 == 0:
            program.call("hipDeviceSynchronize")
    program.call("hipDeviceSynchronize")
    for stream in streams[:2]:
        program.call("hipMemsetAsync", hex(device[0]), 0, CHUNK, stream=stream)
    for address in (*device, *pinned):
        program.call("hipFree", hex(address))
    program.flush()
    program.live.close()
    analyze_runs(lake=lake)


def write_graph(folder: Path, size: int) -> None:
    """Loops nested `size` deep, each with an assignment that reads the one outside it."""
    elements, incidence, connections = [], [], []
    for n in range(size):
        loop, assign, body, sequence = range(4 * n + 1, 4 * n + 5)
        read = {"type": "DataFlowTag", "tag": max(n, 1)}
        elements += [
            {"id": loop, "type": "Node.ForLoopOp", "condition": read},
            {"id": assign, "type": "Node.Assign", "expression": read},
            {"id": body, "type": "Edge.Body"},
        ]
        pairs = [(loop, body), (body, assign)]
        if n:
            elements.append({"id": sequence, "type": "Edge.Sequence"})
            pairs += [(assign - 4, sequence), (sequence, loop)]
        incidence += [{"src": source, "dst": target} for source, target in pairs]
        destination = {"type": "NaryArgument", "argument": "DEST"}
        connections.append({"control": assign, "coordinate": n + 1, "connection": destination})
    coordinates = [{"id": n + 1, "type": "Node.VGPR"} for n in range(size)]
    graph = {
        "control": {"elements": elements, "incidence": incidence},
        "coordinates": {"elements": coordinates, "incidence": []},
        "mapper": {"connections": connections},
    }
    (folder / "graph.yaml").write_text(json.dumps(graph, indent=1))


def run(bench: Bench) -> None:
    calls, depth = int(1_000_000 * bench.scale), int(40_000 * bench.scale)
    lakes = {
        size: bench.generated(f"dataflow-{size}", lambda lake, size=size: write_program(lake, size))
        for size in (calls // 4, calls)
    }
    quarter, whole = bench.compare(
        f"dataflow on {STREAMS} streams",
        *(roclake(f"{size:,} calls", "dataflow", "--lake", lake) for size, lake in lakes.items()),
    )
    rules = read_table("findings", lake=lakes[calls])["rule"].to_list()
    if rules != ["data_race"]:
        raise SystemExit(
            f"the program has one race and no other fault, but this was found: {rules}"
        )
    bench.at_most("seconds", whole.seconds, 30)
    bench.at_most("peak MiB", whole.peak_mib, 2048)
    bench.at_most("CPU time for four times the calls", whole.cpu_seconds / quarter.cpu_seconds, 5)

    def graph_job(size: int) -> Job:
        folder = bench.generated(f"dataflow-graph-{size}", lambda to: write_graph(to, size))
        return roclake(f"{size:,} loops", "dataflow", folder / "graph.yaml", "--show=ranges")

    quarter, whole = bench.compare(
        "dataflow on nested loops", graph_job(depth // 4), graph_job(depth)
    )
    bench.at_most("CPU time for four times the graph", whole.cpu_seconds / quarter.cpu_seconds, 5)
