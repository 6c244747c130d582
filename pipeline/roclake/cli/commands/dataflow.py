"""The `dataflow` command."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import roclake
from roclake.cli import options
from roclake.cli.commands.diagnostics import show_diagnostics
from roclake.cli.output import drop_single_run_id, screen_width, show
from roclake.errors import UsageError
from roclake.text import counted, printable

if TYPE_CHECKING:
    from roclake.api.analysis.dataflow import GraphTrace


class DataflowTable(StrEnum):
    RECORDS = "records"
    RANGES = "ranges"
    ACCESSES = "accesses"
    BUFFERS = "buffers"
    MEMORY = "memory"
    FINDINGS = "findings"


_GRAPH_TABLES = (DataflowTable.RECORDS, DataflowTable.RANGES)


def dataflow_command(
    graph: Annotated[
        str | None,
        Argument(metavar="GRAPH", help="A rocRoller kernel graph: YAML, or an assembly file."),
    ] = None,
    kernels: Annotated[
        list[str] | None,
        Option("--kernel", metavar="NAME", help="The kernel to trace, if the file has several."),
    ] = None,
    coordinate: Annotated[
        int | None, Option(metavar="ID", help="Show only this coordinate of the graph.")
    ] = None,
    start: Annotated[
        int | None, Option(metavar="ID", help="Show only what this operation's body uses.")
    ] = None,
    connections: Annotated[
        bool, Option("--connections", help="Loads and stores also read all they are connected to.")
    ] = False,
    dot: Annotated[
        str | None, Option(metavar="FILE", help="Write the graph for Graphviz; - prints it.")
    ] = None,
    lake: options.Lake = None,
    runs: options.Runs = None,
    table: Annotated[
        DataflowTable | None,
        Option("--show", case_sensitive=False, help="Print only this table."),
    ] = None,
    top: Annotated[
        int,
        Option(min=1, max=10**9, metavar="N", help="Show this many findings of each kind."),
    ] = 10,
    strict: Annotated[
        bool, Option("--strict", help="Exit with status 1 if a run has a finding or a warning.")
    ] = False,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Trace what reads and writes each register of a kernel graph, or each buffer of a run."""
    if kernels and len(set(kernels)) > 1:
        raise UsageError("a trace is of one kernel graph, so give --kernel once")
    kernel = kernels[0] if kernels else None
    if graph is None:
        given = {"--kernel": kernel, "--coordinate": coordinate, "--start": start, "--dot": dot}
        given |= {"--connections": connections or None}
        given |= {f"--show {table}": table if table in _GRAPH_TABLES else None}
        if wrong := [name for name, value in given.items() if value is not None]:
            raise UsageError(f"{wrong[0]} is for a kernel graph: name its file")
        _trace_runs(lake, runs or [], table, top, strict, format)
        return
    if runs or table not in (None, *_GRAPH_TABLES):
        raise UsageError(f"{'--run' if runs else f'--show {table}'} is for runs: name no graph")
    trace = roclake.trace_graph(graph, kernel=kernel, connections=connections)
    if dot == "-":
        print(trace.graphviz(coordinate, start=start), end="")
        return
    if dot:
        _write_graphviz(trace.graphviz(coordinate, start=start), Path(dot), Path(graph))
    _show_graph(trace, coordinate, start, table, format)


def _write_graphviz(text: str, target: Path, graph: Path) -> None:
    from roclake.api.output.atomic_write import atomic_write

    if target.exists() and target.samefile(graph.expanduser()):
        raise UsageError(f"--dot {target} would replace the graph: name another file")
    with atomic_write(target) as file:
        file.write(text.encode())


def _show_graph(
    trace: "GraphTrace",
    coordinate: int | None,
    start: int | None,
    table: DataflowTable | None,
    format: options.Format,
) -> None:
    if table or format is not options.Format.TABLE:
        query = trace.live_ranges if table is DataflowTable.RANGES else trace.records
        show(query(coordinate, start=start), format)
        return
    records = trace.records(coordinate, start=start)
    print(f"Records of {printable(trace.name)}" if trace.name else "Records")
    show(records, format)
    print("\nLive ranges")
    show(trace.live_ranges(coordinate, start=start), format)
    if trace.peak_live:
        live = counted(trace.peak_live, "coordinate")
        print(f"\nPeak of the whole graph: {live} live, first at step {trace.peak_step}")


def _trace_runs(
    lake: str | None,
    runs: list[str],
    table: DataflowTable | None,
    top: int,
    strict: bool,
    format: options.Format,
) -> None:
    import polars as pl

    from roclake.dataflow.programs.tables import OWN_ROWS
    from roclake.lake.tables.registry import table_named
    from roclake.report.dataflow import run_lines

    traced = roclake.trace_runs(lake=lake, runs=runs)

    def own_rows(name: str) -> pl.DataFrame:
        rows = roclake.read_table(name, lake=lake, runs=traced["run_id"].to_list())
        return rows.filter(OWN_ROWS[table_named(name)])

    diagnostics = own_rows("diagnostics")
    if table or format is not options.Format.TABLE:
        rows = own_rows("memory_summary" if table is DataflowTable.MEMORY else table or "findings")
        kernel_columns = ("kernel_name", "agent", "rank", "values", "command", "analysis_id")
        show(drop_single_run_id(rows.drop(kernel_columns, strict=False), format), format)
    else:
        memory, findings = own_rows("memory_summary"), own_rows("findings")
        for run in traced.iter_rows(named=True):
            is_own = pl.col("run_id") == run["run_id"]
            if diagnostics.filter(is_own, code="no_hip_calls").height:
                print(f"Run {run['run_id']}\n  not traced: it has no HIP calls")
                continue
            unknowns = diagnostics.filter(is_own, severity="info")["message"]
            parts = memory.filter(is_own), findings.filter(is_own), unknowns
            print(*run_lines(run, *parts, top, screen_width()), sep="\n")
        diagnostics = diagnostics.filter(severity="warning")
    show_diagnostics(diagnostics, strict)
    if strict and traced["findings"].sum():
        raise Exit(1)
