"""Definitions that a program builds up and checks at run time."""

from collections.abc import Iterable

from roclake.agents import checked_arch
from roclake.analyze.options.definitions import PYTHON
from roclake.analyze.plan.request import read_question
from roclake.api.arguments import Location, Locations, Texts, as_list
from roclake.argument_types import type_checked
from roclake.errors import DefinitionError, warn
from roclake.metrics.compiler.resolve import Resolver, check_library, required_counters
from roclake.metrics.definitions.definition import ANY_ARCH, Definition, Layer
from roclake.metrics.definitions.files import NAME, read_definition_file
from roclake.metrics.definitions.library import Library
from roclake.metrics.hardware.naming import block_of
from roclake.metrics.language import nodes
from roclake.metrics.language.comments import division_comments
from roclake.metrics.language.unparse import unparse
from roclake.text import listing


class Definitions:
    """A set of metric definitions: the built-in catalogue, then `files`, then what is added.

    A later definition of a name overrides an earlier one. `counters` names hardware counters that
    neither the catalogue nor the files know.

    >>> mine = roclake.Definitions()
    >>> mine.add("PerWave", "SQ_INSTS_VALU_sum / SQ_WAVES_sum", unit="instructions")
    >>> mine.required_counters("PerWave", arch="gfx942")
    ['SQ_INSTS_VALU', 'SQ_WAVES']
    """

    @type_checked
    def __init__(self, files: Locations = (), *, counters: Texts = ()) -> None:
        self._files = [str(file) for file in as_list(files)]
        declared = (
            Definition(
                name=name,
                expression=None,
                layer=Layer.INLINE,
                source=PYTHON,
                block=block_of(name),
            )
            for name in as_list(counters)
        )
        self._library = library_of(self._files, declared)
        check_library(self._library)

    def __repr__(self) -> str:
        added = listing(dict.fromkeys(each.name for each in self._library.added))
        return f"<Definitions: the catalogue{f', and {added}' * bool(self._library.added)}>"

    @type_checked
    def add(
        self,
        name: str,
        expression: str,
        *,
        arch: Texts = (),
        unit: str | None = None,
        range: tuple[float | None, float | None] | None = None,
        description: str | None = None,
    ) -> None:
        """Define a metric, for some architectures or for all. A bad one changes nothing."""
        if not NAME.fullmatch(name):
            raise DefinitionError(f"{name!r} is not a name of letters, digits and _")
        low, high = range or (None, None)
        if low is not None and high is not None and not low <= high:
            raise DefinitionError(f"metric {name}: the range {range} runs backwards")
        definition = Definition(
            name=name,
            expression=expression,
            layer=Layer.INLINE,
            source=f"{PYTHON}.add",
            architectures=tuple(map(checked_arch, as_list(arch))) or ANY_ARCH,
            unit=unit,
            range=range,
            description=description,
        )
        library = self._library.extended([definition])
        check_library(library)
        self._library = library
        for message in division_comments(Library([definition]), self._library.names):
            warn(message)

    @type_checked
    def expand(self, expression: str, arch: str) -> str:
        """Check a metric or expression, and return it in terms of counters and properties."""
        return unparse(self._resolved(expression, arch))

    @type_checked
    def required_counters(self, expression: str, arch: str) -> list[str]:
        """Return the hardware counters to collect for a metric or expression."""
        return [unparse(each) for each in required_counters(self._resolved(expression, arch))]

    def _resolved(self, expression: str, arch: str) -> nodes.Node:
        name, added = read_question(expression)
        resolver = Resolver(self._library.extended(added), checked_arch(arch))
        resolved = resolver.metric(name)
        for node in nodes.walk(resolved):
            if isinstance(node, nodes.Absent):
                raise DefinitionError(node.reason)
        return resolved


def library_of(definitions: Locations | Definitions, inline: Iterable[Definition] = ()) -> Library:
    if isinstance(definitions, Definitions):
        return definitions._library.extended(inline)
    files: list[Location] = as_list(definitions)
    return Library([*(each for file in files for each in read_definition_file(file)), *inline])


def files_of(definitions: Locations | Definitions) -> list[str]:
    if isinstance(definitions, Definitions):
        return definitions._files
    return [str(file) for file in as_list(definitions)]
