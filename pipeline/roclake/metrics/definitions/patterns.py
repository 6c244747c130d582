"""Topics and globs, each of which stands for several metrics."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache

from roclake.errors import DefinitionError, did_you_mean
from roclake.metrics.catalogue import catalogue
from roclake.metrics.compiler.resolve import Resolver
from roclake.metrics.definitions.definition import ExpressionError
from roclake.metrics.hardware.naming import block_of
from roclake.metrics.language.parse import parse
from roclake.text import clipped

_GLOB = re.compile(r"\w*[*?][\w*?]*", re.ASCII)
_PER = re.compile(r"(.+?)(_per_(?:wave|cycle|second))?")
_REDUCED = re.compile(r"(.+)(_(?:sum|avr|min|max))")


@cache
def topics() -> Mapping[str, Sequence[str]]:
    """Return the metrics of each file of the catalogue, by the file's name."""
    members: dict[str, dict[str, None]] = {}
    for each in catalogue():
        if each.expression:
            members.setdefault(each.source.removeprefix("catalogue/"), {})[each.name] = None
    return {topic: tuple(names) for topic, names in members.items()}


def is_glob(text: str) -> bool:
    return bool(_GLOB.fullmatch(text))


def is_pattern(text: str, resolver: Resolver) -> bool:
    """Return whether this is a glob or a topic. A metric of that name, even `A*B`, comes first."""
    return (is_glob(text) or _split(text)[0] in topics()) and not resolver.knows(text)


def is_product(glob: str, resolver: Resolver) -> bool:
    """Return whether a text such as `A*B` is meant as an expression, and not as a glob."""
    try:
        parse(glob)
    except ExpressionError:
        return False
    factors = (part for part in glob.split("*") if part.isidentifier())
    return all(map(resolver.knows, factors)) or not matching(glob, resolver.names)


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """Return those of `names` that a pattern stands for.

    The suffixes that any name takes work too: `lds_per_wave` is each metric of `lds` for a wave,
    and `TCC_*_sum` includes the sum of each such counter.
    """
    (base, per), listed = _split(pattern), list(names)
    if is_glob(base):
        if reduced := _REDUCED.fullmatch(base):
            listed += [name + reduced[2] for name in listed if block_of(name)]
        found = [name for name in listed if fnmatchcase(name, base)]
    else:
        known = set(listed)
        found = [name for name in topics()[base] if name in known]
    return [name + per for name in dict.fromkeys(found)]


def _split(pattern: str) -> tuple[str, str]:
    match = _PER.fullmatch(pattern)
    return (match[1], match[2] or "") if match else (pattern, "")


def without_patterns(texts: Iterable[str], resolver: Resolver) -> list[str]:
    """Return the plain names. Refuse a glob that fits no name at all, and a misspelt topic."""
    names = []
    for text in texts:
        if not is_pattern(text, resolver):
            if text.islower() and not resolver.knows(text):
                _refuse_misspelt_topic(text, resolver)
            names.append(text)
        elif not matching(text, resolver.names):
            raise DefinitionError(
                f"no metric or counter fits {clipped(text)!r}: `roclake metrics` lists the names, "
                "in which case matters. To define a metric with -m, write NAME=EXPRESSION"
            )
    return names


def _refuse_misspelt_topic(text: str, resolver: Resolver) -> None:
    if did_you_mean(text, topics()) or not did_you_mean(text, resolver.names):
        raise DefinitionError(f"{resolver.unknown(text)}\nThe topics are {', '.join(topics())}.")
