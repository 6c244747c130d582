"""What a recording without instances may answer, and what it must refuse."""

import random
from dataclasses import replace
from statistics import fmean

import pytest

from support.compiler_harness import (
    SEEDS,
    SMALL,
    analyse,
    is_close,
    launches,
    random_workload,
    write_definitions,
)
from support.random_expressions import FORMS, LINEAR_FORMS, random_metrics
from support.synthetic import Gpu, write_csv, write_json, write_passes

pytestmark = pytest.mark.usefixtures("made_up_counts")

COUNTERS = ("GRBM_GUI_ACTIVE", "SQ_WAVES", "SQ_INSTS_VALU", "TCP_TOTAL_READ", "TCC_HIT", "TCC_MISS")
REDUCTIONS = {"sum": sum, "avr": fmean, "min": min, "max": max}


def totals(name, values):
    return {name: values}


def reductions(name, values):
    return {f"{name}_{how}": function(values) for how, function in REDUCTIONS.items()}


def extremes(name, values):
    return {f"{name}_min": min(values), f"{name}_avr": fmean(values)}


def channels(name, values, kept=range(32)):
    return {f"{name}[{i}]": values[i] for i in kept} if "TCC" in name else {name: values}


def some_channels(name, values):
    return channels(name, values, range(24))


def some_channels_and_sums(name, values):
    return some_channels(name, values) | {f"{name}_sum": sum(values)}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("recorded", "least"),
    [
        (totals, 0.3),
        (reductions, 0.3),
        (extremes, 0.03),
        (channels, 0.3),
        (some_channels, 0.15),
        (some_channels_and_sums, 0.3),
    ],
)
def test_what_totals_call_exact_is_what_instances_give(tmp_path, recorded, least, seed):
    rng = random.Random(f"{recorded.__name__} {seed}")
    extents = {name: SMALL.extents(name) for name in COUNTERS}
    workload = random_workload(rng, extents, lambda: rng.randint(0, 999), "aab")
    metrics = random_metrics(rng, workload, 150, LINEAR_FORMS * 3 + FORMS)
    summed = [
        replace(
            launch,
            counters={k: v for item in launch.counters.items() for k, v in recorded(*item).items()},
        )
        for launch in workload.passes[0]
    ]
    folder = write_passes(tmp_path / "run", write_csv, summed, gpus=(SMALL,))
    file = write_definitions(tmp_path / "random.yaml", metrics)

    found = analyse(folder, list(metrics), definitions=file)

    for name in metrics:
        tree = workload.parse(name, metrics)
        expected = workload.expected(tree)
        for grain in ("dispatch", "instance", "kernel"):
            for key, row in getattr(found[name], grain).items():
                if row[1] != "estimated":
                    assert all(map(is_close, row, getattr(expected, grain)[key])), (row, tree)
    answered = sum(found[name].status["basis"] == "exact" for name in metrics)
    assert least * len(metrics) < answered < len(metrics)


def from_csv(folder, counters, text, **process):
    write_passes(folder, write_csv, launches(counters), **{"gpus": (SMALL,)} | process)
    return analyse(folder, {"m": text})["m"]


@pytest.mark.parametrize(
    ("counters", "text", "value", "basis"),
    [
        ({"SQ_WAVES": 40}, "reduce(2 * SQ_WAVES, sum)", 80, "exact"),
        ({"SQ_WAVES": 40}, "reduce(SQ_WAVES, avr)", 10, "exact"),
        ({"SQ_WAVES": 40}, "SQ_WAVES + 1", 44, "exact"),
        ({"SQ_WAVES": 40, "GRBM_COUNT": 5}, "reduce(SQ_WAVES + GRBM_COUNT, sum)", 50, "exact"),
        ({"SQ_WAVES_max": 7}, "reduce(SQ_WAVES, max)", 7, "exact"),
        (
            {"TCC_HIT[17]": 7},
            "select(TCC_HIT, [DIMENSION_XCC=[1], DIMENSION_INSTANCE=[1]])",
            7,
            "exact",
        ),
        ({"GRBM_COUNT": 50}, "reduce(GRBM_COUNT, max)", 25, "estimated"),
        ({"L2CacheHit": 50}, "2 * L2CacheHit", 100, "recorded"),
        ({"L2CacheHit": 50, "TCC_HIT": 1, "TCC_MISS": 3}, "L2CacheHit", 25, "exact"),
    ],
)
def test_totals_answer(tmp_path, counters, text, value, basis):
    assert from_csv(tmp_path, counters, text).dispatch == {1: (value, basis, 0)}


def test_one_dies_total_is_its_maximum(tmp_path):
    gpus = (Gpu("gfx90a", dies=1, engines=8, cus=104),)
    found = from_csv(tmp_path, {"GRBM_COUNT": 50}, "reduce(GRBM_COUNT, max)", gpus=gpus)
    assert found.dispatch == {1: (50, "exact", 0)}


@pytest.mark.parametrize(
    ("counters", "text", "reason"),
    [
        ({"SQ_WAVES": 40}, "reduce(SQ_WAVES, max)", "collect SQ_WAVES per instance"),
        ({"GRBM_COUNT": 50}, "reduce(GRBM_COUNT, min)", "only the total of GRBM_COUNT"),
        ({"SQ_WAVES": 40}, "reduce(SQ_WAVES * SQ_WAVES, sum)", "only the total of SQ_WAVES"),
        ({"SQ_WAVES": 40}, "select(SQ_WAVES, [DIMENSION_XCC=[0]])", "only the total of SQ_WAVES"),
        ({"SQ_WAVES_max": 7}, "SQ_WAVES_sum", "only SQ_WAVES_max was recorded"),
        ({"TCC_HIT[0]": 7}, "TCC_HIT_sum", "31 of the 32 channels"),
        ({"SQ_LEVEL_WAVES": 7}, "accumulate(SQ_LEVEL_WAVES, HIGH_RES)", "was not recorded"),
    ],
)
def test_totals_refuse(tmp_path, counters, text, reason):
    found = from_csv(tmp_path, counters, text)
    assert (found.dispatch, found.kernel, found.status["available"]) == ({}, {}, False)
    assert reason in found.status["reason"]


@pytest.mark.parametrize("text", ["SQ_LEVEL_WAVES", "accumulate(SQ_LEVEL_WAVES, LOW_RES)"])
def test_an_accumulator_stands_for_no_other_measurement(tmp_path, text):
    expressions = {"LEVEL": "accumulate(SQ_LEVEL_WAVES, HIGH_RES)"}
    recorded = launches({"LEVEL": [1, 2, 3, 4]})
    extents = {"LEVEL": SMALL.extents("SQ")}
    write_passes(
        tmp_path, write_json, recorded, gpus=(SMALL,), expressions=expressions, extents=extents
    )
    found = analyse(tmp_path, {"same": expressions["LEVEL"], "other": text})
    assert (found["same"].values, found["other"].values) == ([10], [])


def test_a_recorded_metric_can_only_be_averaged(tmp_path):
    write_passes(tmp_path, write_csv, launches({"L2CacheHit": 10}, {"L2CacheHit": 30}))
    found = analyse(tmp_path, ["L2CacheHit"])["L2CacheHit"]
    assert found.kernel == {"kernel": (20, "recorded_mean", 10, 20, 30)}
