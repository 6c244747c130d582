"""Read and validate the rules for findings: the built-in ones and those in a user's files."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase
from importlib.resources import files
from pathlib import Path

from roclake.analyze.categories import is_category_rule
from roclake.analyze.findings import loads, occupancy
from roclake.errors import DefinitionError, did_you_mean
from roclake.metrics.compiler.resolve import Resolver
from roclake.metrics.definitions.files import NAME
from roclake.metrics.definitions.yaml_tree import Item, read_documents
from roclake.text import clipped, decode_text

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_CONDITION = re.compile(
    rf"\s*({NAME.pattern})\s*([<>]=?)\s*(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"
)
_KEYS = ("limiter", "when", "next", "priority", "unless", "show", "architectures")
_REQUIRED = _KEYS[:3]
_ROLE_KEYS = ("kind", "units", "wasted", "least_load")
_DEFAULT_PRIORITY = 100


@dataclass(frozen=True)
class Condition:
    metric: str
    comparison: str
    threshold: float

    def holds(self, value: float) -> bool:
        return bool(_COMPARISONS[self.comparison](value, self.threshold))


class Kind(StrEnum):
    """What a built-in rule is about, which decides how its finding is ranked."""

    UNIT = "unit"
    """A unit is near its limit."""
    WASTE = "waste"
    """Some units do work that a better access pattern would avoid."""
    IMBALANCE = "imbalance"
    """A part of the GPU is idle. The first condition's metric is the busiest over the mean."""
    REMAINDER = "remainder"
    """This explains the time only if no unit is near its limit."""
    NOTE = "note"
    """This is worth knowing, but is never the verdict."""


@dataclass(frozen=True)
class Role:
    """How a built-in rule's finding is ranked and bounded. A user's rule has no role."""

    kind: Kind
    units: tuple[str, ...]
    """The units that would have less to do without this limit."""
    wasted: str | None
    """The metric for the share of the time that the unit loses, if it is measured."""
    least_load: float
    """The rule does not hold if all of its units are known to have a lower load than this."""


@dataclass(frozen=True)
class Rule:
    """One rule. Its repr is hashed with each analysis, so renaming a field makes them all stale."""

    name: str
    source: str
    limiter: str
    when: tuple[Condition, ...]
    next_step: str
    priority: int
    unless: tuple[str, ...]
    """The rules that must have been tested and found not to hold."""
    show: tuple[str, ...]
    architectures: tuple[str, ...]
    role: Role | None = None

    @property
    def kind(self) -> Kind | None:
        return self.role.kind if self.role else None

    @property
    def metrics(self) -> list[str]:
        """The metrics that are needed to test this rule and to describe its finding."""
        context = [*loads.METRICS, *occupancy.METRICS] if self.role else []
        return list(dict.fromkeys([*(each.metric for each in self.when), *self.show, *context]))

    def applies_to(self, arch: str | None) -> bool:
        patterns = self.architectures
        return not arch or not patterns or any(fnmatchcase(arch, each) for each in patterns)


def read_rule_file(path: str) -> str:
    try:
        return decode_text(Path(path).read_bytes())
    except OSError as error:
        raise DefinitionError(f"{path}: cannot read rules: {error.strerror}") from None


def load_rules(paths: Sequence[str], texts: Sequence[str] = ()) -> tuple[Rule, ...]:
    """Return the rules in priority order. A later file replaces any rule of the same name.

    `texts` are the contents of the files at `paths`, which an analysis stores.
    """
    built_in = files(__package__).joinpath("rules.yaml").read_bytes()
    rules = _parse_rules(built_in, "the built-in rules", built_in=True)
    for path, text in zip(paths, texts, strict=True):
        rules |= _parse_rules(text.encode(), path)
    ordered: dict[str, Rule] = {}
    for rule in sorted(rules.values(), key=lambda rule: rule.priority):
        for name in rule.unless:
            place = f"{rule.source}: rule {rule.name}: in unless, {name}"
            if name not in rules:
                raise DefinitionError(f"{place} is not a rule{did_you_mean(name, rules)}")
            if name not in ordered:
                raise DefinitionError(f"{place} must have a lower priority number")
        ordered[rule.name] = rule
    return tuple(ordered.values())


def check_rules(rules: Sequence[Rule], resolver: Resolver) -> None:
    """Raise DefinitionError if a rule uses a metric that is not defined."""
    for rule in rules:
        for name in rule.metrics:
            if not resolver.knows(name):
                raise DefinitionError(f"{rule.source}: rule {rule.name}: {resolver.unknown(name)}")


def _parse_rules(data: bytes, source: str, *, built_in: bool = False) -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    has_categories = False
    for document in read_documents(data, source):
        if document.kind != "mapping":
            raise DefinitionError(
                f"{source}, line {document.line}: expected rules, each under its name"
            )
        for name, body in document.pairs():
            if is_category_rule(body):
                has_categories = True
                continue
            rule = _parse_rule(name, body, source, built_in)
            if rules.setdefault(rule.name, rule) is not rule:
                raise DefinitionError(f"{rule.source}: rule {rule.name} is a duplicate")
    if not (rules or has_categories):
        raise DefinitionError(f"{source}: the file holds no rules")
    return rules


def _parse_rule(name: Item, body: Item, source: str, built_in: bool) -> Rule:
    def error(item: Item, message: str) -> DefinitionError:
        return DefinitionError(f"{source}, line {item.line}: rule {clipped(name.text)}: {message}")

    def text_items(key: str) -> list[Item]:
        item = fields.get(key, Item(0, "list"))
        items = item.children if item.kind == "list" else [item]
        if any(each.kind != "text" or not each.text.strip() for each in items):
            raise error(item, f"{key} must be text, or a list of texts")
        return items

    def strings(key: str) -> tuple[str, ...]:
        return tuple(each.text.strip() for each in text_items(key))

    def condition(item: Item) -> Condition:
        if not (match := _CONDITION.fullmatch(item.text)):
            raise error(item, f"{clipped(item.text)!r} is not a condition such as L2CacheHit < 50")
        return Condition(match[1], match[2], float(match[3]))

    fields: dict[str, Item] = {}
    for key, value in body.pairs() if body.kind == "mapping" else ():
        if (word := key.text.strip().lower()) in fields:
            raise error(key, f"{clipped(key.text)} is given twice")
        if word not in _KEYS + _ROLE_KEYS * built_in:
            raise error(key, f"{clipped(key.text)} is not a key{did_you_mean(word, _KEYS)}")
        fields[word] = value
    if not built_in and (missing := [key for key in _REQUIRED if not text_items(key)]):
        raise error(name, f"it lacks {', '.join(missing)}")
    for item in text_items("architectures"):
        if not item.text.strip().startswith(("gfx", "*")):
            raise error(
                item, f"{clipped(item.text)} is not an architecture such as gfx942 or gfx9*"
            )
    priority = "".join(strings("priority")) or str(_DEFAULT_PRIORITY)
    if not re.fullmatch(r"-?\d{1,9}", priority):
        raise error(fields["priority"], "priority must be a whole number")
    role = None
    if built_in:
        kind, wasted, least = ("".join(strings(key)) for key in ("kind", "wasted", "least_load"))
        role = Role(Kind(kind), strings("units"), wasted or None, float(least or 0))
    return Rule(
        name=name.text,
        source=f"{source}, line {name.line}",
        limiter=" ".join(strings("limiter")),
        when=tuple(map(condition, text_items("when"))),
        next_step=" ".join(strings("next")),
        priority=int(priority),
        unless=strings("unless"),
        show=strings("show"),
        architectures=strings("architectures"),
        role=role,
    )
