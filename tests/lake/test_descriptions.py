"""Tags and recording times, and choosing runs by them."""

import os
import shutil
import tarfile
from datetime import UTC, datetime

import duckdb
import pytest
from deltalake import DeltaTable

import roclake
from conftest import ROOT
from roclake.errors import RoclakeWarning
from support.batches import QUICK, job, statuses


def described():
    rows = roclake.list_runs()
    return rows.select(
        "tags", rows["recorded_at"].dt.strftime("%F %R"), "recorded_at_source"
    ).rows()


def test_options_override_the_nearest_file_which_overrides_those_above(tmp_path, cli):
    folder = job(tmp_path / "all", "a", 1)
    (tmp_path / "all/roclake.toml").write_text('[tags]\nteam = "x"\nrocm = 1\ncommit = "no"')
    text = "recorded_at = 2026-03-01T02:30:00+01:00\r\n[tags]\r\nrocm = 6.10\r\ncommit = 'no'"
    (folder / "roclake.toml").write_text(text, "utf-16")
    done = cli("import", tmp_path / "all", "--tag", "commit=é=1")
    assert (done.status, "roclake.toml" in done.err) == (0, False)
    assert described() == [("commit=é=1, rocm=6.10, team=x", "2026-03-01 01:30", "given")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('branch = "main"', "a tag belongs below the line [tags]"),
        ("[tags]\na = [1]", "the tag a must have one value"),
        ('recorded_at = "monday"', "'monday' is not a date or time"),
        ("[tags", "line 1"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_imported(tmp_path, cli, text, cause):
    (job(tmp_path, "a", 1) / "roclake.toml").write_text(text + "\n")
    done = cli("import", tmp_path / "a")
    assert done.status == 2 and "a/roclake.toml" in done.err and cause in done.err
    assert roclake.list_runs().is_empty()


def test_a_tag_on_which_the_files_of_one_run_differ_is_left_out(tmp_path):
    for name in ("1", "2"):
        (job(tmp_path, name, int(name)) / "roclake.toml").write_text(
            f"tags = {{a = 0, b = {name}}}"
        )
    with pytest.warns(RoclakeWarning, match="gives another b"):
        assert roclake.import_recordings(tmp_path, run="both")["tags"].item() == "a=0"


def test_the_time_of_the_files_survives_an_archive_and_a_later_copy(tmp_path):
    for file in job(tmp_path, "a", 1).iterdir():
        os.utime(file, (1_700_000_000, 1_700_000_000))
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.add(tmp_path / "a", "a")
    roclake.import_recordings(tmp_path / "a.tgz")
    roclake.import_recordings(job(tmp_path, "copy", 1))
    assert described() == [(None, "2023-11-14 22:13", "files")]


def test_a_recording_gives_its_own_time(shared):
    # Its sysinfo.csv says this in UTC.
    folder = shared / "more-recordings/workload-mi300x-bmm-before"
    assert "Tue Dec  2 10:04:" in (folder / "sysinfo.csv").read_text()
    roclake.import_recordings(folder)
    assert described() == [(None, "2025-12-02 10:04", "recording")]


def test_tags_change_without_changing_the_id_or_the_analysis_and_reach_delta(tmp_path, cli):
    done = roclake.analyze_runs(
        job(tmp_path, "a", 1), tags={"a": 1, "b": 2}, metrics="SQ_WAVES", only=True
    )
    roclake.publish_delta(tmp_path / "delta")
    assert cli("tag", "a=1", "c=3", "--remove", "b", "--recorded-at", "1700000000").status == 0
    assert described() == [("a=1, c=3", "2023-11-14 22:13", "given")]
    assert roclake.read_table("analyses").select("run_id", "analysis_id").equals(done[:, :2])
    roclake.publish_delta(tmp_path / "delta")
    tags, runs = (
        DeltaTable(tmp_path / "delta" / t).to_pyarrow_table() for t in ("run_tags", "runs")
    )
    assert sorted(tags["key"].to_pylist()) == ["a", "c"]
    assert runs["recorded_at"].to_pylist() == [datetime.fromtimestamp(1_700_000_000, UTC)]
    assert roclake.publish_delta(tmp_path / "delta").is_empty()


@pytest.mark.parametrize("name", ["format_1_lake", "release_0_2_lake"])
def test_an_old_run_can_be_tagged_and_stays_whole(lake, name):
    shutil.copytree(ROOT / "tests" / name, lake)
    assert described() == [(None, None, None)] * 2
    roclake.tag_runs("synthetic-live", {"a": "b"})
    assert roclake.list_runs(runs="a=b")["run_id"].to_list() == ["synthetic-live"]
    assert set(roclake.verify_lake()["state"]) == {"ok"}


def test_runs_are_chosen_by_tag_and_by_date_whatever_the_order_of_import(tmp_path, cli):
    for day, branch in ((3, "main"), (4, "dev"), (1, "main"), (2, "a,b")):
        options = {
            "tags": {"branch": branch, "gpu": day % 2},
            "recorded_at": f"2026-03-0{day}T12:00",
        }
        roclake.import_recordings(job(tmp_path, str(day), day), run=f"day{day}", **options)

    def days(*options):
        return "".join(row["run_id"][-1] for row in cli("runs", *options, "--format", "json").rows)

    assert days() == "1234" and days("--run", "latest") == "4"
    assert days("--run", "branch=main") == "13" and days("--run", "branch=main,latest") == "3"
    assert days("--run", "branch=a,b") == "2" and days("--run", "branch=dev,gpu=1") == ""
    assert days("--run", "branch=dev", "--run", "branch=a,b") == "24"
    assert days("--since", "2026-03-02", "--until", "2026-03-03") == "23"
    assert days("--until", "2026-03-02", "--run", "latest") == "2"
    values = cli("eval", "reduce(SQ_WAVES, sum)", "--since", "2026-03-04", "--format", "json").rows
    assert {row["value"] for row in values} == {128}
    assert "the values of branch are a,b, dev, main" in cli("findings", "--run", "branch=x").err


def test_a_batch_describes_runs_by_their_folders_and_undoes_no_edit(tmp_path, lake):
    inbox, pattern = tmp_path / "inbox", "{branch}/night-{date}"
    job(inbox, "main/night-20260301", 1), job(inbox, "main/other", 2)
    (inbox / "main/roclake.toml").write_text("tags.branch = 'trunk'")
    with tarfile.open(inbox / "main/night-2026-03-02.tar.gz", "w:gz") as archive:
        archive.add(job(tmp_path, "a", 3), "a")
    rows = roclake.run_batch(inbox, pattern=pattern, **QUICK).filter(status="imported")
    assert "main/other does not fit the pattern" in rows["message"].drop_nulls().item()
    assert described()[:2] == [
        ("branch=trunk, date=20260301", "2026-03-01 00:00", "given"),
        ("branch=trunk, date=2026-03-02", "2026-03-02 00:00", "given"),
    ]
    roclake.tag_runs("date=20260301", {"branch": "old"}, recorded_at="2020-01-01")
    shutil.rmtree(lake / "_batch")
    assert statuses(roclake.run_batch(inbox, pattern=pattern, **QUICK)) == {"unchanged": 3}
    assert described()[0] == ("branch=old, date=20260301", "2020-01-01 00:00", "given")


def test_a_name_that_other_readers_would_retype_gets_a_warning(tmp_path, lake):
    for number, name in enumerate(("007", "7", "1.10", "2026-03-01"), 1):
        with pytest.warns(RoclakeWarning, match=f"run name {name} as a number, a date"):
            roclake.import_recordings(job(tmp_path, name, number), run=name)
    typed = "hive_partitioning = true, hive_types = {'run_id': VARCHAR}"
    query = f"select run_id from read_parquet('{lake}/runs/*7/*', {typed}) order by 1"
    assert duckdb.sql(query).fetchall() == [("007",), ("7",)]
