"""Read what the view shows of some kernels from a run's analysed tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from roclake.agents import AgentOverrides
from roclake.analyze.plan.launch_facts import launch_facts
from roclake.lake.reading import Run
from roclake.lake.tables.agent_rows import agents_of
from roclake.lake.tables.analysed import (
    DIAGNOSTICS,
    DISPATCH_SUMMARY,
    KERNEL_METRICS,
    METRIC_STATUS,
)
from roclake.lake.tables.instructions import HOT_INSTRUCTIONS
from roclake.lake.tables.raw import AGENTS, COUNTERS, DISPATCHES
from roclake.lake.tables.summaries import FINDINGS
from roclake.metrics.definitions import patterns
from roclake.metrics.language import nodes
from roclake.report.kernel.channel_values import channel_values
from roclake.report.kernel.view import LAUNCH, TIME, Measurement

COUNTERS_TOPIC, CUSTOM_TOPIC = "counters", "custom"
_MAX_INSTRUCTIONS, _MAX_SHAPES = 30, 10
_KEYS = ["kernel_name", "agent"]
_SIZES = [f"{kind}_{part}" for kind in ("grid", "workgroup") for part in ("size", *"xyz")]
_FACTS = ["grid_size", "workgroup_size", *nodes.RESOURCES]

Record = dict[str, Any]
"""A row of a table."""


@dataclass(frozen=True)
class Gpu:
    """An agent's description and metric definitions, which all its kernels share."""

    name: str | None
    arch: str | None
    metrics: Mapping[str, Record]
    """The agent's rows of metric_status, each with its `topic`."""


@dataclass(frozen=True)
class KernelData:
    run_id: str
    summary: Record
    """The kernel's row of `listed_kernels`."""
    gpu: Gpu
    values: Mapping[str, Measurement]
    findings: Sequence[Record]
    times: Record
    """The `median` duration, and the keys of the `first`, `fastest` and `slowest` launches."""
    shapes: Sequence[Record]
    """The grids and workgroups that took the most time, each with the `count` of all of them."""
    on_each_gpu: Sequence[Record]
    """The rows of `listed_kernels` that have this kernel's name."""
    instructions: Sequence[Record]
    """The hottest rows of hot_instructions for each method, each with the `count` of all."""
    source_lines: Sequence[Record]
    """The hottest `source` lines for each method, each with its `share`."""
    stall_reasons: Sequence[Record]
    """Each `reason` with its `share` of the stochastic samples."""
    channels: Sequence[Record]
    """The rows of `channel_values`, if they were asked for."""


def listed_kernels(summary: pl.DataFrame, run: Run) -> pl.DataFrame:
    """Number the rows of kernel_summary from 1, and then the kernels that were only sampled."""
    sampled = run.scan(HOT_INSTRUCTIONS).select(pl.col("kernel_name").unique(maintain_order=True))
    further = sampled.collect().join(summary, "kernel_name", "anti", maintain_order="left")
    return pl.concat([summary, further], how="diagonal").with_row_index("number", 1)


def topic_of(metric: str, source: str | None, is_recorded: bool) -> str:
    if metric in nodes.FACTS:
        return TIME if metric == nodes.DURATION else LAUNCH
    origin, _, topic = (source or "").partition("/")
    if origin == "catalogue" and topic in patterns.topics():
        return topic
    # The catalogue's other names come from its naming rule, as TCC_HIT_sum does.
    return COUNTERS_TOPIC if is_recorded or origin in ("hardware", "catalogue") else CUSTOM_TOPIC


class KernelReader:
    """Reads kernels' data, with one scan of each table for all the kernels of a call."""

    def __init__(self, run: Run, listed: pl.DataFrame) -> None:
        self._run, self._listed = run, listed
        options = run.analysis_row or {}
        properties = dict(each.split("=", 1) for each in options.get("properties") or ())
        self._overrides = overrides = AgentOverrides.checked(options.get("arch"), properties)
        self._prefer_pass = tuple(options.get("prefer_pass") or ())
        self._whole: Run = getattr(run, "whole", run)
        self._agents = {k: overrides.apply(a) for k, a in agents_of(run.read(AGENTS)).items()}
        self._gpus: dict[str | None, Gpu] = {}

    def read(self, kernels: pl.DataFrame, with_channels: int = 0) -> list[KernelData]:
        """Read these rows of `listed_kernels`, with L2 channels for the first `with_channels`."""
        keys = kernels.lazy().select("number", *_KEYS)
        launches = self._launches(kernels)
        values = _by_number(self._run.scan(KERNEL_METRICS).join(keys, _KEYS).drop(_KEYS))
        findings = _by_number(self._run.scan(FINDINGS).join(keys, _KEYS).sort("rank"))
        same_name = self._listed.lazy().rename({"number": "own_number"})
        on_each_gpu = _by_number(
            same_name.join(keys.drop("agent"), "kernel_name").sort("own_number")
        )
        hot = self._run.scan(HOT_INSTRUCTIONS)
        hot = hot.join(keys, "kernel_name", nulls_equal=True, maintain_order="left")
        instructions, lines, stalls = (_by_number(each(hot)) for each in _INSTRUCTION_QUERIES)
        channels = self._channels(kernels.head(with_channels))
        times, shapes, facts = (_by_number(each(launches)) for each in (_times, _shapes, _facts))
        found = []
        for row in kernels.iter_rows(named=True):
            number, gpu = row["number"], self.gpu(row["agent"])
            measurements = {
                each["metric"]: _measurement(each, gpu) for each in values.get(number, ())
            }
            found.append(
                KernelData(
                    run_id=self._run.id,
                    summary=row,
                    gpu=gpu,
                    values=_fact_measurements(facts.get(number, ())) | measurements,
                    findings=findings.get(number, ()),
                    times=times.get(number, [{}])[0],
                    shapes=shapes.get(number, ()),
                    on_each_gpu=on_each_gpu.get(number, ()),
                    instructions=instructions.get(number, ()),
                    source_lines=lines.get(number, ()),
                    stall_reasons=stalls.get(number, ()),
                    channels=channels.get(number, ()),
                )
            )
        return found

    def gpu(self, key: str | None) -> Gpu:
        if key is None:
            return Gpu(None, None, {})
        if key not in self._gpus:
            status, recorded, names = (each.filter(agent=key) for each in self._agent_tables)
            counters = set(recorded["counter"])
            metrics = {row["metric"]: row for row in status.iter_rows(named=True)}
            for name, row in metrics.items():
                row["topic"] = topic_of(name, row["source"], name in counters)
            self._gpus[key] = Gpu(names["name"][0], self._agents[key].arch, metrics)
        return self._gpus[key]

    @cached_property
    def _agent_tables(self) -> list[pl.DataFrame]:
        return [self._run.read(table) for table in (METRIC_STATUS, COUNTERS, AGENTS)]

    def _launches(self, kernels: pl.DataFrame) -> pl.LazyFrame:
        """Return the launches that kernel_summary counts, with the durations that it uses."""
        dispatches = self._run.scan(DISPATCHES)
        # Whether the registers were recorded correctly is judged on the whole run.
        whole = self._whole.scan(DISPATCHES)
        facts = launch_facts(self._agents, self._run.row, lambda query: query(whole).collect())
        rows = dispatches.join(
            kernels.lazy().select("number", *_KEYS, "pass_index"), [*_KEYS, "pass_index"]
        )
        rows = rows.with_columns(**facts.columns)
        timed = self._run.scan(DISPATCH_SUMMARY).select("dispatch", nodes.DURATION)
        if timed.head(1).collect().height:  # An older release did not write this table.
            rows = rows.drop(nodes.DURATION).join(timed, "dispatch", "left")
        columns = dict.fromkeys(["number", "dispatch", nodes.DURATION, *_SIZES, *_FACTS])
        return rows.select(*columns).collect(engine="streaming").lazy()

    def _channels(self, kernels: pl.DataFrame) -> dict[int, list[Record]]:
        if kernels.is_empty():
            return {}
        keys = kernels.lazy().select("number", *_KEYS)
        own = (
            self._run.scan(DISPATCHES).join(keys, _KEYS, "semi").select(pl.col("dispatch").unique())
        )
        rows = channel_values(
            self._whole, own.collect()["dispatch"], self._overrides, self._prefer_pass
        )
        return {} if rows is None else _by_number(rows.join(keys, _KEYS, maintain_order="left"))

    def warnings(self) -> list[str]:
        rows = self._run.scan(DIAGNOSTICS).filter(severity="warning")
        return rows.collect()["message"].to_list()


def _by_number(rows: pl.LazyFrame) -> dict[int, list[Record]]:
    return rows.collect().rows_by_key("number", named=True)


def _times(launches: pl.LazyFrame) -> pl.LazyFrame:
    duration, dispatch = pl.col(nodes.DURATION), pl.col("dispatch")
    return launches.group_by("number").agg(
        median=duration.median(),
        first=dispatch.min(),
        fastest=dispatch.filter(duration == duration.min()).min(),
        slowest=dispatch.filter(duration == duration.max()).min(),
    )


def _shapes(launches: pl.LazyFrame) -> pl.LazyFrame:
    duration = pl.col(nodes.DURATION)
    shapes = launches.group_by("number", *_SIZES).agg(
        calls=pl.len(),
        total_ns=pl.when(duration.count() > 0).then(duration.sum()),
        mean_ns=duration.mean(),
    )
    shapes = shapes.sort("total_ns", "calls", *_SIZES, descending=True, nulls_last=True)
    shapes = shapes.with_columns(count=pl.len().over("number"))
    return shapes.filter(pl.int_range(pl.len()).over("number") < _MAX_SHAPES)


def _facts(launches: pl.LazyFrame) -> pl.LazyFrame:
    rows = launches.unpivot(_FACTS, index="number", variable_name="metric").drop_nulls("value")
    return rows.group_by("number", "metric", maintain_order=True).agg(
        pl.mean("value"), min=pl.min("value"), max=pl.max("value")
    )


def _hottest(rows: pl.LazyFrame) -> pl.LazyFrame:
    rows = rows.with_columns(count=pl.len().over("number", "method"))
    return rows.filter(pl.int_range(pl.len()).over("number", "method") < _MAX_INSTRUCTIONS)


def _source_lines(hot: pl.LazyFrame) -> pl.LazyFrame:
    lines = hot.drop_nulls("source").group_by("number", "method", "source").agg(pl.sum("share"))
    return _hottest(lines.sort(-pl.col("share"), "source"))


def _stall_reasons(hot: pl.LazyFrame) -> pl.LazyFrame:
    rows = hot.select("number", "stall_reasons", total=pl.sum("samples").over("number", "method"))
    rows = rows.filter(pl.col("stall_reasons").list.len() > 0).explode("stall_reasons")
    reasons = rows.unnest("stall_reasons").group_by("number", "reason")
    return reasons.agg(share=pl.sum("samples") / pl.first("total")).sort(-pl.col("share"), "reason")


_INSTRUCTION_QUERIES = (_hottest, _source_lines, _stall_reasons)


def _fact_measurements(rows: Sequence[Record]) -> dict[str, Measurement]:
    return {r["metric"]: Measurement(LAUNCH, unit=nodes.FACTS[r["metric"]], **r) for r in rows}


def _measurement(row: Record, gpu: Gpu) -> Measurement:
    status = gpu.metrics[row["metric"]]
    return Measurement(
        status["topic"],
        row["metric"],
        row["value"],
        status["unit"],
        row["basis"],
        bool(row["out_of_range"]),
        row["min"],
        row["max"],
        launches=row["dispatches"],
    )
