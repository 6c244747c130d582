"""Choosing the run, the format and the file."""

import subprocess
import sys

import pytest

import roclake
from support.synthetic import Launch, Process, write_json


@pytest.fixture(autouse=True)
def two_runs(tmp_path, monkeypatch, cli):
    for name in ("older", "newer"):
        recording = write_json(tmp_path / name, Process([Launch(name)]))
        assert cli("import", recording, "--run", name).status == 0
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path / "out")


def test_the_newest_run_is_analysed_once_and_its_path_printed(cli, tmp_path):
    assert cli("report").out == "newer.html\n"
    assert "<h1>newer</h1>" in (tmp_path / "out/newer.html").read_text("utf-8")
    before = roclake.read_table("analyses")
    assert before["run_id"].to_list() == ["newer"]
    assert cli("report").status == 0
    assert roclake.read_table("analyses").equals(before)


def test_the_extension_gives_the_format(cli, tmp_path):
    assert cli("report", "--run", "old", "-o", "t.pftrace").out == "t.pftrace\n"
    trace = (tmp_path / "out/t.pftrace").read_bytes()
    assert b"older" in trace and b"DOCTYPE" not in trace


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "x.pdf"], "end its name in .html or .pftrace"),
        (["-o", "absent/x.html"], "cannot write absent/x.html"),
        (["-o", ".", "--format", "perfetto"], "cannot write ."),
        (["--pass", "0"], "needs --format perfetto"),
        (["--run", "older", "--run", "newer", "--format", "perfetto"], "a timeline shows one run"),
        (["--run", "other"], "has no run 'other'"),
    ],
)
def test_bad_usage_writes_nothing(cli, tmp_path, arguments, message):
    done = cli("report", *arguments)
    assert (done.status, message in done.err, list((tmp_path / "out").iterdir())) == (2, True, [])


def test_a_failure_leaves_the_old_file(cli, tmp_path):
    (kept := tmp_path / "out/t.pftrace").write_text("old")
    assert cli("report", "-o", kept, "--pass", "9").status == 2
    assert (kept.read_text(), list(kept.parent.iterdir())) == ("old", [kept])


def test_plotly_and_protobuf_are_loaded_only_when_they_are_used():
    program = """
import sys, roclake.cli.main
write_report = roclake.write_report
for name in ("", "page.html", "timeline.pftrace"):
    if name:
        write_report(name)
    print("plotly" in sys.modules, "google.protobuf" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.splitlines() == ["False False", "True False", "True True"]
