import shutil
import signal

import polars as pl
import pyarrow.parquet as pq
import pytest

import roclake
from conftest import ROOT
from support.batches import QUICK, batch_that_dies, finish, job, plain_rows, start, strays
from support.lake_rows import forget_file_list


@pytest.fixture
def ids(tmp_path):
    job(tmp_path / "inbox", "a", 1), job(tmp_path / "inbox", "b", 2)
    roclake.run_batch(tmp_path / "inbox", **QUICK)
    return roclake.list_runs()["run_id"].to_list()


def test_removing_a_run_leaves_nothing_of_it_and_all_of_the_others(cli, lake, ids):
    kept = {key: rows for key, rows in plain_rows(lake).items() if ids[0] not in key[1]}
    next(lake.glob(f"runs/*{ids[0]}/*")).write_bytes(b"damaged")
    assert cli("runs", "--remove", "a", "--format", "json").rows == [{"removed": ids[0]}]
    assert (plain_rows(lake), list(lake.rglob(f"run_id={ids[0]}"))) == (kept, [])


def test_a_doubtful_removal_removes_nothing(cli, ids):
    for names in ([ids[0][:4]], [ids[0], "typo"], [""]):
        assert cli("runs", *(f"--remove={name}" for name in names)).status == 2
    assert roclake.list_runs().height == 2


def cut(file):
    file.write_bytes(file.read_bytes()[:-30])


def flip_a_bit(file):
    data, page = bytearray(file.read_bytes()), pq.read_metadata(file).row_group(0).column(10)
    data[page.data_page_offset - 1] ^= 1  # the last value of its dictionary
    file.write_bytes(data)


def lose_a_row(file):
    forget_file_list(file.parents[2])
    pl.read_parquet(file).slice(1).write_parquet(file)


@pytest.mark.parametrize(
    ("table", "damage", "message"),
    [
        ("runs", cut, "is damaged"),
        ("counter_samples", flip_a_bit, "checksum"),
        ("markers", cut, "is damaged"),
        ("kernel_metrics", cut, "roclake analyze --run"),
        ("api_calls", lambda file: file.unlink(), "it is missing"),
        ("metric_status", lambda file: file.unlink(), "it is missing"),
        ("counter_samples", lose_a_row, "should have 64 samples, and its files hold 63"),
        ("dispatches", lose_a_row, "should have 2 dispatches, and its files hold 1"),
    ],
)
def test_verify_names_the_damage(cli, lake, ids, table, damage, message):
    damage(next(lake.glob(f"{table}/*{ids[1]}/*")))
    done = cli("runs", "--verify")
    assert (done.status, done.out.splitlines()[-1]) == (1, "1 run ok, 1 damaged")
    assert done.out.startswith(ids[1]) and message in done.out


def test_a_lake_of_format_1_verifies():
    assert set(roclake.verify_lake(lake=ROOT / "tests/format_1_lake")["state"]) == {"ok"}


@pytest.mark.parametrize("point", ["runs/", "analyses/"])
@pytest.mark.parametrize("has_lock_file", [True, False])
def test_clean_clears_what_a_kill_left(cli, lake, ids, tmp_path, point, has_lock_file):
    before = plain_rows(lake)
    if point == "runs/":
        job(tmp_path / "inbox", "c", 3)
    settings = QUICK | {"metrics": "Other=1"}
    died = finish(start(batch_that_dies, tmp_path / "inbox", lake, settings, point))
    if not has_lock_file:
        shutil.rmtree(lake / "_turns")
    assert (died, plain_rows(lake) == before) == (-signal.SIGKILL, False)
    done = cli("runs", "--verify")
    assert (done.status, "leftover" in done.out) == (0, True)
    assert cli("runs", "--clean", "--format", "json").rows
    assert (plain_rows(lake), strays(lake)) == (before, [])


def test_a_newer_lake_is_refused_by_all_that_would_change_it(cli, lake, ids, tmp_path):
    (file,) = lake.glob(f"runs/*{ids[1]}/*")
    pl.DataFrame({"format_version": [2]}).write_parquet(file)
    job(tmp_path / "inbox", "c", 3)
    before = plain_rows(lake)
    for command in (
        ["batch", tmp_path / "inbox", "--settle", 0],
        ["import", tmp_path / "inbox/c"],
        ["analyze", tmp_path / "inbox/c"],
        ["publish", "--delta", tmp_path / "delta"],
        ["runs", "--remove", ids[1]],
        ["runs", "--verify"],
        ["runs", "--clean"],
    ):
        done = cli(*command)
        assert (done.status, "format version 2" in done.err) == (2, True), command
    assert plain_rows(lake) == before
