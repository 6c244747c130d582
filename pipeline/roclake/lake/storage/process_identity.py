"""Naming a process in what it leaves behind, so that a later one can tell that it has died."""

import hashlib
import os
import re
import secrets
from functools import cache
from pathlib import Path

_OWNER = re.compile(r"([0-9a-f]{12})\.(\d{1,9})\.(\d+)")
_ABANDONED_AFTER = 24 * 3600


def current() -> str:
    pid = os.getpid()
    return f"{_machine()}.{pid}.{_started(pid) or 0}"


def is_gone(name: str) -> bool:
    """Whether the name holds an owner that has surely ended. Another machine's never has."""
    owner = _OWNER.search(name)
    if not owner or owner[1] != _machine():
        return False
    try:
        os.kill(int(owner[2]), 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return _started(int(owner[2])) not in (None, owner[3])


def is_abandoned(name: str, age: float) -> bool:
    return is_gone(name) or age > _ABANDONED_AFTER


@cache
def _machine() -> str:
    """The same for processes that see each other's ids."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        text = f"{os.uname().nodename} {boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return secrets.token_hex(6)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _started(pid: int) -> str | None:
    """Ids are used again, so the start time is part of the name."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return None
    return "ended" if fields[0] in (b"Z", b"X") else fields[19].decode()
