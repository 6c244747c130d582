"""The tables that `dataflow` adds to an analysis."""

from roclake.lake.tables.analysed import ANALYSIS
from roclake.lake.tables.raw import PASS_INDEX, PROCESS
from roclake.lake.tables.schema import INT32, INT64, TEXT, Column, declare_table

_SPACE = Column("space", TEXT, "device, managed, pinned or host; null where it is not known")
_DEVICE = Column("device", INT32, "HIP's number for the GPU that it was allocated on")

ACCESSES = declare_table(
    "accesses",
    "analysed",
    "buffer that a copy or memset is known to access",
    (
        PASS_INDEX,
        PROCESS,
        Column("call", INT64, "The row of api_calls that made the access"),
        Column("function", TEXT, "That call's function"),
        Column("node_call", INT64, "In a graph's launch, the call that added or captured the node"),
        Column("start_ns", INT64, "When the call was made", "ns"),
        Column("stream", INT64, "The stream; 0 is the null stream and 2 the per-thread stream"),
        Column("buffer", INT64, "The row of buffers"),
        Column("access", TEXT, "READ, WRITE or READWRITE"),
        Column("offset", INT64, "From the buffer's address to the first byte", "B"),
        Column("bytes", INT64, "Bytes accessed, without the gaps between rows", "B"),
        ANALYSIS,
    ),
)

BUFFERS = declare_table(
    "buffers",
    "analysed",
    "allocation, or range of memory that is known only from pointers into it",
    (
        PASS_INDEX,
        PROCESS,
        Column("buffer", INT64, "The buffer's key in the run"),
        _SPACE,
        _DEVICE,
        Column("address", INT64, "Where it starts; without an allocation, the lowest seen"),
        Column("bytes", INT64, "The size that was allocated", "B"),
        Column("known_from", TEXT, "What gives the address: call, record, elimination or pointers"),
        Column("allocating_call", INT64, "The row of api_calls that allocated it"),
        Column("freeing_call", INT64, "The row of api_calls that freed it"),
        Column("allocated_ns", INT64, "When the allocating call returned", "ns"),
        Column("freed_ns", INT64, "When the freeing call was made", "ns"),
        Column("lifetime_ns", INT64, "From allocation to release", "ns"),
        Column("reads", INT64, "Its rows in accesses that read"),
        Column("writes", INT64, "Its rows in accesses that write"),
        Column("first_use_ns", INT64, "When the first of those calls was made", "ns"),
        Column("last_use_ns", INT64, "When the last was made; a kernel may use it later", "ns"),
        ANALYSIS,
    ),
)

MEMORY_SUMMARY = declare_table(
    "memory_summary",
    "analysed",
    "pass, process, kind of memory and GPU",
    (
        PASS_INDEX,
        PROCESS,
        _SPACE,
        _DEVICE,
        Column("allocations", INT64, "The recorded calls that allocated it"),
        Column("peak_bytes", INT64, "The most that they held at once; null unless certain", "B"),
        Column("least_peak_bytes", INT64, "The least that this peak can have been", "B"),
        Column(
            "most_peak_bytes",
            INT64,
            "The most that it can have been; null where a size is unknown",
            "B",
        ),
        ANALYSIS,
    ),
)
