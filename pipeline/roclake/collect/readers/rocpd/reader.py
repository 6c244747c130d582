"""Reads rocpd, the SQLite database of rocprofv3 since ROCm 7 and of rocprofiler-systems."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from roclake.agents import Agent
from roclake.collect.assemble.grouping.job import Job
from roclake.collect.model import Capture, CounterInfo
from roclake.collect.readers.dispatch_frames import compact
from roclake.collect.readers.interface import Probe, RecognisedFile
from roclake.collect.readers.rocpd.counters import counter_samples
from roclake.collect.readers.rocpd.database import Database, open_databases
from roclake.collect.readers.rocpd.pc_samples import read_pc_samples
from roclake.collect.readers.rocpd.repeated_rows import separate_passes
from roclake.collect.readers.rocpd.systems import add_telemetry, note_skipped, with_sdk_domains
from roclake.collect.readers.sdk import events
from roclake.collect.readers.sdk.agents import read_agents
from roclake.collect.readers.sdk.replay import split_replays, with_replays
from roclake.collect.readers.sdk.results import add_definition, results_prefix
from roclake.collect.readers.sqlite_file import SIGNATURE
from roclake.collect.sources.source import Source
from roclake.collect.spill.rows import SpilledRows
from roclake.lake.tables.events import API_CALLS, MEMORY_ALLOCATIONS, MEMORY_COPIES
from roclake.lake.tables.raw import DISPATCHES
from roclake.lake.windows import Window
from roclake.text import counted

_TIMES = "tid AS thread_id, start AS start_ns, end AS end_ns"
_ARGUMENT = "event_id, position, name, type, value"
_TRUE = ("1", "true", "on", "yes")


def recognise(probe: Probe) -> RecognisedFile | None:
    has_tables = b"rocpd_" in probe.head or probe.source.name.endswith("results.db")
    is_rocpd = probe.head.startswith(SIGNATURE) and has_tables
    return RecognisedFile(probe.source, "rocpd") if is_rocpd else None


def read(files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
    captures = []
    for file in files:
        with open_databases(file.source) as databases:
            captures += [
                each for database in databases for each in _ProcessReader(database).captures()
            ]
    return captures


def _json_object(text: str | None) -> dict[str, Any]:
    try:
        value = json.loads(text or "{}", strict=False)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _left_join(rows: pl.DataFrame, other: pl.DataFrame, key: str) -> pl.DataFrame:
    return rows.join(other, on=key, how="left", maintain_order="left")


def _rows_of_events(spilled: SpilledRows, rows: pl.DataFrame) -> pl.LazyFrame:
    """Return the spilled rows that belong to the events of these rows."""
    event = pl.col("event_id")
    first, last = rows.select(first=event.min(), last=event.max()).fill_null(0).row(0)
    return spilled.within(Window(first, last + 1)).filter(event.is_in(rows["event_id"].implode()))


class _ProcessReader:
    """Reads one process's tables into `capture`."""

    def __init__(self, database: Database) -> None:
        self._read, self._batches, self._source = database.read, database.batches, database.source
        self._strings = dict(self._read("string", "id, string").iter_rows())
        ids = "id AS event_id, stack_id AS correlation_id, parent_stack_id AS parent"
        self._events = self._spill_by_event("event", f"{ids}, category_id, extdata")
        # rocprofv3 uses a thread's id as its key, but rocprofiler-systems numbers the threads.
        threads = self._read("info_thread", "id, tid").filter(pl.col("id") != pl.col("tid"))
        self._threads = dict(threads.iter_rows())
        self._asks_for_replay = False
        self.capture = self._new_capture()
        self._row_counts = self._add_counters(database, self._add_dispatches())
        self._add_calls()
        self._add_memory()
        self.capture.pc_samples = read_pc_samples(database)

    def captures(self) -> list[Capture]:
        """Return the process's one capture or, if its kernels were replayed, one for each pass."""
        capture = with_replays(self.capture)
        if not capture.replays:
            capture = separate_passes(capture, self._row_counts, self._asks_for_replay)
        return split_replays(capture)

    def _new_capture(self) -> Capture:
        processes = self._read("info_process", "pid, init, fini, command, environment")
        if processes.height != 1:
            message = f"it lists {processes.height} processes where one is expected"
            raise self._source.error(message, "table rocpd_info_process")
        pid, start, end, command, environment = processes.row(0)
        variables = {name: str(value) for name, value in _json_object(environment).items()}
        job = Job.of(variables)
        self._asks_for_replay = variables.get("ROCPROF_KERNEL_REPLAY", "").lower() in _TRUE
        return Capture(
            format="rocpd",
            sources=[self._source],
            prefix=results_prefix(self._source),
            host=next(iter(self._read("info_node", "hostname")["hostname"]), None) or None,
            pid=pid,
            rank_variables=job.rank_variables or None,
            job_id=job.job_id,
            visible_devices=job.visible_devices,
            command=command,
            lifetime=(start, end) if start and end else None,
            agents=self._read_agents(),
            per_instance=True,
        )

    def _read_agents(self) -> dict[str, Agent]:
        rows = self._read(
            "info_agent",
            "id AS row_id, type, name, product_name, extdata, absolute_index AS node_id, "
            "logical_index AS logical_node_id, type_index AS logical_node_type_id",
        )
        records = (row | _json_object(row["extdata"]) for row in rows.iter_rows(named=True))
        return read_agents(records, self._source)

    def _string(self, column: str) -> pl.Expr:
        return pl.col(column).replace_strict(self._strings, default=None, return_dtype=pl.String)

    def _spill_by_event(self, table: str, select: str) -> SpilledRows:
        rows = SpilledRows(self._source.context.scratch, "event_id")
        for batch in self._batches(table, select):
            rows.append(batch)
        return rows

    def _with_event(self, rows: pl.DataFrame, *columns: str) -> pl.DataFrame:
        """Add the correlation id and `columns` of each row's event. Resolve threads and agents."""
        own = _rows_of_events(self._events, rows).select("event_id", "correlation_id", *columns)
        rows = _left_join(rows, own.collect(engine="streaming"), "event_id")
        rows = rows.with_columns(pl.col("thread_id").replace(self._threads))
        return events.with_known_agents(rows, self.capture)

    def _add_dispatches(self) -> pl.DataFrame:
        """Return the event id, the number and the agent of each dispatch."""
        symbols = self._read(
            "info_kernel_symbol",
            "id AS kernel_id, kernel_name, display_name, arch_vgpr_count AS vgprs, "
            "accum_vgpr_count AS accum_vgprs, sgpr_count AS sgprs",
        )
        name = pl.coalesce(pl.col("display_name").replace("", None), "kernel_name")
        symbols = symbols.with_columns(kernel_name=name).drop("display_name")
        sizes = ", ".join(f"{x}_size_{a} AS {x}_{a}" for x in ("grid", "workgroup") for a in "xyz")
        batches = self._batches(
            "kernel_dispatch",
            f"agent_id AS agent, dispatch_id, kernel_id, event_id, queue_id, stream_id, {_TIMES}, "
            f"{sizes}, group_segment_size AS lds_bytes, private_segment_size AS scratch_bytes",
        )
        rows = pl.concat(
            compact(_left_join(self._with_event(batch), symbols, "kernel_id").drop("kernel_id"))
            for batch in batches
        )
        rows = rows.with_columns(timing=pl.lit("measured")).with_row_index("dispatch")
        for column, noun in (("agent", "agent"), ("kernel_name", "kernel")):
            if count := rows[column].null_count():
                message = f"in {counted(count, 'row')}, the {noun} is not listed"
                raise self._source.error(message, "table rocpd_kernel_dispatch")
        self.capture.dispatches = DISPATCHES.conform(rows.drop("event_id"))
        return rows.select("event_id", "dispatch", "agent")

    def _add_counters(self, database: Database, dispatches: pl.DataFrame) -> pl.DataFrame:
        """Add the counters and the sensors, and return the counts of the counters' rows."""
        capture = self.capture
        sensor_rows = add_telemetry(capture, database)
        columns = "name AS counter, expression, description, is_derived, is_constant, agent_id"
        infos = self._read("info_pmc", f"id AS pmc_id, {columns}").drop_nulls("counter")
        capture.samples, counts = counter_samples(database, dispatches, infos, sensor_rows)
        for _, name, expression, description, is_derived, is_constant, agent_id in infos.rows():
            info = CounterInfo(expression or None, bool(expression or is_derived))
            # The file lists a counter only once, under the first agent that has it.
            first = capture.agents.get(str(agent_id))
            for key, agent in capture.agents.items():
                if first and first.arch != agent.arch:
                    capture.counter_info.setdefault((key, name), info)
                    continue
                capture.counter_info[key, name] = info
                if not is_constant:
                    add_definition(capture, key, name, description)
        return counts

    def _add_calls(self) -> None:
        arguments, skipped = self._spill_by_event("arg", _ARGUMENT), Counter[str]()
        for rows in self._regions():
            rows = self._with_event(rows, "category_id", "parent", "extdata")
            rows = rows.with_columns(domain=self._string("category_id"))
            is_call = pl.col("domain").str.contains("_API")
            rows = rows.filter(pl.col("name_id").is_not_null() | is_call)
            own = _rows_of_events(arguments, rows).collect(engine="streaming")
            rows = _left_join(rows, _argument_lists(own), "event_id").with_columns(
                pl.col("parent", "correlation_id").replace(0, None),
                pl.col("domain").fill_null("OTHER"),
                function=_message(rows["extdata"]).fill_null(self._string("name_id")),
            )
            rows = with_sdk_domains(rows, skipped)
            known = (name for name in rows.columns if name in API_CALLS.schema)
            events.add_calls(self.capture, rows.select(known))
        note_skipped(self.capture, skipped)

    def _regions(self) -> Iterator[pl.DataFrame]:
        yield from self._batches("region", f"{_TIMES}, name_id, event_id")
        # A call or marker that takes no time is stored as a sample on its thread's track.
        tracks = self._read("track", "id AS track_id, tid AS thread_id")
        for rows in self._batches("sample", "track_id, timestamp AS start_ns, event_id"):
            if rows.height:
                placed = _left_join(rows, tracks, "track_id")
                yield placed.with_columns(end_ns="start_ns", name_id=pl.lit(None, pl.Int64))

    def _add_memory(self) -> None:
        for rows in self._batches(
            "memory_copy",
            f"{_TIMES}, name_id, event_id, stream_id, size AS bytes, "
            "src_agent_id AS source_agent, dst_agent_id AS destination_agent, "
            "src_address AS source_address, dst_address AS destination_address",
        ):
            rows = self._with_event(rows).with_columns(events.direction(self._string("name_id")))
            self.capture.add_events(MEMORY_COPIES, rows.drop("name_id", "event_id"))
        columns = f"{_TIMES}, type, level, address, event_id, size AS bytes, agent_id AS agent"
        kind = pl.concat_str("level", "type", separator="_", ignore_nulls=True)
        for rows in self._batches("memory_allocate", columns):
            rows = self._with_event(rows).with_columns(events.allocation_kind(kind))
            self.capture.add_events(MEMORY_ALLOCATIONS, rows.drop("type", "level", "event_id"))


def _message(extdata: pl.Series) -> pl.Expr:
    """Return each marker's text, from the JSON in its event's `extdata`."""
    texts = extdata.drop_nulls().unique()
    messages = {text: str(m) for text in texts if (m := _json_object(text).get("message"))}
    return pl.lit(extdata).replace_strict(messages, default=None, return_dtype=pl.String)


def _argument_lists(arguments: pl.DataFrame) -> pl.DataFrame:
    in_order = arguments.sort("event_id", "position", maintain_order=True)
    return in_order.group_by("event_id").agg(args=pl.struct("name", "type", "value"))
