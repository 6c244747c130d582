"""Pass 1: parse text, with Lark, into a tree whose names are not yet resolved."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, cast

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from roclake.errors import did_you_mean
from roclake.metrics.definitions.definition import ExpressionError, Position
from roclake.metrics.language import limits, nodes
from roclake.metrics.language.dimensions import DIMENSIONS, Dim
from roclake.metrics.language.functions import FUNCTIONS
from roclake.text import clipped

REDUCTIONS: dict[str, nodes.Reduction] = {
    "sum": "sum",
    "avr": "avr",
    "avg": "avr",
    "min": "min",
    "max": "max",
}
_RESOLUTIONS = ("NONE", "LOW_RES", "HIGH_RES")
_USAGE = {
    "reduce": "reduce(e, sum|avr|min|max) or reduce(e, op, [DIMENSION_XCC, ...])",
    "select": "select(e, [DIMENSION_XCC=[0], DIMENSION_INSTANCE=[0,2,4:7]])",
    "accumulate": "accumulate(COUNTER, NONE|LOW_RES|HIGH_RES)",
    **{name: f"{name}({', '.join(f.parameters)}){f.hint}" for name, f in FUNCTIONS.items()},
}


@dataclass(frozen=True)
class _Dimension:
    dim: Dim
    indices: tuple[int, ...]
    at: Position


def _at(token: Token) -> Position:
    return token.line or 1, token.column or 1


def _one_of(word: str, at: Position | None, kind: str, choices: Collection[str]) -> str:
    if word not in choices:
        hint = did_you_mean(word, choices) or f"; use one of {', '.join(choices)}"
        raise ExpressionError(f"{clipped(word)} is not {kind}{hint}", at)
    return word


@v_args(inline=True)
class _Builder(Transformer[Token, nodes.Node]):
    def number(self, token: Token) -> nodes.Node:
        if not math.isfinite(float(token)):
            raise ExpressionError("this number is too large", _at(token))
        return nodes.Number(float(token), at=_at(token))

    def name(self, token: Token) -> nodes.Node:
        return nodes.Name(str(token), at=_at(token))

    def infix(self, left: nodes.Node, op: Token, right: nodes.Node) -> nodes.Node:
        return nodes.Apply(str(op), (left, right), at=_at(op))

    def negated(self, sign: Token, operand: nodes.Node) -> nodes.Node:
        return nodes.Apply("neg", (operand,), at=_at(sign))

    def span(self, *ends: Token) -> range:
        for end in ends:
            if not (end.isdigit() and len(end) < 10 and int(end) <= limits.INDEX):
                raise ExpressionError(f"an index is a whole number up to {limits.INDEX}", _at(end))
        if int(ends[0]) > int(ends[-1]):
            raise ExpressionError(f"the range {ends[0]}:{ends[1]} runs backwards", _at(ends[0]))
        return range(int(ends[0]), int(ends[-1]) + 1)

    def dimension(self, name: Token, *spans: range) -> _Dimension:
        if f"DIMENSION_{name.upper()}" in DIMENSIONS:
            hint = f"did you mean DIMENSION_{name.upper()}?"
            raise ExpressionError(f"{name} is not a dimension; {hint}", _at(name))
        dim = DIMENSIONS[_one_of(name, _at(name), "a dimension", DIMENSIONS)]
        return _Dimension(dim, tuple(sorted(set[int]().union(*set(spans)))), _at(name))

    def dimensions(self, *listed: _Dimension) -> list[_Dimension]:
        for place, item in enumerate(listed):
            if any(item.dim is earlier.dim for earlier in listed[:place]):
                raise ExpressionError(f"{item.dim} is named twice", item.at)
        return sorted(listed, key=lambda item: item.dim)

    def call(self, function: Token, *arguments: Any) -> nodes.Node:
        at = _at(function)
        if function in REDUCTIONS and function not in FUNCTIONS:
            raise ExpressionError(f"{function} is not a function; write reduce(e, {function})", at)
        match _one_of(str(function), at, "a function", _USAGE), arguments:
            case "reduce", (nodes.Node() as operand, nodes.Name() as op, *rest):
                reduction = REDUCTIONS[_one_of(op.name, op.at, "a reduction", REDUCTIONS)]
                match rest:
                    case []:
                        return nodes.Reduce(operand, reduction, at=at)
                    case [list(listed)] if not any(item.indices for item in listed):
                        over = frozenset(item.dim for item in listed)
                        return nodes.Reduce(operand, reduction, over, at=at)
            case "select", (nodes.Node() as operand, list(listed)):
                if all(item.indices for item in listed):
                    return nodes.Select(operand, tuple((i.dim, i.indices) for i in listed), at=at)
            case "accumulate", (nodes.Name() as counter, nodes.Name() as mode):
                resolution = _one_of(mode.name, mode.at, "a resolution", _RESOLUTIONS)
                return nodes.Accumulate(counter.name, resolution, at=counter.at)
            case name, _ if name in FUNCTIONS and len(arguments) == len(FUNCTIONS[name].parameters):
                if all(isinstance(argument, nodes.Node) for argument in arguments):
                    return nodes.Apply(name, arguments, at=at)
        raise ExpressionError(f"wrong arguments to {function}: write {_USAGE[function]}", at)


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("grammar.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", transformer=_Builder())


@lru_cache(maxsize=8192)
def parse(text: str) -> nodes.Node:
    if len(text) > limits.EXPRESSION_CHARACTERS:
        limit = limits.EXPRESSION_CHARACTERS
        raise ExpressionError(
            f"the expression is longer than the limit of {limit:,} characters", None
        )
    try:
        tree = cast(nodes.Node, _parser().parse(text))
    except UnexpectedInput as error:
        raise _syntax_fault(text, error) from None
    if tree.depth > limits.DEPTH:
        raise ExpressionError(f"the expression nests deeper than the limit of {limits.DEPTH}", None)
    return tree


def _syntax_fault(text: str, error: UnexpectedInput) -> ExpressionError:
    at = (error.line, error.column)
    if not isinstance(error, UnexpectedToken):
        return ExpressionError(f"unexpected character {text[error.pos_in_stream or 0]!r}", at)
    if error.token.type == "$END":
        code = re.sub(r"//.*", "", text).rstrip()
        if not code:
            return ExpressionError("the expression is empty", None)
        hint = ": a ')' is missing" if code.count("(") > code.count(")") else ""
        hint += "; // starts a comment, and / divides" if "//" in text else ""
        end = (code.count("\n") + 1, len(code.rpartition("\n")[2]) + 1)
        return ExpressionError(f"the expression ends too early{hint}", end)
    hint = ""
    if error.token == "[" and re.search(r"\w\s*$", text[: error.token.start_pos]):
        hint = "; to pick one instance, write select(COUNTER, [DIMENSION_INSTANCE=[0]])"
    if error.token.type == "COMPARISON" and "COMPARISON" not in error.accepts:
        is_chained = "PLUS" in error.accepts
        hint = "; comparisons do not chain, so write (a < b) * (b < c)" if is_chained else ""
    return ExpressionError(f"unexpected {clipped(str(error.token))!r}{hint}", at)
