"""Finds the samples that have saturated, or that are no count at all."""

import math
from collections.abc import Collection, Iterator

import polars as pl

from roclake.analyze.checks.physics.faults import Fault
from roclake.analyze.checks.physics.totals import KEYS
from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.diagnostics import Code
from roclake.lake.reading import readable
from roclake.lake.samples import scan_samples
from roclake.lake.tables.raw import COUNTER_SAMPLES
from roclake.metrics.compiler.inventory import RecordedCounter
from roclake.metrics.hardware.topology import block_extents
from roclake.metrics.language.dimensions import value_count

_MAX_32_BITS = 2**32 - 1
# No count comes near this in a year. An unsigned difference that went below zero is above it.
_WRAPPED = 2.0**60
# Where a total is this near to its ceiling, its busiest instances have reached theirs.
_NEARLY_FULL = 0.99
_VALUE = pl.col("value")


def check_ceilings(
    metadata: RunMetadata, counters: Collection[tuple[str, str, RecordedCounter]]
) -> Iterator[Fault]:
    """Each of `counters` is an agent, the name of a hardware counter, and a recording of it."""
    if not (keys := {(item.name, item.pass_index) for *_, item in counters}):
        return
    names, passes = {name for name, _ in keys}, {index for _, index in keys}
    # The row groups' statistics let Polars skip nearly all the samples, but not with `>=`,
    # which a NaN would satisfy.
    suspects = scan_samples(metadata.run, keys).rows.filter(
        pl.col("counter").is_in(list(names)),
        pl.col("pass_index").is_in(list(passes)),
        _VALUE.is_between(_NEARLY_FULL * _MAX_32_BITS, math.inf) | (_VALUE < 0),
    )
    is_full = (_VALUE > 0) & (_VALUE < 2.0**48) & (_VALUE % _MAX_32_BITS == 0)
    is_no_count = ~_VALUE.is_between(0, _WRAPPED)
    ceilings = {
        (item.name, ceiling)
        for agent, name, item in counters
        if (ceiling := _ceiling(metadata, agent, name, item))
    }
    is_nearly_full = (
        (pl.col("counter") == name) & _VALUE.is_between(_NEARLY_FULL * ceiling, ceiling)
        for name, ceiling in ceilings
    )
    suspects = suspects.filter(pl.any_horizontal(is_full, is_no_count, *is_nearly_full))
    with readable([metadata.run], [COUNTER_SAMPLES]):
        found = suspects.select(*KEYS, "counter", _VALUE).collect(engine="streaming")
    hardware = {item.name: name for _, name, item in counters}
    for (name,), rows in found.sort("counter").group_by("counter", maintain_order=True):
        yield Fault(
            Code.SATURATED_COUNTER,
            f"{name} is saturated",
            rows.remove(is_no_count).with_columns(times=_VALUE / _MAX_32_BITS),
            "{value:,.0f} is {times:.4g} x the most that a 32-bit counter holds",
            (hardware[name],),
        )
        what, rows = f"{name} is negative or has wrapped around", rows.filter(is_no_count)
        yield Fault(Code.IMPLAUSIBLE_COUNTS, what, rows, "it is {value:.6g}", (hardware[name],))


def _ceiling(metadata: RunMetadata, key: str, name: str, item: RecordedCounter) -> int | None:
    """Return the most that a total can be, where its instances are known to have 32 bits."""
    agent = metadata.agents[key]
    is_total = item.is_summed and item.name.removesuffix("_sum") == name
    if not (is_total and name.startswith("SQ_") and (agent.arch or "").startswith("gfx11")):
        return None
    extents = block_extents("SQ", agent)
    return (extents and value_count(extents) * _MAX_32_BITS) or None
