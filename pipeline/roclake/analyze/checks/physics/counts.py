"""Finds the counts that a dispatch's duration, its grid or its other counts rule out."""

from collections.abc import Collection, Iterable, Iterator

import polars as pl

from roclake.analyze.checks.physics.dies import SLOWEST_CLOCK
from roclake.analyze.checks.physics.faults import Fault
from roclake.analyze.checks.physics.totals import CYCLE_COUNTERS, KEYS, most_cycles, read_totals
from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.metrics.hardware.physics import ALWAYS_COUNT, LONG_DISPATCH_NS
from roclake.metrics.language import nodes

EVERY_COUNTER = "*"
"""In `Fault.counters`, this stands for all the counters of the pass."""

_WAVES = "SQ_WAVES"
# The most that each counter can count in one cycle, over the whole GPU.
_PER_CYCLE = {
    **dict.fromkeys(CYCLE_COUNTERS, pl.col("dies")),
    **dict.fromkeys(("SQ_CYCLES", "SQ_BUSY_CYCLES", "SQ_BUSY_CU_CYCLES"), pl.col("cus")),
    "SQ_WAVE_CYCLES": pl.col("wave_slots"),
    "SQ_INSTS_VALU": 4 * pl.col("cus"),
}
_ACTIVE = "GRBM_GUI_ACTIVE"
# On CDNA, the most that each counter can count in one active cycle. The first two count every
# fourth cycle, and some GPUs issue two vector instructions at once.
_PER_ACTIVE_CYCLE = {
    "SQ_WAVE_CYCLES": pl.col("wave_slots") / 4,
    "SQ_ACTIVE_INST_VALU": 2 * pl.col("cus"),
    "SQ_VALU_MFMA_BUSY_CYCLES": 4 * pl.col("cus"),
}
_BUSY_MARGIN = 1.15
# Each event that the first counts is also counted by the second.
_PARTS = (
    ("GRBM_GUI_ACTIVE", "GRBM_COUNT"),
    ("SQ_INSTS_VALU", "SQ_INSTS"),
    ("SQ_LDS_BANK_CONFLICT", "SQ_LDS_IDX_ACTIVE"),
    ("SQ_LDS_UNALIGNED_STALL", "SQ_LDS_IDX_ACTIVE"),
    *(
        (f"{block}_{request}_{size}B", f"{block}_{request}")
        for block in ("TCC_EA", "TCC_EA0", "GL2C_EA")
        for request in ("RDREQ", "WRREQ")
        for size in (32, 64, 128, 256)
    ),
)
# A GPU that drives a display adds a few waves of its own: 1.4 % in a real recording.
_WAVE_TOLERANCE = 0.05
# A kernel that runs this long may be preempted. Its waves are counted again when they are restored.
_TIME_SLICE_NS = 10_000_000
# A GPU that runs a kernel is never clocked as low as the first, and seldom below the second.
_STOPPED_GHZ, _RUNNING_GHZ = 0.01, 0.2
_DURATION = pl.col("duration_ns")


def check_counts(
    metadata: RunMetadata,
    counters: Collection[str],
    passes: Collection[int],
    planned: Iterable[nodes.Node],
    notes: Diagnostics,
) -> list[Fault]:
    """Return the faults of these counters in these passes. `planned` goes to `read_sums`."""
    parts = [pair for pair in _PARTS if set(pair) & set(counters) and set(pair) <= metadata.names]
    busy = [name for name in _PER_ACTIVE_CYCLE if {name, _ACTIVE} <= set(counters) & metadata.names]
    checked = {*_PER_CYCLE, *ALWAYS_COUNT}.intersection(counters).union([_WAVES], busy, *parts)
    if not (checked := checked & {*metadata.names, _WAVES}):
        return []
    totals = read_totals(metadata, checked, passes, planned)
    if totals.is_empty():
        return []
    # The counters of a merged pass may come from different executions.
    merged = metadata.passes.filter("merged")["pass_index"].implode()
    totals = totals.with_columns(is_together=~pl.col("pass_index").is_in(merged))
    described = [key for key, agent in metadata.agents.items() if "num_xcc" in agent.properties]
    _note_one_die(totals.filter(pl.col("agent").is_in(described)), notes)
    faults = [
        *_waves(totals),
        *(_too_many_cycles(totals, name) for name in _PER_CYCLE if name in checked),
        *(_no_cycles(totals, name) for name in sorted(checked & ALWAYS_COUNT - {_WAVES})),
        *(_too_few_cycles(totals, name) for name in CYCLE_COUNTERS if name in checked),
        *(_part_exceeds_whole(totals, *pair) for pair in parts),
    ]
    for name in busy:
        # What another fault explains is not reported again.
        known = [each for each in faults if {name, _ACTIVE, EVERY_COUNTER} & set(each.counters)]
        explained = pl.concat(each.rows.select(KEYS) for each in known)
        others = totals.join(explained, on=KEYS, how="anti") if explained.height else totals
        faults.append(_exceeds_active_cycles(others, name))
    return faults


def _too_many_cycles(totals: pl.DataFrame, name: str) -> Fault:
    rows = totals.filter(pl.col(name) > _PER_CYCLE[name] * most_cycles()).select(
        *KEYS, _DURATION, "top_ghz", value=name, ghz=pl.col(name) / _PER_CYCLE[name] / _DURATION
    )
    detail = (
        "{value:,.0f} in {duration_ns:,} ns needs a clock of {ghz:,.1f} GHz, and the top clock is "
        "at most {top_ghz:.2f} GHz"
    )
    what = f"{name} is more than the duration can hold"
    return Fault(Code.IMPOSSIBLE_CYCLES, what, rows, detail, (name,))


def _no_cycles(totals: pl.DataFrame, name: str) -> Fault:
    rows = totals.filter(pl.col(name) == 0, _DURATION >= LONG_DISPATCH_NS).select(*KEYS, _DURATION)
    detail = "it counted nothing in {duration_ns:,} ns"
    return Fault(Code.IMPOSSIBLE_CYCLES, f"{name} is 0", rows, detail, (name,))


def _too_few_cycles(totals: pl.DataFrame, name: str) -> Fault:
    """The other dispatches of the pass must show that the counter does follow the clock."""
    ghz = pl.when(pl.col("timing") == "measured", _DURATION > 0).then(pl.col(name) / _DURATION)
    counts_clock = (ghz.median() >= _RUNNING_GHZ).over("agent", "pass_index")
    rows = totals.filter(ghz > 0, ghz < _STOPPED_GHZ, counts_clock).select(
        *KEYS, _DURATION, value=name, mhz=1000 * ghz
    )
    detail = "{value:,.0f} in {duration_ns:,} ns is a clock of {mhz:.2g} MHz, so one is wrong"
    what = f"{name} is far too low for the duration"
    return Fault(Code.IMPOSSIBLE_CYCLES, what, rows, detail, (name,), spoils_times=True)


def _exceeds_active_cycles(totals: pl.DataFrame, name: str) -> Fault:
    """Most dispatches of the pass must fit, or else the GPU's description is what is wrong."""
    most = _PER_ACTIVE_CYCLE[name] * pl.col(_ACTIVE) / pl.col("dies")
    times = pl.when("is_cdna", "is_together", most > 0).then(pl.col(name) / most)
    others_fit = (times.median() <= 1).over("agent", "pass_index")
    rows = totals.filter(times > _BUSY_MARGIN, others_fit).select(
        *KEYS, value=name, most=most, cycles=_ACTIVE
    )
    detail = "it is {value:,.0f}, and {cycles:,.0f} active cycles hold at most {most:,.0f}"
    what = f"{name} is more than {_ACTIVE} can hold"
    return Fault(Code.IMPOSSIBLE_CYCLES, what, rows, detail, (name, _ACTIVE))


def _part_exceeds_whole(totals: pl.DataFrame, part: str, whole: str) -> Fault:
    # Counters start and stop a moment apart, so the two may differ a little.
    exceeds = pl.col(part) > pl.when("is_together").then(1.05).otherwise(2) * pl.col(whole) + 1000
    rows = totals.filter(exceeds).select(*KEYS, part=part, whole=whole)
    what = f"{part} exceeds {whole}, of which it is a part,"
    detail = "they are {part:,.0f} and {whole:,.0f}"
    return Fault(Code.IMPLAUSIBLE_COUNTS, what, rows, detail, (part, whole))


def _waves_in_grid(wave_size: int) -> tuple[pl.Expr, pl.Expr]:
    """Return the fewest and the most waves. They differ where the last workgroups are not full."""
    grid, size = pl.col("grid_size"), pl.col("workgroup_size")
    x, y, z = ((pl.col(f"grid_{a}") / pl.col(f"workgroup_{a}")).ceil() for a in "xyz")
    # Without the axes, a grid that does not divide may have short workgroups along each of them.
    groups = pl.coalesce(
        x * y * z, (grid / size).ceil() * pl.when(grid % size > 0).then(4).otherwise(1)
    )
    most = groups * (size / wave_size).ceil()
    return pl.when(groups * size == grid).then(most).otherwise((grid / wave_size).ceil()), most


def _waves(totals: pl.DataFrame) -> Iterator[Fault]:
    waves, wave32, wave64 = pl.col(_WAVES), _waves_in_grid(32), _waves_in_grid(64)

    def fits(fewest: pl.Expr, most: pl.Expr) -> pl.Expr:
        return waves.is_between((1 - _WAVE_TOLERANCE) * fewest, (1 + _WAVE_TOLERANCE) * most)

    # On RDNA, a kernel may be compiled for either size of wave.
    is_right = fits(*wave64) | (~pl.col("is_cdna") & fits(*wave32))
    expected = pl.when("is_cdna").then(wave64[1]).otherwise(wave32[1])
    size = pl.when("is_cdna").then(64).otherwise(32)
    was_preempted = (_DURATION >= _TIME_SLICE_NS) & (waves > expected) & (waves % expected > 0)
    # Where the counter is right on other dispatches, this one's counts include another launch or
    # lack part of its own, and so do those that were measured with it.
    spreads = is_right.any().over("agent", "pass_index") & ~was_preempted.fill_null(False)
    rows = (
        totals.filter(pl.col("grid_size") > 0, pl.col("workgroup_size") > 0)
        .with_columns(spreads=spreads & pl.col("is_together"))
        .remove(is_right.fill_null(True))
        .select(*KEYS, "spreads", "grid_size", waves=waves, expected=expected, size=size)
    )
    detail = "it is {waves:,.0f}, but a grid of {grid_size:,} is {expected:,.0f} waves of {size}"
    what = f"{_WAVES} does not fit the grid"
    yield Fault(Code.IMPOSSIBLE_WAVES, what, rows.remove("spreads"), detail, (_WAVES,))
    what += ", so no count of its pass can be trusted,"
    yield Fault(Code.IMPOSSIBLE_WAVES, what, rows.filter("spreads"), detail, (EVERY_COUNTER,))


def _note_one_die(totals: pl.DataFrame, notes: Diagnostics) -> None:
    """Warn of a GPU with many dies whose long kernels all have the cycles of just one."""
    if not (names := [name for name in CYCLE_COUNTERS if name in totals]):
        return
    share = pl.coalesce(names) / _DURATION / pl.col("top_ghz")
    long = totals.filter(_DURATION >= 100_000, pl.col("dies") >= 4, "is_cdna", share > 0)
    agents = long.group_by("agent", "dies", maintain_order=True).agg(
        fits_one=(share.median() >= SLOWEST_CLOCK) & (share.max() <= 1.1)
    )
    for agent, dies, _ in agents.filter("fits_one").iter_rows():
        message = (
            f"{agent}: its kernels have the cycles of one die, not of {dies:.0f}: if it is one "
            "partition of a GPU, every share of a peak is wrong"
        )
        notes.add(Code.CYCLES_OF_ONE_DIE, message)
