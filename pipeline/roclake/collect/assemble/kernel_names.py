"""Gives a kernel the same name whichever profiler recorded it."""

import re
import shutil
import subprocess
from collections.abc import Iterable

_DESCRIPTOR = re.compile(r"(\s*\[clone \.kd\]|\s*\(\.kd\)|\.kd)$")
_MANGLED = re.compile(r"_Z[\w.$]+")
# -i keeps std::string short, as the profiler's own demangler does.
_DEMANGLERS = (("llvm-cxxfilt",), ("c++filt", "-i"))


def plain_names(recorded: Iterable[str]) -> dict[str, str]:
    """Map each recorded name to its demangled form, without the descriptor suffix .kd."""
    names = {name: _DESCRIPTOR.sub("", name.strip()) or name for name in recorded}
    demangled = _demangle(sorted({name for name in names.values() if _MANGLED.fullmatch(name)}))
    return {name: demangled.get(bare, bare) for name, bare in names.items()}


def _demangle(symbols: list[str]) -> dict[str, str]:
    command = next((c for c in _DEMANGLERS if shutil.which(c[0])), None) if symbols else None
    if command is None:
        return {}
    try:
        done = subprocess.run(
            command,
            input="\n".join(symbols) + "\n",
            capture_output=True,
            text=True,
            timeout=60,
            check=True,
        )
        return dict(zip(symbols, done.stdout.splitlines(), strict=True))
    except (OSError, subprocess.SubprocessError, ValueError):
        return {}
