"""From a counter's rows to an array for each dispatch.

Rows that are verified to be whole dispatches in order are only reshaped. Any others are put in
their places one by one.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from roclake.metrics.lower.arrays import Source


@dataclass(frozen=True)
class Order:
    """Where the values of some rows belong: a body of like dispatches, between loose rows."""

    dispatches: pl.Series
    """Of the body, ascending."""
    positions: tuple[int, ...]
    """What each of those has."""
    before: pl.DataFrame
    after: pl.DataFrame

    @property
    def size(self) -> int:
        return len(self.dispatches) + self.before.height + self.after.height


@dataclass(frozen=True)
class Stretch:
    """The rows of one counter and pass in one row group."""

    order: Order
    values: pl.Series


def order_of(keys: pl.DataFrame) -> Order:
    """Of the columns `dispatch` and `position`. A row group may begin and end in a dispatch."""
    dispatch, irregular = keys["dispatch"], Order(keys["dispatch"].clear(), (), keys, keys.clear())
    if not dispatch.is_sorted():
        return irregular
    first = bisect_right(dispatch, dispatch[0])
    second = bisect_right(dispatch, dispatch[first]) - first if first < keys.height else 0
    width = max(first, second)
    head = first % width
    tail = (keys.height - head) % width
    body = keys.slice(head, keys.height - head - tail)
    whole, positions = body["dispatch"].gather_every(width), body["position"]
    is_regular = (
        whole.equals(body["dispatch"].gather_every(width, width - 1))
        and whole.n_unique() == len(whole)
        and positions.slice(width).equals(positions.slice(0, body.height - width))
    )
    if not is_regular:
        return irregular
    # Copies, so that the rest is freed.
    before, after = (
        rows[pl.int_range(rows.height, eager=True)] if rows.height else rows.clear()
        for rows in (keys.slice(0, head), keys.slice(keys.height - tail, tail))
    )
    return Order(whole, tuple(positions.slice(0, width).to_list()), before, after)


def arrays_of(
    source: Source, stretches: Sequence[Stretch], spine: pl.Series
) -> tuple[pl.Series, pl.Series | None]:
    """For each dispatch of the spine: its values, and whether it is whole, unless all are."""
    held, width = tuple(source.held), len(source.held)
    bodies, loose = [], []
    for stretch in stretches:
        dispatches, values = _body(stretch, spine)
        loose += _loose(stretch)
        if dispatches.is_empty():
            continue
        if stretch.order.positions == held and not values.has_nulls():
            bodies.append((dispatches, values if width == 1 else values.reshape((-1, width))))
        else:
            positions = pl.Series(stretch.order.positions, dtype=pl.Int32)
            row = pl.int_range(len(values), eager=True)
            keys = [
                dispatches.gather(row // len(positions)),
                positions.gather(row % len(positions)),
            ]
            loose.append(pl.DataFrame([*keys, values], ["dispatch", "position", "value"]))
    if bodies and not loose:
        dispatches, values = (
            parts[0] if len(parts) == 1 else pl.concat(parts, rechunk=False)
            for parts in zip(*bodies, strict=True)
        )
        if dispatches.equals(spine):
            return values, None
    found = [pl.DataFrame({"dispatch": d, "values": v}).with_columns(whole=True) for d, v in bodies]
    if loose:
        found.append(_placed(loose, held, spine))
    return _aligned(found, spine, width)


def _body(stretch: Stretch, spine: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The part of the body that lies within the spine's range."""
    order, width = stretch.order, len(stretch.order.positions)
    dispatches, start, stop = order.dispatches, 0, len(order.dispatches)
    if stop and dispatches[0] < spine[0]:
        start = bisect_left(dispatches, spine[0])
    if stop and dispatches[-1] > spine[-1]:
        stop = bisect_right(dispatches, spine[-1])
    values = stretch.values.slice(order.before.height + start * width, (stop - start) * width)
    return dispatches.slice(start, stop - start), values


def _loose(stretch: Stretch) -> list[pl.DataFrame]:
    before, after, values = stretch.order.before, stretch.order.after, stretch.values
    return [
        keys.hstack([values.slice(start, keys.height)])
        for keys, start in ((before, 0), (after, len(values) - after.height))
        if keys.height
    ]


def _placed(loose: list[pl.DataFrame], held: tuple[int, ...], spine: pl.Series) -> pl.DataFrame:
    """Rows in any order and of any number, as a row for each dispatch."""
    width, position = len(held), pl.col("position")
    slot = (
        pl.when(position.is_between(0, width - 1)).then(position)
        if held == tuple(range(width))
        else position.replace_strict(held, range(width), default=None)
    )
    rows = pl.concat(loose).filter(pl.col("dispatch").is_between(spine[0], spine[-1]))
    counts = rows.group_by("dispatch").len().sort("dispatch")
    row = pl.lit(counts["dispatch"]).search_sorted(pl.col("dispatch")).cast(pl.Int64)
    places = rows.select("value", place=row * width + slot).drop_nulls("place").sort("place")
    # Of two values for one place, neither can be trusted.
    place = pl.col("place")
    places = places.filter(place.ne_missing(place.shift()), place.ne_missing(place.shift(-1)))
    flat = pl.Series("values", dtype=pl.Float64).clear(counts.height * width)
    if places.height:
        flat.scatter(places["place"], places["value"])
    filled = flat.is_not_null().reshape((counts.height, width)).arr.all()
    flat = flat.fill_null(math.nan)
    return counts.select(
        "dispatch",
        values=flat if width == 1 else flat.reshape((counts.height, width)),
        whole=filled & (counts["len"] == width),
    )


def _aligned(
    found: list[pl.DataFrame], spine: pl.Series, width: int
) -> tuple[pl.Series, pl.Series]:
    nothing = pl.Series("values", [math.nan] * width)
    values = nothing if width == 1 else nothing.reshape((1, width))
    absent = pl.DataFrame([pl.Series("dispatch", [None], pl.Int64), values]).with_columns(
        whole=False
    )
    rows = pl.concat([absent, *found], rechunk=False)
    # A dispatch that comes twice has more rows than it should.
    once = rows.lazy().select("dispatch").with_row_index().filter(pl.col("dispatch").is_unique())
    places = pl.LazyFrame({"dispatch": spine}).join(
        once, on="dispatch", how="left", maintain_order="left"
    )
    index = places.select(pl.col("index").fill_null(0)).collect(engine="in-memory").to_series()
    return rows["values"].gather(index), rows["whole"].gather(index)
