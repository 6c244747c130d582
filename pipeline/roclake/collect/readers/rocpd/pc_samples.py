"""Reads the PC samples that rocpd has had since schema 3.1."""

import polars as pl

from roclake.collect.readers.rocpd.database import Database
from roclake.collect.readers.sdk.pc_samples import spill_samples
from roclake.collect.spill.pc_samples import PcSamples

_PROGRAM_COUNTER = "code_object_id AS code_object, code_object_offset AS address"
_SAMPLE = (
    f"timestamp AS time_ns, dispatch_id, exec_mask, {_PROGRAM_COUNTER}, wave_issued AS issued, "
    "inst_type AS instruction_type, stall_reason, wave_count"
)


def read_pc_samples(database: Database) -> PcSamples:
    """Return the samples. Their instructions are known only if the profiler disassembled them."""
    # SQLite's integers are signed, so a mask of all 64 lanes is stored as -1, or else as text.
    written = pl.col("exec_mask")
    signed = written.cast(pl.Int64, strict=False).reinterpret(signed=False)
    mask = written.cast(pl.UInt64, strict=False).fill_null(signed)
    parts = [
        spill_samples(rows.with_columns(mask), database.source)
        for rows in database.batches("gpu_pc_sample", _SAMPLE)
        if rows.height
    ]
    if not parts:
        return PcSamples()
    texts = database.read("disassembly_data", f"{_PROGRAM_COUNTER}, instruction, comment AS source")
    texts = texts.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    keys = ("code_object", "address")
    return PcSamples.concat(parts).joined(texts.unique(keys, keep="first"), *keys)
