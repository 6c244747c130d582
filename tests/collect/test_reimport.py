"""Importing a recording again replaces the run that an earlier release made of it, if it differs.

The earlier release is simulated: this one, with its version number and with one of its faults.
"""

import shutil
import warnings
from contextlib import contextmanager

import pytest

import roclake
from roclake.collect.assemble.grouping import process_groups
from roclake.collect.assemble.grouping import runs as grouping
from roclake.collect.assemble.tables import run_agents
from roclake.errors import LakeError, RoclakeWarning
from roclake.lake.tables import commit_rows
from support.readers import HEADER, T0, column, one, rows, save
from support.synthetic import write_csv, write_json
from support.synthetic_rocpd import write_rocpd

ONE_GPU = (run_agents, "key_prefixes", lambda *_: {})
ONE_STEP = (process_groups, "job_steps", lambda job: [job])
NO_RANKS = (grouping, "assign_ranks", lambda group: None)


@contextmanager
def earlier_release(*faults):
    with pytest.MonkeyPatch.context() as patch:
        for fault in ((commit_rows, "VERSION", "0.2.0"), *faults):
            patch.setattr(*fault)
        yield


def import_again(path, **options):
    """Return the messages that the import gives."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RoclakeWarning)
        roclake.import_recordings(path, **options)
    return [str(each.message) for each in caught]


def write_ranks(folder, count=1, start=T0):
    for rank in (0, 1):
        write_csv(folder, one(count, pid=10 + rank, start=start + rank), f"rank{rank}")
    return folder


def write_job(folder, recordings):
    for pid, command in enumerate(("gemm", "conv"), 1):
        process = one(pid, pid=pid, command=command, start=pid * T0)
        write_rocpd(folder, process, recordings=recordings, environment={"SLURM_JOB_ID": 7})
    return folder


def write_pass(folder, number):
    row = f"0,2,k,{('SQ_WAVES', 'GRBM_COUNT')[number]},64,{T0 + 500 * number},{T0 + 900}"
    text = f"{HEADER.replace('Agent_Id', 'GPU_ID')}\n{row}\n"
    return save(folder, text, f"results_pmc_perf_{number}.csv")


@pytest.mark.parametrize("name", [None, "nightly"])
@pytest.mark.parametrize("fault", [ONE_GPU, NO_RANKS], ids=["same hash", "other hash"])
def test_a_wrong_run_is_replaced_once_even_from_a_moved_folder(tmp_path, fault, name):
    with earlier_release(fault):
        (old_id,) = roclake.import_recordings(write_ranks(tmp_path / "a"), run=name)["run_id"]
    moved = shutil.move(tmp_path / "a", tmp_path / "b")
    (message,) = import_again(moved, run=name)
    assert message.startswith(f"replaced {old_id}: ")
    assert import_again(moved, run=name) == []
    assert rows("dispatches", "rank", "agent") == [(0, "rank0/gpu0"), (1, "rank1/gpu0")]
    assert roclake.verify_lake()["state"].to_list() == ["ok"]


def test_a_right_run_is_left_alone(tmp_path):
    with earlier_release():
        roclake.analyze_runs(write_ranks(tmp_path), metrics="SQ_WAVES", only=True)
    before = roclake.list_runs()
    assert import_again(tmp_path) == []
    assert roclake.list_runs().equals(before)


def test_a_merged_run_becomes_its_parts(tmp_path, recordings):
    with earlier_release(ONE_STEP):
        roclake.import_recordings(write_job(tmp_path, recordings))
    assert len(import_again(tmp_path)) == 1
    assert sorted(rows("runs", "command", "dispatches")) == [("conv", 1), ("gemm", 1)]


def test_a_merged_run_stays_if_only_a_part_is_imported(tmp_path, recordings):
    with earlier_release(ONE_STEP):
        (old_id,) = roclake.import_recordings(write_job(tmp_path, recordings))["run_id"]
    (message,) = import_again(next(tmp_path.rglob("2_results.db")))
    assert f"--remove {old_id}" in message
    assert sorted(column("runs", "dispatches")) == [1, 2]


def test_a_workloads_separate_or_dropped_passes_become_one_run(tmp_path):
    with earlier_release():
        for number in (0, 1):
            roclake.import_recordings(write_pass(tmp_path, number))
    assert len(import_again(tmp_path)) == 2
    assert column("runs", "passes") == [2]


@pytest.mark.parametrize("change", [{"count": 2}, {"start": 2 * T0}])
def test_another_recording_in_the_same_folder_replaces_nothing(tmp_path, change):
    with earlier_release(NO_RANKS):
        roclake.import_recordings(write_ranks(tmp_path))
        roclake.import_recordings(tmp_path, run="nightly")
    write_ranks(tmp_path, **change)
    assert not any(message.startswith("replaced") for message in import_again(tmp_path))
    with pytest.raises(LakeError, match="already has a different run named nightly"):
        roclake.import_recordings(tmp_path, run="nightly")
    assert roclake.list_runs().height == 3


def test_a_part_that_was_imported_on_purpose_stays(tmp_path):
    for number in (1, 2):
        write_json(tmp_path / f"pmc_{number}", one(number, start=number * T0))
    with earlier_release():
        roclake.import_recordings(tmp_path / "pmc_1")
    assert "is kept" in import_again(tmp_path)[0]
    assert sorted(column("runs", "passes")) == [1, 2]


def test_a_named_run_is_replaced_only_under_its_name(tmp_path):
    with earlier_release(ONE_GPU):
        roclake.import_recordings(write_ranks(tmp_path), run="nightly")
    assert import_again(tmp_path)[0].startswith("run nightly, which roclake 0.2.0 imported")
    assert set(column("dispatches", "agent", run_id="nightly")) == {"gpu0"}


@pytest.mark.usefixtures("made_up_counts")
@pytest.mark.parametrize("fault", [ONE_GPU, NO_RANKS], ids=["same hash", "other hash"])
def test_the_new_run_keeps_what_the_user_gave_the_old_one(tmp_path, cli, fault):
    with earlier_release(fault):
        roclake.import_recordings(write_ranks(tmp_path), properties={"cu_count": 100})
        roclake.analyze_runs(metrics="twice=2*SQ_WAVES_sum", only=True)
    done = cli("analyze", tmp_path)
    assert (done.status, "note: replaced" in done.err) == (0, True)
    assert column("kernel_metrics", "value", metric="twice") == [2, 2]
    assert set(roclake.list_agents().filter(type="GPU")["cu_count"]) == {100}


def test_a_batch_replaces_it_after_an_upgrade(tmp_path):
    write_ranks(tmp_path / "wrong")
    write_json(tmp_path / "right", one(start=2 * T0))
    settings = {"settle": 0, "metrics": "SQ_WAVES", "only": True}
    with earlier_release(NO_RANKS, ("roclake.batch.rounds.VERSION", "0.2.0")):
        before = roclake.run_batch(tmp_path, **settings).filter(status="imported")
    outcomes = roclake.run_batch(tmp_path, **settings)
    assert outcomes.filter(status="replaced")["run_id"].to_list() == [before["run_id"][1]]
    assert sorted(column("runs", "roclake_version")) == ["0.2.0", roclake.__version__]
    assert set(roclake.run_batch(tmp_path, **settings)["status"]) == {"unchanged"}
