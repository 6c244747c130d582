"""Gives a kernel the same name whichever profiler recorded it."""

import re
import subprocess
from collections.abc import Iterable

from roclake.lake.diagnostics import Code, Diagnostics
from roclake.text import clipped, counted

_DESCRIPTOR = re.compile(r"(\s*\[clone \.kd\]|\s*\(\.kd\)|\.kd)$")
_MANGLED = re.compile(r"_Z[\w.$]+")
# -i keeps std::string short, as the profiler's own demangler does.
_DEMANGLERS = (("llvm-cxxfilt",), ("c++filt", "-i"))


def plain_names(recorded: Iterable[str], notes: Diagnostics) -> dict[str, str]:
    """Map each recorded name to its demangled form, without the descriptor suffix .kd."""
    names = {name: _DESCRIPTOR.sub("", name.strip()) or name for name in recorded}
    mangled = sorted({name for name in names.values() if _MANGLED.fullmatch(name)})
    demangled = _demangle(mangled, notes) if mangled else {}
    return {name: demangled.get(bare, bare) for name, bare in names.items()}


def _demangle(symbols: list[str], notes: Diagnostics) -> dict[str, str]:
    """Use the first demangler that works, and note any name that depends on which it is."""
    failures = []
    for command in _DEMANGLERS:
        try:
            plain = _run(command, symbols)
        except FileNotFoundError:
            failures.append(f"{command[0]} is not on PATH")
        except (OSError, subprocess.SubprocessError, ValueError):
            failures.append(f"{command[0]} failed")
        else:
            if unknown := [symbol for symbol in symbols if plain[symbol] == symbol]:
                message = f"{command[0]} cannot demangle {_some(unknown)}"
                notes.add(Code.NAMES_MAY_DIFFER, message, len(unknown))
            if lambdas := [name for name in plain.values() if "{lambda" in name]:
                message = f"{command[0]} spells the lambdas of {_some(lambdas)} unlike llvm-cxxfilt"
                notes.add(Code.NAMES_MAY_DIFFER, message, len(lambdas))
            return plain
    message = f"cannot demangle {_some(symbols)}: {', and '.join(failures)}"
    notes.add(Code.NAMES_MANGLED, message, len(symbols))
    return {}


def _run(command: tuple[str, ...], symbols: list[str]) -> dict[str, str]:
    lines = "\n".join(symbols) + "\n"
    printed = subprocess.check_output(
        command, input=lines, stderr=subprocess.DEVNULL, text=True, timeout=60
    )
    return dict(zip(symbols, printed.splitlines(), strict=True))


def _some(names: list[str]) -> str:
    return f"{counted(len(names), 'kernel name')} (such as {clipped(names[0])})"
