"""Whatever rows a counter has, a dispatch gets a value only from exactly the samples it needs."""

import random

import polars as pl

from roclake.lake.samples import SampleScan
from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import COORDINATE_DIMS, Unlabelled
from roclake.metrics.lower.inputs import lower_inputs

SCHEMA = {"dispatch": pl.Int64, "position": pl.Int32, "value": pl.Float64}


def disturbed(rng, positions):
    """Rows of seven dispatches, of which a few are lost, repeated, misplaced or null."""
    rows = [(dispatch, position, 1.0) for dispatch in range(7) for position in positions]
    for _ in range(rng.choice([0, 1, 2, 3])):
        at, (dispatch, position, _) = rng.randrange(len(rows)), rng.choice(rows)
        own = rows[at]
        rows[at : at + 1] = rng.choice(
            [[], [own] * 2, [(own[0], position, 1.0)], [(dispatch, *own[1:])], [(*own[:2], None)]]
        )
    rng.shuffle(rows)
    return [(d, p, value and float(number)) for number, (d, p, value) in enumerate(rows)]


def collected(node, rows):
    scan = SampleScan(pl.LazyFrame(rows, SCHEMA, orient="row"), is_ordered=False)
    (plan,) = lower_inputs([node], lambda _: scan, pl.LazyFrame()).values()
    return sorted(plan.collect().drop_nulls().rows())


def test_against_checking_each_dispatch():
    rng, counts = random.Random(0), set()
    for _ in range(150):
        positions = rng.choice([range(1), range(2), range(4), (1, 4)])
        selected = rng.choice([None, tuple(positions[:2])])
        rows, wanted = disturbed(rng, positions), list(selected or positions)
        shape = Unlabelled("X", len(wanted), COORDINATE_DIMS, "")
        samples = nodes.Samples("X", 0, positions, selected, shape=shape)

        complete = {}
        for dispatch in range(7):
            own = [row for row in rows if row[0] == dispatch and (not selected or row[1] in wanted)]
            if sorted(row[1] for row in own) == wanted and None not in [row[2] for row in own]:
                complete[dispatch] = own

        assert collected(samples, rows) == sorted(row for own in complete.values() for row in own)
        totals = [(dispatch, sum(row[2] for row in own)) for dispatch, own in complete.items()]
        assert collected(nodes.Reduce(samples, "sum"), rows) == totals
        counts.add(len(complete))
    assert counts >= {4, 5, 6, 7}


def test_two_wrong_positions_do_not_cancel_out():
    samples = nodes.Samples("X", 0, range(4), shape=Unlabelled("X", 4, COORDINATE_DIMS, ""))
    rows = [(0, position, 1.0) for position in (1, 1, 2, 2)]
    assert collected(nodes.Reduce(samples, "sum"), rows) == []
