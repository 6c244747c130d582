"""An identity for a process to put in file names, so that others can tell when it has died."""

import hashlib
import os
import re
import secrets
from functools import cache
from pathlib import Path

IDENTITY = re.compile(r"([0-9a-f]{12})\.(\d{1,9})\.(\d+)")
_ABANDONED_AFTER = 24 * 3600


def current() -> str:
    return _identity(os.getpid())


@cache
def _identity(pid: int) -> str:
    return f"{_machine()}.{pid}.{_started(pid) or 0}"


def is_gone(name: str) -> bool:
    """Return True if the name holds the identity of a process of this machine that has ended."""
    identity = IDENTITY.search(name)
    if not identity or identity[1] != _machine():
        return False
    try:
        os.kill(int(identity[2]), 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return _started(int(identity[2])) not in (None, identity[3])


def is_abandoned(name: str, age: float) -> bool:
    return is_gone(name) or age > _ABANDONED_AFTER


@cache
def _machine() -> str:
    """Return an id that is shared by all processes with the same boot and PID namespace."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        text = f"{os.uname().nodename} {boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return secrets.token_hex(6)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _started(pid: int) -> str | None:
    """Return a process's start time, which tells it apart from others with a reused PID."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return None
    return "ended" if fields[0] in (b"Z", b"X") else fields[19].decode()
