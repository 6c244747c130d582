"""Format the diagnostics table for the terminal."""

import polars as pl

from roclake.text import printable


def diagnostics_text(rows: pl.DataFrame) -> str:
    """List each run's diagnostics, warnings first, and give each code's remedy once."""
    lines = []
    for run in rows.partition_by("run_id"):
        lines.append(run["run_id"][0])
        for same_code in run.sort("severity", descending=True, maintain_order=True).partition_by(
            "code"
        ):
            lines.append(f"  {same_code['severity'][0]}: {same_code['code'][0]}")
            lines += [f"    {message}" for message in same_code["message"]]
            lines.append(f"    Remedy: {same_code['remedy'][0]}")
    return "\n".join(map(printable, lines)) or "No diagnostics."
