"""Questions put to the installed tools, each in a process of its own that may crash or hang."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from roclake.text import clipped

SECONDS = 20.0

_LOAD_HIP = """
from hip import hip
_, version = hip.hipRuntimeGetVersion()
status, count = hip.hipGetDeviceCount()
print("loaded", version, 0 if int(status) else count)
"""


class ProbeFailed(Exception):
    """The message is the cause, in one line."""


class _Refused(ProbeFailed):
    """The program ran, and ended with a status other than 0."""


def profiler_version(program: Path) -> str | None:
    """None for a rocprofv3 that runs but has no --version."""
    try:
        text = _output(str(program), "--version")
    except _Refused:
        _output(str(program), "--help")
        return None
    match = re.search(r"(?im)^\s*version:\s*(\S+)", text) or re.search(r"(\d+(?:\.\d+)+)", text)
    return match[1] if match else None


def hip_python_version() -> str | None:
    try:
        return metadata.version("hip-python")
    except metadata.PackageNotFoundError:
        return None


def load_hip() -> tuple[str, int]:
    """The runtime's version, and how many GPUs it sees."""
    # With -P, a hip.py in the working folder is not taken for the package.
    match = re.search(r"(?m)^loaded (\d+) (\d+)$", _output(sys.executable, "-P", "-c", _LOAD_HIP))
    if match is None:
        raise ProbeFailed("it gave no version")
    number = int(match[1])
    return f"{number // 10**7}.{number // 10**5 % 100}.{number % 10**5}", int(match[2])


def _output(*command: str) -> str:
    # A file, since a pipe stays open for as long as any child of the program lives.
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )
        except OSError as error:
            raise ProbeFailed(error.strerror) from None
        try:
            status = process.wait(SECONDS)
        except subprocess.TimeoutExpired:
            raise ProbeFailed(f"no answer in {SECONDS:g} s") from None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                # A process that is stuck in the driver outlives even this signal.
                with suppress(subprocess.TimeoutExpired):
                    process.wait(1)
        log.seek(0)
        text = log.read(2**20).decode(errors="replace")
    if status < 0:
        raise ProbeFailed(f"it died of signal {-status}")
    if status:
        raise _Refused(clipped(text.strip().rpartition("\n")[2], 160) or f"exit status {status}")
    return text
