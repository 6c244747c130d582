"""Joins thread traces to their processes, and gives them and PC samples the keys of the run."""

from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from roclake.collect.assemble.kernel_names import plain_names
from roclake.collect.model import Capture, distinct
from roclake.lake.diagnostics import Diagnostics
from roclake.lake.tables.instructions import INSTRUCTION_STATS, PC_SAMPLES
from roclake.lake.tables.schema import Table

_SDK_FORMATS = ("rocprofv3 CSV", "rocprofv3 JSON", "rocpd")


def with_thread_traces_joined(captures: Sequence[Capture]) -> list[Capture]:
    """Give each thread trace to the process that it is of, if only one can be that process."""
    traces = [each for each in captures if each.instruction_stats.height]
    processes = [each for each in captures if each.format in _SDK_FORMATS]
    joined = set()
    for trace in traces:
        owners = [each for each in processes if _may_own(each, trace)]
        # One process may have been saved in several formats.
        if len({(each.sources[0].path.parent, each.prefix, each.pass_name) for each in owners}) > 1:
            continue
        for owner in owners:
            owner.instruction_stats = pl.concat([owner.instruction_stats, trace.instruction_stats])
            owner.sources = [*owner.sources, *trace.sources]
            joined.add(trace)
    return [each for each in captures if each not in joined]


def _may_own(process: Capture, trace: Capture) -> bool:
    """A trace's files have no pid or time. They give an agent, dispatch ids and kernel names."""
    # rocprofv3 writes the trace to its output folder, and the rest there or in a host's folder.
    if trace.sources[0].path.parent not in process.sources[0].path.parents[:2]:
        return False
    handles = {f"agent_{a.handle}" for a in process.agents.values() if a.handle is not None}
    if handles or process.dispatches.is_empty():
        return trace.prefix in handles
    traced = trace.instruction_stats.group_by("dispatch_id").agg(
        names=pl.col("kernel_name").unique()
    )
    launches = process.dispatches.select("dispatch_id", "kernel_name")
    pairs = traced.join(launches, on="dispatch_id", how="left").select("kernel_name", "names")
    plain = plain_names(pairs["kernel_name"].drop_nulls(), Diagnostics())
    # The profiler may have shortened the names of its kernel trace.
    return all(
        kernel is not None and any(name is None or plain[kernel] in name for name in names)
        for kernel, names in pairs.iter_rows()
    )


def instruction_rows(
    capture: Capture, dispatches: pl.DataFrame, pass_index: int, process: int
) -> Mapping[Table, Iterator[pl.DataFrame]]:
    """Return the capture's rows of both tables, in batches. `dispatches` has the run's keys."""
    stats = capture.instruction_stats
    batches = {
        PC_SAMPLES: capture.pc_samples.batches,
        INSTRUCTION_STATS: (stats.lazy(),) if stats.height else (),
    }

    def with_keys(table: Table) -> Iterator[pl.DataFrame]:
        launches = dispatches.select("dispatch_id", "dispatch", launched="kernel_name")
        launches = launches.unique("dispatch_id", keep="none")
        for batch in batches[table]:
            rows = batch.select(pl.selectors.by_name(*table.schema, require_all=False)).collect()
            rows = table.conform(rows).drop("dispatch")
            rows = rows.join(launches, on="dispatch_id", how="left", maintain_order="left")
            yield rows.with_columns(
                kernel_name=_kernel_name(rows), pass_index=pass_index, process=process
            ).drop("launched")

    return {table: with_keys(table) for table, own in batches.items() if own}


def _kernel_name(rows: pl.DataFrame) -> pl.Expr:
    """Prefer the name in the kernel trace, unless a thread trace covers several kernels."""
    own = pl.col("kernel_name")
    if not (names := distinct(rows, "kernel_name").drop_nulls()).len():
        return pl.col("launched")
    launched = pl.when(own.drop_nulls().n_unique().over("dispatch_id") < 2).then("launched")
    return pl.coalesce(launched, own.replace(plain_names(names, Diagnostics())))
