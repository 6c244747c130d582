"""Works out a GPU's dies from its compute units and its cycles, where the declared number is wrong.

The number of channel columns is no evidence: rocprof v1 writes 16, whatever the number of dies.
"""

from dataclasses import replace

import polars as pl

from roclake.agents import Agent, channels_per_die
from roclake.analyze.checks.physics.totals import CYCLE_COUNTERS, most_cycles, read_totals
from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.metrics.compiler.inventory import RecordedCounter

# A partition of an MI300 or MI350 has one of these numbers of dies.
_DIE_COUNTS = (1, 2, 4, 6, 8)
# A die has 38 active compute units on most MI300s, and 20 or 16 on an MI308X. It has 40 in all.
_CUS_OF_A_DIE = {"gfx940": (38,), "gfx941": (38,), "gfx942": (38, 20, 16), "gfx950": (32,)}
_MAX_CUS_OF_A_DIE = 40
# A GPU under load runs at this share of its top clock, or more.
SLOWEST_CLOCK = 0.4


def correct_dies(metadata: RunMetadata, notes: Diagnostics) -> None:
    """Replace the dies of each agent whose compute units and cycles agree on another number."""
    for key, agent in metadata.agents.items():
        if agent.arch not in _CUS_OF_A_DIE or key not in metadata.dispatch_counts:
            continue
        if any(is_one_die_of_channels(item, agent) for item in metadata.stored[key]):
            agent = _without_channel_evidence(agent, metadata.stored[key])
        declared, cus = agent.recorded.get("num_xcc"), agent.properties.get("cu_count", 0)
        dies = next((d for d in _DIE_COUNTS if cus / d in _CUS_OF_A_DIE[agent.arch or ""]), None)
        if "num_xcc" in agent.supplied:
            if declared and agent.supplied["num_xcc"] == dies != declared:
                agent = _with_dies(agent, dies)
        elif dies and dies != declared:
            if _cycles_agree(metadata, key, dies):
                agent = _with_dies(agent, dies)
                said = f"declares num_xcc = {declared}" if declared else "does not give num_xcc"
                message = (
                    f"{key}: the recording {said}, but its {cus} compute units and its cycles both "
                    f"mean {dies} dies, so num_xcc = {dies} is used"
                )
                notes.add(Code.DIES_INFERRED, message)
            elif declared and (cus % declared or cus / declared > _MAX_CUS_OF_A_DIE):
                agent = replace(agent, implied=_following(agent, dies) | dict(agent.implied))
        metadata.agents[key] = agent


def is_one_die_of_channels(item: RecordedCounter, agent: Agent) -> bool:
    """Return whether a counter has just as many channel columns as one of several dies has."""
    return agent.arch in _CUS_OF_A_DIE and item.channels == tuple(
        range(channels_per_die(agent.arch) or 0)
    )


def _without_channel_evidence(agent: Agent, stored: tuple[RecordedCounter, ...]) -> Agent:
    """Release 0.2 took 16 channel columns to imply one die, and stored that with the run."""
    is_counted = any(item.kind == "instances" and not item.channels for item in stored)
    if is_counted or agent.implied.get("l2_channels") != channels_per_die(agent.arch):
        return agent
    kept = {n: v for n, v in agent.implied.items() if n not in ("num_xcc", "l2_channels")}
    return replace(agent, implied=kept)


def _cycles_agree(metadata: RunMetadata, key: str, dies: int) -> bool:
    """Return whether most of the time in kernels has cycles that this many dies would count."""
    agent, stored = metadata.agents[key], metadata.stored[key]
    counted = {i.count for i in stored if i.name in CYCLE_COUNTERS and i.kind == "instances"}
    if counted - {1}:
        return counted == {dies}
    if "max_engine_clk_fcompute" not in agent.properties:
        return False
    duration, cycles = pl.col("duration_ns"), pl.coalesce(CYCLE_COUNTERS) / dies
    fits = cycles.is_between(SLOWEST_CLOCK * pl.col("top_ghz") * duration, most_cycles())
    totals = read_totals(metadata, CYCLE_COUNTERS, metadata.passes["pass_index"].to_list())
    timed = totals.filter(cycles > 0, duration.is_not_null(), agent=key)
    return bool(timed.select(2 * duration.filter(fits).sum() > duration.sum()).item())


def _following(agent: Agent, dies: int) -> dict[str, int]:
    """Return the dies, and the L2 channels if the profiler derived them from its own number."""
    recorded, channels = agent.recorded, dies * (channels_per_die(agent.arch) or 0)
    found = {"num_xcc": dies}
    if recorded.get("l2_channels", channels) != channels:
        found["l2_channels"] = channels
    return found


def _with_dies(agent: Agent, dies: int) -> Agent:
    found = _following(agent, dies)
    implied = {name: value for name, value in agent.implied.items() if found.get(name) != value}
    return replace(agent, recorded={**agent.recorded, **found}, implied=implied)
