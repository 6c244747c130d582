"""What the user asks of a run."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from roclake.agents import AgentOverrides
from roclake.analyze.categories import CategoryRule
from roclake.analyze.findings.rules import Rule
from roclake.errors import UsageError
from roclake.metrics.definitions.definition import Definition, Layer
from roclake.metrics.definitions.files import NAME
from roclake.metrics.definitions.library import Library
from roclake.metrics.definitions.patterns import is_glob
from roclake.text import clipped

_ASSIGNMENT = re.compile(rf"\s*({NAME.pattern})\s*=(?!=)(.*)", re.DOTALL)


@dataclass(frozen=True)
class Request:
    library: Library
    metrics: tuple[str, ...] = ()
    """The metrics or counters that were asked for. Compiling expands any topics and globs."""
    only: bool = False
    overrides: AgentOverrides = field(default_factory=AgentOverrides)
    prefer_pass: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()
    """The metrics that these rules test are computed too."""
    categories: tuple[CategoryRule, ...] = ()
    """The user's own, which come before the built-in ones."""
    kept_names: frozenset[str] = frozenset()
    """The names in options that are kept from an earlier analysis. They were checked then, perhaps
    against other runs, so one that does not fit this run is unavailable, and not an error."""


def read_metric_options(texts: Iterable[str]) -> tuple[list[str], list[Definition]]:
    """Return the names, topics and globs that each `-m` asks for, and the new definitions."""
    names, definitions = [], []
    for text in texts:
        if match := _ASSIGNMENT.fullmatch(text):
            names.append(match[1])
            definitions.append(
                Definition(name=match[1], expression=match[2], layer=Layer.INLINE, source="-m")
            )
        elif NAME.fullmatch(text.strip()) or is_glob(text.strip()):
            names.append(text.strip())
        else:
            raise UsageError(
                f"-m {clipped(text)!r}: give a metric's name, a topic, a glob, or NAME=EXPRESSION "
                "with a name of letters, digits and _"
            )
    return list(dict.fromkeys(names)), definitions


def read_question(text: str) -> tuple[str, list[Definition]]:
    """Read a name, NAME=EXPR, or a bare expression, which then serves as its own name."""
    if NAME.fullmatch(text.strip()) or _ASSIGNMENT.fullmatch(text):
        names, definitions = read_metric_options([text])
        return names[0], definitions
    return text, [
        Definition(name=text, expression=text, layer=Layer.INLINE, source="the expression")
    ]
