"""The reader of rocpd, the SQLite database that rocprofv3 writes by default since ROCm 7."""

import json
from collections.abc import Sequence
from typing import Any

import polars as pl

from roclake.collect.assemble.job import Job
from roclake.collect.model import Capture, CounterInfo
from roclake.collect.readers.interface import Probe, RecognisedFile
from roclake.collect.readers.rocpd.counters import counter_samples
from roclake.collect.readers.rocpd.database import SIGNATURE, Database, open_databases
from roclake.collect.readers.sdk import agents as sdk_agents
from roclake.collect.readers.sdk import events as sdk_events
from roclake.collect.readers.sdk.results import recorded_definition, results_prefix
from roclake.collect.sources.source import Source
from roclake.lake.tables.events import API_CALLS, MEMORY_ALLOCATIONS, MEMORY_COPIES
from roclake.lake.tables.raw import DISPATCHES
from roclake.text import counted

_INT, _TEXT = pl.Int64, pl.String
_TIMES: dict[str, Any] = {
    "thread_id": ("tid", _INT),
    "start_ns": ("start", _INT),
    "end_ns": ("end", _INT),
}


def recognise(probe: Probe) -> RecognisedFile | None:
    is_rocpd = b"rocpd_" in probe.head or probe.source.name.endswith("results.db")
    return (
        RecognisedFile(probe.source, "rocpd")
        if probe.head.startswith(SIGNATURE) and is_rocpd
        else None
    )


def read(files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
    captures = []
    for file in files:
        with open_databases(file.source) as databases:
            captures += [_Process(database).capture for database in databases]
    return captures


def _json_object(text: str | None) -> dict[str, Any]:
    try:
        value = json.loads(text or "{}", strict=False)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


class _Process:
    """Reads one process's tables into `capture`."""

    def __init__(self, database: Database) -> None:
        self._database, self._read, self._source = database, database.read, database.source
        self._strings = dict(self._read("string", id=_INT, string=_TEXT).iter_rows())
        self._events = self._read(
            "event",
            event_id=("id", _INT),
            category_id=_INT,
            correlation_id=("stack_id", _INT),
            parent=("parent_stack_id", _INT),
            extdata=_TEXT,
        )
        self.capture = self._new_capture()
        self._add_agents()
        dispatch_events = self._add_dispatches()
        self._add_counters(dispatch_events)
        self._add_calls()
        self._add_memory()

    def _new_capture(self) -> Capture:
        processes = self._read(
            "info_process", pid=_INT, init=_INT, fini=_INT, command=_TEXT, environment=_TEXT
        )
        if processes.height != 1:
            raise self._source.error(
                f"it lists {processes.height} processes where one is expected",
                "table rocpd_info_process",
            )
        process = processes.row(0, named=True)
        lifetime = process["init"], process["fini"]
        job = Job.of(
            {name: str(value) for name, value in _json_object(process["environment"]).items()}
        )
        return Capture(
            format="rocpd",
            sources=[self._source],
            prefix=results_prefix(self._source),
            host=next(iter(self._read("info_node", hostname=_TEXT)["hostname"]), None) or None,
            pid=process["pid"],
            rank=job.rank,
            job_id=job.job_id,
            visible_devices=job.visible_devices,
            command=process["command"],
            lifetime=lifetime if all(lifetime) else None,
            per_instance=True,
        )

    def _add_agents(self) -> None:
        rows = self._read(
            "info_agent",
            id=_INT,
            type=_TEXT,
            node_id=("absolute_index", _INT),
            logical_node_id=("logical_index", _INT),
            logical_node_type_id=("type_index", _INT),
            name=_TEXT,
            product_name=_TEXT,
            extdata=_TEXT,
        )
        agents, hidden = {}, []
        for row in rows.iter_rows(named=True):
            key, fields = str(row.pop("id")), row | _json_object(row["extdata"])
            if agent := sdk_agents.agent_from_fields(
                fields | {"id": _json_object(row["extdata"]).get("id")}, self._source
            ):
                agents[key] = agent
                hidden += [key] if sdk_agents.is_hidden(fields) else []
        self.capture.agents = sdk_agents.with_hip_devices(agents, hidden)

    def _string(self, column: str) -> pl.Expr:
        return pl.col(column).replace_strict(self._strings, default=None, return_dtype=_TEXT)

    def _agent(self, column: str) -> pl.Expr:
        key = pl.col(column).cast(_TEXT)
        return pl.when(key.is_in(list(self.capture.agents))).then(key)

    def _with_event(self, rows: pl.DataFrame, *wanted: str) -> pl.DataFrame:
        events = self._events.select("event_id", "correlation_id", *wanted)
        return rows.join(events, on="event_id", how="left", maintain_order="left")

    def _refuse_nulls(self, rows: pl.DataFrame, table: str, **problems: str) -> None:
        """Refuse the table if one of the named columns has a null."""
        for column, problem in problems.items():
            if count := rows[column].null_count():
                raise self._source.error(
                    f"in {counted(count, 'row')}, {problem}", f"table rocpd_{table}"
                )

    def _add_dispatches(self) -> pl.DataFrame:
        symbols = self._read(
            "info_kernel_symbol",
            kernel_id=("id", _INT),
            symbol=("kernel_name", _TEXT),
            display_name=_TEXT,
            vgprs=("arch_vgpr_count", _INT),
            accum_vgprs=("accum_vgpr_count", _INT),
            sgprs=("sgpr_count", _INT),
        ).with_columns(
            kernel_name=pl.col("display_name").replace("", None).fill_null(pl.col("symbol"))
        )
        rows = self._read(
            "kernel_dispatch",
            agent=("agent_id", _INT),
            **dict.fromkeys(
                ("dispatch_id", "kernel_id", "event_id", "queue_id", "stream_id"), _INT
            ),
            **_TIMES,
            **{
                f"{what}_{axis}": (f"{what}_size_{axis}", _INT)
                for what in ("grid", "workgroup")
                for axis in "xyz"
            },
            lds_bytes=("group_segment_size", _INT),
            scratch_bytes=("private_segment_size", _INT),
        )
        rows = self._with_event(rows).join(
            symbols, on="kernel_id", how="left", maintain_order="left"
        )
        rows = rows.with_columns(self._agent("agent"), timing=pl.lit("measured")).with_row_index(
            "dispatch"
        )
        self._refuse_nulls(
            rows,
            "kernel_dispatch",
            agent="the agent is not listed",
            kernel_name="the kernel is not listed",
        )
        self.capture.dispatches = DISPATCHES.conform(
            rows.drop("kernel_id", "event_id", "symbol", "display_name")
        )
        return rows.select("event_id", "dispatch")

    def _add_counters(self, dispatch_events: pl.DataFrame) -> None:
        infos = self._read(
            "info_pmc",
            pmc_id=("id", _INT),
            counter=("name", _TEXT),
            expression=_TEXT,
            description=_TEXT,
            is_derived=_INT,
            is_constant=_INT,
            agent_id=_INT,
        )
        self.capture.samples = counter_samples(self._database, dispatch_events, infos)
        for info in infos.drop_nulls("counter").iter_rows(named=True):
            self._describe(info)

    def _describe(self, info: dict[str, Any]) -> None:
        """Describe a counter for all agents: the file lists it under only the first that has it."""
        capture, name, expression = self.capture, info["counter"], info["expression"] or None
        owner = capture.agents.get(str(info["agent_id"]))
        for key, agent in capture.agents.items():
            counter_info = CounterInfo(expression, bool(expression or info["is_derived"]))
            if owner and owner.arch != agent.arch:
                capture.counter_info.setdefault((key, name), counter_info)
                continue
            capture.counter_info[key, name] = counter_info
            if expression and agent.arch and not info["is_constant"]:
                capture.definitions.append(
                    recorded_definition(
                        name, expression, info["description"], agent.arch, self._source
                    )
                )

    def _add_calls(self) -> None:
        regions = self._read("region", **_TIMES, name_id=_INT, event_id=_INT)
        # A call or marker that takes no time is stored as a sample on its thread's track.
        tracks = self._read("track", track_id=("id", _INT), thread_id=("tid", _INT))
        instants = self._read("sample", track_id=_INT, start_ns=("timestamp", _INT), event_id=_INT)
        instants = instants.join(tracks, on="track_id", how="left", maintain_order="left")
        instants = instants.with_columns(end_ns="start_ns").drop("track_id")
        rows = self._with_event(
            pl.concat([regions, instants], how="diagonal"), "category_id", "parent", "extdata"
        )
        rows = rows.with_columns(
            domain=self._string("category_id"), function=self._string("name_id")
        )
        rows = rows.filter(pl.col("name_id").is_not_null() | pl.col("domain").str.contains("_API"))
        messages = {
            text: _json_object(text).get("message")
            for text in rows["extdata"].drop_nulls().unique()
        }
        messages = {text: str(message) for text, message in messages.items() if message}
        message = pl.col("extdata").replace_strict(messages, default=None, return_dtype=_TEXT)
        arguments = self._read(
            "arg", event_id=_INT, position=_INT, name=_TEXT, type=_TEXT, value=_TEXT
        )
        arguments = arguments.group_by("event_id").agg(
            args=pl.struct("name", "type", "value").sort_by("position")
        )
        rows = rows.join(arguments, on="event_id", how="left", maintain_order="left").with_columns(
            pl.col("parent").replace(0, None),
            pl.col("domain").fill_null("OTHER"),
            function=message.fill_null(pl.col("function")),
        )
        sdk_events.add_calls(
            self.capture, rows.select(name for name in rows.columns if name in API_CALLS.schema)
        )

    def _add_memory(self) -> None:
        copies = self._read(
            "memory_copy",
            **_TIMES,
            **dict.fromkeys(("name_id", "event_id", "stream_id"), _INT),
            bytes=("size", _INT),
            source_agent=("src_agent_id", _INT),
            destination_agent=("dst_agent_id", _INT),
            source_address=("src_address", _INT),
            destination_address=("dst_address", _INT),
        )
        copies = self._with_event(copies).with_columns(
            sdk_events.direction(self._string("name_id")),
            self._agent("source_agent"),
            self._agent("destination_agent"),
        )
        self.capture.add_events(MEMORY_COPIES, copies.drop("name_id", "event_id"))
        allocations = self._read(
            "memory_allocate",
            **_TIMES,
            type=_TEXT,
            level=_TEXT,
            address=_INT,
            event_id=_INT,
            bytes=("size", _INT),
            agent=("agent_id", _INT),
        )
        kind = pl.concat_str("level", "type", separator="_", ignore_nulls=True)
        allocations = self._with_event(allocations).with_columns(
            *sdk_events.allocation_kind(kind), self._agent("agent")
        )
        self.capture.add_events(MEMORY_ALLOCATIONS, allocations.drop("type", "level", "event_id"))
