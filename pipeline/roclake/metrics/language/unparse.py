"""Turning a tree back into text, with every metric in it expanded."""

import hashlib
from collections.abc import Callable

from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import Indices
from roclake.metrics.language.functions import COMPARISONS
from roclake.text import clipped

_PRECEDENCE = {**dict.fromkeys(COMPARISONS, 0), "+": 1, "-": 1, "*": 2, "/": 2}
_ATOM = 3

_Text = tuple[str, int]
"""Some text, and the precedence of its outermost operator."""


def unparse(node: nodes.Node) -> str:
    return nodes.bottom_up(_step)(node)[0]


def formula_hash(node: nodes.Node) -> str:
    """Return a hash that follows the formula and the metrics in it, but not spacing or comments."""
    return hashlib.sha256(unparse(node).encode()).hexdigest()[:12]


def _step(node: nodes.Node, recurse: Callable[[nodes.Node], _Text]) -> _Text:
    def text(child: nodes.Node, least_precedence: int = 0) -> str:
        written, precedence = recurse(child)
        return f"({written})" if precedence < least_precedence else written

    match node:
        case nodes.Named(operand):
            return recurse(operand)
        case nodes.Apply(op, (left, right)) if op in _PRECEDENCE:
            precedence = _PRECEDENCE[op]
            # Comparisons do not chain, so one on the left needs brackets too.
            return f"{text(left, precedence or 1)} {op} {text(right, precedence + 1)}", precedence
        case nodes.Apply("neg", (operand,)):
            return f"-{text(operand, _ATOM)}", _ATOM
        case nodes.Apply(op, operands):
            return f"{op}({', '.join(map(text, operands))})", _ATOM
        case nodes.Reduce(operand, op, over):
            dims = f", [{', '.join(map(str, sorted(over)))}]" if over else ""
            return f"reduce({text(operand)}, {op}{dims})", _ATOM
        case nodes.Select(operand, where):
            return _select(text(operand), where), _ATOM
        case nodes.FirstOf(alternatives):
            return f"first_of({', '.join(map(text, alternatives))})", _ATOM
    return _leaf(node), _ATOM


def _leaf(node: nodes.Node) -> str:
    match node:
        case nodes.Number(value):
            return repr(value).removesuffix(".0")
        case nodes.Counter(name, resolution, where):
            text = f"accumulate({name}, {resolution})" if resolution else name
            return _select(text, where) if where else text
        case nodes.Property(name) | nodes.Fact(name) | nodes.Absent(name):
            return name
        case nodes.Samples(name, selected=selected):
            return f"{name}[{_positions(selected)}]" if selected else name
        case nodes.Duration():
            return nodes.DURATION
    raise TypeError(f"{type(node).__name__} has no text")


def _positions(selected: tuple[int, ...]) -> str:
    is_range = len(selected) > 2 and selected[-1] - selected[0] + 1 == len(selected)
    listed = ",".join(map(str, selected))
    return (
        f"positions {selected[0]}:{selected[-1]}"
        if is_range
        else f"positions {clipped(listed, 20)}"
    )


def _select(operand: str, where: Indices) -> str:
    chosen = ", ".join(f"{dim}=[{','.join(map(str, indices))}]" for dim, indices in where)
    return f"select({operand}, [{chosen}])"
