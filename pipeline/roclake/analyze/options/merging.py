"""Merging the options that are given with those of a run's earlier analysis."""

import shlex
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from roclake.agents import AgentOverrides
from roclake.analyze.categories import load_categories
from roclake.analyze.findings.rules import load_rules
from roclake.analyze.options.definitions import decode_definitions, defined_names
from roclake.analyze.plan.request import Request, read_metric_options
from roclake.lake.commit.analysis_options import AnalysisOptions
from roclake.metrics.compiler.resolve import Resolver
from roclake.metrics.definitions.definition import Definition, ExpressionError, Layer
from roclake.metrics.definitions.library import Library
from roclake.metrics.language import nodes
from roclake.metrics.language.parse import parse
from roclake.text import listing

_FLAGS = {
    "metrics": "-m",
    "definition_files": "--definitions",
    "rule_files": "--rules",
    "arch": "--arch",
    "properties": "--property",
    "prefer_pass": "--prefer-pass",
}
_DEPENDENT_FIELDS = {
    "metrics": "only",
    "definition_files": "definitions",
    "rule_files": "rule_texts",
}
EVERY_OPTION = frozenset({*_FLAGS, *_DEPENDENT_FIELDS.values()})


def given_options(options: AnalysisOptions, also: Iterable[str]) -> frozenset[str]:
    """Return the fields that replace a run's own: those with a value, and `also`."""
    given = {name for name in _FLAGS if getattr(options, name)} | set(also)
    if options.only:
        given.add("rule_files")  # Rules of an earlier analysis would add metrics and findings.
    return frozenset(given | {_DEPENDENT_FIELDS[name] for name in given & _DEPENDENT_FIELDS.keys()})


def merge_options(
    new: AnalysisOptions, given: Collection[str], earlier: AnalysisOptions
) -> AnalysisOptions:
    merged = replace(new, **{name: getattr(earlier, name) for name in EVERY_OPTION - set(given)})
    if "definitions" in given and "metrics" not in given:
        metrics = _still_defined(merged, defined_names(earlier))
        merged = replace(merged, metrics=metrics, only=merged.only and bool(metrics))
    return merged


def _still_defined(options: AnalysisOptions, earlier: Iterable[str]) -> tuple[str, ...]:
    """Leave out each -m that needs a name which only the replaced definitions had."""
    stored = decode_definitions(options.definitions)
    texts = {text: read_metric_options([text]) for text in options.metrics}
    inline = [each for _, defined in texts.values() for each in defined]
    before = Resolver(Library(inline), None, elsewhere=list(earlier))
    while True:
        now = Resolver(
            Library([*stored, *(d for _, defined in texts.values() for d in defined)]), None
        )
        broken = [
            text
            for text, (names, defined) in texts.items()
            if any(before.knows(n) and not now.knows(n) for n in (*names, *_names_used(defined)))
        ]
        if not broken:
            return tuple(texts)
        del texts[broken[0]]


def request_of(options: AnalysisOptions, given: Collection[str]) -> Request:
    names, inline = read_metric_options(options.metrics)
    stored = decode_definitions(options.definitions)
    has_rules = options.rule_files or not options.only
    rules = load_rules(options.rule_files, options.rule_texts) if has_rules else ()
    kept: set[str] = set()
    if "metrics" not in given:
        kept.update(names, _names_used(inline))
    if "definitions" not in given:
        kept.update(set(_names_used(stored)) - set(names))
    if "rule_files" not in given and options.rule_files:
        kept.update({name for rule in rules for name in rule.metrics} - set(names))
    properties = dict(each.split("=", 1) for each in options.properties)
    overrides = AgentOverrides.checked(options.arch, properties)
    categories = load_categories(options.rule_files, options.rule_texts)
    asked = tuple(names), options.only, overrides, options.prefer_pass, rules
    return Request(Library([*stored, *inline]), *asked, categories, kept_names=frozenset(kept))


def _names_used(definitions: Iterable[Definition]) -> Iterator[str]:
    for definition in definitions:
        with suppress(ExpressionError):  # Compiling reports it, with its place.
            found = nodes.walk(parse(definition.expression or "0"))
            yield from (n.name for n in found if isinstance(n, nodes.Name | nodes.Accumulate))


def describe_kept(merged: AnalysisOptions, given: Collection[str]) -> list[str]:
    kept = _as_flags(merged, [name for name in _FLAGS if name not in given])
    if merged.only and "only" not in given:
        kept.append("--only")
    stored = [] if "definitions" in given else decode_definitions(merged.definitions)
    if in_python := [each.name for each in stored if each.layer is Layer.INLINE]:
        kept.append(f"the definitions of {listing(in_python)}")
    return kept


def describe_dropped(merged: AnalysisOptions, earlier: AnalysisOptions) -> list[str]:
    if earlier.state == "damaged":
        return ["any options, which could not be read"]
    remaining, defined = set(_as_flags(merged, _FLAGS)), set(defined_names(merged))
    dropped = [flag for flag in _as_flags(earlier, _FLAGS) if flag not in remaining]
    undefined = [name for name in defined_names(earlier) if name not in defined]
    if undefined:
        dropped.append(f"the definitions of {listing(undefined, 20)}")
    if earlier.state == "read" and merged.only and not earlier.only:
        dropped.append("the metrics and findings that --only leaves out")
    return dropped


def _as_flags(options: AnalysisOptions, fields: Iterable[str]) -> list[str]:
    """Return these options as they would be typed on the command line."""
    values = options.columns() | {"arch": [options.arch] if options.arch else []}
    return [f"{_FLAGS[name]} {shlex.quote(value)}" for name in fields for value in values[name]]
