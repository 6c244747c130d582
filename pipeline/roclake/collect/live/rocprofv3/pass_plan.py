"""Finds the hardware counters behind some metrics, and arranges them into rocprofv3 passes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import yaml

from roclake.collect.live.rocprofv3.metric_sets import metrics_in_set
from roclake.collect.live.rocprofv3.packing import PackedCounter, pack
from roclake.collect.live.rocprofv3.slots import ACCUMULATOR_SLOTS, CONSERVATIVE
from roclake.collect.live.rocprofv3.target import Target
from roclake.errors import DefinitionError
from roclake.metrics.compiler.resolve import Resolver, check_library, required_counters
from roclake.metrics.definitions.definition import Definition, ExpressionError
from roclake.metrics.definitions.library import Library
from roclake.metrics.definitions.patterns import matching, without_patterns
from roclake.metrics.hardware.naming import block_of
from roclake.metrics.language import nodes
from roclake.metrics.language.parse import parse
from roclake.metrics.language.unparse import unparse
from roclake.rocm.releases import FIRST_WITHOUT_RECORD_LIMIT, first_release_with
from roclake.text import listing

_E_OPTION = "--extra-counters"
_SUFFIXES = {"HIGH_RES": "_ACCUM", "LOW_RES": "_ACCUM_LOW_RES", "NONE": "_ACCUM_NONE"}


@dataclass(frozen=True)
class PlannedCounter:
    """The slots that one name on a `pmc:` line takes, and the metrics that need it."""

    block: str
    slots: int
    metrics: tuple[str, ...]


@dataclass(frozen=True)
class CounterPlan:
    target: Target
    passes: tuple[tuple[str, ...], ...]
    """The names on each `pmc:` line. It is empty if no metric needs a counter."""
    accumulators: Mapping[str, str]
    """The `accumulate` expression behind each name that is not a raw counter."""
    split: tuple[str, ...]
    """The metrics whose counters are spread over several passes."""
    skipped: Mapping[str, str]
    """The metrics of a set that cannot be collected, each with the reason."""
    beyond_release: tuple[str, ...]
    """The skipped metrics that another release of ROCm could collect."""
    counters: Mapping[str, PlannedCounter]
    predefined: frozenset[str]
    """The accumulators that the installed ROCm already defines."""
    undeclared: tuple[str, ...]
    """The counters that the release does not list for the architecture."""

    @property
    def arch(self) -> str:
        return self.target.arch

    @property
    def not_on_arch(self) -> list[str]:
        return [name for name in self.skipped if name not in self.beyond_release]

    def undeclared_message(self) -> str | None:
        return _not_listed(self.target, self.undeclared) if self.undeclared else None

    def assumed_slots_message(self) -> str | None:
        """Return a message that lists the blocks whose slots were assumed, if there are any."""
        blocks = sorted({each.block for each in self.counters.values()})
        assumed = [
            f"{block}={self.target.capacity(block)}"
            for block in blocks
            if not self.target.knows_capacity(block)
        ]
        if not assumed:
            return None
        return (
            f"the counter slots of {self.arch} are not known, so the plan is conservative and "
            f"assumes --slots {','.join(assumed)}"
        )

    def extra_definitions(self, old_layout: bool = False) -> str | None:
        """Return the YAML file for `rocprofv3 -E`, or None if none is needed."""
        needed = {n: text for n, text in self.accumulators.items() if n not in self.predefined}
        if not needed:
            return None
        document: Mapping[str, object]
        if old_layout:
            document = {
                name: {"description": text, "architectures": {self.arch: {"expression": text}}}
                for name, text in needed.items()
            }
        else:
            counters = [
                {
                    "name": name,
                    "description": text,
                    "properties": [],
                    "definitions": [{"architectures": [self.arch], "expression": text}],
                }
                for name, text in needed.items()
            ]
            document = {"rocprofiler-sdk": {"counters-schema-version": 1, "counters": counters}}
        return yaml.safe_dump(document, sort_keys=False)


def make_plan(
    library: Library, metrics: Sequence[str], sets: Sequence[str], target: Target
) -> CounterPlan:
    """Return the fewest passes for some metrics and sets. A topic or a glob acts like a set."""
    inputs: dict[str, list[PackedCounter]] = {}
    skipped: dict[str, _Unavailable] = {}
    check_library(library, {definition.name for definition in target.installed})
    finder = _CounterFinder(library, target)
    metrics, matches = finder.expand(metrics)
    members = set[str]().union(*(metrics_in_set(s, target.arch) for s in sets), *matches.values())
    for name in sorted({*metrics, *members}):
        try:
            inputs[name] = finder.inputs(name, is_named=name in metrics)
        except _Unavailable as reason:
            if name in metrics:
                raise DefinitionError(f"cannot collect {name}: {reason}") from None
            skipped[name] = reason
    for pattern, names in matches.items():
        if inputs.keys().isdisjoint(names):
            why = skipped[names[0]] if names else f"{target.arch} has no such metric or counter"
            raise DefinitionError(f"cannot collect {pattern}: {why}")
    items = sorted({item for needed in inputs.values() for item in needed})
    capacity = {item.block: target.capacity(item.block) for item in items}
    passes = pack(list(inputs.values()), capacity, target.record_limit)
    accumulators = {i.name: finder.expressions[i.name] for i in items if i.name != i.counter}
    return CounterPlan(
        target=target,
        passes=tuple(tuple(item.name for item in each) for each in passes),
        accumulators=accumulators,
        split=tuple(
            name
            for name, needed in inputs.items()
            if needed and not any(map(set(needed).issubset, passes))
        ),
        skipped={name: str(reason) for name, reason in skipped.items()},
        beyond_release=tuple(n for n, why in skipped.items() if isinstance(why, _BeyondRelease)),
        counters={
            item.name: PlannedCounter(
                item.block, item.slots, tuple(name for name in inputs if item in inputs[name])
            )
            for item in items
        },
        predefined=frozenset(accumulators.keys() & target.definitions.keys()),
        undeclared=tuple(finder.unreadable(items)),
    )


class _Unavailable(Exception):
    """Raised when the architecture cannot measure something that a metric needs."""


class _BeyondRelease(_Unavailable):
    """Raised when the hardware could measure it, but this release of ROCm cannot."""


class _CounterFinder:
    """Resolves metrics to the counters that measure them on one target."""

    def __init__(self, library: Library, target: Target) -> None:
        self._target = target
        self.expressions: dict[str, str] = {}
        installed = {each.name for each in target.installed}
        # The installed ROCm defines these names only for other architectures.
        self._elsewhere = installed - target.definitions.keys() - library.names
        # A counter that may not be readable is replaced by its estimate, if it has one.
        self._resolver = Resolver(
            library, target.arch, target.readable or (), target.installed, self._elsewhere
        )

    def expand(self, texts: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
        """Return the plain names, and what each topic or glob stands for on this target."""
        resolver, target = self._resolver, self._target
        names = without_patterns(texts, resolver)
        known = [*resolver.library.defined_for(target.arch), *target.definitions]
        known += sorted(target.readable or target.hardware_counters or ())
        return names, {text: matching(text, known) for text in texts if text not in names}

    def inputs(self, metric: str, *, is_named: bool) -> list[PackedCounter]:
        """Return the counters that a metric needs, or raise `_Unavailable`.

        A metric that the user named is planned even if the release does not list its counters.
        """
        target, resolved = self._target, self._resolver.metric(metric)
        absent = [node for node in nodes.walk(resolved) if isinstance(node, nodes.Absent)]
        if absent:
            first = min(absent, key=lambda node: node.name)
            undefined = f"the installed ROCm does not define {first.name} for {target.arch}"
            raise _Unavailable(undefined if first.name in self._elsewhere else first.reason)
        items = [self._packed_counter(counter) for counter in required_counters(resolved)]
        if target.readable and not is_named and (missing := self.unreadable(items)):
            raise _BeyondRelease(_not_listed(target, missing))
        return items

    def unreadable(self, items: Sequence[PackedCounter]) -> list[str]:
        readable = self._target.readable
        return [] if readable is None else sorted({item.counter for item in items} - readable)

    def _packed_counter(self, counter: nodes.Counter) -> PackedCounter:
        target, name, expression = self._target, counter.name, unparse(counter)
        if name.startswith("SQ_ACCUM_PREV"):
            raise _Unavailable(
                f"{name} adds up whichever counter is in the slot before it: "
                "write accumulate(COUNTER, HIGH_RES) or LOW_RES instead"
            )
        if counter.resolution and not target.has_accumulators:
            has = "is not known to have" if target.family is CONSERVATIVE else "has no"
            raise _Unavailable(
                f"{target.arch} {has} accumulators, so it cannot measure {expression}"
            )
        block = self._block(name)
        values = self._values(name, block)
        if counter.resolution is None:
            return PackedCounter(block, name, name, values=values)
        if target.capacity(block) < ACCUMULATOR_SLOTS:
            raise _Unavailable(f"{expression} takes two slots, and {block} has one")
        alias = self._alias(nodes.Accumulate(name, counter.resolution), expression)
        self.expressions[alias] = expression
        return PackedCounter(block, name, alias, ACCUMULATOR_SLOTS, values)

    def _alias(self, accumulator: nodes.Accumulate, expression: str) -> str:
        """Return the name to collect an accumulator under, which ROCm uses for nothing else."""
        target, alias = self._target, accumulator.name + _SUFFIXES[accumulator.resolution]
        while existing := target.definitions.get(alias):
            if _is_defined_as(existing, accumulator):
                return alias
            alias += f"_{accumulator.resolution}"
        if target.release and _E_OPTION not in target.release.options:
            raise _BeyondRelease(
                f"{expression} needs rocprofv3's -E option, which ROCm "
                f"{target.release.name} lacks: it came with {first_release_with(_E_OPTION).name}"
            )
        return alias

    def _block(self, counter: str) -> str:
        target, declared = self._target, self._resolver.definition(counter)
        block = (declared and declared.block) or block_of(counter)
        if block is None:
            raise _Unavailable(f"the hardware block of {counter} is not known on {target.arch}")
        if declared or target.has(counter):
            return block.upper()
        if target.family is CONSERVATIVE or block in target.family.slots:
            raise _Unavailable(f"{target.arch} has no counter {counter}")
        blocks = listing(sorted(target.family.slots), len(target.family.slots))
        raise _Unavailable(
            f"{counter} is in the {block} block, and the blocks of {target.arch} are {blocks}"
        )

    def _values(self, counter: str, block: str) -> int:
        target = self._target
        if target.release is None or target.record_limit is None:
            return 1
        if (values := target.values(block)) > target.record_limit:
            gpu = "this GPU" if target.own_gpus else f"the largest {target.arch}"
            raise _BeyondRelease(
                f"{counter} alone has {values} values a dispatch on {gpu}, and ROCm "
                f"{target.release.name} keeps only {target.record_limit}: use ROCm "
                f"{FIRST_WITHOUT_RECORD_LIMIT.name} or later"
            )
        return values


def _not_listed(target: Target, counters: Sequence[str]) -> str:
    return f"{target.release_name} does not list {listing(counters)} for {target.arch}"


def _is_defined_as(definition: Definition, node: nodes.Node) -> bool:
    try:
        return parse(definition.expression or "") == node
    except ExpressionError:
        return False
