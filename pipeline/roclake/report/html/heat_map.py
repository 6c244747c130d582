"""How the longest kernels' L2 traffic spreads over dies and channels."""

import math
from collections.abc import Iterator
from typing import Any

import polars as pl

from roclake.lake.tables.raw import COUNTER_SAMPLES, COUNTERS, DISPATCHES
from roclake.report.html.kernels import Kernel, Kernels, no_kernels
from roclake.report.html.markup import Html, absent, chart, note, tag
from roclake.text import counted

_TOP = 6
# Counts of traffic, the most telling first.
_COUNTERS = (
    *("TCC_REQ", "GL2C_REQ", "TCC_READ", "TCC_EA0_RDREQ", "TCC_EA_RDREQ"),
    *("TCC_HIT", "GL2C_HIT", "TCC_MISS", "GL2C_MISS", "TCC_WRITE"),
)
_COLOURS = [[0, "#f8fafc"], [0.5, "#93c5fd"], [0.75, "#f59e0b"], [1, "#b91c1c"]]


def heat_map(kernels: Kernels) -> Iterator[Html]:
    top = kernels.listed[:_TOP]
    if not top:
        yield no_kernels()
        return
    recorded = kernels.run.read(COUNTERS).filter(pl.col("counter").is_in(_COUNTERS))
    cards = []
    for agent in dict.fromkeys(kernel.agent for kernel in top):
        if counter := _best(recorded.filter(agent=agent)):
            own = [kernel for kernel in top if kernel.agent == agent]
            means = _means(kernels, own, counter)
            cards += [
                (k.place, _card(kernels, k, counter, means.filter(place=k.place))) for k in own
            ]
    if not cards:
        yield absent(
            f"No heat map: {_why_not(recorded)}. Record with",
            "roclake collect -m ChannelImbalance -- APP",
        )
        return
    yield note(
        "Each channel's mean count a dispatch. Blue is an even share; red, twice that or more."
    )
    yield tag("div.cards.wide", *(card for _, card in sorted(cards)))


def _why_not(recorded: pl.DataFrame) -> str:
    for row in recorded.iter_rows(named=True):
        if row["problem"] or row["dead"]:
            return f"{row['counter']} cannot be trusted ({row['problem'] or 'it reads 0'})"
    return "no L2 traffic counter was recorded for every channel, with its coordinates"


def _extents(counter: dict[str, Any]) -> dict[str, int]:
    return {each["dimension"]: each["extent"] for each in counter["extents"] or ()}


def _best(counters: pl.DataFrame) -> dict[str, Any] | None:
    sound = counters.filter(
        "has_coordinates",
        pl.col("problem").is_null(),
        ~pl.col("dead").fill_null(False),
        kind="instances",
    )

    def is_whole(row: dict[str, Any]) -> bool:
        extents = _extents(row)
        cells = extents.get("xcc", 1) * extents.get("instance", 1)
        return bool(1 < cells == math.prod(extents.values()) == row["values_per_dispatch"])

    return min(
        filter(is_whole, sound.iter_rows(named=True)),
        key=lambda row: (_COUNTERS.index(row["counter"]), -row["dispatches"], row["pass_index"]),
        default=None,
    )


def _means(kernels: Kernels, own: list[Kernel], counter: dict[str, Any]) -> pl.DataFrame:
    run, index = kernels.run, counter["pass_index"]
    samples = run.scan(COUNTER_SAMPLES).filter(counter=counter["counter"], pass_index=index)
    samples = samples.filter(pl.col("value").is_finite())
    # A dispatch that lacks some channels would tilt the map.
    whole = samples.group_by("dispatch").len().filter(len=counter["values_per_dispatch"])
    launches = (
        run.scan(DISPATCHES)
        .filter(pass_index=index)
        .join(kernels.keys(own), on=["kernel_name", "agent"])
        .select("dispatch", "place")
        .join(whole, on="dispatch", how="semi")
    )
    return (
        samples.join(launches, on="dispatch")
        .group_by("place", pl.col("xcc", "instance").fill_null(0))
        .agg(pl.mean("value"), dispatches=pl.len())
        .collect(engine="streaming")
    )


def _card(kernels: Kernels, kernel: Kernel, counter: dict[str, Any], means: pl.DataFrame) -> Html:
    heading, name = tag("h3", kernels.heading(kernel)), counter["counter"]
    if means.is_empty():
        return tag("div.card", heading, absent(f"No dispatch of it has {name} for every channel."))
    cells = {(die, at): value for die, at, value in means["xcc", "instance", "value"].iter_rows()}
    even = sum(cells.values()) / len(cells)
    if even <= 0:
        return tag("div.card", heading, absent(f"{name} is 0 in every channel."))
    dies, channels = (_extents(counter).get(dimension, 1) for dimension in ("xcc", "instance"))
    trace = {
        "type": "heatmap",
        "z": [[cells.get((die, at)) for at in range(channels)] for die in range(dies)],
        # A scale fitted to the values would make noise look like imbalance.
        "zmin": 0,
        "zmax": 2 * even,
        "colorscale": _COLOURS,
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "xgap": 1,
        "ygap": 1,
        "hovertemplate": "die %{y}, channel %{x}: %{z:,.1f}<extra></extra>",
    }
    bare = {"showgrid": False, "zeroline": False}
    layout = {
        "height": 110 + 14 * dies,
        "xaxis": bare | {"title": {"text": "L2 channel"}, "dtick": max(1, channels // 16)},
        "yaxis": bare | {"title": {"text": "Die"}, "dtick": 1, "autorange": "reversed"},
    }
    caption = note(
        f"{name} over {counted(means['dispatches'][0], 'dispatch')}. The busiest channel has "
        f"{max(cells.values()) / even:.2f} times the mean."
    )
    return tag("div.card", heading, chart([trace], layout), caption)
