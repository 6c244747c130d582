"""The findings table, for reading."""

import shlex
import textwrap
from collections.abc import Iterator

import polars as pl

from roclake.report.kernel_labels import kernel_labels
from roclake.text import printable


def folded(text: str, width: int, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        width,
        initial_indent=indent,
        subsequent_indent=f"{indent}  ",
        break_on_hyphens=False,
    )


def command_lines(command: str, width: int) -> list[str]:
    """Folded with backslashes, so that it can still be pasted."""
    lines, words = [" "], shlex.split(command)
    for place, word in enumerate(words):
        text = printable(shlex.quote(word))
        if (
            place
            and words[place - 1] != "-m"
            and len(lines[-1]) + len(text) + (28 if word == "-m" else 3) > width
        ):
            lines[-1] += " \\"
            lines.append("   ")
        lines[-1] += f" {text}"
    return lines


def findings_lines(findings: pl.DataFrame, width: int) -> Iterator[str]:
    """Kernel by kernel. The commands that would settle open questions come last, each once."""
    labels = kernel_labels(findings["kernel_name"].drop_nulls(), width - 20)
    several = findings["agent"].n_unique() > 1
    for row in findings.iter_rows(named=True):
        if row["rank"] == 1:
            yield printable(labels[row["kernel_name"]] + (f" on {row['agent']}" if several else ""))
        lead = "" if row["rank"] == 1 else "also "
        yield from folded(f"{lead}{row['limiter']}: {row['evidence']}", width, "  ")
        yield from folded(row["next_step"], width, "    ")
    for command in findings["command"].drop_nulls().unique(maintain_order=True):
        yield "Some rules could not be tested. This would settle them:"
        yield from command_lines(command, width)


def gravest(findings: pl.DataFrame, top: int) -> pl.DataFrame:
    """The first findings of each rule for buffers, with how many that rule has in `total`."""
    own = findings.filter(pl.col("rank").is_null()).with_columns(total=pl.len().over("rule"))
    return own.filter(pl.int_range(pl.len()).over("rule") < top)


def buffer_findings_lines(findings: pl.DataFrame, top: int, width: int) -> Iterator[str]:
    """Rule by rule."""
    for rows in gravest(findings, top).partition_by("rule", maintain_order=True):
        first = rows.row(0, named=True)
        yield printable(first["limiter"].capitalize())
        for evidence in rows["evidence"]:
            yield from folded(evidence, width, "  ")
        if first["total"] > rows.height:
            yield f"  and {first['total'] - rows.height:,} more"
        yield from folded(first["next_step"], width, "    ")
