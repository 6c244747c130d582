"""Which names select a run, and which remove one."""

import pytest

import roclake
from roclake.errors import UsageError
from support.batches import job


@pytest.fixture
def recording(tmp_path):
    return job(tmp_path, "a", 1)


@pytest.mark.parametrize(
    ("run", "name"),
    [
        ("baseline", ""),
        ("baseline", " "),
        ("resnet50-fp8", "r"),
        ("resnet50-fp8", "resnet50"),
        ("nightly-2026-01-15", "nightly"),
        ("main-0123abcd45", "main"),  # This only looks like the hash of its content.
    ],
)
def test_part_of_a_chosen_name_removes_nothing(cli, recording, run, name):
    roclake.import_recordings(recording, run=run)
    assert cli("runs", "--remove", name).status == 2
    assert roclake.remove_runs(run) == [run]


def test_a_name_that_two_runs_share_removes_neither(cli, recording, tmp_path):
    ids = roclake.import_recordings([recording, job(tmp_path / "other", "a", 2)])["run_id"]
    done = cli("runs", "--remove", "a")
    assert (done.status, ids[0] in done.err, ids[1] in done.err) == (2, True, True)
    assert roclake.list_runs().height == 2


def test_an_empty_name_is_an_error_everywhere(cli, recording, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    roclake.analyze_runs(recording, runs="baseline", metrics="One=1", only=True)
    for command in (
        *(["analyze"], ["analyze", recording], ["import", recording], ["collect"]),
        *(["findings"], ["eval", "1"], ["explain", "1"], ["metrics"], ["agents"], ["runs"]),
        *(["runs", "--verify"], ["diagnostics"], ["sql", "select 1"], ["export"], ["report"]),
        *(["history", "duration", "--kernel", "k"], ["dataflow"], ["publish", "--delta", "d"]),
    ):
        done = cli(
            *command, "--run", "", *(["--hip-api", "true"] if command == ["collect"] else [])
        )
        assert (done.status, "name is empty" in done.err) == (2, True), (command, done.err)
    assert "name is empty" in cli("compare", "", "baseline").err
    with pytest.raises(UsageError, match="name is empty"), roclake.record(run=""):
        pass
    assert roclake.list_runs()["run_id"].to_list() == ["baseline"]


def test_an_empty_lake_name_deletes_nothing_from_the_default_lake(cli, recording):
    roclake.import_recordings(recording, run="baseline")
    assert cli("runs", "--remove", "baseline", "--lake", "").status == 2
    assert roclake.list_runs().height == 1


@pytest.mark.parametrize("format", ["table", "csv", "markdown"])
def test_a_gate_names_the_run_that_a_prefix_chose(cli, recording, tmp_path, format):
    roclake.import_recordings(recording, run="main-old")
    roclake.import_recordings(job(tmp_path, "b", 2), run="patch")
    done = cli("compare", "main", "patch", "--fail-on", "duration>5%", "--format", format)
    assert (done.status, "main-old" in done.out) == (0, True)
    assert "'main' is only a prefix: the gate used the run main-old" in done.err
    assert "'patch'" not in done.err
