"""The metric language worked out record by record, sharing no code with roclake.

A value is a dict from a place to a number or None. A place is a frozenset of (dimension, index),
without the dimensions of extent 1, so a scalar has the one empty place.
"""

import itertools
import math
import operator
import re
from statistics import fmean

import yaml

NOWHERE = frozenset()
POSITION = "POSITION"
"""The one axis of SQ on gfx11 and gfx12, whose records lie along these in no known order:"""
UNORDERED = {"WGP", "SHADER_ENGINE", "SHADER_ARRAY"}

ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / b if b else 0.0,
    "ratio": lambda a, b: a / b if b else None,
    "min": min,
    "max": max,
    "abs": abs,
    "negate": operator.neg,
    "floor": lambda a: float(math.floor(a)),
    "ceil": lambda a: float(math.ceil(a)),
    "where": lambda condition, a, b: None if condition is None else a if condition else b,
    "<": lambda a, b: float(a < b),
    "<=": lambda a, b: float(a <= b),
    ">": lambda a, b: float(a > b),
    ">=": lambda a, b: float(a >= b),
    "==": lambda a, b: float(a == b),
    "!=": lambda a, b: float(a != b),
}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
STEPS = ("floor", "ceil", "where", *COMPARISONS)
LAUNCH_FACTS = {"grid_size", "workgroup_size"}
REDUCTIONS = {"sum": sum, "avr": fmean, "avg": fmean, "min": min, "max": max}


class ShapeError(Exception):
    """The expression does not fit the counters' dimensions."""


class NoInput(Exception):
    """No dispatch of a kernel has some input."""


def read_definitions(path):
    """{arch: {name: expression, or None for a hardware counter}} from either SDK layout."""
    document = yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    if "rocprofiler-sdk" in document:
        entries = [
            (counter["name"], body["architectures"], body)
            for counter in document["rocprofiler-sdk"]["counters"]
            for body in counter["definitions"]
        ]
    else:
        entries = [
            (name, archs.split("/"), body)
            for name, counter in document.items()
            if name != "schema-version"
            for archs, body in counter["architectures"].items()
        ]
    table = {}
    for name, archs, body in entries:
        for arch in archs:
            table.setdefault(arch, {})[name] = body.get("expression") or None
    return table


class Parser:
    """Text to nested tuples, with the metrics in `definitions` written out."""

    def __init__(self, text, definitions, properties):
        self.definitions, self.properties = definitions, properties
        bare = re.sub(r"//[^\r\n]*", "", str(text))
        self.tokens = re.findall(r"[A-Za-z_]\w*|[\d.]+(?:[eE][-+]?\d+)?|[<>=!]=|\S", bare)

    def take(self, *wanted):
        return self.tokens.pop(0) if self.tokens and self.tokens[0] in wanted else None

    def need(self, wanted):
        if not self.take(wanted):
            raise SyntaxError(f"expected {wanted} before {self.tokens}")

    def several(self, one, closing):
        items = [one()]
        while self.take(","):
            items.append(one())
        self.need(closing)
        return items

    def comparison(self):
        tree = self.sum()
        sign = self.take(*COMPARISONS)
        return (sign, tree, self.sum()) if sign else tree

    def sum(self):
        tree = self.product()
        while sign := self.take("+", "-"):
            tree = (sign, tree, self.product())
        return tree

    def product(self):
        tree = self.factor()
        while sign := self.take("*", "/"):
            tree = (sign, tree, self.factor())
        return tree

    def factor(self):
        token = self.tokens.pop(0)
        if token == "-":
            return ("negate", self.factor())
        if token == "(":
            tree = self.comparison()
            self.need(")")
            return tree
        if token[0] in "0123456789.":
            return ("number", float(token))
        if self.take("("):
            return self.call(token)
        if self.definitions.get(token):
            return parse(self.definitions[token], self.definitions, self.properties)
        if token in self.properties:
            return ("number", float(self.properties[token]))
        return ("input", token)

    def call(self, function):
        if function == "accumulate":
            counter, resolution = self.several(lambda: self.tokens.pop(0), ")")
            return ("input", f"accumulate({counter}, {resolution})")
        if function not in ("reduce", "select"):
            return (function, *self.several(self.comparison, ")"))
        operand = self.comparison()
        self.need(",")
        if function == "select":
            self.need("[")
            tree = ("select", operand, dict(self.several(self.choice, "]")))
        else:
            how, named = self.tokens.pop(0), None
            if self.take(","):
                self.need("[")
                named = set(self.several(self.dimension, "]"))
            tree = ("reduce", operand, how, named)
        self.need(")")
        return tree

    def dimension(self):
        return self.tokens.pop(0).removeprefix("DIMENSION_")

    def choice(self):
        dimension = self.dimension()
        self.need("=")
        self.need("[")
        return dimension, set().union(*self.several(self.indices, "]"))

    def indices(self):
        first = int(self.tokens.pop(0))
        return range(first, (int(self.tokens.pop(0)) if self.take(":") else first) + 1)


def parse(text, definitions=None, properties=None):
    parser = Parser(text, definitions or {}, properties or {})
    tree = parser.comparison()
    if parser.tokens:
        raise SyntaxError(f"left over: {parser.tokens}")
    return tree


def operands(tree):
    return [part for part in tree[1:] if isinstance(part, tuple)]


def inputs(tree):
    return {tree[1]} if tree[0] == "input" else set().union(*map(inputs, operands(tree)))


def placed(values, extents):
    """Records in row-major order, as a value."""
    axes = [[(name, i) for i in range(n)] for name, n in extents.items() if n > 1]
    places = map(frozenset, itertools.product(*axes))
    return dict(zip(places, map(float, values), strict=True))


def axes_of(value):
    axes = {}
    for dimension, index in itertools.chain.from_iterable(value):
        axes.setdefault(dimension, set()).add(index)
    return axes


def without(place, dimensions):
    return frozenset(pair for pair in place if pair[0] not in dimensions)


def combine(function, values):
    shapes = [axes_of(value) for value in values]
    widest = max(shapes, key=len)
    if any(widest.get(name) != indices for shape in shapes for name, indices in shape.items()):
        raise ShapeError(f"{shapes} do not align")
    result = {}
    for place in values[shapes.index(widest)]:
        numbers = [
            value[without(place, widest.keys() - shape.keys())]
            for value, shape in zip(values, shapes, strict=True)
        ]
        is_null = None in numbers and function is not ARITHMETIC["where"]
        result[place] = None if is_null else function(*numbers)
    return result


def labelled_axes(value, named):
    axes = axes_of(value)
    if POSITION in axes and UNORDERED.intersection(named):
        raise ShapeError("the records have no coordinates")
    return axes


def reduce(value, how, named=None):
    removed = axes_of(value).keys()
    if named is not None and not (POSITION in removed and named >= UNORDERED):
        removed = labelled_axes(value, named).keys() & named
    groups = {}
    for place, number in value.items():
        groups.setdefault(without(place, removed), []).extend([] if number is None else [number])
    return {place: REDUCTIONS[how](group) if group else None for place, group in groups.items()}


def single(choices):
    return {dimension for dimension, indices in choices.items() if len(indices) == 1}


def select(value, choices):
    axes = labelled_axes(value, choices)
    for dimension, indices in choices.items():
        if not indices <= axes.get(dimension, {0}):
            raise ShapeError(f"{dimension} lacks one of {indices}")
    return {
        without(place, single(choices)): number
        for place, number in value.items()
        if all(index in choices.get(dimension, {index}) for dimension, index in place)
    }


def apply(tree, values):
    if tree[0] == "reduce":
        return reduce(values[0], *tree[2:])
    if tree[0] == "select":
        return select(values[0], tree[2])
    return combine(ARITHMETIC[tree[0]], values)


def evaluate(tree, dispatch):
    """`dispatch` maps each input's name to its value."""
    if tree[0] == "number":
        return {NOWHERE: tree[1]}
    if tree[0] == "input":
        return dispatch[tree[1]]
    return apply(tree, [evaluate(each, dispatch) for each in operands(tree)])


def is_linear(tree, dispatch, pinned=NOWHERE):
    """True for a scalar, and where counters are only added up and scaled by scalars.

    `pinned` are the dimensions of which an enclosing select keeps one index.
    """

    def spread(part):
        return axes_of(evaluate(part, dispatch)).keys() - pinned

    kind, parts = tree[0], operands(tree)
    if kind == "input" or not spread(tree):
        return True
    if kind == "select":
        return is_linear(tree[1], dispatch, pinned | single(tree[2]))
    if kind == "reduce":
        removed = axes_of(evaluate(tree[1], dispatch)).keys() & tree[3]
        is_extreme = removed and tree[2] in ("min", "max")
        return not is_extreme and is_linear(tree[1], dispatch, pinned - removed)
    if kind in ("abs", "min", "max", *STEPS) or (kind == "*" and all(map(spread, parts))):
        return False
    if kind in ("/", "ratio") and spread(parts[1]):
        return False
    return all(is_linear(part, dispatch, pinned) for part in parts)


def total(value):
    return reduce(value, "sum")[NOWHERE]


def has_ratio(tree):
    divides = tree[0] in ("/", "ratio") and inputs(tree[2])
    return bool(divides) or any(map(has_ratio, operands(tree)))


def has_step(tree):
    return tree[0] in STEPS or any(map(has_step, operands(tree)))


def evaluate_kernel(tree, dispatches, example, pinned=NOWHERE):
    """The formula on the means of its reduced inputs, each over the dispatches that have it.

    `example` is a dispatch with every input, for their shapes. Raises NoInput where none has one.
    """
    kind, is_input = tree[0], tree[0] == "input"
    if kind == "number":
        return {NOWHERE: tree[1]}
    if kind == "select":
        pinned |= single(tree[2])
    if kind == "reduce":
        removed = axes_of(evaluate(tree[1], example)).keys() - axes_of(evaluate(tree, example))
        pinned -= removed
        # A sum of a linear formula is that formula of its counters' sums.
        distributes = tree[2] not in ("min", "max") and is_linear(tree[1], example, pinned)
        is_input = removed and not distributes and not has_ratio(tree)
    if has_step(tree) and inputs(tree) and inputs(tree) <= LAUNCH_FACTS:
        known = [n for each in dispatches if (n := evaluate(tree, each)[NOWHERE]) is not None]
        return {NOWHERE: fmean(known) if known else None}
    if not is_input:
        parts = operands(tree)
        return apply(tree, [evaluate_kernel(part, dispatches, example, pinned) for part in parts])
    values = [evaluate(tree, each) for each in dispatches if inputs(tree) <= each.keys()]
    if not values:
        raise NoInput
    return combine(lambda *numbers: fmean(numbers), values)


def gather(names, passes):
    """One dispatch's inputs, their basis and their pass; `passes` are in order of preference."""
    for index, recorded in enumerate(passes):
        if recorded and names <= recorded.keys():
            return recorded, "exact", index
    merged = {name: value for recorded in reversed(passes) for name, value in recorded.items()}
    return merged, "cross_pass" if names <= merged.keys() else None, None
