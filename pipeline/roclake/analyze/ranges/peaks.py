"""Puts each GPU's peak, from the catalogue, beside the rates of its matrix products."""

from copy import copy
from dataclasses import replace

import polars as pl

from roclake.agents import Agent, AgentOverrides
from roclake.analyze.inputs.collected import CollectedInputs
from roclake.analyze.plan.agent_groups import plan_groups
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.metrics import MetricTables, concat_rows
from roclake.lake.tables.analysed import KERNEL_METRICS
from roclake.products import rated_clock_mhz

_CLOCK = "max_engine_clk_fcompute"
# These metrics give the peak for each of PyTorch's data types.
_PEAKS = {
    "double": "MatrixF64RatePeak",
    "float": "MatrixF32RatePeak",
    "Half": "MatrixF16RatePeak",
    "BFloat16": "MatrixBF16RatePeak",
    "Float8_.*": "MatrixF8RatePeak",
    "Float4_.*": "MatrixF6F4RatePeak",
    "signed char": "MatrixI8RatePeak",
}


def with_peaks(gemms: pl.DataFrame, compiled: Compiled, inputs: CollectedInputs) -> pl.DataFrame:
    if gemms.is_empty():
        return gemms
    metadata = copy(compiled.metadata)
    metadata.agents = {key: _with_clock(agent) for key, agent in metadata.agents.items()}
    request = replace(compiled.request, metrics=tuple(_PEAKS.values()), only=True, rules=())
    groups = plan_groups(metadata, request, compiled.order, frozenset())
    # A user's own definition of such a name may need counters, which have not been read.
    groups = [replace(g, plans=[plan for plan in g.plans if plan.is_constant]) for g in groups]
    one_each = metadata.dispatch_index.filter(pl.col("agent").is_first_distinct())
    tables = MetricTables(replace(compiled, groups=groups), inputs, one_each)
    peaks = concat_rows(KERNEL_METRICS, tables.kernel_rows()).select(
        "agent", "metric", peak="value"
    )
    metric = pl.coalesce(
        pl.when(pl.col("data_type").str.contains(f"^{pattern}$")).then(pl.lit(name))
        for pattern, name in _PEAKS.items()
    )
    rows = gemms.with_columns(metric=metric).join(
        peaks, ["agent", "metric"], "left", maintain_order="left"
    )
    return rows.with_columns(percent=100 * pl.col("flop_rate") / pl.col("peak")).drop("metric")


def _with_clock(agent: Agent) -> Agent:
    """A PyTorch trace has no clock, so the product's rated one is taken."""
    clock = rated_clock_mhz(agent.name, agent.arch, agent.properties.get("cu_count"))
    return AgentOverrides(None, {_CLOCK: clock}).apply(agent, gaps_only=True) if clock else agent
