"""Real processes that are killed, stopped, starved of disk, or run at once."""

import errno
import os
import resource
import shutil
import signal
import sys
import warnings
from pathlib import Path

import pytest

import roclake
from roclake.errors import RoclakeWarning
from roclake.lake.commit import leases
from roclake.lake.reading import find_run
from roclake.lake.storage.folder import Folder
from roclake.lake.storage.store import Store
from support.batches import (
    QUICK,
    batch_that_dies,
    csv_job,
    finish,
    job,
    on_each_change,
    plain_rows,
    start,
    statuses,
    strays,
    waves,
)
from support.collecting_machine import wait_for

DOUBLED = QUICK | {"metrics": "Waves=2*reduce(SQ_WAVES, sum)"}
SLICES = 4
# Trying every point takes some minutes.
EVERY_POINT = bool(os.environ.get("ROCLAKE_TEST_EVERY_POINT"))


class Scenario:
    """A lake of two analysed runs. The next round analyses one again, and replaces the other."""

    def __init__(self, folder):
        self.inbox, self.before = folder / "inbox", folder / "before"
        job(self.inbox, "a", 1), csv_job(self.inbox, "b", 2)
        roclake.run_batch(self.inbox, lake=self.before, **QUICK)
        csv_job(self.inbox, "b", 2, launches=3)
        after = shutil.copytree(self.before, folder / "after")
        assert finish(start(batch_that_dies, self.inbox, after, DOUBLED, None, folder / "log")) == 0
        assert waves(after) == [64, 64, 128, 128, 128]
        self.rows, self.changes = plain_rows(after), (folder / "log").read_text().split("\n")

    def points(self, stride):
        """Return the changes just before and after each commit, and a sample of the others."""
        commits = [n for n, key in enumerate(self.changes) if key.startswith(("runs", "analyses"))]
        others = range(0, len(self.changes), 1 if EVERY_POINT else stride)
        return sorted({*commits, *(n + 1 for n in commits), *others})


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    return Scenario(tmp_path_factory.mktemp("scenario"))


def assert_readers_see_whole_runs(lake):
    assert "damaged" not in roclake.verify_lake(lake=lake)["state"]
    for run in roclake.list_runs(lake=lake).iter_rows(named=True):
        with warnings.catch_warnings(action="ignore", category=RoclakeWarning):
            values, status = (
                roclake.read_table(table, lake=lake, runs=run["run_id"])
                for table in ("dispatch_metrics", "metric_status")
            )
        assert values.height == (run["dispatches"] if run["analysed"] else 0)
        factors = [1 + text.startswith("2*") for text in status["expression"]]
        own = 32 if run["run_id"].startswith("a-") else 64
        assert set(values["value"]) == {own * factor for factor in factors}


def assert_next_round_recovers(scenario, lake):
    assert "failed" not in roclake.run_batch(scenario.inbox, lake=lake, **DOUBLED)["status"]
    assert plain_rows(lake) == scenario.rows
    assert strays(lake) == []


@pytest.mark.parametrize("part", range(SLICES))
def test_after_a_kill_the_next_round_ends_as_an_undisturbed_one(scenario, tmp_path, part):
    for point in scenario.points(11)[part::SLICES]:
        lake = shutil.copytree(scenario.before, tmp_path / str(point))
        died = finish(start(batch_that_dies, scenario.inbox, lake, DOUBLED, point))
        assert died == -signal.SIGKILL, scenario.changes[point]
        assert_readers_see_whole_runs(lake)
        assert_next_round_recovers(scenario, lake)


def test_a_kill_during_recovery_is_recovered_from_too(scenario, tmp_path):
    lake = shutil.copytree(scenario.before, tmp_path / "lake")
    for point in ("counters/", 3, "runs/", 2, "analyses/", 5):
        assert (
            finish(start(batch_that_dies, scenario.inbox, lake, DOUBLED, point)) == -signal.SIGKILL
        )
        assert_readers_see_whole_runs(lake)
    assert_next_round_recovers(scenario, lake)


def test_kills_on_s3(scenario, tmp_path, s3, bucket):
    for point in scenario.points(1) if EVERY_POINT else (8, 25, 75):
        lake = s3.upload(scenario.before, f"{bucket}/{point}")
        assert (
            finish(start(batch_that_dies, scenario.inbox, lake, DOUBLED, point)) == -signal.SIGKILL
        )
        assert_readers_see_whole_runs(lake)
        assert "failed" not in roclake.run_batch(scenario.inbox, lake=lake, **DOUBLED)["status"]
        copy = s3.download(lake, tmp_path / str(point))
        assert (plain_rows(copy), strays(copy)) == (scenario.rows, [])


def batch_on_a_disk_that_fills(inbox, lake, folder):
    is_full = False

    def act(key, is_new_file):
        nonlocal is_full
        is_full |= is_new_file and key.startswith(folder)
        if is_full and is_new_file:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    on_each_change(str(lake), act)
    failed = roclake.run_batch(inbox, lake=lake, **DOUBLED).filter(status="failed")
    assert failed.height and failed["message"].str.contains("No space left on device").all()


@pytest.mark.parametrize("folder", ["counters/", "runs/", "kernel_metrics/", "analyses/"])
def test_a_full_disk_fails_cleanly_and_the_next_round_recovers(scenario, tmp_path, folder):
    lake = shutil.copytree(scenario.before, tmp_path / "lake")
    assert finish(start(batch_on_a_disk_that_fills, scenario.inbox, lake, folder)) == 0
    assert set(roclake.verify_lake(lake=lake)["state"]) == {"ok"}
    assert_readers_see_whole_runs(lake)
    assert_next_round_recovers(scenario, lake)


def batch_with_small_files(inbox, lake):
    resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))
    failed = roclake.run_batch(inbox, lake=lake, **DOUBLED).filter(status="failed")
    sys.exit(not (failed.height and failed["message"].str.contains("File too large").all()))


def test_writes_that_the_system_cuts_short_leave_no_half_file(scenario, tmp_path):
    lake = shutil.copytree(scenario.before, tmp_path / "lake")
    assert finish(start(batch_with_small_files, scenario.inbox, lake)) == 0
    assert plain_rows(lake) == plain_rows(scenario.before)
    assert_next_round_recovers(scenario, lake)


@pytest.mark.parametrize("place", ["folder", "s3"])
def test_batches_at_once_end_as_one_does(tmp_path, request, place):
    inbox = tmp_path / "inbox"
    for number in range(1, 4):
        job(inbox, f"job{number}", number)
    shutil.copytree(inbox / "job1", inbox / "job1-copied")
    roclake.run_batch(inbox, lake=tmp_path / "alone", **QUICK)
    lake = tmp_path / "lake" if place == "folder" else request.getfixturevalue("bucket")
    batches = [start(batch_that_dies, inbox, lake, QUICK, None) for _ in range(3)]
    assert [finish(each) for each in batches] == [0, 0, 0]
    serials = roclake.read_table("analyses", lake=lake)["analysis_id"].str.head(6)
    assert serials.to_list() == ["000001"] * 3
    if place == "s3":
        lake = request.getfixturevalue("s3").download(lake, tmp_path / "lake")
    assert (plain_rows(lake), strays(lake)) == (plain_rows(tmp_path / "alone"), [])


def test_a_run_that_is_committed_while_it_is_looked_for_is_not_damaged(tmp_path, lake, monkeypatch):
    roclake.import_recordings(job(tmp_path, "a", 1), run="a")
    row, read = lake / "runs/run_id=a/part-00000.parquet", Folder.read
    waiting = row.rename(tmp_path / "row")

    def commit_afterwards(storage, key):
        try:
            return read(storage, key)
        finally:
            if waiting.exists():
                waiting.rename(row)

    monkeypatch.setattr(Folder, "read", commit_afterwards)
    assert find_run(Store(lake), "a").row["dispatches"] == 2


def analyse_again_and_again(lake):
    for factor in range(2, 16):
        roclake.analyze_runs(lake=lake, metrics=f"Waves={factor}*SQ_WAVES", only=True)


def test_a_reader_never_mixes_two_analyses(tmp_path, lake):
    roclake.analyze_runs(job(tmp_path, "a", 1), metrics="Waves=1*SQ_WAVES", only=True)
    writer, seen = start(analyse_again_and_again, lake), set()
    query = "select value, expression from dispatch_metrics cross join metric_status"
    while writer.is_alive():
        first, second = roclake.sql(query).rows()
        assert first == second == (32 * int(first[1].partition("*")[0]), first[1])
        seen.add(first)
    assert (finish(writer), len(seen) > 1) == (0, True)


def test_a_reader_retries_if_its_analysis_is_replaced(tmp_path, monkeypatch):
    roclake.analyze_runs(job(tmp_path, "a", 1), metrics="Waves=1", only=True)
    real = Store.open

    def open_after_a_new_analysis(store, table, *more):
        if table == "dispatch_metrics":
            monkeypatch.setattr(Store, "open", real)
            roclake.analyze_runs(metrics="Waves=2", only=True)
        return real(store, table, *more)

    monkeypatch.setattr(Store, "open", open_after_a_new_analysis)
    assert waves() == [2, 2]


def test_a_writer_that_died_on_another_machine_is_waited_for(scenario, tmp_path, monkeypatch):
    lake = shutil.copytree(scenario.before, tmp_path / "lake")
    point = max(n for n, key in enumerate(scenario.changes) if key.startswith("kernel_metrics"))
    finish(start(batch_that_dies, scenario.inbox, lake, DOUBLED, point))
    (lock,) = lake.glob("_turns/*")
    run_id, owner, token = lock.name.split("~")
    lock.rename(lock.with_name(f"{run_id}~{'0' * 12}{owner[12:]}~{token}"))
    monkeypatch.setattr(leases, "LEASE_SECONDS", 1.5)
    assert_next_round_recovers(scenario, lake)


def stopped_batch(inbox, lake, point):
    leases.LEASE_SECONDS = 1.5
    batch_that_dies(inbox, lake, QUICK, point, sign=signal.SIGSTOP)


@pytest.mark.parametrize("point", ["runs/", "kernel_metrics/", "analyses/"])
def test_a_writer_that_was_paused_and_lost_its_lease_does_no_harm(
    tmp_path, lake, monkeypatch, point
):
    job(tmp_path / "inbox", "a", 1)
    sleeper = start(stopped_batch, tmp_path / "inbox", lake, point)
    try:
        wait_for(lambda: "(stopped)" in Path(f"/proc/{sleeper.pid}/status").read_text())
        monkeypatch.setattr(leases, "LEASE_SECONDS", 1.5)
        roclake.clean_lake()
    finally:
        os.kill(sleeper.pid, signal.SIGCONT)
    assert finish(sleeper) == 1
    assert statuses(roclake.run_batch(tmp_path / "inbox", **DOUBLED))["analysed"] == 1
    assert waves() == [64, 64]
    assert (set(roclake.verify_lake()["state"]), strays(lake)) == ({"ok"}, [])
