"""Tells channel columns that are sums over the dies from those of the first die."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from roclake.agents import channels_per_die
from roclake.analyze.checks.physics.dies import is_one_die_of_channels
from roclake.analyze.checks.physics.totals import read_sums, sum_of
from roclake.analyze.plan.metadata import RunMetadata
from roclake.metrics.compiler.inventory import RecordedCounter

# A counter that counts less than this on a dispatch differs too much from pass to pass.
_MIN_COUNT = 1000
# A few counters settle it for all, since one profiler wrote them.
_COMPARED = 5


def label_channels(metadata: RunMetadata) -> None:
    """rocprof v1 adds up the dies, so its column X[3] is channel 3 of every die."""
    is_v1 = metadata.run.row["source_format"] == "rocprof v1"
    for key, stored in metadata.stored.items():
        agent = metadata.agents[key]
        dies, width = agent.properties.get("num_xcc"), channels_per_die(agent.arch)
        few = [i for i in stored if i.channels and not i.expression and max(i.channels) < 16]
        if dies == 1 or width != 16 or not few:
            continue
        whole = [item for item in few if is_one_die_of_channels(item, agent)]
        over_dies = is_v1 or not _are_of_one_die(metadata, whole, stored, dies)
        revised = {item: replace(item, extents=None, over_dies=over_dies) for item in whole}
        for item in set(few) - set(whole) if is_v1 else ():
            problem = (
                f"rocprof v1 adds each channel of {item.name} up over the dies, and only some "
                "channels were recorded"
            )
            revised[item] = replace(item, problem=problem)
        metadata.stored[key] = tuple(revised.get(item, item) for item in stored)


def _are_of_one_die(
    metadata: RunMetadata,
    items: Sequence[RecordedCounter],
    stored: Sequence[RecordedCounter],
    dies: int | None,
) -> bool:
    """Return whether the columns add up to one die's share of the counters' recorded totals."""
    totals = {item.name: item for item in stored if not item.problem}
    pairs = [
        (sum_of(item), sum_of(totals[f"{item.name}_sum"]))
        for item in sorted(items, key=lambda item: item.name not in ("TCC_REQ", "TCC_CYCLE"))
        if f"{item.name}_sum" in totals
    ][:_COMPARED]
    sums = read_sums(metadata, [node for pair in pairs for node in pair])
    means = ([sums[node].select(pl.mean("value")).item() or 0 for node in pair] for pair in pairs)
    shares = [columns / total for columns, total in means if total >= _MIN_COUNT]
    return bool(shares) and statistics.median(shares) < (1 + 1 / (dies or 2)) / 2
