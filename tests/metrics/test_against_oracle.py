import random
from collections import Counter
from dataclasses import replace

import pytest

import roclake
from support.compiler_harness import (
    SEEDS,
    SMALL,
    Workload,
    analyse,
    assert_same,
    evaluate,
    random_workload,
    write_definitions,
)
from support.random_expressions import STEP_FORMS, random_metrics
from support.synthetic import Gpu

pytestmark = pytest.mark.usefixtures("made_up_counts")

ACCUMULATED = {"LEVEL": "accumulate(SQ_LEVEL_WAVES, HIGH_RES)"}


def cdna(rng, dies, channels):
    die = {"XCC": dies}
    sq = die | {"INSTANCE": 1, "SHADER_ENGINE": 2}
    extents = {
        "CPC_CPC_STAT_BUSY": die | {"INSTANCE": 1},
        **dict.fromkeys(["SQ_WAVES", "SQ_LEVEL_WAVES", "LEVEL"], sq),
        "TCP_TOTAL_READ": die | {"INSTANCE": 3, "SHADER_ENGINE": 2},
        **dict.fromkeys(["TCC_HIT", "TCC_MISS"], die | {"INSTANCE": channels}),
    }
    gpu = Gpu(dies=dies, engines=2 * dies, cus=4 * dies)
    return random_workload(rng, extents, small(rng), gpu=gpu, expressions=ACCUMULATED)


def rdna(rng, arch):
    sq = {"WGP": 2, "SHADER_ENGINE": 2, "SHADER_ARRAY": 2}
    extents = {
        "CPC_CPC_STAT_BUSY": {"INSTANCE": 1},
        **dict.fromkeys(["SQ_WAVES", "SQ_BUSY_CYCLES"], sq),
        "TA_TA_BUSY": {"INSTANCE": 3, "SHADER_ENGINE": 2, "SHADER_ARRAY": 2},
        "GL2C_HIT": {"INSTANCE": 3},
    }
    return random_workload(rng, extents, small(rng), gpu=Gpu(arch, 1, 2, 16))


def small(rng):
    return lambda: rng.choice([0, rng.randint(1, 4), rng.randint(1, 99), rng.randint(1, 99)])


def scattered(rng, passes, kept, rotating):
    """The counters dealt out to passes, some to several, with dispatches and counters left out."""
    whole = cdna(rng, 2, 3)
    (listed,), dealt = whole.passes, [set() for _ in range(passes)]
    for number, name in enumerate(whole.extents):
        dealt[number % passes].add(name)
        rng.choice(dealt).add(name)

    def part(launch, names):
        # The first dispatch has everything, so that every counter is recorded somewhere.
        if launch.grid > 1 and rng.random() > kept:
            return None
        held = [n for n in sorted(names) if launch.grid == 1 or rng.random() >= rotating]
        return replace(launch, counters={name: launch.counters[name] for name in held})

    parts = [list(filter(None, (part(each, names) for each in listed))) for names in dealt]
    return Workload(parts, whole.extents, SMALL, ACCUMULATED)


WORKLOADS = {
    "two dies": lambda rng: cdna(rng, 2, 3),
    "one die with 40 channels": lambda rng: cdna(rng, 1, 40),
    "gfx1100": lambda rng: rdna(rng, "gfx1100"),
    "gfx1201": lambda rng: rdna(rng, "gfx1201"),
    "three passes": lambda rng: scattered(rng, 3, kept=1, rotating=0),
    "missing dispatches": lambda rng: scattered(rng, 3, kept=0.7, rotating=0),
    "rotating counters": lambda rng: scattered(rng, 1, kept=1, rotating=0.5),
    "rotating and missing": lambda rng: scattered(rng, 3, kept=0.8, rotating=0.4),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", WORKLOADS)
def test_random_expressions_give_the_oracles_tables(tmp_path, kind, seed):
    rng = random.Random(f"{kind} {seed}")
    workload = WORKLOADS[kind](rng)
    metrics = random_metrics(rng, workload, 150)
    file = write_definitions(tmp_path / "random.yaml", metrics)

    found = analyse(workload.write(tmp_path / "run"), list(metrics), definitions=file)

    seen = Counter()
    for name in metrics:
        tree = workload.parse(name, metrics)
        expected = workload.expected(tree)
        assert_same(found[name], expected, tree)
        seen.update(level for level, rows in vars(expected).items() if rows)
        if not (expected.dispatch or expected.instance or expected.kernel):
            seen["refused"] += 1
            assert not found[name].status["available"] or "rotating" in kind
    assert min(seen["dispatch"], seen["kernel"]) > 50
    assert seen["instance"] > 25
    assert seen["refused"] > 0


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["two dies", "gfx1100", "rotating and missing"])
def test_the_lazy_plans_give_the_oracles_tables(tmp_path, kind, seed):
    rng = random.Random(f"lazy {kind} {seed}")
    workload = WORKLOADS[kind](rng)
    metrics = random_metrics(rng, workload, 25)
    file = write_definitions(tmp_path / "random.yaml", metrics)
    roclake.import_recordings(workload.write(tmp_path / "run"))
    definitions, seen = roclake.Definitions(file), Counter()

    for name in metrics:
        expected = workload.expected(workload.parse(name, metrics))
        levels = [level for level, rows in vars(expected).items() if rows]
        assert_same(evaluate(name, levels, definitions=definitions), expected, metrics[name])
        seen.update(levels)
    assert min(seen["dispatch"], seen["kernel"], seen["instance"]) > 2


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", ["two dies", "missing dispatches"])
def test_rounding_and_comparisons_give_the_oracles_tables(tmp_path, kind, seed):
    rng = random.Random(f"steps {kind} {seed}")
    workload = WORKLOADS[kind](rng)
    metrics = random_metrics(rng, workload, 100, STEP_FORMS)
    file = write_definitions(tmp_path / "random.yaml", metrics)

    found = analyse(workload.write(tmp_path / "run"), list(metrics), definitions=file)

    for name in metrics:
        tree = workload.parse(name, metrics)
        assert_same(found[name], workload.expected(tree), tree)
    assert sum(bool(tables.kernel) for tables in found.values()) > 30


def test_a_query_for_each_dispatch_and_inputs_on_disk_give_the_same_tables(tmp_path, monkeypatch):
    rng = random.Random(1)
    workload = WORKLOADS["rotating and missing"](rng)
    folder, metrics = workload.write(tmp_path / "run"), random_metrics(rng, workload, 30)
    file = write_definitions(tmp_path / "random.yaml", metrics)
    monkeypatch.setattr("roclake.analyze.inputs.queries.INSTANCE_QUERY_SAMPLES", 1)
    monkeypatch.setattr("roclake.analyze.inputs.running.SMALL_QUERY_SAMPLES", 0)
    monkeypatch.setattr("roclake.analyze.inputs.collected.BYTES_IN_MEMORY", 160)
    monkeypatch.setattr("roclake.analyze.tables.metrics.ROWS_AT_ONCE", 20)

    found = analyse(folder, list(metrics), definitions=file)

    for name in metrics:
        assert_same(found[name], workload.expected(workload.parse(name, metrics)), name)
