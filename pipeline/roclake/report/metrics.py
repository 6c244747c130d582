"""Format the metric_status table for the terminal."""

import polars as pl

from roclake.report.wrapping import wrap
from roclake.text import counted


def availability_text(status: pl.DataFrame, width: int) -> str:
    """List each run's unavailable metrics by reason, and then its available metrics by basis."""
    lines = []
    for run in status.partition_by("run_id"):
        lines.append(run["run_id"][0])
        agents = run["agent"].n_unique()
        heading = (
            pl.when("available")
            .then(pl.format("available, {}", "basis"))
            .otherwise(pl.format("unavailable: {}", "reason"))
        )
        counts = run.group_by("available", "metric", heading=heading, maintain_order=True).len()
        name = pl.when(pl.col("len") < agents).then(
            pl.format(f"{{}} (on {{}} of {counted(agents, 'agent')})", "metric", "len")
        )
        ordered = counts.sort("available", maintain_order=True)
        groups = ordered.group_by("heading", maintain_order=True)
        for title, metrics in groups.agg(name.otherwise("metric").alias("metrics")).iter_rows():
            lines += wrap(title, width, "  ", "") + wrap(", ".join(metrics), width, "      ", "")
    return "\n".join(lines)
