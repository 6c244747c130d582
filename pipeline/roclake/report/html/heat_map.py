"""The section that shows how the longest kernels' L2 traffic is spread over dies and channels."""

import math
from collections.abc import Iterator
from statistics import fmean
from typing import Any

import polars as pl

from roclake.lake.samples import scan_samples
from roclake.lake.tables.analysed import DISPATCH_METRICS
from roclake.lake.tables.raw import COUNTERS, DISPATCHES
from roclake.metrics.compiler.inventory import Basis
from roclake.report.html.kernels import Kernel, Kernels
from roclake.report.html.markup import Html, absent, chart, note, tag
from roclake.text import counted

_TOP = 6
# These counters measure L2 traffic. The first one that was recorded is used.
_COUNTERS = (
    *("TCC_REQ", "GL2C_REQ", "TCC_READ", "TCC_EA0_RDREQ", "TCC_EA_RDREQ"),
    *("TCC_HIT", "GL2C_HIT", "TCC_MISS", "GL2C_MISS", "TCC_WRITE"),
)
_COLOURS = [[0, "#f8fafc"], [0.5, "#93c5fd"], [0.75, "#f59e0b"], [1, "#b91c1c"]]

_Counter = dict[str, Any]
"""A row of the counters table."""


def heat_map(kernels: Kernels) -> Iterator[Html]:
    top = kernels.listed[:_TOP]
    recorded = kernels.run.read(COUNTERS).filter(
        pl.col("counter").str.strip_suffix("_sum").is_in(_COUNTERS)
    )
    cards = {}
    for agent in dict.fromkeys(kernel.agent for kernel in top):
        if counter := _best_counter(recorded.filter(agent=agent)):
            on_agent = [kernel for kernel in top if kernel.agent == agent]
            means = _channel_means(kernels, on_agent, counter)
            for kernel in on_agent:
                parts = _plot(counter, means.filter(kernel_number=kernel.number))
                cards[kernel] = tag("div.card", tag("h3", kernels.heading(kernel)), *parts)
    if not cards:
        why = f"No heat map: {_why_empty(recorded)}."
        if kernels.status.filter(metric="ChannelImbalance").is_empty():
            yield absent(why)
        else:
            yield absent(f"{why} Record with", "roclake collect -m ChannelImbalance -- APP")
        return
    yield note(
        "Each cell is a channel's mean count per dispatch, over all dies where the map has one "
        "row. Blue is an even share of the traffic, and red is twice that or more."
    )
    yield tag("div.cards.wide", *(cards[kernel] for kernel in top if kernel in cards))


def _why_empty(recorded: pl.DataFrame) -> str:
    for row in recorded.iter_rows(named=True):
        if row["problem"] or row["dead"]:
            return f"{row['counter']} cannot be trusted ({row['problem'] or 'it reads 0'})"
    if recorded.is_empty():
        return "no L2 traffic counter was recorded"
    if (parts := recorded.filter(kind="instances")).height:
        return f"the values of {parts['counter'][0]} cannot be matched to every channel"
    return f"only a total over all channels was recorded, such as {recorded['counter'][0]}"


def _extents(counter: _Counter) -> dict[str, int]:
    return {each["dimension"]: each["extent"] for each in counter["extents"] or ()}


def _best_counter(counters: pl.DataFrame) -> _Counter | None:
    """Return the preferred counter among those that have one valid value for every channel."""
    counters = counters.filter(pl.col("counter").is_in(_COUNTERS))
    valid = counters.filter("has_coordinates", pl.col("problem").is_null(), kind="instances")

    def covers_all_channels(row: _Counter) -> bool:
        extents = _extents(row)
        cells = extents.get("xcc", 1) * extents.get("instance", 1)
        return bool(1 < cells == math.prod(extents.values()) == row["values_per_dispatch"])

    return min(
        filter(covers_all_channels, valid.remove("dead").iter_rows(named=True)),
        key=lambda row: (_COUNTERS.index(row["counter"]), -row["dispatches"], row["pass_index"]),
        default=None,
    )


def _channel_means(kernels: Kernels, on_agent: list[Kernel], counter: _Counter) -> pl.DataFrame:
    index = counter["pass_index"]
    samples = scan_samples(kernels.run, [(counter["counter"], index)]).rows.filter(
        pl.col("value").is_finite(), counter=counter["counter"], pass_index=index
    )
    # A dispatch that lacks some channels would skew the map.
    complete = samples.group_by("dispatch").len().filter(len=counter["values_per_dispatch"])
    in_pass = kernels.scan(DISPATCHES, on_agent).filter(pass_index=index)
    own = kernels.run.scan(DISPATCH_METRICS).filter(metric=counter["counter"])
    impossible = own.filter(basis=str(Basis.IMPOSSIBLE)).select("dispatch")
    dispatches = in_pass.join(complete, on="dispatch", how="semi")
    dispatches = dispatches.join(impossible, on="dispatch", how="anti")
    return (
        samples.join(dispatches.select("dispatch", "kernel_number"), on="dispatch")
        .group_by("kernel_number", pl.col("xcc", "instance").fill_null(0))
        .agg(pl.mean("value"), dispatches=pl.len())
        .collect(engine="streaming")
    )


def _plot(counter: _Counter, means: pl.DataFrame) -> list[Html]:
    name = counter["counter"]
    if means.is_empty():
        return [absent(f"No dispatch has {name} for every channel.")]
    cells = {(die, channel): n for die, channel, n in means["xcc", "instance", "value"].rows()}
    mean = fmean(cells.values())
    if mean <= 0:
        return [absent(f"{name} is 0 in every channel.")]
    dies, channels = (_extents(counter).get(dimension, 1) for dimension in ("xcc", "instance"))
    trace = {
        "type": "heatmap",
        "z": [[cells.get((die, channel)) for channel in range(channels)] for die in range(dies)],
        # A scale fitted to the values would make noise look like imbalance.
        "zmin": 0,
        "zmax": 2 * mean,
        "colorscale": _COLOURS,
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "xgap": 1,
        "ygap": 1,
        "hovertemplate": "die %{y}, " * (dies > 1) + "channel %{x}: %{z:,.1f}<extra></extra>",
    }
    # Without a dimension for the dies, a channel may be that channel's sum over all of them.
    die_axis = {"title": {"text": "Die"}, "dtick": 1, "autorange": "reversed"}
    no_grid = {"showgrid": False, "zeroline": False}
    layout = {
        "height": 110 + 14 * dies,
        "xaxis": no_grid | {"title": {"text": "L2 channel"}, "dtick": math.ceil(channels / 8)},
        "yaxis": no_grid | (die_axis if dies > 1 else {"visible": False}),
    }
    caption = note(
        f"{name} over {counted(means['dispatches'][0], 'dispatch')}. The busiest channel has "
        f"{max(cells.values()) / mean:.2f} times the mean."
    )
    return [chart([trace], layout, f"{name} by die and L2 channel"), caption]
