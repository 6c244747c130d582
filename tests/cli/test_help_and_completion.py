import contextlib
import os
import pty
import shlex
import subprocess
import sys

import polars as pl
import pytest
import typer

import roclake
from roclake.cli.commands.groups import GROUPS
from roclake.cli.main import app
from support.batches import job

COMMANDS = {name: command for own in GROUPS.values() for name, command in own.items()}


def test_the_help_cuts_no_description_short(cli):
    text = " ".join(cli("--help").out.split())
    assert "Compare runs: compare" in text
    assert [name for name, own in COMMANDS.items() if own.run.__doc__ not in text] == []


def test_each_example_is_shown_and_parses(cli):
    for name, command in typer.main.get_command(app).commands.items():
        example = COMMANDS[name].example
        assert f"roclake {name} {example}".strip() in cli(name, "--help").out
        command.make_context(name, shlex.split(example))


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("kernel --run ni", "night\n"),
        ("eval L2CacheH", "L2CacheHit\n"),
        ("tag --lake x://y n", "\n"),
        ("history gpu_", "gpu_time\n"),
        ("kernel --topic ld", "lds\n"),
        ("plan --set fi", "findings\n"),
    ],
)
def test_the_shell_completes_runs_and_metrics(tmp_path, line, offered):
    roclake.import_recordings(job(tmp_path, "a", 1), run="night")
    words = {"COMP_WORDS": f"roclake {line}", "COMP_CWORD": str(len(line.split()))}
    environment = os.environ | words | {"_ROCLAKE_COMPLETE": "complete_bash"}
    done = subprocess.run(
        [sys.executable, "-m", "roclake"], env=environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == (offered, "")


def test_progress_goes_to_a_terminal_and_not_into_the_results(tmp_path):
    for number in (1, 2):
        job(tmp_path, str(number), number)
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "roclake", "analyze", tmp_path, "-m", "SQ_WAVES", "--only"]
    environment = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(2**16):
            shown += chunk
    printed = process.communicate()[0]
    assert b"analysing" in shown and b"1/2" in shown
    assert b"2 dispatches" in printed and b"\x1b" not in printed


def test_available_metrics_come_first_with_unit_and_meaning(cli, sample):
    roclake.import_recordings(sample, run="demo")
    text = cli("metrics", "L2", "--run", "demo").out
    assert text.index("  L2CacheHit  (%)\n      Share of") < text.index("unavailable:")


def test_export_and_report_write_to_a_bucket(s3, bucket, tmp_path, cli):
    roclake.analyze_runs(job(tmp_path, "a", 1), metrics="SQ_WAVES", only=True)
    for name in ("k.csv", "k.parquet"):
        assert cli("export", "kernel_summary", "-o", f"{bucket}/out/{name}").status == 0
    assert cli("report", "-o", f"{bucket}/out/r.html").out == f"{bucket}/out/r.html\n"
    copy = s3.download(f"{bucket}/out", tmp_path / "copy")
    assert (copy / "k.csv").read_text() == cli("export", "kernel_summary").out
    assert pl.read_parquet(copy / "k.parquet")["calls"].to_list() == [2]
    assert (copy / "r.html").read_text().endswith("</html>\n")
