"""Finds comments that were probably meant as Python's floor division, as in `A // B`."""

import re
from collections.abc import Collection, Iterator

from roclake.metrics.compiler.resolve import Resolver
from roclake.metrics.definitions.definition import ExpressionError
from roclake.metrics.definitions.library import Library
from roclake.metrics.language import nodes
from roclake.metrics.language.parse import parse
from roclake.text import clipped

_AFTER_AN_OPERAND = re.compile(r"[\w.)][ \t]*$")


def division_comments(library: Library, recorded: Collection[str] = ()) -> Iterator[str]:
    """Yield a message for each comment in a user's definitions that is itself a valid divisor."""
    commented = [each for each in library.added if "//" in (each.expression or "")]
    if not commented:
        return
    resolver = Resolver(library, None, elsewhere=recorded)
    for definition in commented:
        for number, line in enumerate((definition.expression or "").split("\n"), 1):
            code, _, comment = line.partition("//")
            if _AFTER_AN_OPERAND.search(code) and _is_expression(comment, resolver):
                yield (
                    f"{definition.place((number, len(code) + 1))}: // starts a comment and does "
                    f"not divide, so {clipped(comment.strip())!r} is ignored"
                )


def _is_expression(text: str, resolver: Resolver) -> bool:
    try:
        found = nodes.walk(parse(text))
    except ExpressionError:
        return False
    return all(resolver.knows(node.name) for node in found if isinstance(node, nodes.Name))
