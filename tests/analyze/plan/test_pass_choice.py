"""Which pass and which dispatches each input comes from."""

import pytest

import roclake
from support.compiler_harness import SMALL, analyse, launches
from support.synthetic import Gpu, Launch, Process, write_csv, write_json, write_passes

pytestmark = pytest.mark.usefixtures("made_up_counts")

A, B, C, CYCLES = "SQ_WAVES", "SQ_INSTS_VALU", "SQ_INSTS_SALU", "GRBM_GUI_ACTIVE"
RATE = f"{A}_sum / {B}_sum"


def answer(folder, text, *passes, write=write_csv, **options):
    write_passes(folder, write, *passes, gpus=(SMALL,))
    return analyse(folder, {"m": text}, **options)["m"]


def test_a_pass_with_every_input_beats_an_earlier_one_with_some(tmp_path):
    found = answer(tmp_path, RATE, launches({A: 100}), launches({A: 6, B: 2}))
    assert found.dispatch == {1: (3, "exact", 1)}


@pytest.mark.parametrize(("prefer", "row"), [((), (6, "exact", 1)), ("pmc_1", (100, "exact", 0))])
def test_the_least_disturbed_pass_is_taken_unless_another_is_preferred(tmp_path, prefer, row):
    passes = launches({A: 100, CYCLES: 90}), launches({A: 6, CYCLES: 80})
    assert answer(tmp_path, f"{A}_sum", *passes, prefer_pass=prefer).dispatch == {1: row}


def test_inputs_measured_together_stay_together_across_passes(tmp_path):
    passes = launches({A: 100}), launches({A: 6, B: 2}), launches({C: 1})
    assert answer(tmp_path, f"{RATE} + {C}_sum", *passes).dispatch == {1: (4, "cross_pass", None)}


def test_the_duration_comes_from_the_counters_own_pass(tmp_path):
    passes = [Launch(duration=50)], [Launch(counters={A: 600}, duration=200)]
    assert answer(tmp_path, f"{A}_sum / duration_ns", *passes).values == [3]


def test_a_dispatch_that_a_pass_lacks_takes_another(tmp_path):
    found = answer(tmp_path, RATE, launches({A: 6, B: 2}), launches({A: 1, B: 1}, {A: 8, B: 4}))
    assert found.dispatch == {1: (3, "exact", 0), 2: (2, "exact", 1)}
    assert found.kernel == {"kernel": (14 / 6, "exact", 2, 2.5, 3)}


def test_a_pass_with_every_input_also_lends_one_to_a_cross_pass_value(tmp_path):
    found = answer(tmp_path, RATE, launches({A: 6, B: 2}, {A: 8}), launches({B: 1}, {B: 4}))
    assert found.dispatch == {1: (3, "exact", 0), 2: (2, "cross_pass", None)}


def test_a_kernels_value_leaves_out_dispatches_that_lack_an_input(tmp_path):
    found = answer(tmp_path, RATE, launches({A: 6, B: 2}, {A: 1000}, {A: 4, B: 8}))
    assert found.kernel == {"kernel": (1, "exact", 0.5, 1.75, 3)}


@pytest.mark.parametrize(("text", "value"), [(RATE, 3), (f"reduce({A} / {B}, max)", 6)])
def test_rotating_counters_give_a_kernel_value_from_their_own_means(tmp_path, text, value):
    rotating = launches({A: [2, 2, 2, 2]}, {B: [1, 1, 1, 1]}, {A: [2, 2, 2, 10]})
    found = answer(tmp_path, text, rotating, write=write_json)
    assert found.dispatch == {}
    assert found.kernel == {"kernel": (value, "cross_dispatch", None, None, None)}
    assert roclake.read_table("kernel_metrics")["dispatches"].to_list() == [1]


def test_a_ratio_inside_a_reduction_is_no_mean_of_ratios(tmp_path):
    both = launches({A: [1] * 4, B: [1] * 4}, {A: [9] * 4, B: [3] * 4})
    found = answer(tmp_path, f"reduce({A} / {B}, max)", both, write=write_json)
    assert found.kernel == {"kernel": (2.5, "exact", 1, 2, 3)}


def test_a_measured_factor_in_a_partial_sum_is_averaged_by_itself(tmp_path):
    both = launches({A: [1] * 4, B: [1] * 4}, {A: [9] * 4, B: [3] * 4})
    text = f"reduce(reduce({A} * {B}_max, sum, [DIMENSION_XCC]) / {B}, max)"
    assert answer(tmp_path, text, both, write=write_json).kernel["kernel"][0] == 10


@pytest.mark.parametrize("text", [f"{A}_sum", A, f"reduce({A} * {A} / {A}, sum)"])
def test_a_dispatch_with_too_few_values_has_no_row(tmp_path, text):
    ragged = launches({A: [1, 2, 3, 4]}, {A: [50, 50]}, {A: [1, 2, 3, 4]})
    found = answer(tmp_path, text, ragged, write=write_json)
    assert found.dispatch == {1: (10, "exact", 0), 3: (10, "exact", 0)}
    assert found.kernel == {"kernel": (10, "exact", 10, 10, 10)}


def test_an_unknown_duration_is_not_zero(tmp_path):
    timed = [
        Launch(counters={A: 6}, duration=2, grid=1),
        Launch(counters={A: 9}, duration=0, grid=2),
    ]
    found = answer(tmp_path, f"{A}_sum / duration_ns", timed)
    assert (found.values, found.kernel["kernel"][0]) == ([3], 3)


@pytest.mark.parametrize(
    ("passes", "text", "value", "is_flagged"),
    [
        ([{A: 1}, {B: 3}], f"m={A}_sum - {B}_sum", -2, True),
        ([{A: 1, B: 3}], f"m={A}_sum - {B}_sum", -2, False),
        ([{"SQC_DCACHE_HITS": 103, "SQC_DCACHE_REQ": 100}], "sL1dCacheHitRate", 103, True),
        ([{"SQC_DCACHE_HITS": 100, "SQC_DCACHE_REQ": 100}], "sL1dCacheHitRate", 100, False),
    ],
)
def test_a_doubtful_value_is_kept_and_flagged(tmp_path, passes, text, value, is_flagged):
    analyse(write_passes(tmp_path, write_csv, *map(launches, passes)), [text])
    for table in ("dispatch_metrics", "kernel_metrics"):
        assert roclake.read_table(table).select("value", "out_of_range").rows() == [
            (value, is_flagged)
        ]


def test_each_agent_has_its_own_definitions_properties_and_extents(tmp_path):
    gpus = (SMALL, Gpu("gfx90a", dies=1, engines=2, cus=6))
    file = tmp_path / "own.yaml"
    file.write_text("own: {architectures: {gfx942: {expression: 1}, gfx90a: {expression: 2}}}")
    both = [Launch("k", {A: [1, 2, 3, 4]}, grid=1), Launch("j", {A: [5, 7]}, gpu=1, grid=2)]
    path = write_json(tmp_path / "run", Process(both, gpus))
    metrics = {
        "mean": f"{A}_avr * cu_count",
        "last": f"select({A}, [DIMENSION_SHADER_ENGINE=[1]])",
        "m": "own",
    }
    found = analyse(path, metrics, definitions=file)
    assert [found[name].values for name in metrics] == [[20, 36], [6, 7], [1, 2]]
