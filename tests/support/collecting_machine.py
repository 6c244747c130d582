"""`roclake collect` with a stand-in for rocprofv3 and a synthetic sysfs."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest

import roclake
from roclake.cli.main import app
from support.stand_in_rocprofv3 import definitions_file
from support.synthetic import Gpu, Process
from support.sysfs_tree import write_tree

NINE_OF_SQ = [
    f"SQ_INSTS_{kind}" for kind in ("VALU", "SALU", "LDS", "SMEM", "VMEM", "FLAT", "BRANCH", "MFMA")
] + ["SQ_WAVES"]
TWO_PASSES = [word for name in NINE_OF_SQ for word in ("-m", name)]
STAND_IN = Path(__file__).with_name("stand_in_rocprofv3.py")
SLEEP = "import pathlib, sys, time; pathlib.Path(sys.argv[1]).touch(); time.sleep(60)"
CALLING_HIP = """
import ctypes, sys, time
hip, pointer = ctypes.CDLL("libamdhip64.so"), ctypes.c_void_p()
for size in range(1, int(sys.argv[1]) + 1):
    hip.hipMalloc(ctypes.byref(pointer), ctypes.c_size_t(size))
    time.sleep(float(sys.argv[2]))
"""


class Machine:
    def __init__(self, folder):
        self.folder = folder
        (folder / "tmp").mkdir()
        self.environment = {
            **{name: os.environ[name] for name in ("ROCLAKE_LAKE", "COLUMNS")},
            "PATH": f"{folder / 'rocm/bin'}:/usr/bin:/bin",
            "ROCM_PATH": str(folder / "rocm"),
            "ROCLAKE_SYSFS": str(folder / "sys"),
            "PYTHONPATH": f"{STAND_IN.parents[1]}:{Path(roclake.__file__).parents[1]}",
            "STAND_IN_STATE": str(folder),
            "TMPDIR": str(folder / "tmp"),
        }

    def add_gpus(self, *gpus):
        agents = Process([], gpus=gpus or (Gpu(),)).agents()
        write_tree(
            self.folder / "sys",
            [{"type": 1 if kind == "CPU" else 2, **fields} for kind, fields in agents],
        )
        return self

    def add_profiler(self, version="7.0.0", root="rocm", has_version_file=True):
        run = f'STAND_IN_RELEASE={version} exec "{sys.executable}" "{STAND_IN}" "$@"'
        self.write(f"{root}/bin/rocprofv3", f"#!/bin/sh\n{run}\n")
        if has_version_file:
            self.write(f"{root}/.info/version", version)
        return self

    def add_definitions(self, version, counters, root="rocm", **metrics):
        name, text = definitions_file(version, counters, metrics)
        self.write(f"{root}/share/rocprofiler-sdk/{name}", text)
        return self

    def write(self, path, text):
        (file := self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(0o755)

    @contextmanager
    def entered(self, variables=None):
        """Give this process the machine's environment, working folder and temporary folder."""
        with (
            mock.patch.dict(os.environ, self.environment | (variables or {}), clear=True),
            mock.patch.object(tempfile, "tempdir", self.environment["TMPDIR"]),
            chdir(self.folder),
        ):
            yield

    def start(self, *arguments, variables=None, **options):
        """Start `roclake collect` as a process of its own."""
        command = [sys.executable, "-m", "roclake", "collect", *map(str, arguments)]
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        return subprocess.Popen(
            command,
            env=self.environment | (variables or {}),
            text=True,
            cwd=self.folder,
            **streams | options,
        )

    def collect(self, *arguments, variables=None):
        """Run `roclake collect` in this process, which saves the time to load roclake."""
        files = [self.folder / name for name in ("stdout", "stderr")]
        with ExitStack() as stack:
            stack.enter_context(self.entered(variables))
            for number, redirect in ((1, redirect_stdout), (2, redirect_stderr)):
                stream = stack.enter_context(files[number - 1].open("w", buffering=1))
                stack.enter_context(redirect(stream))
                stack.callback(os.close, saved := os.dup(number))
                stack.callback(os.dup2, saved, number)
                os.dup2(stream.fileno(), number)
            ending = stack.enter_context(pytest.raises(SystemExit))
            app(["collect", *map(str, arguments)], prog_name="roclake")
        streams = [file.read_text() for file in files]
        return subprocess.CompletedProcess(arguments, ending.value.code, *streams)

    def collect_apart(self, *arguments, **options):
        process = self.start(*arguments, **options)
        out, err = process.communicate(timeout=100)
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    @property
    def profiler_calls(self):
        return [json.loads(line) for line in (self.folder / "calls").read_text().splitlines()]


def one(query):
    return roclake.sql(query).item()


def codes():
    return set(roclake.read_table("diagnostics")["code"])


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
