"""Format the findings table for the terminal."""

from collections.abc import Iterator

import polars as pl

from roclake.report.kernel_labels import kernel_labels
from roclake.report.wrapping import wrap, wrap_command
from roclake.text import printable

UNTESTED_RULES = "Some rules could not be tested. To test them, run:"


def findings_lines(rows: pl.DataFrame, top: int, width: int) -> Iterator[str]:
    """Yield the `top` kernels' findings, commands to record what they lack, and buffer faults."""
    findings = rows.drop_nulls("rank").filter((pl.col("rank") == 1).cum_sum() <= top)
    labels = kernel_labels(findings["kernel_name"].drop_nulls(), width - 20)
    several_agents = findings["agent"].n_unique() > 1
    for row in findings.iter_rows(named=True):
        if row["rank"] == 1:
            agent = f" on {row['agent']}" if several_agents else ""
            yield printable(labels[row["kernel_name"]] + agent)
        prefix = "" if row["rank"] == 1 else "also "
        yield from wrap(f"{prefix}{row['limiter']}: {row['evidence']}", width, "  ")
        yield from wrap(row["next_step"], width, "    ")
    for command in findings["command"].drop_nulls().unique(maintain_order=True):
        yield UNTESTED_RULES
        yield from wrap_command(command, width)
    yield from buffer_findings_lines(rows, top, width)


def top_buffer_findings(findings: pl.DataFrame, top: int) -> pl.DataFrame:
    """Return each rule's first `top` findings about buffers, with the rule's count in `total`."""
    rows = findings.filter(pl.col("rank").is_null()).with_columns(total=pl.len().over("rule"))
    return rows.filter(pl.int_range(pl.len()).over("rule") < top)


def buffer_findings_lines(findings: pl.DataFrame, top: int, width: int) -> Iterator[str]:
    """Yield the findings about buffers, grouped by rule."""
    for rows in top_buffer_findings(findings, top).partition_by("rule", maintain_order=True):
        first = rows.row(0, named=True)
        yield printable(first["limiter"].capitalize())
        for evidence in rows["evidence"]:
            yield from wrap(evidence, width, "  ")
        if first["total"] > rows.height:
            yield f"  and {first['total'] - rows.height:,} more"
        yield from wrap(first["next_step"], width, "    ")
