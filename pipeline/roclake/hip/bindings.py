"""Loads hip-python on first use, and parses the C declarations that it ships."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

_FUNCTION = re.compile(r"^cdef ([\w *]+?) ?\b(hip\w+)\((.*?)\)", re.MULTILINE)
_TYPEDEF = re.compile(r"^ +ctypedef ([\w *]+?) ?\b(\w+)$", re.MULTILINE)
_CALLBACK = re.compile(r"^ +ctypedef .*?\(\*(\w+)\)", re.MULTILINE)
_STRUCT = re.compile(r"^    c(?:type)?def struct (\w+).*:\n((?:        .*\n)+)", re.MULTILINE)
_VARIABLE = re.compile(r"\s*(.+?) ?\b(\w+)(?: \"\w+\")?((?:\[\d*\])*)\s*")


@dataclass(frozen=True)
class Variable:
    """A function's parameter or a struct's field."""

    name: str
    type: str


@dataclass(frozen=True)
class Prototype:
    returns: str
    parameters: tuple[Variable, ...]


@dataclass(frozen=True)
class Declarations:
    functions: Mapping[str, Prototype]
    structs: Mapping[str, tuple[Variable, ...]]
    typedefs: Mapping[str, str]

    def resolve(self, type: str) -> str:
        """Return the type with its typedefs resolved and without a leading const."""
        type = type.removeprefix("const ")
        while type in self.typedefs:
            type = self.typedefs[type].removeprefix("const ")
        return type


@cache
def hip_module() -> ModuleType | None:
    """Return hip-python's `hip.hip`, or None if it is not installed. It needs no HIP runtime."""
    try:
        module: ModuleType = import_module("hip").hip
    except (ImportError, AttributeError):
        return None
    return module


@cache
def declarations() -> Declarations:
    """Return what hip-python's Cython header declares, or nothing if it is not installed."""
    module = hip_module()
    if module is None or module.__file__ is None:
        return Declarations({}, {}, {})
    headers = [Path(module.__file__).with_name(name) for name in ("cyhip.pxd", "chip.pxd")]
    text = next((path.read_text("utf-8") for path in headers if path.exists()), "")
    structs = {name: _variables(body.splitlines()) for name, body in _STRUCT.findall(text)}
    return Declarations(
        {
            name: Prototype(_normalise(returns), _variables(parameters.split(",")))
            for returns, name, parameters in _FUNCTION.findall(text)
        },
        {name: fields for name, fields in structs.items() if fields},
        {name: _normalise(type) for type, name in _TYPEDEF.findall(text) if type != name}
        | dict.fromkeys(_CALLBACK.findall(text), "void*"),
    )


def _variables(texts: list[str]) -> tuple[Variable, ...]:
    matches = filter(None, map(_VARIABLE.fullmatch, texts))
    return tuple(Variable(m[2], _normalise(m[1]) + m[3]) for m in matches if m[1].strip())


def _normalise(type: str) -> str:
    return type.strip().replace(" *", "*")
