"""The analysed tables that summarise calls, copies, GPUs and ranges, and the findings."""

from roclake.lake.tables.analysed import ANALYSIS, KERNEL_VALUES
from roclake.lake.tables.raw import AGENT, KERNEL_NAME, PASS_INDEX
from roclake.lake.tables.schema import FLOAT, INT32, INT64, TEXT, Column, declare_table, records

_TIMES = (
    Column("total_ns", INT64, "Sum of the durations", "ns"),
    Column("mean_ns", FLOAT, "Mean duration", "ns"),
    Column("min_ns", INT64, "Shortest duration", "ns"),
    Column("max_ns", INT64, "Longest duration", "ns"),
)
_RANGE = Column("range", TEXT, "The marker range's text")

API_SUMMARY = declare_table(
    "api_summary",
    "analysed",
    "function, in the one pass that is summarised",
    (
        Column("domain", TEXT, "As in api_calls"),
        Column("function", TEXT, "The function"),
        PASS_INDEX,
        Column("calls", INT64, "How often it was called"),
        *_TIMES,
        Column("percent", FLOAT, "Its share of its domain's time", "%"),
        Column("errors", INT64, "Calls that failed; null where no status was recorded"),
        Column("blocking_calls", INT64, "Calls that make the host wait for the GPU"),
        Column("blocking_ns", INT64, "Time spent in those calls", "ns"),
        ANALYSIS,
    ),
)

COPY_SUMMARY = declare_table(
    "copy_summary",
    "analysed",
    "direction of copy, in the one pass that is summarised",
    (
        Column("direction", TEXT, "As in memory_copies"),
        PASS_INDEX,
        Column("copies", INT64, "Number of copies"),
        Column("bytes", INT64, "Their size; null unless that of each is known", "B"),
        *_TIMES,
        Column("bandwidth", FLOAT, "Bytes over time, of the copies that have both", "GB/s"),
        ANALYSIS,
    ),
)

AGENT_SUMMARY = declare_table(
    "agent_summary",
    "analysed",
    "GPU that ran kernels or was sampled, in the one pass that is summarised",
    (
        AGENT,
        PASS_INDEX,
        Column("dispatches", INT64, "Number of dispatches"),
        Column("span_ns", INT64, "From its first kernel's start to its last one's end", "ns"),
        Column(
            "busy_ns", INT64, "Time in which any kernel ran: the union of their intervals", "ns"
        ),
        Column("idle_ns", INT64, "The rest of the span", "ns"),
        Column("busy_percent", FLOAT, "Busy time over the span", "%"),
        Column(
            "launch_latency_ns",
            FLOAT,
            "Median from a launching call's start to its kernel's, on an idle GPU",
            "ns",
        ),
        Column("copy_ns", INT64, "Time in which any copy to or from it ran", "ns"),
        Column("overlap_ns", INT64, "Time in which a copy and a kernel both ran", "ns"),
        Column("ranks", INT32, "Ranks that used it"),
        Column(
            "skew_ns",
            INT64,
            "How much less its idlest rank computed than the run's busiest",
            "ns",
        ),
        Column("energy_j", FLOAT, "Power integrated over the time sampled, without gaps", "J"),
        Column("mean_power_w", FLOAT, "That energy over that time", "W"),
        ANALYSIS,
    ),
)

RANGE_SUMMARY = declare_table(
    "range_summary",
    "analysed",
    "marker range name",
    (
        _RANGE,
        PASS_INDEX,
        Column("ranges", INT64, "How often it was entered"),
        Column("total_ns", INT64, "Sum of its durations on the host", "ns"),
        Column("dispatches", INT64, "Kernels launched within it"),
        Column(
            "assigned_by",
            TEXT,
            "How its kernels were found: launch, correlation, or else start, which may miss some",
        ),
        Column("kernel_ns", INT64, "Sum of their durations", "ns"),
        ANALYSIS,
        Column("self_kernel_ns", INT64, "The same for those whose innermost range it is", "ns"),
        Column("copy_ns", INT64, "As kernel_ns, for the rows of memory_copies", "ns"),
        Column("self_copy_ns", INT64, "As self_kernel_ns, for the rows of memory_copies", "ns"),
    ),
)

RANGE_METRICS = declare_table(
    "range_metrics",
    "analysed",
    "marker range name, agent and metric, as in kernel_metrics",
    (_RANGE, AGENT, *KERNEL_VALUES),
)

FINDINGS = declare_table(
    "findings",
    "analysed",
    "rule that holds for a kernel on an agent, or for a buffer",
    (
        KERNEL_NAME,
        AGENT,
        Column("rank", INT32, "1 for the kernel's limiter; further ones follow; null for a buffer"),
        Column("rule", TEXT, "The rule; undetermined where none holds"),
        Column("limiter", TEXT, "What limits the kernel, such as memory bandwidth"),
        Column("evidence", TEXT, "The values that made the rule hold"),
        Column(
            "values",
            records(metric=TEXT, value=FLOAT, unit=TEXT, basis=TEXT),
            "The evidence, as data",
        ),
        Column("basis", TEXT, "The weakest basis among them"),
        Column("next_step", TEXT, "What to look at next"),
        Column("command", TEXT, "A collect command that records what the untested rules need"),
        Column("buffer", INT64, "The row of buffers that it concerns"),
        Column("call", INT64, "The row of api_calls at which it first shows"),
        Column("other_call", INT64, "The earlier call that is involved"),
        Column("occurrences", INT64, "How often it was seen for this buffer and these functions"),
        Column("speedup", FLOAT, "An upper bound on what removing this limit gains", "x"),
        Column("close_to", TEXT, "For a verdict that is a close call, the other limiter"),
        Column(
            "loads",
            records(unit=TEXT, percent=FLOAT, metric=TEXT),
            "For rank 1, how near each measured unit is to its limit, the nearest first",
        ),
        ANALYSIS,
    ),
)
