"""What happened around the kernels, where it may matter more than they do."""

from collections.abc import Iterator
from decimal import Decimal

import polars as pl

from roclake.lake.reading import Run
from roclake.lake.tables.summaries import AGENT_SUMMARY, API_SUMMARY
from roclake.report.display_units import DisplayUnits
from roclake.text import listing
from roclake.units import format_number

_MOSTLY_IDLE_PERCENT = 50
_NAMED = 3


def surroundings(run: Run, kernel_ns: float | Decimal, display: DisplayUnits) -> Iterator[str]:
    agents = run.read(AGENT_SUMMARY)
    # Reading counters slows the host and parts the kernels, so their gaps would tell nothing.
    if not run.row["samples"]:
        calls = run.read(API_SUMMARY).filter(
            pl.col("total_ns") > kernel_ns, ~pl.col("function").str.contains("Synchronize")
        )
        # A HIP call's time holds that of the HSA calls beneath it.
        outer = calls.filter(pl.col("function").str.starts_with("hip"))
        longest = (outer if outer.height else calls).sort("total_ns", descending=True).head(_NAMED)
        if times := [
            f"{function} {display.text(total, 'ns')}"
            for function, total in longest.select("function", "total_ns").rows()
        ]:
            lead = "More than all kernel time" if kernel_ns else "Longest calls"
            yield f"{lead}: {', '.join(times)} (api_summary)"
        idle = agents.filter(pl.col("busy_percent") < _MOSTLY_IDLE_PERCENT).sort("busy_percent")
        if shares := [
            f"{agent} {display.text(100 - busy, '%')}"
            for agent, busy in idle.select("agent", "busy_percent").rows()
        ]:
            yield f"Idle between kernels: {listing(shares, _NAMED)} (agent_summary)"
    if agents["energy_j"].count():
        joules = format_number(float(agents["energy_j"].sum()))
        yield f"Energy while sampled: {joules} J (agent_summary)"
