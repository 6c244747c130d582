"""Describe slow API calls and energy, which can matter more than the kernels do."""

from collections.abc import Iterator
from decimal import Decimal

import polars as pl

from roclake.lake.reading import Run
from roclake.lake.tables.summaries import AGENT_SUMMARY, API_SUMMARY
from roclake.report.display_units import DisplayUnits
from roclake.units import format_number

_MAX_LISTED = 3


def host_overhead_lines(
    run: Run, kernel_ns: float | Decimal, display: DisplayUnits
) -> Iterator[str]:
    agents = run.read(AGENT_SUMMARY)
    # Collecting counters slows the host, which distorts the calls' times.
    if not run.row["samples"]:
        calls = run.read(API_SUMMARY).filter(
            pl.col("total_ns") > kernel_ns, ~pl.col("function").str.contains("Synchronize")
        )
        # A HIP call's time already includes the HSA calls that it makes.
        hip = calls.filter(pl.col("function").str.starts_with("hip"))
        longest = (hip if hip.height else calls).sort("total_ns", descending=True).head(_MAX_LISTED)
        if times := [
            f"{function} {display.text(total, 'ns')}"
            for function, total in longest.select("function", "total_ns").rows()
        ]:
            title = "Calls that took longer than all kernels" if kernel_ns else "Longest calls"
            yield f"{title}: {', '.join(times)} (api_summary)"
    if agents["energy_j"].count():
        joules = format_number(float(agents["energy_j"].sum()))
        yield f"Energy while sampled: {joules} J (agent_summary)"
