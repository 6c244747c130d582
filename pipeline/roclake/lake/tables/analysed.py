"""The tables of metrics that analysis writes, and the diagnostics that import writes too."""

from roclake.lake.tables.commit_rows import FILES
from roclake.lake.tables.raw import AGENT, COORDINATES, DISPATCH, KERNEL_NAME, POSITION, RANK
from roclake.lake.tables.schema import FLAG, FLOAT, INT32, INT64, TEXT, TEXTS, Column, declare_table

ANALYSIS = Column("analysis_id", TEXT, "The row of analyses that commits this row")
CATEGORY = Column("category", TEXT, "The kind of work, such as GEMM, attention or communication")
_METRIC = Column("metric", TEXT, "The metric")
_VALUE = Column("value", FLOAT, "In the unit that metric_status gives; null where undefined")
_BASIS = Column(
    "basis", TEXT, "exact, recorded, estimated, cross_pass or impossible: the weakest that applies"
)
_PASS = Column("pass_index", INT32, "The pass that gave every input; null for none or several")
_OUT_OF_RANGE = Column(
    "out_of_range", FLAG, "True where the value is outside the metric's range, or is impossible"
)
_HASH = Column("definition_hash", TEXT, "A hash of the fully expanded formula")

ANALYSES = declare_table(
    "analyses",
    "analysed",
    "analysis; this row commits the run's analysed tables",
    (
        Column("analysis_id", TEXT, "The analysis's key; a later one sorts after an earlier one"),
        Column("created_ns", INT64, "When it was made, since 1970", "ns"),
        Column("roclake_version", TEXT, "The release that made it"),
        Column("content_hash", TEXT, "The run's content hash at that time"),
        Column("definitions_hash", TEXT, "A hash of all the formulas that it tried"),
        Column("request_hash", TEXT, "A hash of the release, definitions, rules and options"),
        Column("definition_files", TEXTS, "Each --definitions"),
        Column("rule_files", TEXTS, "Each --rules"),
        Column("metrics", TEXTS, "Each -m"),
        Column("only", FLAG, "True with --only"),
        Column("arch", TEXT, "--arch"),
        Column("properties", TEXTS, "Each --property"),
        Column("prefer_pass", TEXTS, "Each --prefer-pass"),
        Column("dataflow", FLAG, "True where it holds the tables and findings of `dataflow`"),
        FILES,
        Column("definitions", TEXT, "Those from files and Python as JSON; null for older releases"),
        Column("rule_texts", TEXTS, "The text of each --rules file; null for older releases"),
    ),
)

DISPATCH_METRICS = declare_table(
    "dispatch_metrics",
    "analysed",
    "dispatch and metric whose inputs it has",
    (DISPATCH, _METRIC, _VALUE, _BASIS, _PASS, _OUT_OF_RANGE, _HASH, ANALYSIS),
)

INSTANCE_METRICS = declare_table(
    "instance_metrics",
    "analysed",
    "dispatch, metric and coordinate, for a -m metric that keeps dimensions",
    (
        *(DISPATCH, _METRIC, POSITION, *COORDINATES),
        *(_VALUE, _BASIS, _PASS, _OUT_OF_RANGE, _HASH, ANALYSIS),
    ),
)

KERNEL_VALUES = (
    _METRIC,
    Column("value", FLOAT, "The formula on the means of its reduced inputs"),
    Column("basis", TEXT, "exact, estimated, cross_pass, cross_dispatch or recorded_mean"),
    Column("min", FLOAT, "Least value of a dispatch"),
    Column("median", FLOAT, "Median value of a dispatch"),
    Column("max", FLOAT, "Greatest value of a dispatch"),
    Column(
        "dispatches",
        INT64,
        "Dispatches with all inputs, none impossible; for cross_dispatch, the fewest with one",
    ),
    _OUT_OF_RANGE,
    _HASH,
    ANALYSIS,
)

KERNEL_METRICS = declare_table(
    "kernel_metrics", "analysed", "kernel, agent and metric", (KERNEL_NAME, AGENT, *KERNEL_VALUES)
)

METRIC_STATUS = declare_table(
    "metric_status",
    "analysed",
    "metric and agent",
    (
        _METRIC,
        AGENT,
        Column("available", FLAG, "True where it can be computed for this run"),
        Column("reason", TEXT, "Why it is unavailable and what to collect, or a caveat"),
        Column("basis", TEXT, "The basis of its first choice of passes"),
        Column("unit", TEXT, "The unit of its values"),
        Column("range_min", FLOAT, "The least value that makes sense"),
        Column("range_max", FLOAT, "The greatest value that makes sense"),
        Column("expression", TEXT, "Its formula as written"),
        _HASH,
        Column("source", TEXT, "Where it was defined"),
        Column("description", TEXT, "What it measures"),
        Column("requested", FLAG, "True where it was asked for with -m"),
        ANALYSIS,
        Column("constant", FLAG, "True where it needs nothing but the GPU's description"),
    ),
)

DISPATCH_SUMMARY = declare_table(
    "dispatch_summary",
    "analysed",
    "dispatch, whatever the number of passes",
    (
        *(DISPATCH, KERNEL_NAME, AGENT, RANK),
        Column("start_ns", INT64, "Start in the pass of pass_index, on the host's clock", "ns"),
        Column("duration_ns", INT64, "As kernel_summary takes it; null if it is unknown", "ns"),
        Column("timing", TEXT, "As in dispatches"),
        Column("pass_index", INT32, "The pass that gave the times"),
        Column("grid_size", INT64, "Work-items in the grid"),
        Column("workgroup_size", INT64, "Work-items in a workgroup"),
        Column("counted", FLAG, "False where the pass that kernel_summary counts lacks it"),
        ANALYSIS,
    ),
)

KERNEL_SUMMARY = declare_table(
    "kernel_summary",
    "analysed",
    "kernel and agent",
    (
        KERNEL_NAME,
        AGENT,
        Column("calls", INT64, "Its dispatches in the pass of pass_index"),
        Column(
            "timed_calls", INT64, "Dispatches with a known duration; the times cover only these"
        ),
        Column("total_ns", INT64, "Sum of the durations", "ns"),
        Column("mean_ns", FLOAT, "Mean duration", "ns"),
        Column("min_ns", INT64, "Shortest duration", "ns"),
        Column("max_ns", INT64, "Longest duration", "ns"),
        Column("stddev_ns", FLOAT, "Sample standard deviation; 0 for one call", "ns"),
        Column("percent", FLOAT, "Its share of the kernel time of that pass", "%"),
        Column("basis", TEXT, "exact, or cross_pass where the times are means over passes"),
        Column("pass_index", INT32, "The one pass whose launches are counted"),
        ANALYSIS,
        Column("short_name", TEXT, "At most 60 characters that no other kernel of the run has"),
        CATEGORY,
    ),
)

DIAGNOSTICS = declare_table(
    "diagnostics",
    "both",
    "anomaly",
    (
        Column("code", TEXT, "Its kind; `roclake diagnostics --codes` lists them"),
        Column("severity", TEXT, "warning or info"),
        Column("message", TEXT, "What was seen, and where"),
        Column("remedy", TEXT, "What to do"),
        Column("count", INT64, "How many things it concerns"),
        Column("analysis_id", TEXT, "The analysis that raised it; null where the import did"),
    ),
)
