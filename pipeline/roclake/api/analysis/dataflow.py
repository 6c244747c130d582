"""Traces reads and writes in a kernel graph or in recorded runs."""

from functools import cached_property
from pathlib import Path

import polars as pl

from roclake.api.analysis.analyze import analyze_runs
from roclake.api.arguments import Location, Texts, existing_runs
from roclake.argument_types import type_checked
from roclake.dataflow.graph import Access, Record
from roclake.dataflow.kernels.graph_file import LineError, kernel_graph
from roclake.dataflow.kernels.kernel import KernelGraph
from roclake.dataflow.liveness import LiveRange, live_ranges, peak
from roclake.dataflow.programs.tables import OWN_ROWS, run_tables
from roclake.errors import RecordingError, UsageError
from roclake.lake.commit.analyses import amend_analysis
from roclake.lake.commit.write_lease import write_lease
from roclake.lake.reading import Run
from roclake.lake.storage.store import Store
from roclake.lake.tables.dataflow import ACCESSES, BUFFERS
from roclake.lake.tables.schema import INT64, TEXT
from roclake.lake.tables.summaries import FINDINGS
from roclake.report.dataflow_graphviz import graphviz

_RECORDS = pl.Schema(
    {"step": INT64, "control": INT64, "operation": TEXT}
    | {"coordinate": INT64, "type": TEXT, "access": TEXT}
)
_RANGES = pl.Schema(
    {"coordinate": INT64, "type": TEXT}
    | dict.fromkeys(("reads", "writes", "first_use", "last_use", "first_step", "last_step"), INT64)
    | {"release_after": pl.List(INT64)}
)


class GraphTrace:
    """A traced kernel graph. Operations and coordinates are identified by their ids in the file.

    In each method, `coordinate` keeps only that coordinate, and `start` keeps only what the body of
    that operation uses.
    """

    def __init__(self, name: str | None, kernel: KernelGraph) -> None:
        self.name, self._kernel, self._trace = name, kernel, kernel.trace

    def __repr__(self) -> str:
        uses = sum(map(len, self._trace.by_coordinate.values()))
        name = self.name or "a kernel"
        return f"<GraphTrace of {name}: {uses:,} records, {self.peak_live:,} live at the peak>"

    @type_checked
    def records(self, coordinate: int | None = None, *, start: int | None = None) -> pl.DataFrame:
        """Return each READ, WRITE and READWRITE. `step` numbers the operations as visited."""
        kernel = self._kernel
        rows = [
            (
                *(self._trace.steps[each.control], kernel.tags[each.control]),
                *(kernel.operation(each.control), each.coordinate),
                *(kernel.coordinates.elements[each.coordinate].type, each.access.value),
            )
            for each in self._select(coordinate, start)
        ]
        return pl.DataFrame(rows, _RECORDS, orient="row")

    @type_checked
    def live_ranges(
        self, coordinate: int | None = None, *, start: int | None = None
    ) -> pl.DataFrame:
        """Return each coordinate's uses in the whole graph, live steps, and release points."""
        selected = {record.coordinate for record in self._select(coordinate, start)}
        rows = [self._range_row(live) for live in self._ranges if live.coordinate in selected]
        return pl.DataFrame(rows, _RANGES, orient="row")

    @property
    def peak_live(self) -> int:
        """The most coordinates that are live at one step."""
        return peak(self._ranges)[0]

    @property
    def peak_step(self) -> int | None:
        """The first step at which `peak_live` coordinates are live."""
        return peak(self._ranges)[1]

    @type_checked
    def graphviz(self, coordinate: int | None = None, *, start: int | None = None) -> str:
        """Return the control graph and its records in Graphviz's `dot` language."""
        return graphviz(self._kernel, self._select(coordinate, start))

    @cached_property
    def _ranges(self) -> list[LiveRange]:
        return live_ranges(self._trace)

    def _range_row(self, live: LiveRange) -> tuple[object, ...]:
        tags, records = self._kernel.tags, self._trace.by_coordinate[live.coordinate]
        return (
            *(live.coordinate, self._kernel.coordinates.elements[live.coordinate].type),
            sum(record.access is not Access.WRITE for record in records),
            sum(record.access is not Access.READ for record in records),
            *(tags[records[0].control], tags[records[-1].control]),
            *(live.first_step, live.last_step),
            [tags[node] for node in live.release_after],
        )

    def _select(self, coordinate: int | None, start: int | None) -> list[Record]:
        if coordinate is not None and coordinate not in self._kernel.coordinates.elements:
            raise UsageError(f"the graph has no coordinate {coordinate!r}")
        trace = self._trace
        records = trace.records if coordinate is None else trace.by_coordinate.get(coordinate, [])
        if start is None:
            return records
        if start not in self._kernel.nodes:
            raise UsageError(f"the graph has no operation {start!r}")
        body = trace.body(self._kernel.nodes[start])
        return [record for record in records if trace.steps[record.control] in body]


@type_checked
def trace_graph(
    path: Location, *, kernel: str | None = None, connections: bool = False
) -> GraphTrace:
    """Trace a kernel graph that rocRoller serialised, as YAML or in an assembly file's metadata.

    `kernel` chooses among the file's kernels. With `connections`, a load or store also reads every
    other coordinate that it is connected to.

    >>> ranges = roclake.trace_graph("sample_traces/synthetic-gemm-graph.yaml").live_ranges()
    """
    try:
        data = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise RecordingError(f"cannot read {path}: {error.strerror or error}") from None
    try:
        name, graph = kernel_graph(data, kernel)
        return GraphTrace(name, KernelGraph(graph, connections))
    except LineError as error:
        raise RecordingError(f"{path}, {error}") from None
    except (RecordingError, UsageError) as error:
        raise type(error)(f"{path}: {error}") from None


@type_checked
def trace_runs(*, lake: Location | None = None, runs: Texts = ()) -> pl.DataFrame:
    """Add `accesses`, `buffers`, `memory_summary` and findings to each run's analysis.

    A run that has no current analysis gets the default one first. Returns a row for each run, with
    `run_id`, `analysis_id`, and the number of `accesses`, `buffers` and `findings` written.

    >>> counts = roclake.trace_runs(runs="demo")
    """
    store, rows = Store(lake), []
    for listed in existing_runs(store, runs):
        with write_lease(store, listed.id):
            run = Run(store, listed.id)  # Another writer may have changed it since it was listed.
            run.check_unchanged()
            run.require_raw_tables("be traced again")
            if not run.is_analysed:
                analyze_runs(lake=lake, runs=run.id)
                run = Run(store, run.id)
            frames = run_tables(run)
            analysis_id = amend_analysis(run, frames, OWN_ROWS, {"dataflow": True})
        counts = {table.name: frames[table].height for table in (ACCESSES, BUFFERS, FINDINGS)}
        rows.append({"run_id": run.id, "analysis_id": analysis_id} | counts)
    return pl.DataFrame(rows)
