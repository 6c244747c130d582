"""Sensor readings that cannot be true, and gaps between readings."""

import pytest

import roclake
from support.lake_rows import power, replace_rows
from support.readers import codes, column, one, rows, save
from support.synthetic import write_json

START = 1700000000


def analyse(folder, readings):
    """Each reading is a second, the power and the load."""
    lines = [f"{START + second},0,{watts},{load}\n" for second, watts, load in readings]
    text = "timestamp,gpu,socket_power,gfx_activity\n" + "".join(lines)
    roclake.analyze_runs(save(folder, text, "smi.csv"))
    return rows("agent_summary", "energy_j", "mean_power_w")


@pytest.mark.parametrize(
    ("case", "joules", "found"),
    [
        ("smi-sentinel", [500], {"impossible_reading"}),
        ("smi-appended", [35182], {"telemetry_gap"}),
        ("smi-second-die", [4000, None, 4000, None], {"no_power_reading"}),
        ("smi-watch-json", [1000], set()),
    ],
)
def test_energy_of_the_shared_cases(shared, case, joules, found):
    roclake.analyze_runs(shared / "cases" / case)
    assert column("agent_summary", "energy_j") == pytest.approx(joules, abs=0.5)
    assert codes() == found
    assert max(filter(None, column("telemetry", "value", unit="Hz")), default=0) < 3e9


def test_real_logs_are_silent(recordings):
    roclake.analyze_runs(recordings / "smi-mi300x-mi325x")
    assert codes() == set()


@pytest.mark.parametrize(
    ("watts", "cause"),
    [
        (65535, "65535, the code for no reading"),
        (2**32 - 1, "4294967295, the code for no reading"),
        (-3, "outside 0 to 5,000 W"),
        (0, "0 W, with no sign that the GPU was idle"),
    ],
)
def test_an_impossible_reading_is_named_and_left_out(tmp_path, watts, cause):
    assert analyse(tmp_path, [(0, 50, 90), (1, watts, 90), (2, 50, 90)]) == [(100, 50)]
    assert rows("diagnostics", "severity", "message") == [
        (
            "warning",
            "device 0: left out 1 reading of socket_power, the first at 2023-11-14 22:13:21 UTC: "
            + cause,
        )
    ]


@pytest.mark.parametrize(
    ("readings", "joules"),
    [
        ([(0, 255, 100), (1, 255, 100)], 255),
        ([(0, 0, 0), (1, 0, 0), (2, 10, 5)], 5),
        ([(second, 10, 5) for second in (0, 1, 2, 5, 6, 6, 7)], 70),
        ([(second, 10, 5) for second in (*range(20), *range(20, 400, 60))], 3800),
    ],
    ids=["255 W", "asleep", "late and repeated seconds", "a slower sampler"],
)
def test_an_unusual_but_healthy_log_is_silent(tmp_path, readings, joules):
    assert analyse(tmp_path, readings)[0][0] == pytest.approx(joules)
    assert codes() == set()


@pytest.mark.parametrize("filler", [None, "N/A", 65535])
def test_a_gap_is_not_integrated_whatever_fills_it(tmp_path, filler):
    readings = [(second, 100, 90) for second in (0, 1, 2, 3, 60, 61, 62)]
    readings += [(second, filler, 90) for second in range(4, 60) if filler]
    assert analyse(tmp_path, sorted(readings)) == [(500, 100)]
    (message,) = column("diagnostics", "message", code="telemetry_gap")
    assert "for 57 s after 2023-11-14 22:13:23 UTC" in message


def test_a_code_that_an_earlier_release_stored_as_a_value_is_left_out(tmp_path, lake):
    roclake.import_recordings(write_json(tmp_path, one()))
    readings = [power(second * 10**9, watts) for second, watts in enumerate([50, 65535, 70])]
    replace_rows(lake, "telemetry", [each | {"pass_index": 0} for each in readings])
    roclake.analyze_runs()
    assert [joules for joules in column("agent_summary", "energy_j") if joules] == [120]
    assert "impossible_reading" in codes(severity="warning")
