"""Compute each L2 channel's values for some kernels. The stored analysis has only their totals."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from roclake.agents import AgentOverrides
from roclake.analyze.levels import Level
from roclake.analyze.plan.compilation import compile_runs
from roclake.analyze.plan.request import Request, read_question
from roclake.analyze.query import Query
from roclake.analyze.selection.criteria import Selection
from roclake.lake.reading import Run
from roclake.lake.tables.raw import COUNTERS
from roclake.metrics.definitions.library import Library


class ChannelMetric(NamedTuple):
    label: str
    unit: str | None
    expressions: Sequence[str]
    """These are alternatives, because GPUs name their counters differently."""


def _at_memory(expression: str) -> list[str]:
    return [expression.replace("@", prefix) for prefix in ("TCC_EA0", "TCC_EA", "GL2C_EA")]


def _in_cache(*expressions: str) -> list[str]:
    return [each.replace("@", prefix) for each in expressions for prefix in ("TCC", "GL2C")]


REQUESTS = ChannelMetric("Requests", None, _in_cache("@_REQ", "@_HIT + @_MISS"))
HIT_RATE = ChannelMetric("Hit rate", "%", _in_cache("100 * ratio(@_HIT, @_HIT + @_MISS)"))
CHANNEL_METRICS = (
    REQUESTS,
    HIT_RATE,
    ChannelMetric("Hits", None, _in_cache("@_HIT")),
    ChannelMetric("Misses", None, _in_cache("@_MISS")),
    ChannelMetric("Reads", None, _in_cache("@_READ")),
    ChannelMetric("Writes", None, _in_cache("@_WRITE")),
    ChannelMetric("Atomics", None, _in_cache("@_ATOMIC")),
    ChannelMetric("Reads from memory", None, _at_memory("@_RDREQ")),
    ChannelMetric("128-byte reads from memory", None, ["TCC_BUBBLE"]),
    ChannelMetric("Writes to memory", None, _at_memory("@_WRREQ")),
    ChannelMetric("Atomics on memory", None, _at_memory("@_ATOMIC")),
    ChannelMetric("Read latency", "cycles", _at_memory("ratio(@_RDREQ_LEVEL, @_RDREQ)")),
    ChannelMetric("Write latency", "cycles", _at_memory("ratio(@_WRREQ_LEVEL, @_WRREQ)")),
    ChannelMetric("Atomic latency", "cycles", _at_memory("ratio(@_ATOMIC_LEVEL, @_ATOMIC)")),
    ChannelMetric("Stalled on too many writes", "cycles", ["TCC_TOO_MANY_EA_WRREQS_STALL"]),
)


def channel_values(
    run: Run, dispatches: pl.Series, overrides: AgentOverrides, prefer_pass: tuple[str, ...]
) -> pl.LazyFrame | None:
    """Return the rows of `eval --by kernel,instance`, or None if no channel was recorded."""
    recorded = set(run.read(COUNTERS).filter("has_coordinates", kind="instances")["counter"])
    texts = [
        text
        for metric in CHANNEL_METRICS
        for text in metric.expressions
        if recorded.issuperset(re.findall(r"[A-Z]\w+", text))
    ]
    if not texts or dispatches.is_empty():
        return None
    library = Library(each for text in texts for each in read_question(text)[1])
    (whole,) = compile_runs([run], Request(library, tuple(texts), True, overrides, prefer_pass))
    if not any(plan.per_instance for group in whole.groups for plan in group.plans):
        return None
    selected = replace(whole, metadata=whole.metadata.narrowed(dispatches.sort(), Selection()))
    return Query([selected], Level("kernel", instances=True), (), is_list=True).plan()
