"""However the samples lie in files and row groups, each value finds its dispatch and place."""

import random

import polars as pl
import pytest

import roclake
from roclake.analyze.inputs import queries, running
from support.compiler_harness import analyse, assert_same, evaluate, lay_out, random_workload

TCC = {"XCC": 2, "INSTANCE": 3}
METRICS = {
    "total": "reduce(TCC_HIT, sum)",
    "dies": "reduce(TCC_MISS, max, [DIMENSION_INSTANCE])",
    "first": "reduce(select(TCC_HIT, [DIMENSION_XCC=[0]]), sum)",
    "worst": "reduce(TCC_HIT / (TCC_HIT + TCC_MISS), min)",
}


def by_counter(rows, size):
    return [group for own in rows.partition_by("counter") for group in own.iter_slices(size)]


def one_reversed(rows):
    """Same dispatches and counts as the other counter, so only the positions tell."""
    hits, misses = rows.sort("counter", "dispatch", "position").partition_by("counter")
    return [[hits, misses.sort("dispatch", -pl.col("position"))]]


LAYOUTS = {
    "groups that end inside a dispatch": lambda rows: [by_counter(rows, 16)],
    "groups smaller than a dispatch": lambda rows: [by_counter(rows, 4)],
    "one counter's positions reversed": one_reversed,
    "dispatches descending": lambda rows: [by_counter(rows.sort(-pl.col("dispatch")), 18)],
    "by dispatch": lambda rows: [list(rows.sort("dispatch", "position").iter_slices(20))],
    "shuffled": lambda rows: [by_counter(rows.sample(fraction=1, shuffle=True, seed=1), 25)],
    "interleaved files": lambda rows: [
        by_counter(rows.filter(pl.col("dispatch") % 2 == odd), 100) for odd in (1, 0)
    ],
}


@pytest.fixture
def workload(tmp_path):
    rng = random.Random(3)
    extents = {"TCC_HIT": TCC, "TCC_MISS": TCC}
    made = random_workload(rng, extents, lambda: rng.randint(1, 999), "aababbaca")
    roclake.import_recordings(made.write(tmp_path / "run"))
    return made


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_oracles_tables(workload, lake, monkeypatch, layout):
    for size, statistics in ((running.SMALL_QUERY_SAMPLES, False), (0, True)):
        monkeypatch.setattr(running, "SMALL_QUERY_SAMPLES", size)
        monkeypatch.setattr(queries, "INSTANCE_QUERY_SAMPLES", size or 50)
        lay_out(lake, LAYOUTS[layout], write_statistics=statistics)
        found = analyse(None, METRICS)
        for name, text in METRICS.items():
            assert_same(found[name], workload.expected(workload.parse(text)), name)
    worst = workload.expected(workload.parse(METRICS["worst"]))
    assert_same(evaluate(METRICS["worst"], ["dispatch", "kernel"]), worst, layout)


@pytest.mark.parametrize("fault", ["lost", "twice", "twice in two files", "misplaced"])
def test_a_dispatch_whose_rows_contradict_the_counters_table_has_no_total(workload, lake, fault):
    third = roclake.read_table("dispatches").filter(grid_size=3)["dispatch"].item()
    own = (pl.col("dispatch") == third) & (pl.col("counter") == "TCC_HIT")
    last = own & (pl.col("position") == 5)

    def arrange(rows):
        if fault == "twice in two files":
            return [by_counter(rows, 100), [rows.filter(own)]]
        moved = rows.with_columns(pl.when(last).then(4).otherwise("position").alias("position"))
        repeated = pl.concat([rows, rows.filter(last)]).sort("dispatch", "position")
        changed = {"lost": rows.filter(~last), "twice": repeated, "misplaced": moved}[fault]
        return [by_counter(changed, 100)]

    lay_out(lake, arrange)
    tables = analyse(None, METRICS)
    assert tables["worst"].dispatch[3][0] is None
    found = tables["total"].dispatch
    expected = workload.expected(workload.parse(METRICS["total"])).dispatch
    assert found == expected | {3: (None, "exact", 0)}
    assert evaluate(METRICS["total"], ["dispatch"]).dispatch == found
