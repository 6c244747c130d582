"""The verdict on a communication kernel, which its counters cannot give."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from roclake.analyze.categories import COMMUNICATION
from roclake.lake.tables.breakdown import COLLECTIVES, TIME_BREAKDOWN
from roclake.lake.tables.schema import Table

_MAJOR_SHARE = 0.25
_STRAGGLER = "Even out the work of the ranks: `roclake breakdown` names the one that comes last."
_EXPOSED = (
    "Overlap it with compute, or send fewer bytes in larger messages. If all ranks are in one "
    "run, `roclake breakdown` shows how much of it is waiting."
)
_HIDDEN = "Compute hides most of the communication, so making it faster gains little."


def communication_finding(
    kernel: str, agent: str, tables: Mapping[Table, pl.DataFrame]
) -> dict[str, Any]:
    evidence, next_step = ["it exchanges data with other GPUs, and waits for them"], _EXPOSED
    times = tables.get(TIME_BREAKDOWN, TIME_BREAKDOWN.empty()).filter(agent=agent)
    if total := times["communication_ns"].sum():
        exposed = float(times["exposed_communication_ns"].sum()) / float(total)
        evidence.append(f"{exposed:.0%} of this GPU's communication is not hidden by compute")
        next_step = _EXPOSED if exposed >= _MAJOR_SHARE else _HIDDEN
    collectives = tables.get(COLLECTIVES, COLLECTIVES.empty()).filter(
        kernel_name=kernel, agent=agent
    )
    if collectives["wait_ns"].count():
        waiting = float(collectives["wait_ns"].sum()) / float(collectives["duration_ns"].sum())
        evidence.append(f"{waiting:.0%} of its time is spent waiting for another rank")
        next_step = _STRAGGLER if waiting >= _MAJOR_SHARE and next_step is _EXPOSED else next_step
    return {
        "rule": COMMUNICATION,
        "limiter": COMMUNICATION,
        "evidence": "; ".join(evidence),
        "next_step": next_step,
    }
