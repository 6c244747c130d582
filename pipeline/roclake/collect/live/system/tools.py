"""Queries the installed tools, each in a subprocess because it may crash or hang.

Loading the HIP runtime in this process would also freeze the visible devices, change the last
error, and leave the children of a program that forks with a runtime that they cannot use.
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from roclake.text import clipped

TIMEOUT_SECONDS = 20.0
KFD = Path("/dev/kfd")

_LOAD_HIP = """
from hip import hip
_, version = hip.hipRuntimeGetVersion()
status, count = hip.hipGetDeviceCount()
print("loaded", version, 0 if int(status) else count)
"""
_PRINT_BUS_IDS = """
import ctypes, inspect
from hip import hip

status, count = hip.hipGetDeviceCount()
for device in range(0 if status else count):
    if "pciBusId" in inspect.signature(hip.hipDeviceGetPCIBusId).parameters:
        text = ctypes.create_string_buffer(32)
        (status,) = hip.hipDeviceGetPCIBusId(text, 32, device)
    else:
        status, text = hip.hipDeviceGetPCIBusId(32, device)
    if not status:
        print("device", device, bytes(text).partition(b"\\0")[0].decode())
"""
_BUS_ID = re.compile(r"(?im)^device (\d+) ([0-9a-f]+):([0-9a-f]+):([0-9a-f]+)\.[0-9a-f]+$")


class ToolFailed(Exception):
    """Raised with a one-line message that gives the cause."""


class _NonZeroExit(ToolFailed):
    """Raised when the program ran, but exited with a status other than 0."""


def profiler_versions(program: Path) -> dict[str, str]:
    """Return the fields of `rocprofv3 --version`, or none if it runs but has no such option."""
    try:
        text = _output(str(program), "--version")
    except _NonZeroExit:
        profiler_help(program)
        return {}
    return dict(re.findall(r"(?m)^\s*(\w+):[ \t]*(\S+)", text))


def profiler_help(program: Path) -> str:
    return _output(str(program), "--help")


def hip_python_version() -> str | None:
    try:
        return metadata.version("hip-python")
    except metadata.PackageNotFoundError:
        return None


def load_hip() -> tuple[str, int]:
    """Return the HIP runtime's version, and the number of GPUs that it sees."""
    match = re.search(r"(?m)^loaded (\d+) (\d+)$", _python_output(_LOAD_HIP))
    if match is None:
        raise ToolFailed("the HIP runtime did not report its version")
    number = int(match[1])
    return f"{number // 10**7}.{number // 10**5 % 100}.{number % 10**5}", int(match[2])


def hip_ordinals() -> dict[tuple[int, ...], int]:
    """Return the runtime's HIP device numbers, keyed by PCI domain, bus and device.

    An address that several partitions share is left out. So is everything if the query fails.
    """
    try:
        found = _BUS_ID.findall(_python_output(_PRINT_BUS_IDS)) if KFD.exists() else []
    except (ToolFailed, OSError):
        return {}
    addresses = {int(n): tuple(int(part, 16) for part in parts) for n, *parts in found}
    counts = Counter(addresses.values())
    return {address: ordinal for ordinal, address in addresses.items() if counts[address] == 1}


def _python_output(program: str) -> str:
    # -P stops a hip.py in the working folder from shadowing the package.
    return _output(sys.executable, "-P", "-c", program)


def _output(*command: str) -> str:
    # Without these variables, the child cannot write into the HIP log of a program being recorded.
    variables = {k: v for k, v in os.environ.items() if not k.startswith("AMD_LOG_")}
    # Output goes to a file, because a pipe stays open as long as any child of the program lives.
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                command,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            raise ToolFailed(error.strerror) from None
        try:
            status = process.wait(TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise ToolFailed(f"no answer in {TIMEOUT_SECONDS:g} s") from None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                # A process that is stuck in the driver survives even SIGKILL.
                with suppress(subprocess.TimeoutExpired):
                    process.wait(1)
        log.seek(0)
        text = log.read(2**20).decode(errors="replace")
    if status < 0:
        raise ToolFailed(f"it died of signal {-status}")
    if status:
        last_line = text.strip().rpartition("\n")[2]
        raise _NonZeroExit(clipped(last_line, 160) or f"exit status {status}")
    return text
