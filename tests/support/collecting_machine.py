"""`roclake collect` as a real process, with a stand-in for rocprofv3 and a synthetic sysfs."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import roclake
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
            "PYTHONPATH": str(STAND_IN.parents[1]),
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

    def add_profiler(self, version="7.0.0"):
        for path, text in {
            "bin/rocprofv3": f'#!/bin/sh\nexec "{sys.executable}" "{STAND_IN}" "$@"\n',
            ".info/version": version,
        }.items():
            (file := self.folder / "rocm" / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
            file.chmod(0o755)
        return self

    def start(self, *arguments, variables=None, **options):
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

    def collect(self, *arguments, **options):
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
