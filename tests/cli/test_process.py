"""A full disk, Ctrl-C and a panic of Polars end the command without a traceback."""

import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import roclake
from conftest import ROOT
from support.lake_rows import flip_bit
from support.readers import CLEAN, save

FULL = Path("/dev/full")
# In place of the commands, this runs a function that is interrupted at an awkward moment.
INTERRUPTED = """
import signal, time
from roclake.cli import main

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def app(prog_name):
    {}
    time.sleep(30)

signal.signal(signal.SIGINT, signal.default_int_handler)
main.app = app
main.main()
"""


def python(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run([sys.executable, *map(str, arguments)], timeout=60, **options)


@pytest.mark.parametrize(
    "command",
    [
        *(["export", "runs", "--format", each, "-o"] for each in ("parquet", "csv", "json")),
        *(["report", "--format", each, "-o"] for each in ("html", "perfetto")),
        ["dataflow", ROOT / "sample_traces/synthetic-gemm-graph.yaml", "--dot"],
    ],
    ids=["parquet", "csv", "json", "html", "perfetto", "dot"],
)
def test_a_file_on_a_full_disk(cli, tmp_path, command):
    roclake.import_recordings(save(tmp_path, CLEAN))
    done = cli(*command, FULL)
    assert done.status == 2
    assert "/dev/full" in done.err and "No space left on device" in done.err


@pytest.mark.parametrize("command", ["--help", "runs --format json"])
def test_standard_output_on_a_full_disk(command):
    with FULL.open("w") as full:
        done = python("-m", "roclake", *command.split(), stdout=full)
    assert done.returncode == 2
    assert done.stderr.endswith("error: standard output: No space left on device\n")


def test_ctrl_c_within_a_finaliser_is_not_lost():
    done = python("-c", INTERRUPTED.format("Finalised()"))
    assert (done.returncode, done.stderr) == (128 + signal.SIGINT, "")


def test_ctrl_c_waits_for_an_import(tmp_path):
    save(tmp_path, "import signal\nsignal.raise_signal(signal.SIGINT)\nprint('loaded')", "slow.py")
    done = python("-c", INTERRUPTED.format("import slow"), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (128 + signal.SIGINT, "loaded\n", "")


def test_ctrl_c_while_the_command_line_loads(tmp_path):
    save(tmp_path, "import signal\nsignal.raise_signal(signal.SIGINT)", "typer.py")
    restored = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    done = python("-m", "roclake", "runs", cwd=tmp_path, preexec_fn=restored)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, "")


def test_damage_that_makes_polars_panic_gets_one_line(lake):
    shutil.copytree(ROOT / "tests/release_0_2_lake", lake)
    flip_bit(lake / "passes/run_id=synthetic-imported/part-00000.parquet", 64, 32)
    done = python("-m", "roclake", "export", "passes")
    [line] = done.stderr.splitlines()
    assert done.returncode == 2 and "is damaged" in line


def test_a_query_that_makes_polars_panic_gets_one_line(tmp_path):
    roclake.import_recordings(save(tmp_path, CLEAN))
    query = "select strftime(cast(created_ns as timestamp(3)), '%Y') from runs"
    done = python("-m", "roclake", "sql", query)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2 and line.startswith("error: the query failed")
