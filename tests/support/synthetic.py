"""Small synthetic recordings, written as rocprofv3 writes them. Nothing here uses roclake."""

import csv
import json
import math
from dataclasses import dataclass, field, replace

DIMENSION_IDS = {"XCC": 1, "AID": 2, "SHADER_ENGINE": 3, "SHADER_ARRAY": 5, "WGP": 6, "INSTANCE": 7}


@dataclass(frozen=True)
class Gpu:
    """An MI300X unless told otherwise."""

    arch: str = "gfx942"
    dies: int = 8
    engines: int = 32
    cus: int = 304
    node: int | None = None

    def fields(self, logical):
        return {
            "node_id": logical if self.node is None else self.node,
            "logical_node_id": logical,
            "name": self.arch,
            "product_name": "Synthetic GPU",
            "num_xcc": self.dies,
            "cu_count": self.cus,
            "simd_count": 4 * self.cus,
            "simd_per_cu": 4,
            "array_count": self.engines,
            "num_shader_banks": self.engines,
            "simd_arrays_per_engine": 1,
            "wave_front_size": 64,
            "max_engine_clk_fcompute": 2100,
        }

    def extents(self, counter):
        """A gfx9 block's extents in record order, from facts/collecting.md."""
        block, engines = counter.split("_")[0], self.engines // self.dies
        dies = {"XCC": self.dies} if self.dies > 1 else {}
        if block in ("SQ", "SQC", "SPI"):
            return dies | {"INSTANCE": 1, "SHADER_ENGINE": engines}
        if block in ("TA", "TD", "TCP"):
            instances = min(16, math.ceil(self.cus / self.engines) + 1)
            return dies | {"INSTANCE": instances, "SHADER_ENGINE": engines}
        if block in ("TCC", "TCA"):
            narrow = block == "TCC" and self.arch not in ("gfx908", "gfx90a")
            return dies | {"INSTANCE": 16 if narrow else 32}
        return dies | {"INSTANCE": 1}


@dataclass
class Launch:
    """A dispatch. A counter is a list of instances, or one number: a total or a derived value."""

    kernel: str = "kernel"
    counters: dict = field(default_factory=dict)
    duration: int = 1000
    start: int | None = None
    gpu: int = 0
    grid: int = 4096


@dataclass
class Process:
    launches: list
    gpus: tuple = (Gpu(),)
    pid: int = 100
    host: str = "node"
    command: str = "app"
    cpus: int = 1
    start: int = 10**12
    extents: dict = field(default_factory=dict)
    """Overrides, by counter: {"XCC": 2, "INSTANCE": 3}, in record order."""
    expressions: dict = field(default_factory=dict)
    """The formulas of counters that the profiler derived."""

    def timed(self):
        """(dispatch id, launch) with each launch's start filled in."""
        clock = self.start
        for number, launch in enumerate(self.launches, 1):
            start = clock if launch.start is None else launch.start
            clock = start + max(launch.duration, 0) + 500
            yield number, replace(launch, start=start)

    def agents(self):
        cpus = [
            {"node_id": n, "logical_node_id": n, "name": "Synthetic CPU", "cu_count": 64}
            for n in range(self.cpus)
        ]
        gpus = [gpu.fields(self.cpus + n) for n, gpu in enumerate(self.gpus)]
        return [("CPU", each) for each in cpus] + [("GPU", each) for each in gpus]


def as_list(values):
    return values if isinstance(values, list) else [values]


def json_document(process):
    kernels = list(dict.fromkeys(launch.kernel for launch in process.launches))
    handles, counters, collected, traced = {}, [], [], []
    for number, launch in process.timed():
        agent = {"handle": 9000 + process.cpus + launch.gpu}
        dispatch = {
            "correlation_id": {"internal": number, "external": 0},
            "start_timestamp": launch.start,
            "end_timestamp": launch.start + launch.duration,
            "dispatch_info": {
                "agent_id": agent,
                "queue_id": {"handle": 1},
                "kernel_id": kernels.index(launch.kernel) + 1,
                "dispatch_id": number,
                "workgroup_size": {"x": 256, "y": 1, "z": 1},
                "grid_size": {"x": launch.grid, "y": 1, "z": 1},
            },
        }
        records = []
        for name, values in launch.counters.items():
            if (launch.gpu, name) not in handles:
                handles[launch.gpu, name] = 2**33 + len(handles)
                spread = process.gpus[launch.gpu].extents(name) if isinstance(values, list) else {}
                counters.append(
                    {
                        "agent_id": agent,
                        "id": {"handle": handles[launch.gpu, name]},
                        "name": name,
                        "is_derived": int(name in process.expressions),
                        "expression": process.expressions.get(name, ""),
                        "dimensions": [
                            {
                                "id": DIMENSION_IDS[dim],
                                "name": f"DIMENSION_{dim}",
                                "instance_size": n,
                            }
                            for dim, n in process.extents.get(
                                name, spread or {"INSTANCE": 1}
                            ).items()
                        ],
                    }
                )
            counter_id = {"handle": handles[launch.gpu, name]}
            records += [{"counter_id": counter_id, "value": value} for value in as_list(values)]
        if records:
            collected.append(
                {"thread_id": process.pid, "dispatch_data": dispatch, "records": records}
            )
        else:
            traced.append(dispatch | {"thread_id": process.pid})
    tool = {
        "metadata": {
            "node": {"hostname": process.host},
            "pid": process.pid,
            "command": process.command.split(),
        },
        "agents": [
            {"id": {"handle": 9000 + n}, "type": 1 if kind == "CPU" else 2, **fields}
            for n, (kind, fields) in enumerate(process.agents())
        ],
        "counters": counters,
        "kernel_symbols": [
            {"kernel_id": n, "kernel_name": f"{name}.kd", "formatted_kernel_name": name}
            for n, name in enumerate(kernels, 1)
        ],
        "callback_records": {"counter_collection": collected},
        "buffer_records": {"kernel_dispatch": traced},
    }
    return {"rocprofiler-sdk-tool": [tool]}


def write_json(folder, process, prefix=None):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{prefix or process.pid}_results.json"
    path.write_text(json.dumps(json_document(process)))
    return path


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        headings = list(dict.fromkeys(key for row in rows for key in row))
        writer = csv.DictWriter(
            file, headings, restval=0, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_csv(folder, process, prefix=None, agent_info=True):
    """Counters as totals; a process with no counters gets a kernel trace instead."""
    stem, rows = folder / str(prefix or process.pid), []
    has_counters = any(launch.counters for launch in process.launches)
    for number, launch in process.timed():
        row = {
            "Correlation_Id": number,
            "Dispatch_Id": number,
            "Agent_Id": f"Agent {process.cpus + launch.gpu}",
            "Thread_Id": process.pid,
            "Kernel_Name": launch.kernel,
        }
        times = {"Start_Timestamp": launch.start, "End_Timestamp": launch.start + launch.duration}
        shape = {"Grid_Size": launch.grid, "Workgroup_Size": 256}
        for name, values in launch.counters.items():
            value = {"Counter_Name": name, "Counter_Value": float(sum(as_list(values)))}
            rows.append(row | {"Process_Id": process.pid} | shape | value | times)
        if not has_counters:
            axes = {f"{key}_{a}": n if a == "X" else 1 for key, n in shape.items() for a in "XYZ"}
            rows.append({"Kind": "KERNEL_DISPATCH"} | row | times | axes)
    if agent_info:
        agents = [
            {"Agent_Type": kind} | {name.title(): value for name, value in fields.items()}
            for kind, fields in process.agents()
        ]
        write_rows(stem.with_name(f"{stem.name}_agent_info.csv"), agents)
    ending = "counter_collection" if has_counters else "kernel_trace"
    return write_rows(stem.with_name(f"{stem.name}_{ending}.csv"), rows)


def write_passes(folder, write, *passes, **process):
    """Each pass, a list of launches, as a new process in its pmc_N folder."""
    for number, launches in enumerate(passes, 1):
        own = Process(launches, pid=100 * number, start=number * 10**12, **process)
        write(folder / f"pmc_{number}", own)
    return folder
