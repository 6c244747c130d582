"""The raw tables that describe a run, its dispatches and its counters."""

from dataclasses import replace

import polars as pl

from roclake.agents import PROPERTIES
from roclake.lake.tables.commit_rows import FILES
from roclake.lake.tables.schema import (
    FLAG,
    FLOAT,
    ID64,
    INT16,
    INT32,
    INT64,
    TEXT,
    TEXTS,
    TIME,
    Column,
    declare_table,
    records,
)

# The key of a dispatch or call grows by these amounts with each process and each pass.
PROCESS_STRIDE, PASS_STRIDE = 2**32, 2**52

AGENT = Column("agent", TEXT, "The agent's key in the run, such as gpu0, node7/gpu0 or rank3/gpu0")
DISPATCH = Column("dispatch", INT64, "The dispatch's key in the run: process * 2^32 + sequence")
PASS_INDEX = Column("pass_index", INT32, "The pass, counted from 0")
PROCESS = Column("process", INT32, "The process's number in the run, the same in every pass")
KERNEL_NAME = Column("kernel_name", TEXT, "The kernel, demangled where possible, without .kd")
START = Column(
    "start_ns", INT64, "Start, since the host's boot; in a PyTorch trace, since 1970", "ns"
)
END = Column("end_ns", INT64, "End, on the same clock", "ns")
HOST = Column("host", TEXT, "The host's name")
PID = Column("pid", INT64, "The operating system's process id")
MULTIPLEXED = "multiplexed"
"""The name of a pass whose counter groups took turns within one execution."""
PYTORCH_FORMAT = "PyTorch trace"
"""The `source_format` of such a run."""
RANK = Column("rank", INT32, "The worker's rank in its job")
THREAD = Column("thread_id", INT64, "The calling thread")
STREAM = Column("stream_id", INT64, "The profiler's number for the HIP stream")
CORRELATION = Column("correlation_id", INT64, "The profiler's link to an API call, as recorded")
POSITION = Column("position", INT32, "The value's place among its counter's values, from 0")
COORDINATES = (
    Column("xcc", INT16, "Compute die"),
    Column("aid", INT16, "I/O die"),
    Column("shader_engine", INT16, "Shader engine within its die"),
    Column("shader_array", INT16, "Shader array within its engine"),
    Column("wgp", INT16, "Workgroup processor within its array"),
    Column("instance", INT16, "Instance of the block, such as an L2 channel within its die"),
)

RUNS = declare_table(
    "runs",
    "raw",
    "run; this row commits the run's raw tables",
    (
        Column("format_version", INT32, "The lake format that the run is stored in"),
        Column("complete", FLAG, "False where the recording was cut short"),
        Column("source_format", TEXT, "The formats that were read"),
        Column("sources", TEXTS, "The files that were read"),
        Column("content_hash", TEXT, "SHA-256 over the contents of those files"),
        Column("created_ns", INT64, "When the run was stored, since 1970", "ns"),
        Column("roclake_version", TEXT, "The release that stored it"),
        Column("command", TEXT, "The program that was profiled"),
        Column("rocm_version", TEXT, "The ROCm release that recorded it"),
        Column("arch", TEXT, "The architectures of the GPUs that ran kernels"),
        Column("passes", INT32, "Number of passes"),
        Column("processes", INT32, "Number of processes"),
        Column("dispatches", INT64, "Number of dispatches in the pass that has the most"),
        Column("samples", INT64, "Rows in counter_samples"),
        FILES,
        Column("recorded_at", TIME, "When it was recorded; null if an older release stored it"),
        Column("recorded_at_source", TEXT, "Where that time is from: given, recording or files"),
        Column("dropped_tables", TEXTS, "The tables that `roclake prune --raw-only` deleted"),
    ),
    is_rewritten=True,
)

RUN_TAGS = declare_table(
    "run_tags",
    "raw",
    "tag of a run",
    (Column("key", TEXT, "Such as branch or commit"), Column("value", TEXT, "The tag's value")),
    is_rewritten=True,
)

PASSES = declare_table(
    "passes",
    "raw",
    "execution of the workload",
    (
        PASS_INDEX,
        Column("name", TEXT, "The pass's folder or file, such as pmc_1"),
        Column("requested", TEXTS, "The counters that were asked for, where that is known"),
        Column(
            "merged", FLAG, "True where several executions were joined and cannot be told apart"
        ),
    ),
)

PROCESSES = declare_table(
    "processes",
    "raw",
    "process and pass",
    (
        PASS_INDEX,
        PROCESS,
        HOST,
        PID,
        RANK,
        Column("job_id", TEXT, "The scheduler's job id"),
        Column("visible_devices", TEXT, "The variables that selected its GPUs"),
        Column("command", TEXT, "Its command line"),
        Column("world_size", INT32, "The number of ranks in its job, where a PyTorch trace says"),
    ),
)

AGENTS = declare_table(
    "agents",
    "raw",
    "CPU or GPU of a host",
    (
        AGENT,
        Column("type", TEXT, "CPU or GPU"),
        Column("arch", TEXT, "A GPU's architecture, such as gfx942"),
        Column("name", TEXT, "The product's name"),
        HOST,
        Column(
            "device_index", INT32, "Device id, counted from 0 among the host's agents of its type"
        ),
        Column("handle", ID64, "The profiler's handle, in the first process that lists the agent"),
        Column("node_id", INT32, "The driver's node number"),
        Column("logical_node_id", INT32, "Rank among the nodes that the process could read"),
        Column("logical_node_type_id", INT32, "The same, among nodes of its type"),
        Column("gpu_id", INT64, "The driver's GPU id, a wide CSV's GPU_ID, or a trace's device"),
        Column("hip_device", INT32, "The HIP device number"),
        *(
            Column(name, ID64 if name == "hive_id" else INT64, description, unit)
            for name, (unit, description) in PROPERTIES.items()
        ),
        Column("arch_supplied", FLAG, "True where arch came from --arch"),
        Column("supplied", records(name=TEXT, value=ID64), "Overrides given with --property"),
        Column(
            "implied",
            records(name=TEXT, value=ID64),
            "Properties that the samples contradict, with the values that the samples imply",
        ),
    ),
    is_rewritten=True,
)

LAUNCH_SIZES = [f"{size}_{axis}" for size in ("grid", "workgroup") for axis in "xyz"]
DISPATCHES = declare_table(
    "dispatches",
    "raw",
    "dispatch and pass",
    (
        DISPATCH,
        PASS_INDEX,
        Column("dispatch_id", INT64, "The profiler's number, as recorded"),
        KERNEL_NAME,
        AGENT,
        START,
        END,
        Column("duration_ns", INT64, "End minus start; null unless that is above 0", "ns"),
        Column(
            "timing", TEXT, "measured in this pass, copied from another, or the mean of several"
        ),
        PROCESS,
        HOST,
        PID,
        RANK,
        THREAD,
        Column("queue_id", INT64, "The hardware queue"),
        STREAM,
        CORRELATION,
        Column("call", INT64, "The row of api_calls that launched it"),
        Column("grid_size", INT64, "Work-items in the grid"),
        Column("workgroup_size", INT64, "Work-items in a workgroup"),
        *(Column(f"grid_{axis}", INT64, f"Work-items in the grid along {axis}") for axis in "xyz"),
        *(Column(f"workgroup_{axis}", INT64, f"Workgroup size along {axis}") for axis in "xyz"),
        Column("lds_bytes", INT64, "Local data share of a workgroup", "B"),
        Column("scratch_bytes", INT64, "Scratch memory of a work-item", "B"),
        Column("vgprs", INT64, "Vector registers"),
        Column("accum_vgprs", INT64, "Accumulation registers"),
        Column("sgprs", INT64, "Scalar registers"),
    ),
)

COUNTERS = declare_table(
    "counters",
    "raw",
    "counter, agent and pass",
    (
        Column("counter", TEXT, "The name as recorded; X[i] columns are stored as instances of X"),
        AGENT,
        PASS_INDEX,
        Column("kind", TEXT, "instances, total (their sum), or derived (by the profiler)"),
        Column("expression", TEXT, "What the profiler computed, where the recording says"),
        Column(
            "extents",
            records(dimension=TEXT, extent=INT32),
            "Its dimensions; the last varies fastest",
        ),
        Column("has_coordinates", FLAG, "True where its samples have their coordinates set"),
        Column("values_per_dispatch", INT32, "How many values a complete dispatch has"),
        Column("channels", pl.List(INT32), "The positions that X[i] columns gave"),
        Column("dispatches", INT64, "Dispatches that have all its values"),
        Column("samples", INT64, "Its rows in counter_samples"),
        Column("dead", FLAG, "True where it always reads 0, which is physically impossible"),
        Column("problem", TEXT, "Why its values are stored but not used in metrics"),
    ),
    is_rewritten=True,
)

COUNTER_SAMPLES = declare_table(
    "counter_samples",
    "raw",
    "value",
    (
        # Polars decodes these keys, and repeated counts, several times as fast from a dictionary.
        replace(DISPATCH, is_dictionary=True),
        replace(PASS_INDEX, is_dictionary=True),
        Column("counter", TEXT, "The counter, as in the counters table", is_dictionary=True),
        POSITION,
        *COORDINATES,
        Column("value", FLOAT, "The value", is_dictionary=True),
    ),
)

DEFINITIONS = declare_table(
    "definitions",
    "raw",
    "derived counter that came with the recording, and architecture",
    (
        Column("name", TEXT, "The derived counter"),
        Column("arch", TEXT, "The architecture that it is for"),
        Column("expression", TEXT, "Its formula"),
        Column("description", TEXT, "Its description"),
        Column("source", TEXT, "The file that gave it"),
    ),
)
