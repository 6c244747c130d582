"""The one registry of anomalies, and a collector that turns them into rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, unique

import polars as pl

from roclake.lake.tables.analysed import DIAGNOSTICS

_WARNING, _INFO = "warning", "info"


@unique
class Code(Enum):
    """Each member is (severity, remedy). Its name in lower case is the public code."""

    # Files
    TRUNCATED = _WARNING, "Record again, or copy the file again, to get the rest."
    NO_FINAL_NEWLINE = _INFO, "Nothing, unless a copy of the file may have been interrupted."
    INVALID_BYTES = _INFO, "Nothing: only text is affected, and U+FFFD marks each place."
    IGNORED_TEXT = _INFO, "Nothing, unless it held measurements."
    FILE_PASSED_OVER = (
        _INFO,
        "Nothing for a summary, a setting or a second copy. Import any other by itself to learn "
        "why.",
    )
    RECORDS_PASSED_OVER = (
        _WARNING,
        "The run lacks what these files hold. Import one by itself to get it, or to learn why not.",
    )
    MISSING_VALUES = _WARNING, "Record again to get metrics for those dispatches."
    ROUNDED_VALUES = _WARNING, "Import the profiler's own files: a spreadsheet rounds large counts."
    DUPLICATE_RECORDS = _WARNING, "Check that no file was joined or copied twice."
    CONFLICTING_RECORDS = _WARNING, "Import the profiler's own files, one run at a time."
    EMPTY_CAPTURE = (
        _WARNING,
        "Check that the program launches kernels and that no filter hides them.",
    )
    NO_KERNELS = _INFO, "Record with --kernel-trace or --pmc to get kernels too."
    RANGES_OVERLAP = (
        _WARNING,
        "`roclake export range_metrics --range NAME` gives one range's metrics.",
    )
    # Agents
    AGENT_UNDESCRIBED = (
        _WARNING,
        "Supply it with --arch and --property NAME=VALUE, as in --arch gfx942 --property "
        "cu_count=304.",
    )
    AGENT_SUPPLIED = _INFO, "Give --arch or --property again to change them."
    ARCH_IGNORED = _WARNING, "Leave out --arch: it is for a recording that names no architecture."
    TOPOLOGY_CONTRADICTED = _WARNING, "Say which is right with --property NAME=VALUE."
    DIES_INFERRED = _WARNING, "Nothing, unless you know better: then give --property num_xcc=N."
    CYCLES_OF_ONE_DIE = _WARNING, "Describe the partition with --property num_xcc=N and cu_count=N."
    # Dispatches
    UNMATCHED_DISPATCHES = _WARNING, "Make the program launch the same kernels in every pass."
    BAD_TIMES = _WARNING, "If a spreadsheet saved the files, import the profiler's own."
    IMPOSSIBLE_TIMES = _WARNING, "Record again to get those dispatches' durations and rates."
    NO_DURATION = _INFO, "Record with --kernel-trace to get rates for those dispatches."
    TIMES_NOT_MEASURED = _INFO, "Record with rocprofv3 to get each pass's own times."
    PASSES_UNKNOWN = _INFO, "Keep the pmc: input file, or the perfmon folder, beside the CSV."
    PASSES_DIFFER = _WARNING, "Distrust cross_pass values; choose a pass with --prefer-pass."
    NAMES_MANGLED = (
        _WARNING,
        "Install llvm-cxxfilt or c++filt, remove the run, and import it again. Until then, these "
        "kernels do not match those of runs imported elsewhere.",
    )
    NAMES_MAY_DIFFER = _INFO, "Import runs that you will compare with one version of llvm-cxxfilt."
    # Counters
    COUNTER_ABSENT = _WARNING, "Check the name with `rocprofv3 --list-avail`, and record again."
    DEAD_COUNTERS = (
        _WARNING,
        "On RDNA, set the performance level first (amd-smi set --perf-level stable_std), and "
        "record again. If it was set, this GPU or ROCm release does not count these events.",
    )
    RECORD_COUNT = _WARNING, "Record fewer counters in a pass, or use ROCm 6.4 or later."
    REGISTERS_HALVED = _INFO, "Use total_vgprs, which is corrected, as the occupancy is."
    REGISTERS_IN_DOUBT = (
        _WARNING,
        "If such a release recorded this run, double total_vgprs: the occupancy may be lower.",
    )
    REPLAY_ROWS = _WARNING, "Record kernel replay as JSON, which says what each pass measured."
    EXTENTS_DO_NOT_FIT = _INFO, "Reduce these counters whole: their coordinates are unknown."
    LEVEL_SPOILT = _INFO, "Collect a level counter and its accumulator in different passes."
    CHANNELS_MISLABELLED = (
        _WARNING,
        "Use the _sum counters, or record raw counters as JSON or rocpd.",
    )
    IMPLAUSIBLE_COUNTS = _WARNING, "Record again, with a part and its whole in one pass."
    # Telemetry
    IMPOSSIBLE_READING = (
        _WARNING,
        "Nothing for a few readings. For many, check the sensor with `amd-smi metric`.",
    )
    TELEMETRY_GAP = _WARNING, "Keep the sampler running, and give each session a log of its own."
    NO_POWER_READING = (
        _INFO,
        "Nothing for an MI250's second die or a further partition: the first reports the whole "
        "card's power.",
    )
    IMPOSSIBLE_CYCLES = (
        _WARNING,
        "Check num_xcc and the top clock in `roclake agents`. If they are right, record again with "
        "nothing else on the GPU.",
    )
    IMPOSSIBLE_WAVES = _WARNING, "Record again with nothing else on the GPU, such as a display."
    SATURATED_COUNTER = _WARNING, "Record a shorter launch of that kernel."
    REPEATED_INSTANCES = (
        _WARNING,
        "Import a rocpd file again, which tells the replays apart, or record without replay.",
    )
    IMPORT_OUTDATED = (
        _WARNING,
        "Import the recording again, with the same --run if it had one. That replaces this run.",
    )
    # Live collection
    PROGRAM_FAILED = (
        _WARNING,
        "Fix the program, or let it finish, and collect again under a new name.",
    )
    RECORDING_FAILED = _WARNING, "Make room for the lake and for $TMPDIR, and collect again."
    PERFORMANCE_LEVEL = _WARNING, "Set it with `amd-smi set --perf-level stable_std`."
    PLAN_INCOMPLETE = _INFO, "`roclake plan` shows the passes; ask for fewer metrics at a time."
    SLOTS_ASSUMED = _WARNING, "Give the true numbers with --slots BLOCK=N, to get fewer passes."
    BEYOND_RELEASE = _WARNING, "Collect with a newer ROCm to get that metric."
    MULTIPLEXED = _INFO, "Collect without --multiplex to get every metric for every launch."
    MULTIPLEX_INCOMPLETE = (
        _WARNING,
        "They lack some metrics. Collect one with --kernel REGEX, or leave out --multiplex.",
    )
    PERIOD_MISSED = _WARNING, "Choose a shorter --delay or a longer --duration."
    PERIOD_REPEATS = _WARNING, "Add --multiplex, or choose the launches with --dispatch."
    OUTPUT_KEPT = _WARNING, "Move the folder to keep it, or delete it: roclake will not."
    RUN_EXTENDED = _WARNING, "To keep attempts apart, give each its own --run."
    ATTEMPT_REPLACED = _INFO, "Nothing: the failed attempt's records are gone."
    NO_SENSORS = _WARNING, "`roclake doctor` says what this machine lacks."
    RANKS_REPEAT = _WARNING, "Launch the job once for each pass, with --pass N and the same --run."
    # Metrics
    METRIC_UNAVAILABLE = _WARNING, "`roclake explain METRIC` shows what it needs."
    FAULTY_DEFINITION = _WARNING, "Leave out that file to get the catalogue's formula."
    RECORDED_VALUE_DOUBTFUL = _WARNING, "Record its counters instead: `roclake plan` lists them."
    WRONG_EVENTS = _WARNING, "Use no metric of those counters, and record with ROCm 7.0 or later."
    REDEFINED = _WARNING, "Give the formula a name of its own, unless that is meant."
    COMMENT_NOT_DIVISION = _WARNING, "Divide with a single /, or reword the comment."
    ONLY_TOTAL = _INFO, "Record the raw counters as JSON or rocpd to get each instance."
    DEFINITION_IGNORED = _INFO, "Give a corrected definition with --definitions or -m."
    OUT_OF_RANGE = (
        _WARNING,
        "For a cross_pass value, collect the inputs in one pass; else check the formula and "
        "`roclake agents`.",
    )
    # The options of an analysis
    OPTIONS_KEPT = _INFO, "Give new ones to replace them, or --reset for the defaults."
    OPTIONS_DROPPED = _INFO, "Give them again, together with the new ones, to have both."
    KEPT_FILE_CHANGED = _WARNING, "Give the file again to use what it holds now."
    CALLS_FAILED = _WARNING, "Run `roclake doctor` on that machine: the program had no working GPU."
    # Dataflow
    NO_HIP_CALLS = _WARNING, "Record them with `roclake collect --hip-api`."
    CALLS_UNSEEN = (
        _INFO,
        "Record the whole program with `roclake collect --hip-api`, and let it finish.",
    )
    CALL_DETAILS_UNKNOWN = (
        _INFO,
        "Record as JSON with --hip-trace and --memory-allocation-trace, or with `roclake collect "
        "--hip-api --hip-source log`.",
    )
    ACCESSES_UNKNOWN = _INFO, "Nothing: no finding depends on them, so a fault may go unreported."
    ORDER_UNKNOWN = _INFO, "Nothing: no finding depends on it, so a race may go unreported."
    FREED_POINTER_REFUSED = _WARNING, "Free the buffer later, and check each call's status."

    @property
    def severity(self) -> str:
        return self.value[0]

    @property
    def remedy(self) -> str:
        return self.value[1]


@dataclass
class Diagnostics:
    """Collects anomalies in the order that they occur. A repeated message adds to its count."""

    counts: dict[tuple[Code, str], int] = field(default_factory=dict)

    def add(self, code: Code, message: str, count: int = 1) -> None:
        self.counts[code, message] = self.counts.get((code, message), 0) + count

    def absorb(self, others: Iterable["Diagnostics"]) -> None:
        for other in {id(other): other for other in others}.values():
            for (code, message), count in other.counts.items():
                self.add(code, message, count)

    def frame(self) -> pl.DataFrame:
        return DIAGNOSTICS.from_rows(
            {
                "code": code.name.lower(),
                "severity": code.severity,
                "message": message,
                "remedy": code.remedy,
                "count": count,
            }
            for (code, message), count in self.counts.items()
        )


def registry() -> pl.DataFrame:
    return pl.DataFrame(
        [
            {"code": code.name.lower(), "severity": code.severity, "remedy": code.remedy}
            for code in Code
        ]
    )
