"""Pass 2: resolve each name to a counter, a property, a dispatch fact or an expanded metric."""

from collections.abc import Collection, Generator, Iterable
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from roclake.agents import PROPERTIES
from roclake.errors import DefinitionError, did_you_mean
from roclake.metrics.catalogue import hardware_counters
from roclake.metrics.definitions.definition import Definition, ExpressionError, Layer, Range
from roclake.metrics.definitions.estimates import estimate_of, estimate_within, other_name_of
from roclake.metrics.definitions.library import Library
from roclake.metrics.hardware.naming import block_of, by_rule, counted_unit, divisor_symbol
from roclake.metrics.language import limits, nodes
from roclake.metrics.language.parse import parse
from roclake.text import clipped, listing

NO_ARCH = "the GPU's architecture is not known: supply it with --arch"
_RULE = "catalogue/naming rule"
_ARCHITECTURES = ("gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201")

_Expansion = Generator[str, nodes.Node, nodes.Node]
"""A generator that yields each name that it needs, is sent its tree, and returns its own tree."""


class Resolver:
    """Resolves names for one architecture, given the names and definitions that a run has."""

    def __init__(
        self,
        library: Library,
        arch: str | None,
        recorded: Collection[str] = (),
        embedded: Iterable[Definition] = (),
        elsewhere: Collection[str] = (),
    ) -> None:
        """`elsewhere` are the names of other agents or runs, which are valid but absent here."""
        self.library, self.arch = library, arch
        self._recorded = frozenset(recorded)
        self._embedded = {d.name: d for d in embedded if d.applies_to(arch)}
        self.names = library.names | {*recorded, *self._embedded, *elsewhere}
        self._resolved: dict[str, nodes.Node] = {}
        self._open: list[Definition] = []

    def knows(self, name: str) -> bool:
        while name not in self.names:
            rule = by_rule(name) if len(name) < 200 else None
            if rule is None:
                return False
            name = rule[0]
        return True

    def unknown(self, name: str) -> str:
        hint = did_you_mean(name, self.names)
        if (rule := by_rule(name)) and (base := did_you_mean(rule[0], self.names)):
            hint = base.replace("?", name.removeprefix(rule[0]) + "?")
        return f"{clipped(name)} is not a counter, a metric or an agent property{hint}"

    def definition(self, name: str) -> Definition | None:
        found = (
            self.library.find(name, self.arch)
            or estimate_of(name, self.arch, self._recorded)
            or other_name_of(name, self._recorded)
        )
        if found:
            return found
        rule = by_rule(name)
        if rule is None or not self.knows(rule[0]):
            return self._embedded.get(name)
        made = Definition(name=name, expression=rule[1], layer=Layer.CATALOGUE, source=_RULE)
        symbol = divisor_symbol(name)
        if symbol is None:
            return made
        if name in self._recorded or name in self._embedded:
            # The suffix is roclake's own, so a recording that uses it may mean something else.
            return self._embedded.get(name)
        unit, bounds = self._amount(rule[0])
        return replace(
            made,
            description=f"The total of {rule[0]}, per {name.rpartition('_')[2]}.",
            unit=unit and f"{unit}/{symbol}",
            range=(0.0, None) if bounds and bounds[0] is not None and bounds[0] >= 0 else None,
        )

    def _amount(self, name: str) -> tuple[str | None, Range | None]:
        """Return the unit and range of a name, or of the name that it reduces."""
        found = self.definition(name)
        if name in nodes.FACTS and not found:
            return nodes.FACTS[name], (0.0, None)
        if found is None or found.expression is None:
            return (counted_unit(name), (0.0, None)) if block_of(name) else (None, None)
        if found.source == _RULE and not divisor_symbol(name) and (rule := by_rule(name)):
            return self._amount(rule[0])
        return found.unit, found.range

    def block(self, counter: str) -> str:
        declared = self.library.find(counter, self.arch)
        return (declared and declared.block) or block_of(counter) or counter

    def metric(self, name: str) -> nodes.Node:
        """Return the tree of a name, with every metric in it expanded."""
        if not self.knows(name):
            raise DefinitionError(self.unknown(name))
        # A chain of definitions can be too long for recursion, so the stack is explicit.
        stack = [] if name in self._resolved else [(name, self._resolve(name))]
        reply: nodes.Node | Exception | None = None
        while stack:
            current, expansion = stack[-1]
            try:
                if isinstance(reply, Exception):
                    needed = expansion.throw(reply)
                else:
                    needed = expansion.send(reply) if reply else next(expansion)
            except StopIteration as finished:
                reply = self._resolved[current] = finished.value
                stack.pop()
            except (ExpressionError, DefinitionError) as error:
                reply = error
                stack.pop()
            else:
                if not (reply := self._resolved.get(needed)):
                    stack.append((needed, self._resolve(needed)))
        if isinstance(reply, Exception):
            raise reply
        return self._resolved[name]

    def _expand(self, definition: Definition) -> _Expansion:
        self._open.append(definition)
        try:
            if len(self._open) > limits.DEPTH // 2:
                raise ExpressionError(
                    f"definitions chain deeper than the limit of {limits.DEPTH // 2}", None
                )
            tree, references = parse(definition.expression or ""), dict[nodes.Node, nodes.Node]()
            for node in nodes.walk(tree):
                if isinstance(node, nodes.Name):
                    check_reference(self, node)
                    self._refuse_cycle(node)
                    if estimate := estimate_within(definition, node.name, self._recorded):
                        references[node] = yield from self._expand(estimate)
                    else:
                        references[node] = yield node.name
                elif isinstance(node, nodes.Accumulate):
                    check_reference(self, node)
                    references[node] = nodes.Counter(node.name, node.resolution)
            body = nodes.substitute(tree, references)
            if body.size > limits.EXPANDED_NODES or body.depth > limits.DEPTH:
                bounds = f"{limits.EXPANDED_NODES:,} terms or {limits.DEPTH} levels"
                raise ExpressionError(f"the definition expands beyond the limit of {bounds}", None)
            if definition.source == _RULE and divisor_symbol(definition.name):
                body = _unless_of_a_ratio(body, definition.name)
        except (ExpressionError, DefinitionError) as fault:
            # The user cannot fix such a definition, so it stops nothing.
            if definition.is_foreign:
                cause = str(fault).splitlines()[0]
                kind = "recorded" if definition.layer is Layer.RECORDING else "installed"
                body = nodes.Absent(definition.name, f"its {kind} definition is unusable: {cause}")
            elif isinstance(fault, DefinitionError) or definition.layer is Layer.CATALOGUE:
                raise
            else:
                raise definition.error(fault) from None
        finally:
            self._open.pop()
        return nodes.Named(body, definition.name, definition)

    def _resolve(self, name: str) -> _Expansion:
        if name in nodes.FACTS and not self.library.find(name, self.arch):
            return nodes.Fact(name)
        if name in PROPERTIES:
            return nodes.Property(name)
        definition = self.definition(name)
        if definition and definition.expression:
            return (yield from self._expand(definition))
        variants = self.library.variants(name)
        derived = [d for d in variants if d.expression]
        is_hardware = name in hardware_counters() or len(derived) < len(variants)
        if definition or is_hardware or (block_of(name) and not derived):
            return nodes.Counter(name)
        archs = listing(sorted({arch for d in derived for arch in d.architectures}))
        reason = (
            f"{name} is not defined for {self.arch}, only for {archs}" if self.arch else NO_ARCH
        )
        absent = nodes.Absent(name, reason if derived else f"{name} was not recorded")
        if name not in self._recorded:
            return absent
        as_recorded = Definition(
            name=name, expression=None, layer=Layer.RECORDING, source="the profiler"
        )
        if derived and derived[0].layer is Layer.CATALOGUE:
            as_recorded = replace(as_recorded, unit=derived[0].unit, range=derived[0].range)
        return nodes.Named(absent, name, as_recorded)

    def _refuse_cycle(self, node: nodes.Name) -> None:
        chain = [
            d.name for d in self._open if d.name != d.expression or d.layer is not Layer.INLINE
        ]
        if node.name in chain or (self._open[-1] is self.definition(node.name)):
            loop = chain[chain.index(node.name) :] if node.name in chain else [node.name]
            at = None if self._open[-1].layer is Layer.CATALOGUE else node.at
            raise ExpressionError(
                f"the definitions form a cycle: {' -> '.join([*loop, node.name])}", at
            )


def _unless_of_a_ratio(body: nodes.Node, name: str) -> nodes.Node:
    """X_per_wave and its like mean nothing where X is already divided by something measured."""
    measured = (nodes.Counter, nodes.Fact)
    for node in nodes.walk(body.children[0]):
        divides = isinstance(node, nodes.Apply) and node.op in ("/", "ratio")
        if divides and any(isinstance(leaf, measured) for leaf in nodes.walk(node.children[1])):
            amount = name.rpartition("_per_")[0]
            return nodes.Absent(name, f"{amount} is already a ratio, so ask for it as it is")
    return body


def check_reference(resolver: Resolver, node: nodes.Name | nodes.Accumulate) -> None:
    if not resolver.knows(node.name):
        raise ExpressionError(resolver.unknown(node.name), node.at)
    if isinstance(node, nodes.Accumulate):
        variants = resolver.library.variants(node.name)
        blocks = {d.block for d in variants} or {block_of(node.name)}
        if "SQ" not in blocks or by_rule(node.name):
            message = (
                f"accumulate takes a hardware counter of the SQ block, and {node.name} is not one"
            )
            raise ExpressionError(message, node.at)


def check_names(library: Library, names: Iterable[str], recorded: Collection[str]) -> None:
    """Check a user's definitions, and that each name asked for means something somewhere."""
    check_library(library, recorded)
    anywhere = Resolver(library, None, elsewhere=recorded)
    for name in names:
        if not anywhere.knows(name):
            raise DefinitionError(anywhere.unknown(name))


def check_library(library: Library, recorded: Collection[str] = ()) -> None:
    """Refuse bad syntax, unknown names and cycles in a user's definitions, on any architecture."""
    anywhere = Resolver(library, None, elsewhere=recorded)
    uses: dict[str, set[str]] = {}
    waiting = [each for each in reversed(library.added) if not each.is_foreign]
    while waiting:
        definition = waiting.pop()
        used = uses.setdefault(definition.name, set())
        for name in _names_in(definition, anywhere) - used:
            used.add(name)
            if name not in uses:
                built_in = [d for d in library.variants(name) if d.layer is Layer.CATALOGUE]
                waiting += built_in or filter(None, [anywhere.definition(name)])
    try:
        TopologicalSorter(uses).prepare()
    except CycleError:
        # The cycle may span architectures, so it is an error only if a single one has it.
        named = {arch for d in library.added for arch in d.architectures if "*" not in arch}
        for arch in sorted(named | {*_ARCHITECTURES}):
            resolver = Resolver(library, arch, elsewhere=recorded)
            for definition in library.added:
                resolver.metric(definition.name)


def _names_in(definition: Definition, resolver: Resolver) -> set[str]:
    if definition.expression is None or definition.is_foreign:
        return set()
    try:
        found = list(nodes.walk(parse(definition.expression)))
        for node in found:
            if isinstance(node, nodes.Name | nodes.Accumulate):
                check_reference(resolver, node)
    except ExpressionError as fault:
        raise definition.error(fault) from None
    return {node.name for node in found if isinstance(node, nodes.Name)}


def required_counters(node: nodes.Node) -> list[nodes.Counter]:
    """Return the hardware counters that a resolved metric reads."""
    found = (each for each in nodes.walk(node) if isinstance(each, nodes.Counter))
    return sorted(found, key=lambda counter: (counter.name, counter.resolution or ""))
