"""Format the findings table for the terminal."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from roclake.kernel_labels import kernel_labels
from roclake.report.qualifiers import QUALIFIERS, TEXT_QUALIFIERS, text_symbol
from roclake.report.wrapping import wrap, wrap_command, wrap_each
from roclake.text import printable

UNTESTED_RULES = "Some rules could not be tested. To test them, run:"


def findings_lines(rows: pl.DataFrame, top: int, width: int) -> Iterator[str]:
    """Yield the `top` kernels' findings, commands to record what they lack, and buffer faults."""
    findings = rows.drop_nulls("rank").filter((pl.col("rank") == 1).cum_sum() <= top)
    labels = kernel_labels(findings["kernel_name"].drop_nulls(), width - 20)
    several_agents = findings["agent"].n_unique() > 1
    bases = set(findings["basis"].drop_nulls())
    for row in findings.iter_rows(named=True):
        if row["rank"] == 1:
            agent = f" on {row['agent']}" if several_agents else ""
            yield printable(labels[row["kernel_name"]] + agent)
            if row["loads"]:
                yield from wrap(loads_text(row["loads"]), width, "  ")
        prefix = "" if row["rank"] == 1 else "also "
        symbol = text_symbol(row["basis"]).strip() if len(bases) > 1 else ""
        yield from wrap(f"{prefix}{row['limiter']}{symbol}: {row['evidence']}", width, "  ")
        yield from wrap(advice_text(row), width, "    ")
    for basis, (symbol, meaning) in QUALIFIERS.items():
        if bases == {basis}:
            yield from wrap(f"The basis of these findings is {basis}: {meaning}.", width)
        elif basis in bases and basis in TEXT_QUALIFIERS:
            yield f"{symbol} {basis}: {meaning}"
    for command in merged_commands(findings.iter_rows(named=True)):
        yield UNTESTED_RULES
        yield from wrap_command(command, width)
    yield from buffer_findings_lines(rows, top, width)


def loads_text(loads: Iterable[Mapping[str, Any]]) -> str:
    """Return the `loads` of a verdict as one line."""
    return "% of limit: " + ", ".join(f"{each['unit']} {int(each['percent'])}" for each in loads)


def advice_text(finding: Mapping[str, Any]) -> str:
    """Return a finding's next step, and the most that it can gain if that is known."""
    step, speedup = finding["next_step"] or "", finding["speedup"]
    if speedup is None:
        return step.strip()
    # An upper bound is rounded up.
    bound = f"{math.ceil(speedup * 10) / 10:.1f}" if speedup < 10 else math.ceil(speedup)
    return f"{step} At most {bound}x faster.".strip()


def merged_commands(findings: Iterable[Mapping[str, Any]]) -> list[str]:
    """Return one collect command for all the kernels of an agent. Agents may differ in counters."""
    metrics: dict[tuple[str, str], dict[str, None]] = {}
    for row in findings:
        if row["command"]:
            options, _, program = row["command"].partition(" -- ")
            names = dict.fromkeys(options.split(" -m ")[1:])
            metrics.setdefault((row["agent"], program), {}).update(names)
    commands = (
        " -m ".join(["roclake collect", *names]) + f" -- {program}"
        for (_, program), names in metrics.items()
    )
    return list(dict.fromkeys(commands))


def top_buffer_findings(findings: pl.DataFrame, top: int) -> pl.DataFrame:
    """Return each rule's first `top` findings about buffers, with the rule's count in `total`."""
    rows = findings.filter(pl.col("rank").is_null()).with_columns(total=pl.len().over("rule"))
    return rows.filter(pl.int_range(pl.len()).over("rule") < top)


def buffer_findings_lines(findings: pl.DataFrame, top: int, width: int) -> Iterator[str]:
    """Yield the findings about buffers, grouped by rule."""
    for rows in top_buffer_findings(findings, top).partition_by("rule", maintain_order=True):
        first = rows.row(0, named=True)
        yield printable(first["limiter"].capitalize())
        yield from wrap_each(rows["evidence"], width, "  ")
        if first["total"] > rows.height:
            yield f"  and {first['total'] - rows.height:,} more"
        yield from wrap(first["next_step"], width, "    ")
