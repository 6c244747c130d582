"""Checks the arguments of a public function against its annotations."""

import functools
import inspect
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from numbers import Integral, Number
from os import PathLike
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

from roclake.errors import ArgumentTypeError

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_TYPE_NAMES = {
    str: "a string",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    NoneType: "None",
    PathLike: "a path",
    Callable: "a function",
}


def type_checked(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Make a function raise ArgumentTypeError, naming the argument, if one has the wrong type."""
    parameters = inspect.signature(function).parameters
    positional = [p for p in parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
    var_keyword = next((p for p in parameters.values() if p.kind is p.VAR_KEYWORD), None)

    def checked(name: str, parameter: inspect.Parameter | None, value: object) -> object:
        if parameter is None or parameter.annotation is parameter.empty:
            return value
        try:
            return _conform(value, parameter.annotation)
        except _Mismatch:
            raise ArgumentTypeError(
                f"{function.__qualname__}: {name} must be {_describe(parameter.annotation)}, "
                f"not {type(value).__name__} {' '.join(reprlib.repr(value).split())}"
            ) from None

    @functools.wraps(function)
    def wrapper(*arguments: Any, **named: Any) -> _Result:
        listed: Any = [checked(p.name, p, v) for p, v in zip(positional, arguments, strict=False)]
        keywords: Any = {k: checked(k, parameters.get(k, var_keyword), v) for k, v in named.items()}
        return function(*listed, *arguments[len(listed) :], **keywords)

    return wrapper


class _Mismatch(Exception):
    """A value does not have the annotated type."""


def _conform(value: Any, annotation: Any) -> Any:
    """Return the value in the annotated type, or raise `_Mismatch`.

    Collections become lists, and numbers such as NumPy's become Python's own.
    """
    kind, inner = get_origin(annotation) or annotation, get_args(annotation)
    is_collection = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    if type(value) is annotation:
        return value
    if kind in (Union, UnionType):
        for option in inner:
            with suppress(_Mismatch):
                return _conform(value, option)
    elif kind is Literal:
        return _conform(value, str)  # The function has its own message for an unknown choice.
    elif kind in (Iterable, Sequence):
        item = inner[0]
        return [_conform(v, item) for v in value] if is_collection else _conform(value, item)
    elif kind is tuple:
        if is_collection and len(items := list(value)) == len(inner):
            return tuple(map(_conform, items, inner))
    elif kind is Mapping:
        if isinstance(value, Mapping):
            return {_conform(k, inner[0]): _conform(v, inner[1]) for k, v in value.items()}
    elif kind is bool:
        if not is_collection and value in (True, False, None):
            return value if value is None else bool(value)
    elif kind in (int, float):
        is_number = isinstance(value, Number) and not isinstance(value, bool | complex)
        if is_number and (isinstance(value, Integral) or (kind is int and value % 1 == 0)):
            return int(value)
        if is_number and kind is float:
            return float(value)
    elif isinstance(value, kind):
        return value
    raise _Mismatch


def _describe(annotation: Any) -> str:
    kind, inner = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Union, UnionType):
        return " or ".join(map(_describe, inner))
    if kind is Literal:
        return " or ".join(map(repr, inner))
    if kind in (Iterable, Sequence):
        return f"a list, each item {_describe(inner[0])}"
    if kind is tuple:
        return f"a pair, each item {_describe(inner[0])}"
    if kind is Mapping:
        return f"a dict, each value {_describe(inner[1])}"
    return _TYPE_NAMES.get(kind) or f"a {kind.__name__}"
