"""What a command that writes a file may replace."""

import pytest

import roclake
from support.batches import job


@pytest.fixture(autouse=True)
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    roclake.analyze_runs(job(tmp_path, "a", 1), runs="index", metrics="One=1", only=True)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("report", "index.html"),
        ("report --format perfetto", "index.pftrace"),
        ("plan --set occupancy --arch gfx942 -o passes.txt", "passes.extra.yaml"),
    ],
)
def test_a_name_that_roclake_chose_replaces_only_its_own_file(cli, tmp_path, command, name):
    (tmp_path / name).write_text("mine")
    done = cli(*command.split())
    assert (done.status, name in done.err, (tmp_path / name).read_text()) == (2, True, "mine")
    (tmp_path / name).unlink()
    assert [cli(*command.split()).status for _ in range(2)] == [0, 0]


def test_a_file_of_the_lake_is_not_exported_over(cli, lake):
    (file,) = lake.glob("dispatches/*/*")
    assert "is a file of a lake" in cli("export", "dispatches", "-o", file).err
    assert roclake.verify_lake()["state"].to_list() == ["ok"]


def test_a_replaced_file_stays_private(cli, tmp_path):
    (tmp_path / "out.csv").touch(0o600)
    assert cli("export", "-o", "out.csv").status == 0
    assert (tmp_path / "out.csv").stat().st_mode & 0o777 == 0o600


def test_a_read_only_file_is_not_replaced(cli, tmp_path):
    (tmp_path / "out.csv").touch(0o400)
    assert "read-only" in cli("export", "-o", "out.csv").err


def test_a_log_that_is_named_by_its_descriptor_only_grows(cli, tmp_path):
    with (tmp_path / "log").open("a") as log:
        print("earlier", file=log, flush=True)
        assert cli("export", "--format", "csv", "-o", f"/dev/fd/{log.fileno()}").status == 0
    assert (tmp_path / "log").read_text().startswith("earlier\nrun_id,")
