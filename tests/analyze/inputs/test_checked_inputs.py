"""The checks and the metrics share one reading of each counter."""

from collections import Counter

import pytest

import roclake
from roclake.analyze.inputs import running
from support.synthetic import Launch, Process, write_json


@pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")
def test_a_checked_counter_is_read_once_and_its_impossible_values_stay_out(tmp_path, monkeypatch):
    scans, scan = Counter(), running.scan_samples

    def counting(run, keys):
        scans.update(name for name, _ in keys)
        return scan(run, keys)

    monkeypatch.setattr(running, "scan_samples", counting)
    # No die counts a billion cycles in a microsecond.
    cycles = [[100] * 7 + [most] for most in (200, 10**9, 400)]
    launches = [Launch(duration=1000, counters={"GRBM_COUNT": own}) for own in cycles]
    path = write_json(tmp_path, Process(launches))
    roclake.analyze_runs(path, metrics="Most=reduce(GRBM_COUNT, max)", only=True)
    assert scans == {"GRBM_COUNT": 1}
    rows = roclake.read_table("dispatch_metrics").sort("dispatch")
    assert rows["value", "basis"].rows() == [(200, "exact"), (1e9, "impossible"), (400, "exact")]
    assert roclake.read_table("kernel_metrics")["value"].to_list() == [300]
