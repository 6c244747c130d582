"""Which pass a value comes from, and what the profiler's own values may stand for."""

import pytest

import roclake
from roclake.errors import RoclakeWarning, UsageError
from support.synthetic import Launch, Process, write_csv, write_passes

pytestmark = pytest.mark.usefixtures("made_up_counts")


def answer(expression, *columns, **options):
    return (
        roclake.evaluate(expression, **options)
        .select(columns or ("value", "basis", "pass_index"))
        .rows()
    )


@pytest.fixture
def three_passes(tmp_path):
    write_passes(
        tmp_path,
        write_csv,
        [
            Launch(
                counters={"GRBM_GUI_ACTIVE": 1500, "SQ_WAVES": 1, "TCC_HIT": 5, "TCC_REQ": 9},
                duration=30,
            )
        ],
        [Launch(counters={"GRBM_GUI_ACTIVE": 800, "SQ_WAVES": 2}, duration=20)],
        [Launch(counters={"TCC_HIT": 6, "TCC_MISS": 4}, duration=40)],
    )
    roclake.import_recordings(tmp_path)


def test_the_least_disturbed_pass_is_taken(three_passes):
    assert answer("SQ_WAVES") == [(2, "exact", 1)]


@pytest.mark.parametrize("preferred", [0, "0", "pmc_1"])
def test_prefer_pass_overrides_it(three_passes, preferred):
    assert answer("SQ_WAVES", prefer_pass=preferred) == [(1, "exact", 0)]
    assert answer("TCC_MISS", prefer_pass=preferred) == [(4, "exact", 2)]


def test_an_unknown_pass_is_refused(three_passes):
    with pytest.raises(UsageError, match=r"0 \(pmc_1\), 1 \(pmc_2\), 2 \(pmc_3\)"):
        answer("SQ_WAVES", prefer_pass=3)


def test_one_pass_with_every_input_beats_a_better_one_with_some(three_passes):
    assert answer("L2CacheHit") == [(60, "exact", 2)]
    assert answer("TCC_MISS_sum / duration_ns") == [(0.1, "exact", 2)]
    assert answer("TCC_MISS_sum + SQ_WAVES_sum") == [(6, "cross_pass", None)]


@pytest.mark.parametrize(("cycles", "differ"), [(2000, False), (2001, True)])
def test_passes_that_differ_more_than_twofold_are_reported(tmp_path, cycles, differ):
    write_passes(
        tmp_path, write_csv, *([Launch(counters={"GRBM_GUI_ACTIVE": n})] for n in (1000, cycles))
    )
    roclake.analyze_runs(tmp_path)
    assert ("passes_differ" in roclake.read_table("diagnostics")["code"]) == differ


def test_a_pass_that_stopped_early_does_not_look_undisturbed(tmp_path):
    whole = [Launch(counters={"GRBM_GUI_ACTIVE": 800})] * 3
    write_passes(tmp_path, write_csv, whole, [Launch(counters={"GRBM_GUI_ACTIVE": 1200})])
    roclake.import_recordings(tmp_path)
    with pytest.warns(RoclakeWarning, match="cannot be found in all 2 passes"):
        assert answer("GRBM_GUI_ACTIVE", "value") == [(800,)] * 3


def test_a_timing_only_pass_gives_the_kernel_times(tmp_path):
    write_passes(
        tmp_path,
        write_csv,
        [Launch(counters={"SQ_WAVES": 60}, duration=30)],
        [Launch(duration=20)],
    )
    roclake.analyze_runs(tmp_path)
    assert roclake.sql("select calls, total_ns from kernel_summary").rows() == [(1, 20)]
    assert answer("SQ_WAVES_sum / duration_ns") == [(2, "exact", 0)]


@pytest.fixture
def recorded(tmp_path):
    launches = [
        Launch(counters={"L2CacheHit": hit, "FETCH_SIZE": size}) for hit, size in [(90, 1), (10, 3)]
    ]
    roclake.import_recordings(write_csv(tmp_path, Process(launches)))


def test_a_recorded_value_stands_where_the_inputs_are_missing(recorded):
    assert answer("L2CacheHit") == [(90, "recorded", 0), (10, "recorded", 0)]
    assert answer("L2CacheHit", "value", "basis", by="kernel") == [(50, "recorded_mean")]
    assert answer("1024 * FETCH_SIZE") == [(1024, "recorded", 0), (3072, "recorded", 0)]


def test_a_recorded_value_never_stands_for_a_new_formula(recorded):
    with pytest.warns(RoclakeWarning, match="TCC_HIT was not recorded"):
        assert answer("L2CacheHit = TCC_HIT_sum") == []


def test_an_unknown_duration_is_not_zero(tmp_path):
    launches = [Launch(counters={"SQ_WAVES": n}, duration=ns) for n, ns in [(100, 0), (30, 10)]]
    roclake.analyze_runs(
        write_csv(tmp_path, Process(launches)), metrics="Rate=SQ_WAVES_sum / duration_ns"
    )
    assert roclake.sql(
        "select dispatch, value from dispatch_metrics where metric = 'Rate'"
    ).rows() == [(1, 3)]
    assert roclake.sql(
        "select value, dispatches from kernel_metrics where metric = 'Rate'"
    ).rows() == [(3, 1)]
    assert roclake.sql("select calls, timed_calls, mean_ns from kernel_summary").rows() == [
        (2, 1, 10)
    ]


def test_an_estimate_does_not_tell_how_even_the_dies_are(three_passes):
    assert answer("GRBM_GUI_ACTIVE_max") == [(100, "estimated", 1)]
    with pytest.warns(RoclakeWarning, match="does not tell how its dies differ"):
        assert answer("GRBM_GUI_ACTIVE_max / GRBM_GUI_ACTIVE_avr") == []
