"""A run that an earlier release misread says so when it is analysed again.

The earlier release is simulated: this one, with its version number and with one of its faults.
"""

import polars as pl
import pytest

import roclake
from roclake.collect.model import Capture
from roclake.collect.readers.workload import passes
from roclake.lake.tables import commit_rows
from support.lake_rows import analysis_warnings
from support.readers import HEADER, T0, save

pytestmark = pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")


def outdated(path, version="0.2.0"):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(commit_rows, "VERSION", version)
        roclake.import_recordings(path)
    roclake.analyze_runs(metrics="duration_ns", only=True)
    return dict(analysis_warnings()).get("import_outdated", "")


def write_passes(folder, dispatch_ids):
    for number, counter in enumerate(("TCC_HIT", "TCC_MISS")):
        row = f"{dispatch_ids[number]},2,k,{counter},64,{T0 + 500 * number},{T0 + 900}"
        text = f"{HEADER.replace('Agent_Id', 'GPU_ID')}\n{row}\n"
        save(folder, text, f"results_pmc_perf_{number}.csv")
    return folder


def test_true_passes_raise_no_warning(tmp_path):
    assert outdated(write_passes(tmp_path, (1, 1))) == ""


@pytest.mark.parametrize("version", ["0.2.0", roclake.__version__])
def test_multiplexed_launches_that_were_taken_for_passes(tmp_path, version):
    message = outdated(write_passes(tmp_path, (1, 2)), version)
    assert ("took multiplexed launches for passes" in message) == (version == "0.2.0")


def test_passes_that_were_dropped(tmp_path, monkeypatch):
    captures = passes.Tables.captures
    monkeypatch.setattr(passes.Tables, "captures", lambda self: captures(self)[:1])
    assert "the other passes are missing" in outdated(write_passes(tmp_path, (1, 1)))


def test_markers_that_were_kept_from_their_workload(shared, tmp_path):
    name = "ml_api_trace_pmc_perf_0_marker_api_trace.csv"
    recorded = shared / "more-recordings/workload-mi300x-torch-markers" / name
    assert "markers apart" in outdated(save(tmp_path, recorded.read_bytes(), name))


@pytest.mark.parametrize("is_misread", [False, True])
def test_ranges_that_were_taken_for_calls(shared, monkeypatch, is_misread):
    add_events = Capture.add_events

    def with_old_domain(self, table, rows):
        is_call = table.name == "api_calls"
        add_events(self, table, rows.with_columns(domain=pl.lit("ROCM")) if is_call else rows)

    if is_misread:
        monkeypatch.setattr(Capture, "add_events", with_old_domain)
    message = outdated(shared / "more-recordings/rocpd-profiler-hub")
    assert ("ranges for API calls" in message) == is_misread
