"""`roclake dataflow`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from roclake.cli import options
from roclake.cli.output import show
from roclake.errors import UsageError


def dataflow_command(
    graph: Annotated[
        str | None,
        Argument(metavar="[GRAPH]", help="A rocRoller kernel graph: YAML, or an assembly file."),
    ] = None,
    lake: options.Lake = None,
    runs: options.Runs = None,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Trace what reads and writes each register of a kernel graph, or each buffer of a run."""
    from roclake import api

    if graph and runs:
        raise UsageError("give a graph or --run, not both")
    if graph:
        show(api.trace_graph(Path(graph)).records(), format)
    else:
        show(api.trace_runs(lake=lake, runs=runs or ()), format)
