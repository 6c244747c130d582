"""A request, compiled against one run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from roclake.analyze.checks.agents import check_agents
from roclake.analyze.findings.rules import check_rules
from roclake.analyze.plan.agent_groups import AgentGroup, plan_groups
from roclake.analyze.plan.metadata import RunMetadata
from roclake.analyze.plan.pass_order import order_passes
from roclake.analyze.plan.request import Request
from roclake.lake.diagnostics import Diagnostics
from roclake.lake.reading import Run
from roclake.metrics.definitions import Layer
from roclake.metrics.passes import PassOrder
from roclake.metrics.resolve import Resolver, check_names


@dataclass(frozen=True)
class Compiled:
    metadata: RunMetadata
    request: Request
    order: PassOrder
    groups: Sequence[AgentGroup]
    notes: Diagnostics


def compile_runs(runs: Sequence[Run], request: Request) -> list[Compiled]:
    """Compile a request for each run. This raises any error in it before anything is written."""
    loaded = [_load_metadata(run, request, keep=len(runs) == 1) for run in runs]
    names = frozenset[str]().union(*(each.metadata.names for each in loaded))
    check_names(request.library, request.metrics, names)
    check_rules(request.rules, Resolver(request.library, None, elsewhere=names))
    compiled = [
        replace(each, groups=plan_groups(each.metadata, request, each.order, names))
        for each in loaded
    ]
    _refuse_shape_errors(compiled, request)
    return compiled


def _load_metadata(run: Run, request: Request, *, keep: bool) -> Compiled:
    """Read what planning needs. Without `keep`, free the large tables before the next run."""
    metadata, notes = RunMetadata(run, request.overrides), Diagnostics()
    check_agents(metadata, request.overrides, notes)
    order = order_passes(metadata, request.prefer_pass, notes)
    if not keep:
        metadata.release()
    return Compiled(metadata, request, order, (), notes)


def _refuse_shape_errors(compiled: Sequence[Compiled], request: Request) -> None:
    """Refuse a typed expression that fits no agent at all, since that is the user's mistake."""
    plans = [plan for each in compiled for group in each.groups for plan in group.plans]
    for name in request.metrics:
        errors = [plan.shape_error for plan in plans if plan.name == name]
        if errors and all(error and error.definition.layer is Layer.INLINE for error in errors):
            assert errors[0] is not None
            raise errors[0].definition.error(errors[0].fault)
