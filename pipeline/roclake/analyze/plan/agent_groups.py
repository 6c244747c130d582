"""Planning a request for a run's agents. Agents and runs that are alike share the work."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from roclake.agents import PROPERTIES, Agent
from roclake.analyze.plan.metadata import RunMetadata
from roclake.analyze.plan.request import Request
from roclake.metrics.compiler.inventory import Inventory, PassDurations, RecordedCounter
from roclake.metrics.compiler.passes import PassOrder
from roclake.metrics.compiler.plan import MetricPlan, Planner
from roclake.metrics.compiler.resolve import Resolver
from roclake.metrics.definitions.definition import Definition, Layer
from roclake.metrics.definitions.library import Library
from roclake.metrics.hardware.topology import SHAPING_PROPERTIES
from roclake.metrics.language import nodes
from roclake.metrics.language.dispatch_set import EVERY_DISPATCH

_CACHED_PLANS = 32
# A placeholder for the file of a recording's definitions lets runs share their plans.
_SOME_FILE = "the recording's file"


@dataclass(frozen=True)
class AgentGroup:
    """Agents that are alike enough to share their plans."""

    agents: tuple[str, ...]
    plans: Sequence[MetricPlan]


@dataclass(frozen=True)
class _Scope:
    """Everything that the meaning of the names depends on."""

    library: Library
    asked: tuple[str, ...]
    only: bool
    rule_metrics: tuple[str, ...]
    arch: str | None
    recorded: tuple[str, ...]
    embedded: tuple[Definition, ...]
    elsewhere: frozenset[str]

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.library, self.arch, self.recorded, self.embedded, self.elsewhere)

    @cached_property
    def trees(self) -> dict[str, nodes.Node]:
        names = list(self.asked)
        if not self.only:
            names += self.library.computed_by_default(self.arch)
            names += [each.name for each in self.embedded if each.applies_to(self.arch)]
            names += [name for name in self.recorded if name not in PROPERTIES]
        return {
            name: self.resolver.metric(name) for name in dict.fromkeys((*names, *self.rule_metrics))
        }

    @cached_property
    def properties(self) -> list[str]:
        """Return the agent properties that the plans depend on."""
        used = {n.name for n in nodes.walk(*self.trees.values()) if isinstance(n, nodes.Property)}
        return sorted(used | SHAPING_PROPERTIES)

    @cached_property
    def resources(self) -> set[str]:
        return nodes.resources_in(*self.trees.values())


@dataclass(frozen=True)
class _PlanKey:
    """Everything that the plans depend on, apart from the ranking of the passes."""

    scope: _Scope
    stored: tuple[RecordedCounter, ...]
    timings: tuple[PassDurations, ...]
    order: PassOrder
    property_values: object
    unknown_facts: frozenset[str]
    agent: Agent = field(compare=False)


def plan_groups(
    metadata: RunMetadata, request: Request, order: PassOrder, elsewhere: frozenset[str]
) -> list[AgentGroup]:
    rule_metrics = tuple(name for rule in request.rules for name in rule.metrics)
    embedded = tuple(replace(each, source=_SOME_FILE) for each in metadata.definitions)
    unranked = replace(order, ranking=tuple(sorted(order.ranking)))
    members: dict[_PlanKey, list[str]] = {}
    for key in metadata.dispatch_counts:
        agent, recorded = metadata.agents[key], tuple(metadata.recorded_names(key))
        asked = request.library, request.metrics, request.only, rule_metrics
        scope = _interned(_Scope(*asked, agent.arch, recorded, embedded, elsewhere))
        recording = metadata.stored[key], metadata.timings[key], unranked
        properties = _property_values(agent, scope.properties)
        unknown = metadata.facts.unknown[key] if scope.resources else frozenset[str]()
        members.setdefault(_PlanKey(scope, *recording, properties, unknown, agent), []).append(key)
    groups = []
    for shared, keys in members.items():
        own = {d.name: d for d in metadata.definitions if d.applies_to(shared.scope.arch)}
        plans = [_with_own_source(plan.ranked(order), own) for plan in _planned(shared)]
        groups.append(AgentGroup(tuple(keys), plans))
    return groups


@lru_cache(_CACHED_PLANS)
def _interned(scope: _Scope) -> _Scope:
    return scope


@lru_cache(_CACHED_PLANS)
def _planned(key: _PlanKey) -> list[MetricPlan]:
    """Impossible values differ between runs, so only the metrics that read any are redone."""
    unmarked = replace(
        key,
        stored=tuple(replace(item, impossible=None) for item in key.stored),
        timings=tuple(replace(each, impossible=None) for each in key.timings),
    )
    if unmarked == key:
        return list(_plans(key, key.scope.trees))
    usual = _planned(unmarked)
    marked: set[tuple[str, int]] = {(i.name, i.pass_index) for i in key.stored if i.impossible}
    marked |= {(nodes.DURATION, each.pass_index) for each in key.timings if each.impossible}
    own = {p.name: p for p in _plans(key, [p.name for p in usual if p.reads & marked])}
    return [own.get(plan.name, plan) for plan in usual]


def _plans(key: _PlanKey, names: Iterable[str]) -> Iterator[MetricPlan]:
    """Nothing is computed from a dead counter, but its own zeros are shown, as impossible."""
    dead = {item.name for item in key.stored if item.dead}
    as_if_alive = [
        replace(item, dead=False, impossible=EVERY_DISPATCH) for item in key.stored if item.dead
    ]
    block = key.scope.resolver.block
    planner, lenient = (
        Planner(Inventory(key.agent, held, key.timings, block, key.unknown_facts), key.order)
        for held in (key.stored, as_if_alive)
    )
    for name in names:
        tree, instances = key.scope.trees[name], name in key.scope.asked
        plan = planner.plan(name, tree, instances=instances)
        if name in dead and not plan.answer and not plan.is_inline:
            plan = lenient.plan(name, tree, instances=instances)
        yield (
            plan
            if plan.definition
            else replace(plan, definition=key.scope.resolver.definition(name))
        )


def _with_own_source(plan: MetricPlan, embedded: Mapping[str, Definition]) -> MetricPlan:
    known = plan.definition
    if known is None or known.layer is not Layer.RECORDING or known.source != _SOME_FILE:
        return plan
    resolved, definition = plan.resolved, embedded[plan.name]
    if isinstance(resolved, nodes.Named):
        resolved = replace(resolved, definition=definition)
    return replace(plan, resolved=resolved, definition=definition)


def _property_values(agent: Agent, names: Sequence[str]) -> object:
    known, implied = agent.properties, agent.implied
    return tuple(
        (known.get(n), implied.get(n), agent.recorded.get(n) if n in implied else None)
        for n in names
    )
