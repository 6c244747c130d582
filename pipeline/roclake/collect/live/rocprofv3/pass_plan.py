"""Finds the hardware counters behind some metrics, and arranges them into rocprofv3 passes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import yaml

from roclake.agents import checked_arch
from roclake.collect.live.rocprofv3.metric_sets import metrics_in_set
from roclake.collect.live.rocprofv3.packing import PackedCounter, pack
from roclake.collect.live.rocprofv3.slots import ACCUMULATOR_SLOTS, family_of
from roclake.errors import DefinitionError
from roclake.metrics import nodes
from roclake.metrics.definitions import Definition, ExpressionError
from roclake.metrics.library import Library
from roclake.metrics.naming import block_of
from roclake.metrics.parse import parse
from roclake.metrics.resolve import Resolver, check_library, required_counters
from roclake.metrics.unparse import unparse
from roclake.text import listing

_SUFFIXES = {"HIGH_RES": "_ACCUM", "LOW_RES": "_ACCUM_LOW_RES", "NONE": "_ACCUM_NONE"}


@dataclass(frozen=True)
class PlannedCounter:
    """The slots that one name on a `pmc:` line takes, and the metrics that need it."""

    block: str
    slots: int
    metrics: tuple[str, ...]


@dataclass(frozen=True)
class CounterPlan:
    arch: str
    passes: tuple[tuple[str, ...], ...]
    """The names on each `pmc:` line. It is empty if no metric needs a counter."""
    accumulators: Mapping[str, str]
    """The `accumulate` expression behind each name that is not a raw counter."""
    split: tuple[str, ...]
    """The metrics whose counters are spread over several passes."""
    skipped: Mapping[str, str]
    """The metrics of a set that the architecture lacks, each with the reason."""
    counters: Mapping[str, PlannedCounter]
    predefined: frozenset[str]
    """The accumulators that the installed ROCm already defines."""
    undeclared: tuple[str, ...]
    """The counters that the installed ROCm does not list, if it lists any for the architecture."""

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
    library: Library,
    metrics: Sequence[str],
    sets: Sequence[str],
    arch: str,
    installed: Sequence[Definition] = (),
) -> CounterPlan:
    """Return the fewest passes for some metrics and sets. `installed` is ROCm's definitions."""
    inputs: dict[str, list[PackedCounter]] = {}
    skipped: dict[str, str] = {}
    check_library(library, {definition.name for definition in installed})
    target = _Architecture(library, checked_arch(arch), installed)
    for name in sorted({*metrics, *(member for each in sets for member in metrics_in_set(each))}):
        try:
            inputs[name] = target.inputs(name)
        except _Unavailable as reason:
            if name in metrics:
                raise DefinitionError(f"cannot collect {name}: {reason}") from None
            skipped[name] = str(reason)
    passes = pack(list(inputs.values()), target.family.slots)
    items = sorted({item for each in passes for item in each})
    accumulators = {i.name: target.expressions[i.name] for i in items if i.name != i.counter}
    missing = {item.counter for item in items} - target.installed.keys()
    return CounterPlan(
        arch=target.arch,
        passes=tuple(tuple(item.name for item in each) for each in passes),
        accumulators=accumulators,
        split=tuple(
            name
            for name, needed in inputs.items()
            if needed and not any(map(set(needed).issubset, passes))
        ),
        skipped=skipped,
        counters={
            item.name: PlannedCounter(
                item.block, item.slots, tuple(name for name in inputs if item in inputs[name])
            )
            for item in items
        },
        predefined=frozenset(accumulators.keys() & target.installed.keys()),
        undeclared=tuple(sorted(missing)) if target.installed else (),
    )


class _Unavailable(Exception):
    """Raised when the architecture cannot measure something that a metric needs."""


class _Architecture:
    """Resolves metrics to the counters that measure them on one architecture."""

    def __init__(self, library: Library, arch: str, installed: Sequence[Definition]) -> None:
        self.arch, self.family = arch, family_of(arch)
        self.installed = {each.name: each for each in installed if each.applies_to(arch)}
        self.expressions: dict[str, str] = {}
        self._elsewhere = {each.name for each in installed} - self.installed.keys() - library.names
        self._resolver = Resolver(library, arch, embedded=installed, elsewhere=self._elsewhere)

    def inputs(self, metric: str) -> list[PackedCounter]:
        resolved = self._resolver.metric(metric)
        absent = [node for node in nodes.walk(resolved) if isinstance(node, nodes.Absent)]
        if absent:
            first = min(absent, key=lambda node: node.name)
            undefined = f"the installed ROCm does not define {first.name} for {self.arch}"
            raise _Unavailable(undefined if first.name in self._elsewhere else first.reason)
        return [self._packed_counter(counter) for counter in required_counters(resolved)]

    def _packed_counter(self, counter: nodes.Counter) -> PackedCounter:
        name, block = counter.name, self._block(counter.name)
        if name.startswith("SQ_ACCUM_PREV"):
            raise _Unavailable(
                f"{name} adds up whichever counter is in the slot before it: "
                "write accumulate(COUNTER, HIGH_RES) or LOW_RES instead"
            )
        if counter.resolution is None:
            return PackedCounter(block, name, name)
        expression = unparse(counter)
        if not self.family.has_accumulators:
            raise _Unavailable(
                f"{self.arch} has no accumulators, so it cannot measure {expression}"
            )
        alias = name + _SUFFIXES[counter.resolution]
        existing = self.installed.get(alias)
        if existing and not _is_defined_as(existing, nodes.Accumulate(name, counter.resolution)):
            raise DefinitionError(
                f"{existing.place(None)}: this name is needed for {expression}, but the installed "
                "ROCm gives it another meaning"
            )
        self.expressions[alias] = expression
        return PackedCounter(block, name, alias, ACCUMULATOR_SLOTS)

    def _block(self, counter: str) -> str:
        declared = self._resolver.definition(counter)
        block = (declared and declared.block) or block_of(counter)
        if block is None:
            raise _Unavailable(f"the hardware block of {counter} is not known on {self.arch}")
        if block not in self.family.slots:
            blocks = listing(sorted(self.family.slots), len(self.family.slots))
            raise _Unavailable(
                f"{counter} is in the {block} block, and the blocks of {self.arch} are {blocks}"
            )
        return block


def _is_defined_as(definition: Definition, node: nodes.Node) -> bool:
    try:
        return parse(definition.expression or "") == node
    except ExpressionError:
        return False
