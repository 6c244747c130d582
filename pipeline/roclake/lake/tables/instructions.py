"""The tables of PC samples and thread traces, and of the instructions that they show to be hot."""

from dataclasses import replace

from roclake.lake.tables.analysed import ANALYSIS
from roclake.lake.tables.raw import DISPATCH, KERNEL_NAME, PASS_INDEX, PROCESS
from roclake.lake.tables.schema import (
    FLAG,
    FLOAT,
    ID64,
    INT32,
    INT64,
    TEXT,
    Column,
    declare_table,
    records,
)

THREAD_TRACE = "thread_trace"

_KERNEL = replace(KERNEL_NAME, description="The kernel; null if the recording does not name it")
_LAUNCH = (
    PASS_INDEX,
    PROCESS,
    replace(DISPATCH, description="The key in dispatches; null if the dispatch was not traced"),
    Column("dispatch_id", INT64, "The profiler's number for the dispatch"),
    _KERNEL,
)
_CODE_OBJECT = Column("code_object", INT64, "The profiler's number for the loaded code object")
_INSTRUCTION = (
    Column("address", INT64, "Its offset in the code object; CSV files of PC samples have none"),
    Column("instruction", TEXT, "Its assembly text; null if the profiler did not decode it"),
    Column("source", TEXT, "Its source file and line, if the kernel has debug information"),
)
_CYCLES = (
    Column("hits", INT64, "How often the traced waves executed it"),
    Column("latency_cycles", INT64, "Its stall and issue time, over all hits", "cycles"),
    Column("stall_cycles", INT64, "Time in which it could not be issued", "cycles"),
    Column("idle_cycles", INT64, "Time since the end of the instruction before it", "cycles"),
)

PC_SAMPLES = declare_table(
    "pc_samples",
    "raw",
    "sample of one wave's program counter",
    (
        *_LAUNCH,
        Column("time_ns", INT64, "When it was taken, on the host's clock since boot", "ns"),
        Column("method", TEXT, "host_trap or stochastic; only stochastic fills the last columns"),
        _CODE_OBJECT,
        *_INSTRUCTION,
        Column("exec_mask", ID64, "A bit for each active lane of the wave"),
        Column("issued", FLAG, "True if the wave issued the instruction in that cycle"),
        Column("instruction_type", TEXT, "The kind of instruction that was issued, such as valu"),
        Column("stall_reason", TEXT, "Why it was not issued, such as waitcnt; null if it was"),
        Column("wave_count", INT32, "Waves that were active on the compute unit"),
    ),
)

INSTRUCTION_STATS = declare_table(
    "instruction_stats",
    "raw",
    "instruction of a dispatch that has a thread trace",
    (*_LAUNCH, _CODE_OBJECT, *_INSTRUCTION, *_CYCLES),
)

HOT_INSTRUCTIONS = declare_table(
    "hot_instructions",
    "analysed",
    "kernel, method and instruction that was sampled or executed",
    (
        _KERNEL,
        Column("method", TEXT, "host_trap, stochastic or thread_trace"),
        *_INSTRUCTION,
        Column("share", FLOAT, "Its fraction, up to 1, of the kernel's samples or latency cycles"),
        Column("samples", INT64, "PC samples that found a wave at it"),
        Column("stalled_samples", INT64, "Stochastic samples in which it was not issued"),
        Column(
            "stall_reasons",
            records(reason=TEXT, samples=INT64),
            "Those samples by their reason, with the commonest first",
        ),
        *_CYCLES,
        ANALYSIS,
    ),
)
