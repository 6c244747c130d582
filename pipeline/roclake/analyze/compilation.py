"""A request, compiled against one run."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from roclake.agents import PROPERTIES, Agent
from roclake.analyze.agent_checks import check_agents
from roclake.analyze.contents import Contents
from roclake.analyze.findings.rules import check_rules
from roclake.analyze.pass_order import order_passes
from roclake.analyze.request import Request
from roclake.lake.diagnostics import Diagnostics
from roclake.lake.reading import Run
from roclake.metrics import nodes
from roclake.metrics.definitions import Layer
from roclake.metrics.inventory import Inventory
from roclake.metrics.limits import room_to_recurse
from roclake.metrics.lower.program import Group, Program
from roclake.metrics.passes import PassOrder
from roclake.metrics.plan import MetricPlan, Planner
from roclake.metrics.resolve import Resolver, check_names
from roclake.metrics.topology import SHAPING_PROPERTIES


@dataclass(frozen=True)
class Compiled:
    contents: Contents
    request: Request
    order: PassOrder
    groups: Sequence[Group]
    notes: Diagnostics


def compile_runs(runs: Sequence[Run], request: Request) -> list[Compiled]:
    """Every fault of the request surfaces here, before anything is written."""
    contents = [Contents(run, request.supplied) for run in runs]
    names = set[str]().union(*(each.names for each in contents))
    with room_to_recurse():
        check_names(request.library, request.metrics, names)
        check_rules(request.rules, Resolver(request.library, None, elsewhere=names))
        compiled = [_compile(each, request, names) for each in contents]
    _refuse_misfits(compiled, request)
    return compiled


def _compile(contents: Contents, request: Request, elsewhere: Collection[str]) -> Compiled:
    notes = Diagnostics()
    check_agents(contents, request.supplied, notes)
    order = order_passes(contents, request.prefer_pass, notes)
    by_counters: dict[object, list[str]] = {}
    for key in contents.launches:
        by_counters.setdefault(
            (contents.agents[key].arch, contents.stored[key], contents.timings[key]), []
        ).append(key)
    groups = [
        group
        for keys in by_counters.values()
        for group in _plan(contents, keys, request, order, elsewhere)
    ]
    return Compiled(contents, request, order, groups, notes)


def _plan(
    contents: Contents,
    keys: list[str],
    request: Request,
    order: PassOrder,
    elsewhere: Collection[str],
) -> list[Group]:
    """Plan for agents with the same counters, once for each set of properties that matter."""
    arch, recorded = contents.agents[keys[0]].arch, contents.recorded_names(keys[0])
    resolver = Resolver(request.library, arch, recorded, contents.definitions, elsewhere)
    names = list(request.metrics)
    if not request.only:
        brought = (
            definition.name for definition in contents.definitions if definition.applies_to(arch)
        )
        names += [
            *request.library.defined_for(arch),
            *brought,
            *(n for n in recorded if n not in PROPERTIES),
        ]
    names += [name for rule in request.rules for name in rule.metrics]
    trees = {name: resolver.metric(name) for name in dict.fromkeys(names)}
    everything = nodes.Apply("all", tuple(trees.values()))
    used = {node.name for node in nodes.walk(everything) if isinstance(node, nodes.Property)}
    alike: dict[object, list[str]] = {}
    for key in keys:
        alike.setdefault(_traits(contents.agents[key], used), []).append(key)
    groups = []
    for members in alike.values():
        plans = _plan_alike(contents, members[0], trees, request, order, resolver)
        program = Program([_with_declaration(plan, resolver) for plan in plans])
        groups.append(Group(tuple(members), program))
    return groups


def _plan_alike(
    contents: Contents,
    key: str,
    trees: Mapping[str, nodes.Node],
    request: Request,
    order: PassOrder,
    resolver: Resolver,
) -> Iterator[MetricPlan]:
    """Nothing is computed from a dead counter, but its own zeros are shown."""
    agent, stored, timings = contents.agents[key], contents.stored[key], contents.timings[key]
    dead = {item.name for item in stored if item.dead}
    revived = [replace(item, dead=False) for item in stored] if dead else []
    planner, lenient = (
        Planner(Inventory(agent, held, timings, resolver.block), order)
        for held in (stored, revived)
    )
    for name, tree in trees.items():
        plan = planner.plan(name, tree, instances=name in request.metrics)
        if name in dead and not plan.answer and not plan.is_inline:
            plan = replace(
                lenient.plan(name, tree, instances=name in request.metrics), is_dead=True
            )
        yield plan


def _with_declaration(plan: MetricPlan, resolver: Resolver) -> MetricPlan:
    return plan if plan.definition else replace(plan, definition=resolver.definition(plan.name))


def _traits(agent: Agent, used: set[str]) -> object:
    properties = agent.properties
    return tuple(
        (properties.get(n), agent.implied.get(n)) for n in sorted(used | SHAPING_PROPERTIES)
    )


def _refuse_misfits(compiled: Sequence[Compiled], request: Request) -> None:
    """An expression just typed that fits no agent at all is a mistake, not a gap in the data."""
    plans = [plan for each in compiled for group in each.groups for plan in group.plans]
    for name in request.metrics:
        misfits = [plan.misfit for plan in plans if plan.name == name]
        if misfits and all(
            misfit and misfit.definition.layer is Layer.INLINE for misfit in misfits
        ):
            assert misfits[0] is not None
            raise misfits[0].definition.error(misfits[0].fault)
