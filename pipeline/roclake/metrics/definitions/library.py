"""All the definitions in force. A later definition of a name overrides an earlier one."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from roclake.agents import PROPERTIES
from roclake.metrics.catalogue import catalogue, hardware_counters
from roclake.metrics.definitions.definition import Definition, ExpressionError, Layer
from roclake.metrics.definitions.files import CHANNEL_NAME
from roclake.metrics.language.nodes import FACTS, RESOURCES

_RESERVED = frozenset({*PROPERTIES, *(FACTS.keys() - RESOURCES)})


class Library:
    """The catalogue, then a user's files and inline definitions in the order given."""

    def __init__(self, added: Iterable[Definition] = ()) -> None:
        # X[i] entries only say where a recorded column lies.
        self.added = tuple(d for d in added if not CHANNEL_NAME.fullmatch(d.name))
        self._by_name: dict[str, list[Definition]] = {}
        for definition in (*catalogue(), *self.added):
            if definition.name in _RESERVED:
                kind = "dispatch fact" if definition.name in FACTS else "agent property"
                raise definition.error(
                    ExpressionError(f"this name is taken by a built-in {kind}", None)
                )
            self._by_name.setdefault(definition.name, []).append(definition)

    def __eq__(self, other: object) -> bool:
        """Equal libraries share their cached plans, so a second call in a process is faster."""
        return isinstance(other, Library) and (self is other or self.added == other.added)

    def __hash__(self) -> int:
        return hash(tuple(definition.name for definition in self.added))

    def extended(self, more: Iterable[Definition]) -> "Library":
        return Library((*self.added, *more))

    @cached_property
    def names(self) -> frozenset[str]:
        """Return every name that means something on some architecture."""
        return hardware_counters() | {*self._by_name, *PROPERTIES, *FACTS}

    def defined_for(self, arch: str | None) -> list[str]:
        return [each.name for each in self._found(arch)]

    def computed_by_default(self, arch: str | None) -> list[str]:
        """Leave out the metrics of each L2 channel, whose totals have other names."""
        return [each.name for each in self._found(arch) if each.source != "catalogue/channels"]

    def _found(self, arch: str | None) -> list[Definition]:
        return [found for name in self._by_name if (found := self.find(name, arch))]

    def in_force(self, arch: str | None) -> list[Definition]:
        """Return the definitions that apply to an architecture, or all of them for None."""
        if arch is None:
            return [definition for variants in self._by_name.values() for definition in variants]
        return self._found(arch)

    def variants(self, name: str) -> list[Definition]:
        return self._by_name.get(name, [])

    def find(self, name: str, arch: str | None) -> Definition | None:
        fitting = [d for d in self.variants(name) if d.applies_to(arch)]
        if not fitting:
            return None
        last = fitting[-1]
        if last.layer is not Layer.FILE:
            return last
        # Within one file, a definition for named architectures beats one for all.
        file = last.source.rpartition(", line")[0]
        named = [
            d
            for d in fitting
            if "*" not in d.architectures and d.source.startswith(f"{file}, line")
        ]
        return _with_catalogue_unit(named[-1] if named else last, self.variants(name)[0])


def _with_catalogue_unit(definition: Definition, built_in: Definition) -> Definition:
    """Fill in the catalogue's unit and range, which AMD's files do not give.

    AMD's definitions name their architectures. One for all architectures is a user's own, and may
    be in another unit, so it is left alone.
    """
    is_amds = built_in.layer is Layer.CATALOGUE and "*" not in "".join(definition.architectures)
    if not is_amds or definition.unit not in (None, built_in.unit):
        return definition
    return replace(definition, unit=built_in.unit, range=definition.range or built_in.range)
