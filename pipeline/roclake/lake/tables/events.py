"""The raw tables of API calls, copies, allocations, markers, sensors and benchmarks."""

from roclake.lake.tables.raw import (
    AGENT,
    CORRELATION,
    END,
    HOST,
    PASS_INDEX,
    PROCESS,
    START,
    STREAM,
    THREAD,
)
from roclake.lake.tables.schema import FLOAT, INT32, INT64, TEXT, Column, declare_table, records

_EVENT_COLUMNS = (PASS_INDEX, PROCESS, THREAD, START, END, CORRELATION)
_CALL = Column("call", INT64, "The row of api_calls that caused it")
_BYTES = Column("bytes", INT64, "Its size", "B")

API_CALLS = declare_table(
    "api_calls",
    "raw",
    "HIP, HSA or RCCL call",
    (
        Column("call", INT64, "The call's key in the run"),
        Column("domain", TEXT, "HIP, HIP_COMPILER, HSA, RCCL, CUDA, or another library's name"),
        Column("function", TEXT, "The function"),
        *_EVENT_COLUMNS,
        Column("parent", INT64, "The call inside which this one was made"),
        Column("status", INT64, "The number that it returned; 0 is success"),
        Column("status_name", TEXT, "A HIP status by name, such as hipErrorOutOfMemory"),
        Column("args", records(name=TEXT, type=TEXT, value=TEXT), "Its arguments, as text"),
        Column("bytes", INT64, "What it asked to copy, set, prefetch or allocate", "B"),
        Column("direction", TEXT, "HostToDevice, DeviceToHost, DeviceToDevice or HostToHost"),
        Column("stream", INT64, "The HIP stream's handle; 0 is the null stream"),
        Column("event", INT64, "The HIP event's handle, where the call has just one"),
        Column("source_address", INT64, "The address that it copies from"),
        Column("destination_address", INT64, "The address that it copies to or sets"),
        Column("address", INT64, "The memory that it allocated or frees"),
        *(Column(f"grid_{axis}", INT64, f"A launch's work-items along {axis}") for axis in "xyz"),
        *(
            Column(f"workgroup_{axis}", INT64, f"A workgroup's work-items along {axis}")
            for axis in "xyz"
        ),
        Column("shared_bytes", INT64, "A launch's dynamic shared memory for each workgroup", "B"),
    ),
)

MEMORY_COPIES = declare_table(
    "memory_copies",
    "raw",
    "copy or fill that is not recorded as a kernel",
    (
        Column("direction", TEXT, "HostToDevice, DeviceToHost, DeviceToDevice, HostToHost or Fill"),
        _BYTES,
        Column("source_agent", TEXT, "The agent that it read from"),
        Column("destination_agent", TEXT, "The agent that it wrote to"),
        Column("source_address", INT64, "The address that it read from"),
        Column("destination_address", INT64, "The address that it wrote to"),
        *_EVENT_COLUMNS,
        STREAM,
        _CALL,
    ),
)

MEMORY_ALLOCATIONS = declare_table(
    "memory_allocations",
    "raw",
    "allocation or release",
    (
        Column("operation", TEXT, "allocate, free, or another operation as recorded"),
        Column("space", TEXT, "real, virtual or scratch"),
        AGENT,
        Column("address", INT64, "Where the memory starts"),
        _BYTES,
        *_EVENT_COLUMNS,
        _CALL,
    ),
)

MARKERS = declare_table(
    "markers",
    "raw",
    "named range, or instant mark whose start equals its end",
    (
        Column("name", TEXT, "The program's own text"),
        *_EVENT_COLUMNS,
        Column("kind", TEXT, "operator or annotation in a PyTorch trace; null for ROCTx"),
        Column("input_shapes", TEXT, "An operator's shapes as JSON, such as [[10,512],[]]"),
        Column("input_types", TEXT, 'Its types as JSON, such as ["float","Scalar"]'),
        Column("input_strides", TEXT, "Its strides as JSON"),
    ),
)

COLLECTIVE_ARGUMENTS = declare_table(
    "collective_arguments",
    "raw",
    "kernel that a PyTorch trace describes as a collective, with that kernel's times",
    (
        Column("operation", TEXT, "As recorded, such as allreduce or _allgather_base"),
        Column("data_type", TEXT, "The type of its elements, such as BFloat16"),
        Column("input_elements", INT64, "Elements that this rank gives"),
        Column("output_elements", INT64, "Elements that this rank gets"),
        Column("group_name", TEXT, "Its process group"),
        Column("group_ranks", TEXT, "That group's ranks, which the profiler may abbreviate"),
        Column("group_size", INT64, "The number of those ranks"),
        *_EVENT_COLUMNS,
        _CALL,
    ),
)

TELEMETRY = declare_table(
    "telemetry",
    "raw",
    "reading of one sensor",
    (
        PASS_INDEX,
        Column("time_ns", INT64, "When it was read", "ns"),
        Column("clock", TEXT, "What time_ns counts from: boot, as in the other tables, or epoch"),
        HOST,
        AGENT,
        Column("device", INT32, "The GPU's number in the tool that read it"),
        Column("sensor", TEXT, "What was read, such as power or temperature_junction"),
        Column("value", FLOAT, "The reading; null where the sensor gave none or gave text"),
        Column("unit", TEXT, "W, J, Hz, °C, B, V or %; null for a count or where it is unknown"),
        Column("text", TEXT, "A reading that is text, or a code for no reading, such as 65535"),
    ),
)

CEILINGS = declare_table(
    "ceilings",
    "raw",
    "GPU of the machine and rate that rocprof-compute's benchmark measured on it",
    (
        Column("device", INT32, "The benchmark's number for the GPU"),
        Column("ceiling", TEXT, "Memory, a cache level, LDS, or Vector or Matrix with a precision"),
        Column("value", FLOAT, "The rate that was reached"),
        Column("low", FLOAT, "The lower end of its confidence interval"),
        Column("high", FLOAT, "The upper end of its confidence interval"),
        Column("unit", TEXT, "GB/s, GFLOP/s or GOP/s"),
        Column("gpu_id", INT64, "The GPU's gpu_id in agents; null if the workload does not tell"),
    ),
)
