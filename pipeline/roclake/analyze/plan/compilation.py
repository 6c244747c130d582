"""A request, compiled against one run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from roclake.analyze.checks.agents import check_agents
from roclake.analyze.checks.older_imports import note_misread_import
from roclake.analyze.checks.physics.inputs import check_description, check_values
from roclake.analyze.findings.rules import check_rules
from roclake.analyze.plan.agent_groups import AgentGroup, plan_groups
from roclake.analyze.plan.metadata import RunMetadata
from roclake.analyze.plan.pass_order import order_passes
from roclake.analyze.plan.request import Request
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.lake.reading import Run
from roclake.metrics.compiler.passes import PassOrder
from roclake.metrics.compiler.resolve import Resolver, check_names
from roclake.metrics.definitions.definition import Layer
from roclake.metrics.definitions.patterns import is_pattern, matching, without_patterns
from roclake.metrics.language import nodes
from roclake.metrics.language.comments import division_comments


@dataclass(frozen=True)
class Compiled:
    metadata: RunMetadata
    request: Request
    order: PassOrder
    groups: Sequence[AgentGroup]
    notes: Diagnostics

    @property
    def whole(self) -> "Compiled":
        """The same for all the run's dispatches, if some are selected."""
        return replace(self, metadata=self.metadata.whole)


def compile_runs(runs: Sequence[Run], request: Request) -> list[Compiled]:
    """Compile a request for each run. This raises any error in it before anything is written."""
    return compile_each(runs, [request] * len(runs))


def compile_each(runs: Sequence[Run], requests: Sequence[Request]) -> list[Compiled]:
    """Compile each run's own request. A name is valid in all of them if any run has it."""
    pairs = zip(runs, requests, strict=True)
    loaded = [_load_metadata(run, request, keep=len(runs) == 1) for run, request in pairs]
    recorded = frozenset[str]().union(*(each.metadata.names for each in loaded))
    compiled: dict[int, Compiled] = {}
    for request in {id(request): request for request in requests}.values():
        defined = Resolver(request.library, None)
        names = recorded | {name for name in request.kept_names if not is_pattern(name, defined)}
        own = {index: each for index, each in enumerate(loaded) if each.request is request}
        resolver = Resolver(request.library, None, elsewhere=names)
        given = (name for name in request.metrics if name not in request.kept_names)
        check_names(request.library, without_patterns(given, resolver), names)
        check_rules(request.rules, resolver)
        comments = list(division_comments(request.library, names))
        for index, each in own.items():
            for message in comments:
                each.notes.add(Code.COMMENT_NOT_DIVISION, message)
            compiled[index] = _planned(_expanded(each, resolver, names), names)
            if len(runs) > 1:
                each.metadata.release()
    ordered = [compiled[index] for index in range(len(runs))]
    _refuse_shape_errors(ordered)
    return ordered


def _load_metadata(run: Run, request: Request, *, keep: bool) -> Compiled:
    """Read what planning needs. Without `keep`, free the large tables before the next run."""
    metadata, notes = RunMetadata(run, request.overrides), Diagnostics()
    note_misread_import(metadata, notes)
    check_description(metadata, notes)
    check_agents(metadata, request.overrides, notes)
    order = order_passes(metadata, request.prefer_pass, notes)
    if not keep:
        metadata.release()
    return Compiled(metadata, request, order, (), notes)


def _expanded(loaded: Compiled, resolver: Resolver, names: frozenset[str]) -> Compiled:
    """Replace each topic and glob with those of its metrics that the run can answer."""
    metadata, request = loaded.metadata, loaded.request
    if not (patterns := [text for text in request.metrics if is_pattern(text, resolver)]):
        return loaded
    known = [each.name for each in (*request.library.in_force(None), *metadata.definitions)]
    known += [name for key in metadata.stored for name in metadata.recorded_names(key)]
    fitting = {text: matching(text, known) for text in patterns}
    tried = tuple(dict.fromkeys(name for own in fitting.values() for name in own))
    trial = replace(request, metrics=tried, only=True, rules=())
    groups = plan_groups(metadata, trial, loaded.order, names)
    answered = {plan.name for group in groups for plan in group.plans if plan.answer}
    members = {text: [n for n in own if n in answered] for text, own in fitting.items()}
    constants = {plan.name for group in groups for plan in group.plans if plan.is_constant}
    for text, own in members.items():
        # A peak rate needs no counter, so it must not hide that nothing was measured.
        if not own or (constants.issuperset(own) and not constants.issuperset(fitting[text])):
            message = f"no metric of {text!r} is available{', apart from constants' * bool(own)}"
            advice = f"`roclake metrics --run {metadata.run.id}` says why"
            loaded.notes.add(Code.METRIC_UNAVAILABLE, f"{message}: {advice}")
    metrics = dict.fromkeys(name for text in request.metrics for name in members.get(text, [text]))
    return replace(loaded, request=replace(request, metrics=tuple(metrics)))


def _planned(loaded: Compiled, names: frozenset[str]) -> Compiled:
    """Only a plan tells which counters to check, and what the checks find changes the plan."""
    metadata, request, order = loaded.metadata, loaded.request, loaded.order
    groups = plan_groups(metadata, request, order, names)
    if check_values(metadata, groups, loaded.notes):
        groups = plan_groups(metadata, request, order, names)
    answers = (plan.answer.formula for group in groups for plan in group.plans if plan.answer)
    if nodes.resources_in(*answers) & {"vgprs", "accum_vgprs", "total_vgprs"}:
        metadata.facts.note(loaded.notes)
    return replace(loaded, groups=groups)


def _refuse_shape_errors(compiled: Sequence[Compiled]) -> None:
    """Refuse a typed expression that fits no agent at all, since that is the user's mistake."""
    plans = [plan for each in compiled for group in each.groups for plan in group.plans]
    asked = (
        n for each in compiled for n in each.request.metrics if n not in each.request.kept_names
    )
    for name in dict.fromkeys(asked):
        errors = [plan.shape_error for plan in plans if plan.name == name]
        if errors and all(error and error.definition.layer is Layer.INLINE for error in errors):
            assert errors[0] is not None
            raise errors[0].definition.error(errors[0].fault)
