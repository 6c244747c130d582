"""From metrics to the passes of hardware counters that rocprofv3 must collect for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import yaml

from roclake.agents import checked_arch
from roclake.collect.live.rocprofv3.metric_sets import members
from roclake.collect.live.rocprofv3.packing import Item, pack
from roclake.collect.live.rocprofv3.slots import ACCUMULATOR_SLOTS, family_of
from roclake.errors import DefinitionError
from roclake.metrics import nodes
from roclake.metrics.definitions import Definition, ExpressionFault
from roclake.metrics.library import Library
from roclake.metrics.naming import block_of
from roclake.metrics.parse import parse
from roclake.metrics.resolve import Resolver, check_library, required_counters
from roclake.metrics.unparse import unparse
from roclake.text import listing

_SUFFIXES = {"HIGH_RES": "_ACCUM", "LOW_RES": "_ACCUM_LOW_RES", "NONE": "_ACCUM_NONE"}


@dataclass(frozen=True)
class Measurement:
    """What a name on a `pmc:` line costs, and which metrics need it."""

    block: str
    slots: int
    metrics: tuple[str, ...]


@dataclass(frozen=True)
class CounterPlan:
    arch: str
    passes: tuple[tuple[str, ...], ...]
    """The names for each `pmc:` line. There is none where no metric needs a counter."""
    accumulators: Mapping[str, str] = field(default_factory=dict)
    """The expression behind each name that is no raw counter."""
    split: tuple[str, ...] = ()
    """Metrics whose inputs share no pass."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """Members of a set that the architecture lacks, each with the reason."""
    measurements: Mapping[str, Measurement] = field(default_factory=dict)
    predefined: frozenset[str] = frozenset()
    """Accumulators that the installed ROCm defines already."""
    undeclared: tuple[str, ...] = ()
    """Counters that the installed ROCm does not list, where it lists any for the architecture."""

    def input_text(self) -> str:
        return "".join(f"pmc: {' '.join(names)}\n" for names in self.passes)

    def extra_definitions(self, old_layout: bool = False) -> str | None:
        """The file for `rocprofv3 -E`, or None where none is needed."""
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
    brought: Sequence[Definition] = (),
) -> CounterPlan:
    """The fewest passes for some metrics and sets. `brought` is the installed ROCm's file."""
    inputs: dict[str, list[Item]] = {}
    skipped: dict[str, str] = {}
    check_library(library, {definition.name for definition in brought})
    target = _Target(library, checked_arch(arch), brought)
    for name in sorted({*metrics, *(member for each in sets for member in members(each))}):
        try:
            inputs[name] = target.inputs(name)
        except _Lacking as lack:
            if name in metrics:
                raise DefinitionError(f"cannot collect {name}: {lack}") from None
            skipped[name] = str(lack)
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
        measurements={
            item.name: Measurement(
                item.block, item.slots, tuple(name for name in inputs if item in inputs[name])
            )
            for item in items
        },
        predefined=frozenset(accumulators.keys() & target.installed.keys()),
        undeclared=tuple(sorted(missing)) if target.installed else (),
    )


class _Lacking(Exception):
    """The architecture cannot give what a metric needs."""


class _Target:
    """What can be measured on one architecture."""

    def __init__(self, library: Library, arch: str, brought: Sequence[Definition]) -> None:
        self.arch, self.family = arch, family_of(arch)
        self.installed = {each.name: each for each in brought if each.applies_to(arch)}
        self.expressions: dict[str, str] = {}
        self._elsewhere = {each.name for each in brought} - self.installed.keys() - library.names
        self._resolver = Resolver(library, arch, brought=brought, elsewhere=self._elsewhere)

    def inputs(self, metric: str) -> list[Item]:
        resolved = self._resolver.metric(metric)
        absent = [node for node in nodes.walk(resolved) if isinstance(node, nodes.Absent)]
        if absent:
            first = min(absent, key=lambda node: node.name)
            if first.name in self._elsewhere:
                raise _Lacking(f"the installed ROCm does not define {first.name} for {self.arch}")
            raise _Lacking(first.reason)
        return [self._item(counter) for counter in required_counters(resolved)]

    def _item(self, counter: nodes.Counter) -> Item:
        name, block = counter.name, self._block(counter.name)
        if name.startswith("SQ_ACCUM_PREV"):
            raise _Lacking(
                f"{name} adds up whichever counter is in the slot before it: "
                "write accumulate(COUNTER, HIGH_RES) or LOW_RES instead"
            )
        if counter.resolution is None:
            return Item(block, name, name)
        expression = unparse(counter)
        if not self.family.accumulates:
            raise _Lacking(f"{self.arch} has no accumulators, so it cannot measure {expression}")
        alias = name + _SUFFIXES[counter.resolution]
        taken = self.installed.get(alias)
        if taken and not _means(taken, nodes.Accumulate(name, counter.resolution)):
            raise DefinitionError(
                f"{taken.place(None)}: this name is needed for {expression}, but the installed "
                "ROCm gives it another meaning"
            )
        self.expressions[alias] = expression
        return Item(block, name, alias, ACCUMULATOR_SLOTS)

    def _block(self, counter: str) -> str:
        declared = self._resolver.definition(counter)
        block = (declared and declared.block) or block_of(counter)
        if block is None:
            raise _Lacking(f"the hardware block of {counter} is not known on {self.arch}")
        if block not in self.family.slots:
            blocks = listing(sorted(self.family.slots), len(self.family.slots))
            raise _Lacking(
                f"{counter} is in the {block} block, and the blocks of {self.arch} are {blocks}"
            )
        return block


def _means(definition: Definition, node: nodes.Node) -> bool:
    try:
        return parse(definition.expression or "") == node
    except ExpressionFault:
        return False
