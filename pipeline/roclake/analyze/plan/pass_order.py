"""Ranking a run's passes by how much the profiling disturbed them."""

from collections.abc import Mapping, Sequence

import polars as pl

from roclake.analyze.plan.metadata import RunMetadata
from roclake.errors import UsageError, did_you_mean
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.lake.reading import readable
from roclake.lake.samples import scan_samples
from roclake.lake.tables.raw import COUNTER_SAMPLES
from roclake.metrics.compiler.passes import PassOrder
from roclake.text import listing

# The best measure of a pass's length comes last.
_CYCLE_COUNTERS = ("GRBM_COUNT_sum", "GRBM_COUNT", "GRBM_GUI_ACTIVE_sum", "GRBM_GUI_ACTIVE")
_TOLERATED_RATIO = 2


def order_passes(metadata: RunMetadata, prefer: Sequence[str], notes: Diagnostics) -> PassOrder:
    cycles: dict[int, float] = {}
    if metadata.passes.height > 1:
        cycles = _cycles(metadata)
        _check_spread(metadata, cycles, "GPU cycles", notes) or _check_spread(
            metadata, _kernel_times(metadata), "kernel time", notes
        )
    preferred = [_pass_index(metadata, text) for text in prefer]
    with_counters = set(metadata.counters["pass_index"])

    def disturbance(index: int) -> tuple[int, bool, bool, float]:
        place = preferred.index(index) if index in preferred else len(preferred)
        return place, index in with_counters, index not in cycles, cycles.get(index, 0)

    return PassOrder(
        tuple(sorted(metadata.passes["pass_index"], key=disturbance)),
        frozenset(preferred),
        frozenset(metadata.passes.filter("merged")["pass_index"]),
    )


def _kernel_times(metadata: RunMetadata) -> dict[int, float]:
    measured = metadata.times.lazy().filter(timing="measured").drop_nulls("duration_ns")
    value = pl.col("duration_ns").cast(pl.Float64)
    return _comparable(measured.select("pass_index", "dispatch", value=value).collect())


def _cycles(metadata: RunMetadata) -> dict[int, float]:
    usable = metadata.counters.filter(pl.col("problem").is_null())
    chosen = {
        index: name
        for name in _CYCLE_COUNTERS
        for index in usable.filter(counter=name)["pass_index"]
    }
    if len(chosen) < 2:
        return {}
    wanted = pl.any_horizontal(
        (pl.col("counter") == name) & (pl.col("pass_index") == i) for i, name in chosen.items()
    )
    samples = scan_samples(metadata.run, [(name, i) for i, name in chosen.items()]).rows.filter(
        wanted
    )
    with readable([metadata.run], [COUNTER_SAMPLES]):
        totals = samples.group_by("pass_index", "dispatch").agg(pl.sum("value")).collect()
    # A pass whose counters were dead is not the least disturbed.
    return _comparable(totals.filter(pl.sum("value").over("pass_index") > 0))


def _comparable(rows: pl.DataFrame) -> dict[int, float]:
    """Return each pass's total over the dispatches that all the passes have."""
    passes = rows["pass_index"].n_unique()
    if rows["dispatch"].n_unique() * passes > rows.height:
        rows = rows.filter(pl.len().over("dispatch") == passes)
    return dict(rows.group_by("pass_index").agg(pl.sum("value")).sort("pass_index").iter_rows())


def _check_spread(
    metadata: RunMetadata, totals: Mapping[int, float], what: str, notes: Diagnostics
) -> bool:
    if not totals:
        return False
    least, most = min(totals, key=totals.__getitem__), max(totals, key=totals.__getitem__)
    if not 0 < _TOLERATED_RATIO * totals[least] < totals[most]:
        return False
    notes.add(
        Code.PASSES_DIFFER,
        f"pass {metadata.pass_name(most)} took {totals[most] / totals[least]:.1f} times the {what} "
        f"of pass {metadata.pass_name(least)}",
    )
    return True


def _pass_index(metadata: RunMetadata, text: str) -> int:
    names = dict(metadata.passes.select("name", "pass_index").iter_rows())
    if text in names:
        return int(names[text])
    if text.isdecimal() and len(text) < 9 and int(text) in names.values():
        return int(text)
    hint = (
        did_you_mean(text, names)
        or f"; its passes are {listing(map(metadata.pass_name, names.values()), 30)}"
    )
    raise UsageError(f"--prefer-pass {text}: run {metadata.run.id} has no such pass{hint}")
