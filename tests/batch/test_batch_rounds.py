import contextlib
import gzip
import json
import os
import pty
import shutil
import subprocess
import sys
import time

import polars as pl
import pytest

import roclake
from conftest import ROOT
from roclake.batch import staleness, tasks
from roclake.errors import UsageError
from support.batches import QUICK, QUICK_OPTIONS, csv_job, job, plain_rows, statuses, waves
from support.synthetic import Launch, Process, write_csv, write_json


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def batch(inbox, **settings):
    return roclake.run_batch(inbox, **QUICK | settings)


def age(folder, seconds):
    for path in (folder, *folder.rglob("*")):
        os.utime(path, (time.time() - seconds,) * 2)


def test_new_recordings_of_any_shape_are_imported_and_analysed(inbox, tmp_path):
    job(inbox, "folder", 1)
    csv_job(inbox, "", 2)
    job(inbox, "", 3)
    shutil.make_archive(inbox / "packed", "gztar", job(tmp_path, "packed", 4))
    (inbox / "README.txt").write_text("Drop recordings here")
    job(inbox, ".arriving", 5)
    assert statuses(batch(inbox)) == {"imported": 4, "analysed": 4, "ignored": 1}
    assert waves() == [32, 32, 64, 64, 96, 96, 128, 128]


def test_a_batch_makes_the_runs_that_import_makes(recordings, lake, tmp_path):
    for name in ("rocpd-gfx1031-copies", "v1-gfx90a-mpi", "workload-mi100"):
        shutil.copytree(recordings / name, tmp_path / "inbox" / name)
        roclake.analyze_runs(tmp_path / "inbox" / name, lake=tmp_path / "by-hand")
    assert statuses(roclake.run_batch(tmp_path / "inbox", settle=0))["imported"] == 4
    assert plain_rows(lake) == plain_rows(tmp_path / "by-hand")


def test_an_idle_round_opens_no_recording_and_no_table(inbox, lake, monkeypatch):
    job(inbox, "a", 1)
    (inbox / "notes").write_text("no recording")
    batch(inbox)
    before = {file: file.stat().st_mtime_ns for file in lake.rglob("*.*")}
    for module, name in ((tasks, "stage"), (staleness, "Run")):
        monkeypatch.setattr(module, name, None)
    assert statuses(batch(inbox)) == {"unchanged": 1, "ignored": 1}
    assert {file: file.stat().st_mtime_ns for file in lake.rglob("*.*")} == before


@pytest.mark.parametrize("contents", [b"", b"\xff{", b'{"a": 1}'])
def test_a_damaged_cache_changes_nothing(inbox, lake, contents):
    job(inbox, "a", 1)
    batch(inbox)
    for file in lake.glob("_batch/*"):
        file.write_bytes(contents)
    assert statuses(batch(inbox)) == {"unchanged": 1}


def test_a_run_is_stale_when_its_definitions_change_and_not_when_their_comments_do(inbox, tmp_path):
    job(inbox, "a", 1)
    file = tmp_path / "ours.yaml"

    def round_with(factor, comment):
        text = f"Waves:\n  architectures:\n    gfx942:\n      expression: {factor}*SQ_WAVES\n"
        file.write_text(comment + text)
        return batch(inbox, definitions=file, metrics="Waves")

    round_with(1, "")
    assert statuses(round_with(1, "# ours\n\n")) == {"unchanged": 1}
    assert round_with(2, "")["message"].to_list() == ["the definitions or options changed"]
    assert waves() == [64, 64]


def test_runs_of_an_earlier_release_are_stale(tmp_path):
    old = shutil.copytree(ROOT / "tests/format_1_lake", tmp_path / "old")
    outcomes = roclake.run_batch(lake=old, settle=0)
    assert statuses(outcomes) == {"analysed": 2}
    assert "roclake 0.1.0 had analysed it" in outcomes["message"]
    assert statuses(roclake.run_batch(lake=old, settle=0)) == {"unchanged": 2}


def test_a_run_that_gained_data_is_stale(inbox, lake):
    job(inbox, "a", 1)
    batch(inbox)
    (file,) = lake.glob("runs/*/*")
    pl.read_parquet(file).with_columns(content_hash=pl.lit("grown")).write_parquet(file)
    assert batch(inbox)["message"].to_list() == ["its data changed"]


def test_an_analysis_by_hand_with_the_same_settings_is_fresh(inbox):
    roclake.analyze_runs(job(inbox, "a", 1), metrics=QUICK["metrics"], only=True)
    assert statuses(batch(inbox)) == {"unchanged": 1}


def test_a_later_analysis_keeps_what_dataflow_found(recordings):
    roclake.import_recordings(recordings / "rocpd-mi300x-hipargs")
    roclake.trace_runs()
    before = roclake.read_table("accesses").drop("analysis_id")
    assert statuses(batch(None)) == {"analysed": 1}
    assert before.height and roclake.read_table("accesses").drop("analysis_id").equals(before)


def test_a_bad_recording_is_named_each_round_and_stops_no_other(cli, inbox):
    job(inbox, "a", 1)
    job(inbox, "c", 3)
    (file,) = job(inbox, "b", 2).iterdir()
    whole = file.read_bytes()
    file.write_bytes(whole[:-200])
    for imported in (2, 0):
        done = cli("batch", inbox, *QUICK_OPTIONS, "--format", "json")
        summary = json.loads(done.out)
        assert (done.status, len(summary["imported"])) == (1, imported)
        assert [each["recording"] for each in summary["failed"]] == [str(inbox / "b")]
        assert f"error: {file}" in done.err
    file.write_bytes(whole)
    assert cli("batch", inbox, *QUICK_OPTIONS).status == 0
    assert waves() == [32, 32, 64, 64, 96, 96]


def test_a_damaged_run_stops_no_other(inbox, lake):
    job(inbox, "a", 1), job(inbox, "b", 2)
    batch(inbox)
    (file,) = lake.glob("dispatches/run_id=a-*/*")
    file.write_bytes(b"PAR1")
    outcomes = batch(inbox, metrics="Waves=2*SQ_WAVES")
    assert statuses(outcomes) == {"analysed": 1, "failed": 1}
    assert f"{file} is damaged" in outcomes.filter(status="failed")["message"].item()


def test_a_recording_waits_until_it_stops_changing(inbox):
    folder = job(inbox, "a", 1)
    assert statuses(batch(inbox, settle="10min")) == {"waiting": 1}
    age(folder, 601)
    assert statuses(batch(inbox, settle="10min"))["imported"] == 1


def test_a_time_in_the_future_does_not_hold_a_recording_back_for_ever(inbox, monkeypatch):
    age(job(inbox, "a", 1), -(10**6))
    assert statuses(batch(inbox, settle=60)) == {"waiting": 1}
    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    assert statuses(batch(inbox, settle=60))["imported"] == 1


def test_a_recording_waits_while_it_is_open_for_writing(inbox, tmp_path):
    (inbox / "a").symlink_to(csv_job(tmp_path, "elsewhere", 1))
    file = next((inbox / "a").glob("*collection.csv"))
    with file.open("a"):
        assert f"process {os.getpid()} is writing" in batch(inbox)["message"].item()
    with file.open():
        assert statuses(batch(inbox))["imported"] == 1


def test_a_done_file_replaces_waiting(inbox):
    folder = job(inbox, "a", 1)
    assert batch(inbox, done_file="DONE")["message"].item() == "it has no DONE yet"
    (folder / "DONE").touch()
    assert statuses(batch(inbox, done_file="DONE", settle="1h"))["imported"] == 1


def test_a_recording_that_changes_as_it_is_read_waits(inbox, monkeypatch):
    csv_job(inbox, "a", 1)
    real = tasks.stage
    monkeypatch.setattr(tasks, "stage", lambda *a: csv_job(inbox, "a", 1, 3) and real(*a))
    assert statuses(batch(inbox)) == {"waiting": 1}
    assert roclake.list_runs().is_empty()


@pytest.mark.parametrize("grows_by", ["rows", "a pass"])
def test_a_job_that_was_imported_too_early_is_not_stored_twice(inbox, lake, tmp_path, grows_by):
    csv_job(inbox, "a/pmc_1", 1)
    early = batch(inbox)["run_id"][0]
    csv_job(inbox, "a/pmc_1", 1, 3) if grows_by == "rows" else csv_job(inbox, "a/pmc_2", 2)
    assert batch(inbox).filter(status="replaced")["run_id"].to_list() == [early]
    batch(inbox, lake=tmp_path / "at-once")
    assert plain_rows(lake) == plain_rows(tmp_path / "at-once")


def lose_the_agents(folder):
    next(folder.glob("*agent_info.csv")).unlink()


def lose_a_sample(folder):
    file = next(folder.glob("*collection.csv"))
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))


def change_a_value(folder):
    file = next(folder.glob("*collection.csv"))
    file.write_text(file.read_text().replace("4321", "4322"))


@pytest.mark.parametrize("damage", [lose_the_agents, lose_a_sample, change_a_value])
def test_a_run_is_not_replaced_by_one_with_less_data(cli, inbox, damage):
    write_csv(inbox / "a", Process([Launch(counters={"SQ_WAVES": 4321, "TCC_HIT": 1})] * 2))
    first = batch(inbox)["run_id"][0]
    damage(inbox / "a")
    done = cli("batch", inbox, *QUICK_OPTIONS)
    assert (done.status, f"{first} has some of the same dispatches" in done.err) == (0, True)
    assert roclake.list_runs().height == 2


def test_a_partial_run_without_times_is_replaced(inbox, recordings):
    source = next((recordings / "v1-aiter-counters").glob("fold*"))
    lines = gzip.decompress(data) if (data := source.read_bytes())[:2] == b"\x1f\x8b" else data
    (inbox / "r.csv").write_bytes(b"".join(lines.splitlines(keepends=True)[:40]))
    batch(inbox)
    (inbox / "r.csv").write_bytes(lines)
    assert statuses(batch(inbox))["replaced"] == 1
    assert roclake.list_runs()["dispatches"].to_list() == [104]


@pytest.mark.parametrize(
    "name",
    ["2_results.json.part", ".2_results.json.Xa9bQz", ".b/2_results.json", "b.tmp/2_results.json"],
)
def test_a_job_waits_for_a_file_with_a_temporary_name(inbox, name):
    file = job(inbox, "a", 1) / name
    file.parent.mkdir(exist_ok=True)
    file.touch()
    assert batch(inbox)["message"].to_list() == [f"the name of a/{name} says that it is unfinished"]


def test_a_stray_pass_does_not_make_one_recording_of_all_jobs(inbox):
    job(inbox, "a", 1), job(inbox, "pmc_1", 2), job(inbox, "pmc_2", 3), job(inbox, ".b", 4)
    batch(inbox)
    assert sorted(roclake.list_runs()["passes"]) == [1, 2]


def test_a_folder_used_again_and_an_emptied_inbox_lose_no_run(inbox):
    job(inbox, "nightly", 1)
    batch(inbox)
    shutil.rmtree(inbox / "nightly")
    job(inbox, "nightly", 2)
    batch(inbox)
    shutil.rmtree(inbox / "nightly")
    assert statuses(batch(inbox)) == {"unchanged": 2}
    assert waves() == [32, 32, 64, 64]


def test_a_removed_run_comes_back_only_by_hand(inbox, lake):
    job(inbox, "a", 1)
    roclake.remove_runs(batch(inbox)["run_id"][0])
    assert statuses(batch(inbox)) == {"ignored": 1}
    shutil.rmtree(lake / "_batch")
    assert "was removed" in batch(inbox)["message"].item() and roclake.list_runs().is_empty()
    roclake.import_recordings(inbox / "a")
    assert statuses(batch(inbox)) == {"analysed": 1} and not list(lake.glob("_removed/*"))


def test_depth_says_how_deep_the_jobs_are(inbox):
    job(inbox, "monday/a", 1)
    (job(inbox, "monday/b", 2) / "2_results.json").write_text("{")
    assert statuses(batch(inbox)) == {"failed": 1}
    assert statuses(batch(inbox, depth=2)) == {"imported": 1, "analysed": 1, "failed": 1}


def test_loose_files_are_one_run_only_where_they_name_ranks(inbox):
    launches = [Launch(counters={"SQ_WAVES": 1})]
    for number in (0, 1):
        write_csv(inbox, Process(launches, pid=10 + number), f"job_{number}")
        write_csv(inbox, Process(launches, pid=20 + number), f"mpi_rank{number}")
    batch(inbox)
    assert sorted(roclake.list_runs()["processes"]) == [1, 1, 2]


def test_an_inbox_may_be_one_recording_and_hold_the_lake(inbox):
    job(inbox, "pmc_1", 1), job(inbox, "pmc_2", 2)
    (inbox / "loop").symlink_to(inbox)
    assert statuses(batch(inbox, lake=inbox / "lake")) == {"imported": 1, "analysed": 1}
    assert statuses(batch(inbox, lake=inbox / "lake")) == {"unchanged": 1}
    assert roclake.list_runs(lake=inbox / "lake")["passes"].item() == 2


def test_a_name_that_is_not_text_is_reported(cli, inbox):
    (inbox / os.fsdecode(b"caf\xe9\n_results.json")).write_text("{")
    done = cli("batch", inbox, *QUICK_OPTIONS, "--format", "json")
    assert (done.status, len(json.loads(done.out)["failed"])) == (1, 1)


def test_a_folder_whose_name_is_not_utf8_is_imported(inbox):
    csv_job(inbox, os.fsdecode(b"caf\xe9"), 1)
    assert statuses(batch(inbox)) == {"imported": 1, "analysed": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_come_from_a_file_and_options_win(cli, inbox, tmp_path, encoding):
    job(inbox, "a", 1)
    text = (
        'inboxes = ["inbox"]\r\nlake = "kept"\r\nsettle = "1h"\r\nonly = true\r\n'
        'metrics = ["Waves=SQ_WAVES/max_waves_per_cu"]\r\n[properties]\r\nmax_waves_per_cu = 4\r\n'
    )
    (config := tmp_path / "batch.toml").write_bytes(text.encode(encoding))
    assert cli("batch", "--config", config).out == "1 waiting\n"
    assert cli("batch", "--config", config, "--settle", 0).status == 0
    assert waves(tmp_path / "kept") == [8, 8]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("job = 2", "there is no setting 'job'; did you mean jobs?"),
        ('jobs = "two"', "jobs: Expected `int`, got `str`"),
        ("\nsettle = 5 min", "line 2"),
        ('settle = "5 GB"', "settle: "),
        ("settle = -1", "cannot be negative"),
        pytest.param("a = " + "[" * 200_000, "nested too deeply", id="arrays"),
        pytest.param("a = " + "{b = " * 50_000, "nested too deeply", id="inline tables"),
        pytest.param("a" + ".b" * 100_000 + " = 1", "nested too deeply", id="dotted key"),
        pytest.param("[a" + '."b"' * 50_000 + "]", "nested too deeply", id="dotted table"),
        pytest.param("jobs = " + "1" * 5000, "digits", id="long number"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, text, message):
    (config := tmp_path / "batch.toml").write_text(text)
    with pytest.raises(UsageError) as raised:
        roclake.run_batch(config=config)
    assert str(raised.value).startswith(f"{config}: ")
    assert message in str(raised.value)


def test_bad_usage_changes_nothing(cli, inbox, lake):
    job(inbox, "a", 1)
    for arguments in ([inbox, "-m", "A=1+"], [inbox, inbox / "unmounted"], []):
        assert cli("batch", *arguments, "--settle", 0).status == 2
    assert not lake.exists()


def test_progress_shows_on_a_terminal_only(inbox, tmp_path):
    write_json(inbox / "a", Process([Launch()]))
    command = [sys.executable, "-m", "roclake", "batch", inbox, *QUICK_OPTIONS]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen([*command, "--lake", tmp_path / "2"], stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(2**16):
            shown += chunk
    assert (process.wait(), b"importing" in shown) == (0, True)
