"""Reads the PC samples of rocprofv3's JSON."""

from operator import attrgetter

import polars as pl

from roclake.collect.model import Capture
from roclake.collect.readers.rocprofv3_json import schema
from roclake.collect.readers.sdk.pc_samples import spill_samples
from roclake.collect.sources.source import Source
from roclake.collect.spill.pc_samples import PcSamples

_FIELDS: dict[str, tuple[str, type[pl.DataType]]] = {
    "inst_index": ("inst_index", pl.Int64),
    "time_ns": ("record.timestamp", pl.Int64),
    "dispatch_id": ("record.dispatch_id", pl.Int64),
    "exec_mask": ("record.exec_mask", pl.UInt64),
    "code_object": ("record.pc.code_object_id", pl.Int64),
    "address": ("record.pc.code_object_offset", pl.Int64),
}
_STOCHASTIC_FIELDS = _FIELDS | {
    "issued": ("record.wave_issued", pl.Int64),
    "instruction_type": ("record.inst_type", pl.String),
    "stall_reason": ("record.snapshot.stall_reason", pl.String),
    "wave_count": ("record.wave_cnt", pl.Int32),
}
FIELDS_BY_KIND = {"pc_sample_host_trap": _FIELDS, "pc_sample_stochastic": _STOCHASTIC_FIELDS}


def spill(kind: str, samples: list[schema.PcSample], source: Source) -> PcSamples:
    columns = [
        pl.Series(name, list(map(attrgetter(path), samples)), type, strict=False)
        for name, (path, type) in FIELDS_BY_KIND[kind].items()
    ]
    return spill_samples(pl.DataFrame(columns), source)


def add_samples(capture: Capture, parts: list[PcSamples], process: schema.Process) -> None:
    """Add the samples to the capture, with the instructions and source lines that they index."""
    if not (samples := PcSamples.concat(parts)).count:
        return
    strings, source = process.strings, capture.sources[0]
    last = samples.scan().select(pl.max("inst_index")).collect(engine="streaming").item()
    if last >= len(strings.pc_sample_instructions) and not source.is_truncated:
        message = f"a PC sample is of instruction {last}, which the file does not list"
        raise source.error(message, "strings.pc_sample_instructions")
    texts = {"instruction": strings.pc_sample_instructions, "source": strings.pc_sample_comments}
    for name, listed in texts.items():
        details = pl.Series(name, listed, pl.String).str.strip_chars().replace("", None).to_frame()
        index = pl.int_range(pl.len(), dtype=pl.Int64)
        samples = samples.joined(details.with_columns(inst_index=index), "inst_index")
    if capture.dispatches.is_empty():
        samples = samples.joined(_sampled_kernels(samples, process), "dispatch_id")
    capture.pc_samples = samples


def _sampled_kernels(samples: PcSamples, process: schema.Process) -> pl.DataFrame:
    """Return the kernel of each dispatch whose samples all lie in one kernel's code.

    This names the kernels of a recording that has no kernel trace.
    """
    bases = {each.code_object_id: each.load_delta for each in process.code_objects}
    starts = [
        (each.code_object_id, start, each.formatted_kernel_name or each.kernel_name)
        for each in process.kernel_symbols
        if isinstance(each.kernel_address, schema.Handle) and each.code_object_id in bases
        if 0 <= (start := each.kernel_address.handle - bases[each.code_object_id]) < 2**63
    ]
    columns = {"code_object": pl.Int64, "address": pl.Int64, "kernel_name": pl.String}
    kernels = pl.DataFrame(starts, columns, orient="row").sort("address")
    # The code object 0 stands for code that the profiler does not know.
    known = samples.scan().filter(pl.col("code_object") > 0).drop_nulls(["dispatch_id", "address"])
    extents = known.group_by("dispatch_id", "code_object").agg(
        first=pl.min("address"), last=pl.max("address")
    )
    ends = extents.collect(engine="streaming").unpivot(
        index=["dispatch_id", "code_object"], value_name="address"
    )
    named = ends.sort("address").join_asof(
        kernels, on="address", by="code_object", check_sortedness=False
    )
    return named.select("dispatch_id", "kernel_name").unique().unique("dispatch_id", keep="none")
