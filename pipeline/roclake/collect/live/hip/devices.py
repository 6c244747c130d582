"""Which HIP device number each GPU has, by the runtime's own word."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

KFD = Path("/dev/kfd")

# In a process of its own: starting the runtime here would fix the visible devices, change the
# last error, and leave a program that forks with a runtime that its children cannot use.
_PROBE = """
import ctypes, inspect, json
from hip import hip

def bus_id(device):
    if "pciBusId" in inspect.signature(hip.hipDeviceGetPCIBusId).parameters:
        text = ctypes.create_string_buffer(32)
        (status,) = hip.hipDeviceGetPCIBusId(text, 32, device)
    else:
        status, text = hip.hipDeviceGetPCIBusId(32, device)
    return "" if status else bytes(text).partition(b"\\0")[0].decode()

status, count = hip.hipGetDeviceCount()
print(json.dumps([bus_id(device) for device in range(0 if status else count)]))
"""
_BUS_ID = re.compile(r"([0-9a-f]+):([0-9a-f]+):([0-9a-f]+)\.[0-9a-f]+", re.IGNORECASE)


def hip_ordinals() -> dict[tuple[int, int, int], int]:
    """By PCI domain, bus and device. An address that several partitions share is left out."""
    if not KFD.exists():
        return {}
    quiet = {name: value for name, value in os.environ.items() if not name.startswith("AMD_LOG_")}
    try:
        probe = subprocess.run(
            [sys.executable, "-P", "-c", _PROBE],
            env=quiet,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
            check=True,
        )
        matches = [_BUS_ID.fullmatch(text) for text in json.loads(probe.stdout.splitlines()[-1])]
    except (OSError, subprocess.SubprocessError, ValueError, IndexError):
        return {}
    places = [m and (int(m[1], 16), int(m[2], 16), int(m[3], 16)) for m in matches]
    return {at: ordinal for ordinal, at in enumerate(places) if at and places.count(at) == 1}
