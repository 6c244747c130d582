"""The sections on steps, operators, their tree, and the rates of matrix products."""

from collections.abc import Iterator

import polars as pl

from roclake.analyze.timeline.steps import STEP_NAME
from roclake.lake.tables.breakdown import (
    CATEGORY_SUMMARY,
    GEMM_SUMMARY,
    OPERATOR_SUMMARY,
    RANGE_TREE,
)
from roclake.lake.tables.summaries import RANGE_SUMMARY
from roclake.report.breakdown.section import Section, View, share
from roclake.report.qualifiers import TEXT_QUALIFIERS, text_symbol
from roclake.text import natural_order

_LIMITER = "limited by"
_NODES_FOR_EACH_ROW, _DEEPEST_INDENT, _NOTABLE_SHARE = 3, 12, 0.01
_TIME = pl.col("kernel_ns") + pl.col("copy_ns")


def steps(view: View) -> Iterator[Section]:
    is_step = pl.col("range").str.contains(STEP_NAME) & (pl.col("dispatches") > 0)
    rows = view.run.scan(RANGE_SUMMARY).filter(is_step).collect()
    if rows.height:
        section = Section(["Step", "count", "host time", "kernels", "kernel time", "copies"])
        order = sorted(range(rows.height), key=lambda n: natural_order(rows["range"][n]))
        for row in view.first_rows(rows[order], section, "range_summary"):
            count = row["ranges"]
            times = [row[name] / count or None for name in ("total_ns", "kernel_ns", "copy_ns")]
            host, *gpu = map(view.time, times)
            kernels = f"{row['dispatches'] / count:,.1f}".removesuffix(".0")
            section.rows.append([row["range"], f"{count:,}", host, kernels, *gpu])
        if (rows["ranges"] > 1).any():
            section.notes.append("The figures are for one step on one rank: the mean of `count`.")
        yield section.without_blank_columns()


def operators(view: View) -> Iterator[Section]:
    rows = view.run.read(OPERATOR_SUMMARY)
    if rows.is_empty():
        return
    headings = [f"Operator{view.sum_suffix}", "calls", "self time", "share", "category", _LIMITER]
    section = Section(headings, text_columns=frozenset(headings[-2:]))
    shown = view.first_rows(rows, section, "operator_summary")
    for row in shown:
        time = view.time(row["self_kernel_ns"] + row["self_copy_ns"])
        limiter = row["limiter"] and row["limiter"] + text_symbol(row["basis"]).strip()
        counts = [f"{row['calls']:,}", time, view.display.text(row["percent"], "%")]
        section.rows.append([row["operator"], *counts, row["category"] or "-", limiter or "-"])
    bases = {row["basis"] for row in shown}
    section.notes += [" ".join(text) for key, text in TEXT_QUALIFIERS.items() if key in bases]
    whole = float(view.run.read(CATEGORY_SUMMARY)["total_ns"].sum())
    outside = whole - float((rows["self_kernel_ns"] + rows["self_copy_ns"]).sum())
    if outside > _NOTABLE_SHARE * whole:
        section.notes.append(f"Another {view.time(outside)} was launched outside any range.")
    if (
        view.run.read(RANGE_SUMMARY).filter(pl.col("dispatches") > 0)["assigned_by"] == "start"
    ).any():
        section.notes.append(
            "Some kernels are placed by their starts, which may be after their range ended. A "
            "recording with HIP calls places them exactly."
        )
    yield section.without_blank_columns()


def tree(view: View) -> Iterator[Section]:
    nodes = view.run.read(RANGE_TREE)
    if not nodes["parent"].count():
        return
    section = Section(
        [f"Range{view.sum_suffix}", "calls", "kernels", "total time", "share", "self time"]
    )
    whole = nodes.filter(depth=0).select(_TIME.sum()).item()
    # No node has more time than its parent, so the longest ones form a tree too.
    longest = view.first_rows(
        nodes.sort(-_TIME, "depth", "node"), section, "range_tree", _NODES_FOR_EACH_ROW * view.top
    )
    paths: dict[int | None, tuple[int, ...]] = {None: ()}
    for place, row in enumerate(longest):
        paths[row["node"]] = (*paths[row["parent"]], place)
    for row in sorted(longest, key=lambda row: paths[row["node"]]):
        total, own = row["kernel_ns"] + row["copy_ns"], row["self_kernel_ns"] + row["self_copy_ns"]
        name = " " * min(row["depth"], _DEEPEST_INDENT) + row["operator"]
        times = [view.time(total), share(total, whole), view.time(own or None)]
        section.rows.append([name, f"{row['ranges']:,}", f"{row['dispatches']:,}", *times])
    yield section


def gemms(view: View) -> Iterator[Section]:
    keys = ["operator", "data_type", "batch", "m", "n", "k", "peak"]
    rows = (
        view.run.read(GEMM_SUMMARY)
        .group_by(keys)
        .agg(pl.sum("calls", "kernel_ns"), flops=(pl.col("flops") * pl.col("calls")).sum())
    )
    if rows.is_empty():
        return
    headings = ["GEMM", "M x N x K", "type", "calls", "time", "TFLOP/s", "peak", "of peak"]
    section = Section(headings, text_columns=frozenset({"type"}))
    for row in view.first_rows(rows.sort(-pl.col("kernel_ns"), *keys), section, "gemm_summary"):
        batch = f"{row['batch']} of " * (row["batch"] > 1)
        name = [row["operator"].removeprefix("aten::"), f"{batch}{row['m']}x{row['n']}x{row['k']}"]
        rate, peak = row["flops"] / row["kernel_ns"], row["peak"]
        rates = [view.display.text(each and each / 1000, None) for each in (rate, peak)]
        counts = [f"{row['calls']:,}", view.time(row["kernel_ns"])]
        section.rows.append([*name, row["data_type"], *counts, *rates, share(rate, peak)])
    if rows["peak"].count() and rows["peak"].has_nulls():
        section.notes.append("A GEMM has no peak if roclake knows none for its type on this GPU.")
    elif rows["peak"].has_nulls():
        section.notes.append(
            "A peak needs an Instinct GPU's architecture, size and clock. `roclake analyze` takes "
            "them as --arch, --property cu_count=N and --property max_engine_clk_fcompute=MHZ."
        )
    yield section.without_blank_columns()
