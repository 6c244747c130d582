"""The library changes no process-wide setting, and not even the command blocks a module."""

import subprocess
import sys

from support.synthetic import Launch, Process, write_csv

# This runs in a new process, so that what happens while roclake is imported is seen too.
LIBRARY_CALLS = """
import csv, gc, sys

def watch(module, name):
    original = getattr(module, name)

    def watched(*arguments, **options):
        caller = sys._getframe(1).f_globals["__name__"]
        if caller.startswith("roclake"):
            print(f"{caller} called {module.__name__}.{name}")
        return original(*arguments, **options)

    setattr(module, name, watched)

def settings():
    return sys.getrecursionlimit(), csv.field_size_limit(), gc.isenabled(), gc.get_threshold()

watch(sys, "setrecursionlimit")
watch(csv, "field_size_limit")
for name in ("disable", "set_threshold", "freeze"):
    watch(gc, name)
before = settings()

import roclake

roclake.import_recordings(sys.argv[1], run="csv")
roclake.import_recordings(sys.argv[2], run="sample")
roclake.analyze_runs(metrics="PerWave=SQ_INSTS_VALU_sum / SQ_WAVES_sum")
assert roclake.evaluate("L2CacheHit", runs="sample").height
assert roclake.compare_runs("csv", "sample").height
assert roclake.trace_runs(runs="sample").height
for name in ("page.html", "timeline.pftrace"):
    roclake.write_report(name)
assert settings() == before
"""
COMMAND = """
import contextlib, sys
from roclake.cli.main import main

with contextlib.suppress(SystemExit):
    main()
"""
PRINT_BLOCKED = "print('blocked:', [name for name in sys.modules if sys.modules[name] is None])"


def run(program, *arguments, cwd):
    command = [sys.executable, "-c", program + PRINT_BLOCKED, *arguments]
    return subprocess.check_output(command, text=True, cwd=cwd)


def test_library_calls_leave_the_interpreter_as_it_was(tmp_path, sample):
    # A name with quotes and a line break takes the CSV reader off its fast path.
    launch = Launch('k<"a",\nb>', {"SQ_WAVES": 4, "SQ_INSTS_VALU": 100})
    recording = write_csv(tmp_path / "in", Process([launch]))
    assert run(LIBRARY_CALLS, recording, sample, cwd=tmp_path) == "blocked: []\n"


def test_the_command_blocks_no_module(tmp_path, sample):
    printed = run(COMMAND, "analyze", sample / "pmc_4", cwd=tmp_path)
    assert "stream_triad" in printed and printed.endswith("blocked: []\n")
