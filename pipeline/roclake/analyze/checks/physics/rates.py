"""Finds the counts of events that the whole GPU is too slow to have made in the duration."""

import math
import re
from collections.abc import Collection, Iterator, Sequence

import polars as pl

from roclake.analyze.checks.physics.faults import Fault
from roclake.analyze.checks.physics.totals import KEYS, gpu_facts, most_cycles
from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.diagnostics import Code
from roclake.lake.reading import readable
from roclake.lake.samples import scan_samples
from roclake.lake.tables.raw import COUNTER_SAMPLES
from roclake.metrics.compiler.inventory import RecordedCounter

# The most that each kind of counter can count in one cycle. A compute unit has up to four SIMDs,
# and no GPU has four L2 channels for each compute unit.
_PER_CYCLE = {
    r"(TCC|GL2C)_(HIT|MISS|REQ|READ|WRITE|ATOMIC|BUBBLE)": 4 * pl.col("cus"),
    r"(TCC|GL2C)_(EA[01]?|MC)_(RD|WR)REQ(_\d+B|_DRAM)?": 4 * pl.col("cus"),
    r"SQ_INSTS_(SALU|SMEM|LDS|FLAT|MFMA|BRANCH|VMEM(_RD|_WR)?)": 4 * pl.col("cus"),
    r"SQ_(VALU_MFMA_BUSY_CYCLES|LDS_BANK_CONFLICT|LDS_IDX_ACTIVE)": 4 * pl.col("cus"),
    r"SQ_ACTIVE_INST_(VALU|SCA)": 4 * pl.col("cus"),
    r"SQ_(WAIT_ANY|WAIT_INST_ANY|WAIT_INST_LDS|ACTIVE_INST_ANY)": pl.col("wave_slots"),
}
_VALUE = pl.col("value")


def check_rates(
    metadata: RunMetadata,
    counters: Collection[tuple[str, str, RecordedCounter]],
    known: Sequence[Fault],
) -> Iterator[Fault]:
    """Test single samples, not totals, so that the files' statistics rule out nearly all of them.

    `counters` is as for `check_ceilings`. What the `known` faults explain is not reported again.
    """
    patterns = {name: _pattern_of(name) for _, name, _ in counters}
    hardware = {item.name: name for _, name, item in counters if patterns[name]}
    if not hardware:
        return
    gpus = gpu_facts(metadata)
    shortest = gpus.with_columns(duration_ns=0, timing=pl.lit("measured"))
    least = shortest.select((pl.min_horizontal(_PER_CYCLE.values()) * most_cycles()).min()).item()
    if least is None:
        return
    keys = {(item.name, item.pass_index) for *_, item in counters if item.name in hardware}
    suspects = scan_samples(metadata.run, keys).rows.filter(
        pl.col("counter").is_in(list(hardware)),
        pl.col("pass_index").is_in(list({index for _, index in keys})),
        # Parquet statistics let Polars skip row groups for a closed range, but not for `>`.
        _VALUE.is_between(least, math.inf),
    )
    with readable([metadata.run], [COUNTER_SAMPLES]):
        largest = suspects.group_by(*KEYS, "counter").agg(_VALUE.max()).collect(engine="streaming")
    if largest.is_empty():
        return
    times = metadata.times.with_columns(pl.col("agent", "timing").cast(pl.String))
    largest = largest.join(times, on=KEYS).join(gpus, on="agent").sort("counter")
    for (recorded,), rows in largest.group_by("counter", maintain_order=True):
        name = hardware[recorded]
        most = _PER_CYCLE[patterns[name]]
        rows = rows.filter(most * most_cycles() < _VALUE)
        for fault in known:
            if name in fault.counters:
                rows = rows.join(fault.rows, on=KEYS, how="anti")
        yield Fault(
            Code.IMPOSSIBLE_CYCLES,
            f"{recorded} is more than the duration can hold",
            rows.with_columns(most=most * pl.col("top_ghz") * pl.col("duration_ns")),
            "it is {value:,.0f}, and in {duration_ns:,} ns the GPU counts at most {most:,.0f}",
            (name,),
        )


def _pattern_of(name: str) -> str:
    return next((pattern for pattern in _PER_CYCLE if re.fullmatch(pattern, name)), "")
