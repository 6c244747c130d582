"""Translates rocprofiler-sdk's PC samples to the lake's, for CSV, JSON and rocpd alike."""

import polars as pl

from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.sources.source import Source
from roclake.collect.spill.pc_samples import PcSamples

# rocpd has the numbers of these enumerations, and the other formats have their names.
_INSTRUCTION_TYPES = (
    "none valu matrix scalar tex lds lds_direct flat export message barrier branch_not_taken "
    "branch_taken jump other no_inst dual_valu"
)
_STALL_REASONS = (
    "none no_instruction_available alu_dependency waitcnt internal_instruction barrier_wait "
    "arbiter_not_win arbiter_win_ex_stall other_wait sleep_wait"
)
_ENUM_PREFIX = "^rocprofiler_pc_sampling_instruction_(type|not_issued_reason)_"
_UNDECODED = r"^Unrecognized code object id.*?(\d*)$"


def spill_samples(rows: pl.DataFrame, source: Source) -> PcSamples:
    """Spill rows that have the profiler's values. Only stochastic samples have `issued`."""
    # The dispatch id 0 stands for a wave that belongs to no known dispatch.
    rows = rows.with_columns(pl.col("dispatch_id").replace(0, None))
    if "issued" not in rows:
        return PcSamples.spill(rows.with_columns(method=pl.lit("host_trap")), source)
    issued = pl.col("issued").cast(pl.Boolean)
    # The hardware fills in both, but an issued wave has no stall, and a stalled one no type.
    rows = rows.with_columns(
        issued,
        pl.when(issued).then(_short_name(rows["instruction_type"], _INSTRUCTION_TYPES)),
        pl.when(~issued).then(_short_name(rows["stall_reason"], _STALL_REASONS)),
        method=pl.when(issued.is_null()).then(pl.lit("host_trap")).otherwise(pl.lit("stochastic")),
    )
    return PcSamples.spill(rows, source)


def _short_name(column: pl.Series, members: str) -> pl.Expr:
    written = column.unique().drop_nulls()
    names = written.cast(pl.String).str.to_lowercase().str.replace(_ENUM_PREFIX, "")
    names = names.replace({str(number): name for number, name in enumerate(members.split())})
    return pl.col(column.name).replace_strict(written, names, default=None, return_dtype=pl.String)


def sample_rows(batch: CsvBatch) -> pl.DataFrame:
    """Return the rows of a CSV file as `spill_samples` takes them."""
    columns = {
        "time_ns": batch.timestamps("sampletimestamp"),
        "dispatch_id": batch.integers("dispatchid", required=True),
        # A mask that a spreadsheet has rounded is unknown.
        "exec_mask": batch.text("execmask").cast(pl.UInt64, strict=False),
        "instruction": batch.text("instruction"),
        "source": batch.text("instructioncomment"),
    }
    if batch.header.has("waveissuedinstruction"):
        columns |= {
            "issued": batch.integers("waveissuedinstruction", required=True),
            "instruction_type": batch.text("instructiontype"),
            "stall_reason": batch.text("stallreason"),
            "wave_count": batch.integers("wavecount"),
        }
    # For code that it cannot decode, the profiler gives the address in place of a source line.
    address = pl.when(pl.col("instruction").is_null()).then("source").str.extract(_UNDECODED)
    return pl.DataFrame(columns).with_columns(
        address=address.cast(pl.Int64, strict=False),
        source=pl.when(address.is_null()).then("source"),
    )
