"""The top of the page: what the run is, and what limits its longest kernels."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.lake.tables.raw import AGENTS
from roclake.lake.tables.summaries import FINDINGS
from roclake.report.html.kernels import Kernel, Kernels, no_kernels
from roclake.report.html.markup import Html, absent, bar, joined, note, table, tag
from roclake.report.html.values import Value, doubts_of, legend, marks, shown
from roclake.text import clipped, counted, listing

_TOP = 10


def summary(kernels: Kernels) -> Iterator[Html]:
    run = kernels.run
    used = run.read(AGENTS).filter(pl.col("agent").is_in(kernels.summary["agent"].implode()))
    names = used.select(pl.coalesce("name", "arch").unique(maintain_order=True).drop_nulls())
    warnings = run.read(DIAGNOSTICS).filter(severity="warning").height
    gpus = clipped(listing(names.to_series(), 2), 40) if names.height else shown(None)
    tiles = {
        counted(used.height, "GPU") if used.height > 1 else "GPU": gpus,
        "Kernel time": _kernel_time(kernels.summary),
        "Kernels": shown(kernels.summary["kernel_name"].n_unique()),
        "Dispatches": shown(run.row["dispatches"]),
        "Passes": shown(run.row["passes"]),
        "Warnings": tag("a" + ".warning" * bool(warnings), shown(warnings), href="#diagnostics"),
    }
    if not run.row["complete"]:
        yield tag("p.alert", "The recording is incomplete: every total covers only a part of it.")
    yield tag("div.tiles", *(tag("div", tag("small", k), tag("b", v)) for k, v in tiles.items()))
    rocm = run.row["rocm_version"]
    facts = [run.row["arch"], run.row["source_format"], rocm and f"ROCm {rocm}"]
    command = [" · ", tag("code", clipped(run.row["command"] or "", 300))]
    yield note(" · ".join(filter(None, facts)), *command * bool(run.row["command"]))
    yield legend()


def _kernel_time(summary: pl.DataFrame) -> str:
    if not summary["total_ns"].count():
        return shown(None)
    bases = summary["basis"].unique(maintain_order=True)
    doubts = tuple(doubt for basis in bases for doubt in doubts_of(basis))
    partial = ("partial",) * (summary["timed_calls"] < summary["calls"]).any()
    return Value(float(summary["total_ns"].sum()), "ns", doubts + partial).html


def findings(kernels: Kernels) -> Iterator[Html]:
    top = kernels.listed[:_TOP]
    if not top:
        yield no_kernels()
        return
    found = kernels.run.scan(FINDINGS).join(kernels.keys(top), on=["kernel_name", "agent"])
    rows = found.sort("place", "rank").collect().rows(named=True)
    if not rows:
        again = f"roclake analyze --run {kernels.run.id}"
        yield absent("The run's analysis holds no findings. To get them, run", again)
        return
    values = kernels.values(top, {each["metric"] for row in rows for each in row["values"] or ()})
    outside = {key for key, value in values.items() if "out_of_range" in value.doubts}
    cells = (_finding(kernels, top[row["place"] - 1], row, outside) for row in rows)
    yield tag("div.findings", table(["Kernel", "Limiter", "Evidence and next step"], cells, 3))
    for command in dict.fromkeys(row["command"] for row in rows if row["command"]):
        yield absent("Some rules could not be tested. This would settle them:", command)
    if len(kernels.listed) > _TOP:
        yield note(f"The {_TOP} longest kernels. The table below has the others.")


def _finding(
    kernels: Kernels, kernel: Kernel, row: dict[str, Any], outside: set[tuple[int, str]]
) -> list[str]:
    is_outside = any((kernel.place, each["metric"]) in outside for each in row["values"] or ())
    is_first, share = row["rank"] == 1, kernel.time("percent")
    is_verdict = is_first and row["rule"] != "undetermined"
    limiter = tag(
        "span.chip" + ".verdict" * is_verdict,
        ("" if is_first else "also ") + (row["limiter"] or row["rule"]),
        marks(doubts_of(row["basis"], is_outside)),
    )
    who = [kernels.heading(kernel), bar(share.number, share.html) if share else ""]
    parts = {"div": row["evidence"], "div.quiet": row["next_step"]}
    advice = joined(tag(name, text) for name, text in parts.items() if text)
    return [joined(who * is_first), limiter, advice]
