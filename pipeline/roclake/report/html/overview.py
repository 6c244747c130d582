"""The sections that assess a run: its summary, what limits its kernels, and its diagnostics."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from roclake.analyze.findings.verdicts import UNDETERMINED_RULE
from roclake.lake.reading import Run
from roclake.lake.selected_runs import SelectedRun
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.lake.tables.raw import AGENTS
from roclake.lake.tables.summaries import FINDINGS
from roclake.report.findings import UNTESTED_RULES, advice_text, merged_commands
from roclake.report.html.kernels import Kernel, Kernels
from roclake.report.html.markup import Html, absent, bar, joined, note, table, tag, truncation_note
from roclake.report.html.values import Value, number_text, qualifier_tags, qualifiers_of
from roclake.report.main_pass import main_pass
from roclake.report.qualifiers import QUALIFIERS
from roclake.text import clipped, counted, listing

_TOP, _MAX_DIAGNOSTICS = 10, 100


def summary(kernels: Kernels, other_runs: Sequence[str]) -> Iterator[Html]:
    run = kernels.run
    used = run.read(AGENTS).filter(pl.col("agent").is_in(kernels.summary["agent"].implode()))
    names = used.select(pl.coalesce("name", "arch").unique(maintain_order=True).drop_nulls())
    warnings = run.read(DIAGNOSTICS).filter(severity="warning").height
    gpus = clipped(listing(names.to_series(), 2), 40) if names.height else number_text(None)
    link = "a.warning" if warnings else "a"
    tiles = {
        counted(used.height, "GPU") if used.height > 1 else "GPU": gpus,
        "Kernel time": _kernel_time(main_pass(kernels.summary)),
        "Kernels": number_text(kernels.summary["kernel_name"].n_unique()),
        "Dispatches": number_text(int(main_pass(kernels.summary)["calls"].sum())),
        "Passes": number_text(run.row["passes"]),
        "Warnings": tag(link, number_text(warnings), href="#diagnostics"),
    }
    if not run.row["complete"]:
        yield tag("p.alert", "The recording is incomplete: every total covers only a part of it.")
    if isinstance(run, SelectedRun) and run.caption:
        whole = "Calls, copies, GPU activity, buffers and telemetry cover the whole run."
        yield tag("p.alert", f"Selected with {run.caption}. {whole}")
    yield tag("div.tiles", *(tag("div", tag("small", k), tag("b", v)) for k, v in tiles.items()))
    rocm = run.row["rocm_version"]
    facts = [run.row["arch"], run.row["source_format"], rocm and f"ROCm {rocm}"]
    command = [" · ", tag("code", clipped(run.row["command"] or "", 300))]
    yield note(" · ".join(filter(None, facts)), *command * bool(run.row["command"]))
    if other_runs:
        yield note(
            f"The lake has {counted(len(other_runs), 'other run')}: {listing(other_runs, 3)}. ",
            *(tag("code", "roclake runs"), " lists them, and "),
            *(tag("code", f"roclake report --run {other_runs[0]}"), " writes the page of one."),
        )
    legend = (tag("span", tag("b.qualifier", s), f" {text}") for s, text in QUALIFIERS.values())
    yield tag("p.legend", tag("span", "A value with no symbol is exact."), *legend)


def _kernel_time(summary: pl.DataFrame) -> str:
    if not summary["total_ns"].count():
        return number_text(None)
    bases = summary["basis"].unique(maintain_order=True)
    qualifiers = tuple(key for basis in bases for key in qualifiers_of(basis))
    partial = ("partial",) * (summary["timed_calls"] < summary["calls"]).any()
    return Value(float(summary["total_ns"].sum()), "ns", qualifiers + partial).html


def findings(kernels: Kernels) -> Iterator[Html]:
    top = kernels.listed[:_TOP]
    rows = kernels.scan(FINDINGS, top).sort("kernel_number", "rank").collect().rows(named=True)
    if not rows:
        command = f"roclake analyze --run {kernels.run.id}"
        yield absent("The run's analysis holds no findings. To get them, run", command)
        return
    values = kernels.values(top, {each["metric"] for row in rows for each in row["values"] or ()})
    out_of_range = {key for key, value in values.items() if "out_of_range" in value.qualifiers}
    cells = (_finding(kernels, top[row["kernel_number"] - 1], row, out_of_range) for row in rows)
    yield tag("div.findings", table(["Kernel", "Limiter", "Evidence and next step"], cells, 3))
    for command in merged_commands(rows):
        yield absent(UNTESTED_RULES, command)
    if len(kernels.listed) > _TOP:
        yield note(f"These are the {_TOP} longest kernels. The table below has the others.")


def _finding(
    kernels: Kernels, kernel: Kernel, row: dict[str, Any], out_of_range: set[tuple[int, str]]
) -> list[str]:
    used = {(kernel.number, each["metric"]) for each in row["values"] or ()}
    is_first, share = row["rank"] == 1, kernel.time("percent")
    is_verdict = is_first and row["rule"] != UNDETERMINED_RULE
    limiter = tag(
        "span.chip" + ".verdict" * is_verdict,
        ("" if is_first else "also ") + (row["limiter"] or row["rule"]),
        qualifier_tags(qualifiers_of(row["basis"], bool(used & out_of_range))),
    )
    kernel_cell = [kernels.heading(kernel), bar(share.number, share.html) if share else ""]
    parts = {"div": row["evidence"], "div.quiet": advice_text(row)}
    advice = joined(tag(name, text) for name, text in parts.items() if text)
    own = tag("div", *kernel_cell, style=kernels.colours.style(kernel.agent))
    return [own if is_first else "", limiter, advice]


def diagnostics(run: Run) -> Iterator[Html]:
    rows = run.read(DIAGNOSTICS).sort(pl.col("severity") != "warning", maintain_order=True)
    if rows.is_empty():
        yield note("Nothing unusual was found in the recording or its analysis.")
        return
    cells = (
        [
            tag("span.chip" + ".warning" * (row["severity"] == "warning"), row["severity"]),
            tag("code.word", row["code"]),
            joined([tag("div", clipped(row["message"], 1000)), tag("div.quiet", row["remedy"])]),
        ]
        for row in rows.head(_MAX_DIAGNOSTICS).iter_rows(named=True)
    )
    yield table(["Severity", "Code", "What was seen, and what to do"], cells, 3)
    if rows.height > _MAX_DIAGNOSTICS:
        yield truncation_note(_MAX_DIAGNOSTICS, rows.height, f"roclake diagnostics --run {run.id}")
