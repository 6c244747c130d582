"""Any rows at all, cut anywhere, give each dispatch just the values that it has."""

import math
import random

import polars as pl

from roclake.analyze.engine.stretches import Stretch, arrays_of, order_of
from roclake.metrics.lower.arrays import Source

SCHEMA = {"dispatch": pl.Int64, "position": pl.Int32, "value": pl.Float64}


def disturbed(rng, held):
    rows = [(dispatch, position) for dispatch in range(7) for position in held]
    for _ in range(rng.choice([0, 1, 1, 2])):
        at, (dispatch, position) = rng.randrange(len(rows)), rng.choice(rows)
        rows[at : at + 1] = rng.choice(
            [[], [rows[at]] * 2, [(rows[at][0], position)], [(dispatch, rows[at][1])]]
        )
    return [(*key, float(number)) for number, key in enumerate(rows)]


def test_against_placing_each_row():
    rng, wholes = random.Random(0), set()
    for _ in range(300):
        held = rng.choice([range(1), range(2), range(3), (1, 4)])
        rows, spine = disturbed(rng, held), sorted(rng.sample(range(8), rng.randint(1, 8)))
        frames = pl.DataFrame(rows, SCHEMA, orient="row").iter_slices(rng.randint(2, 22))
        stretches = [Stretch(order_of(each.drop("value")), each["value"]) for each in frames]

        values, whole = arrays_of(Source("X", 0, held), stretches, pl.Series(spine))

        for number, dispatch in enumerate(spine):
            own = sorted(row[1:] for row in rows if row[0] == dispatch)
            is_whole = [position for position, _ in own] == list(held)
            assert (whole is None or whole[number]) == is_whole, rows
            found = values.to_list()[number] if len(held) > 1 else [values[number]]
            for place in zip(held, found, strict=True):
                assert place in own or (math.isnan(place[1]) and not is_whole), rows
            wholes.add(is_whole)
    assert wholes == {True, False}
