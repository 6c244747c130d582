"""Reads a timeline's slices one window of time after another, so that memory stays bounded.

A slice is Perfetto's word for an event with a duration. A flow is an arrow from a call to an event
that it caused. Each such event gets a flow of its own, because one call may launch many kernels.
"""

from collections.abc import Iterator
from functools import cached_property

import polars as pl

from roclake.analyze.timeline.calls import call_columns
from roclake.errors import warn
from roclake.lake import windows
from roclake.lake.reading import Run
from roclake.lake.tables.events import API_CALLS, MARKERS, MEMORY_COPIES
from roclake.lake.tables.raw import DISPATCHES, PROCESSES

TABLES = {"calls": API_CALLS, "markers": MARKERS, "kernels": DISPATCHES, "copies": MEMORY_COPIES}
_ANNOTATIONS = {
    "calls": ("status_name", "bytes"),
    "markers": ("input_shapes", "input_types"),
    "kernels": ("dispatch", "pass_index", "grid_size", "workgroup_size", "timing"),
    "copies": ("bytes",),
}
_FLOW_IDS = {
    "kernels": pl.col("dispatch").cast(pl.UInt64) + 1,
    # A copy has no key. The highest bit keeps its flow apart from those of kernels.
    "copies": pl.struct("call", "start_ns", "end_ns", "stream_id").hash()
    | pl.lit(2**63, pl.UInt64),
}
_START, _END, _CALL = pl.col("start_ns"), pl.col("end_ns"), pl.col("call")


class Slices:
    """The calls, markers, kernels and copies of one pass."""

    def __init__(self, run: Run, pass_index: int) -> None:
        self._run, self._pass_index = run, pass_index
        spans: list[int] = []
        for kind, table in TABLES.items():
            is_timed = (_START > 0).fill_null(False)
            facts = self.scan(kind).select(
                first=pl.when(is_timed).then(_START).min(),
                last=pl.when(is_timed).then(pl.max_horizontal(_START, _END)).max(),
                omitted=(~is_timed).sum(),
            )
            *span, omitted = run.collect(facts, table).row(0)
            spans += filter(None, span)
            if omitted:
                warn(f"the timeline leaves out {omitted:,} of the {kind}, whose start is unknown")
        self.span: tuple[int, int] | None = (min(spans), max(spans)) if spans else None

    def scan(self, kind: str) -> pl.LazyFrame:
        return self._run.scan(TABLES[kind]).filter(pass_index=self._pass_index)

    def batches(self, kind: str) -> Iterator[pl.DataFrame]:
        """Yield the slices of one kind in the order of time.

        The columns are `group`, `track`, `name`, `start_ns`, `end_ns`, `outgoing_flows` and
        `incoming_flow`. Any other column is an annotation.
        """
        run, table, timed = self._run, TABLES[kind], self.scan(kind).filter(_START > 0)
        columns = self._columns(kind)
        starts = run.stream(timed.select(_START), table)
        sampled = (
            start for rows in starts for start in rows["start_ns"].gather_every(windows.SAMPLE_STEP)
        )
        for window in windows.windows_of(sampled):
            rows = run.collect(timed.filter(window.holds("start_ns")).select(columns), table)
            yield self._with_flows(rows.sort(_START, -_END, maintain_order=True), kind)

    def _columns(self, kind: str) -> list[pl.Expr]:
        ids = (_numbered("Process", "process"), _numbered("rank", "rank"), _numbered("pid", "pid"))
        processes = self._run.read(PROCESSES).filter(pass_index=self._pass_index)
        labels = dict(
            processes.select("process", label=_comma_separated(*ids, pl.col("host"))).rows()
        )
        process = pl.col("process").replace_strict(labels, default=None, return_dtype=pl.String)
        thread = _numbered("Thread", "thread_id").fill_null("Thread")
        direction = pl.col("direction").fill_null("copy")
        group, track, name = {
            "calls": (process, thread, pl.col("function")),
            "markers": (process, pl.format("{} markers", thread), pl.col("name")),
            "kernels": (pl.col("agent"), self._queue, pl.col("kernel_name")),
            "copies": (process, pl.format("Copies, {}", direction), direction),
        }[kind]
        return [
            group.fill_null("Unknown").alias("group"),
            track.alias("track"),
            name.fill_null("unnamed").alias("name"),
            _START,
            # An event whose end is unknown becomes an instant, so that no length is invented.
            pl.max_horizontal(_END, _START),
            (pl.lit(None, pl.Int64) if kind == "markers" else _CALL).alias("call"),
            _FLOW_IDS.get(kind, pl.lit(None, pl.UInt64)).alias("incoming_flow"),
            *map(pl.col, _ANNOTATIONS[kind]),
        ]

    @cached_property
    def _queue(self) -> pl.Expr:
        queue = pl.coalesce(_numbered("Stream", "stream_id"), _numbered("Queue", "queue_id"))
        processes = self.scan("kernels").select(pl.n_unique("process"))
        process_labels = [_numbered("process", "process")] * (
            self._run.collect(processes, DISPATCHES).item() > 1
        )
        return _comma_separated(queue.fill_null("Kernels"), *process_labels)

    @cached_property
    def _flows(self) -> pl.DataFrame:
        """Each `flow` with its `call`, except those whose arrow would point back in time."""
        caused = (
            self.scan(kind).drop_nulls("call").select(_CALL, _START, flow=flow)
            for kind, flow in _FLOW_IDS.items()
        )
        rows = self._run.collect(pl.concat(caused), DISPATCHES, MEMORY_COPIES)
        called = call_columns(self._run, rows["call"], called="start_ns")["called"]
        return rows.filter(called > 0, called <= rows["start_ns"]).drop("start_ns")

    def _with_flows(self, rows: pl.DataFrame, kind: str) -> pl.DataFrame:
        flows = self._flows.filter(_CALL.is_between(rows["call"].min(), rows["call"].max()))
        if kind == "calls":
            outgoing = flows.group_by("call").agg(outgoing_flows=pl.col("flow").unique().sort())
            return rows.join(outgoing, "call", "left", maintain_order="left").drop("call")
        flow = pl.col("incoming_flow")
        is_drawn = flow.is_in(flows["flow"].implode()) & flow.is_first_distinct()
        return rows.with_columns(pl.when(is_drawn).then(flow), outgoing_flows=None).drop("call")


def _numbered(word: str, column: str) -> pl.Expr:
    return pl.format(f"{word} {{}}", column)


def _comma_separated(*parts: pl.Expr) -> pl.Expr:
    return pl.concat_str(parts, separator=", ", ignore_nulls=True)
