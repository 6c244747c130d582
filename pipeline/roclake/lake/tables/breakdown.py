"""The analysed tables that say where the time went."""

from roclake.lake.tables.analysed import ANALYSIS, CATEGORY
from roclake.lake.tables.raw import AGENT, DISPATCH, KERNEL_NAME, PASS_INDEX, RANK, START
from roclake.lake.tables.schema import FLOAT, INT32, INT64, TEXT, Column, declare_table

_OPERATOR = Column("operator", TEXT, "A range's name, without a step's number or a call site")
_SELF = (
    Column("self_dispatches", INT64, "Kernels for which it is the innermost range"),
    Column("self_kernel_ns", INT64, "Sum of their durations", "ns"),
    Column("self_copy_ns", INT64, "The same for the rows of memory_copies", "ns"),
)
_PARTS = {
    "compute_ns": "Time in which a kernel ran that is no communication, copy or fill",
    "exposed_communication_ns": "Time in which communication ran, and no compute",
    "exposed_copy_ns": "Time in which only copies and fills ran",
    "idle_ns": "Time in which nothing ran",
}
_IDLE = {
    "startup": "Idle time in a slow first step, before the first kernel, or while code loaded",
    "host": "Idle time in which the host had not yet launched the next operation",
    "blocking": "Idle time that the launching thread spent in a blocking call",
    "queued": "Idle time between operations that were already queued",
    "unknown": "Idle time in longer gaps before an operation whose call was not recorded",
}

TIME_BREAKDOWN = declare_table(
    "time_breakdown",
    "analysed",
    "agent and rank, in the one pass that is summarised",
    (
        *(AGENT, RANK, PASS_INDEX),
        Column("total_ns", INT64, "From its first operation's start to its last one's end", "ns"),
        *(Column(name, INT64, text, "ns") for name, text in _PARTS.items()),
        Column("communication_ns", INT64, "Time in which communication ran, exposed or not", "ns"),
        Column("copy_ns", INT64, "Time in which a copy or fill ran, exposed or not", "ns"),
        *(Column(f"idle_{name}_ns", INT64, text, "ns") for name, text in _IDLE.items()),
        Column("untimed", INT64, "Its kernels without usable times, which count as idle time"),
        Column("earlier", INT64, "Operations left out, as launched before a PyTorch trace began"),
        Column("steps", INT64, "The steps that were found; null for fewer than three"),
        Column("step_kernel", TEXT, "The kernel that begins each step; null for marked steps"),
        Column("steady_start_ns", INT64, "When the second step began on the GPU", "ns"),
        Column("steady_end_ns", INT64, "When the last step began on the GPU", "ns"),
        *(
            Column(f"steady_{name}", INT64, f"As {name}, without the first and the last step", "ns")
            for name in ("total_ns", *_PARTS)
        ),
        ANALYSIS,
    ),
)

CATEGORY_SUMMARY = declare_table(
    "category_summary",
    "analysed",
    "agent, rank and category, in the one pass that is summarised",
    (
        *(AGENT, RANK, PASS_INDEX, CATEGORY),
        Column("calls", INT64, "Its kernels, and for copy or fill the rows of memory_copies too"),
        Column("total_ns", INT64, "Sum of their durations", "ns"),
        Column("percent", FLOAT, "Its share of that sum over all categories", "%"),
        Column("timed_calls", INT64, "Those of its calls whose duration is known"),
        ANALYSIS,
    ),
)

COLLECTIVES = declare_table(
    "collectives",
    "analysed",
    "collective and rank: a communication kernel in the one pass that is summarised",
    (
        Column("collective", INT64, "Its number in the run, which is the same on each rank"),
        *(RANK, AGENT, PASS_INDEX, DISPATCH, KERNEL_NAME),
        Column("operation", TEXT, "Such as all_reduce or all_gather, where that is known"),
        Column("data_type", TEXT, "The type of its elements, as recorded"),
        Column("bytes", INT64, "The size of the whole message", "B"),
        Column("group_name", TEXT, "Its process group"),
        Column("group_size", INT64, "The ranks in that group"),
        Column("ranks", INT32, "The ranks on which it was found in this run"),
        START,
        Column("duration_ns", INT64, "The kernel's duration, which includes its waiting", "ns"),
        Column("wait_ns", INT64, "How much longer than on the last rank to arrive", "ns"),
        Column("bandwidth", FLOAT, "Bytes over the duration, less any known waiting", "GB/s"),
        Column("bus_bandwidth", FLOAT, "That times the share of the data on each link", "GB/s"),
        ANALYSIS,
    ),
)

RANGE_TREE = declare_table(
    "range_tree",
    "analysed",
    "path of nested ranges that launched anything",
    (
        Column("node", INT64, "The path's number"),
        Column("parent", INT64, "The node of the range around it"),
        Column("depth", INT32, "The number of ranges around it"),
        _OPERATOR,
        Column("ranges", INT64, "How often it was entered and launched anything"),
        Column("dispatches", INT64, "Its own kernels, and those of the nodes below it"),
        Column("kernel_ns", INT64, "Sum of their durations", "ns"),
        Column("copy_ns", INT64, "The same for the rows of memory_copies", "ns"),
        *_SELF,
        ANALYSIS,
    ),
)

OPERATOR_SUMMARY = declare_table(
    "operator_summary",
    "analysed",
    "operator or range that is the innermost one of any launch",
    (
        _OPERATOR,
        Column("calls", INT64, "How often it was entered and launched anything itself"),
        *_SELF,
        Column("percent", FLOAT, "Both times, as a share of all whose launch was recorded", "%"),
        Column("kernel_name", TEXT, "Its own kernel with the most time"),
        Column("agent", TEXT, "The agent on which that kernel had the most time"),
        Column("category", TEXT, "That kernel's category, unless copies and fills take longer"),
        Column("limiter", TEXT, "As in findings, for its launches of that kernel; needs counters"),
        Column("evidence", TEXT, "As in findings"),
        Column("basis", TEXT, "As in findings"),
        ANALYSIS,
    ),
)

GEMM_SUMMARY = declare_table(
    "gemm_summary",
    "analysed",
    "agent, operator that multiplies matrices, type and shape",
    (
        *(AGENT, _OPERATOR),
        Column("data_type", TEXT, "The type of the left matrix"),
        Column("batch", INT64, "Products in one call"),
        Column("m", INT64, "Rows of the result"),
        Column("n", INT64, "Columns of the result"),
        Column("k", INT64, "The length of each dot product"),
        Column("calls", INT64, "Number of calls"),
        Column("kernel_ns", INT64, "Sum of the durations of their kernels", "ns"),
        Column("flops", FLOAT, "Operations of one call: 2 m n k, and m n for a bias, times batch"),
        Column("flop_rate", FLOAT, "The operations of all calls over kernel_ns", "GFLOP/s"),
        Column("peak", FLOAT, "The GPU's dense matrix peak for that type", "GFLOP/s"),
        Column("percent", FLOAT, "The rate as a share of the peak", "%"),
        ANALYSIS,
    ),
)
