"""A request, compiled against one run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from roclake.analyze.checks.agents import check_agents
from roclake.analyze.findings.rules import check_rules
from roclake.analyze.plan.agent_groups import plan_groups
from roclake.analyze.plan.metadata import RunMetadata
from roclake.analyze.plan.pass_order import order_passes
from roclake.analyze.plan.request import Request
from roclake.lake.diagnostics import Diagnostics
from roclake.lake.reading import Run
from roclake.metrics.definitions import Layer
from roclake.metrics.limits import room_to_recurse
from roclake.metrics.lower.program import Group
from roclake.metrics.passes import PassOrder
from roclake.metrics.resolve import Resolver, check_names


@dataclass(frozen=True)
class Compiled:
    metadata: RunMetadata
    request: Request
    order: PassOrder
    groups: Sequence[Group]
    notes: Diagnostics


def compile_runs(runs: Sequence[Run], request: Request) -> list[Compiled]:
    """Every fault of the request surfaces here, before anything is written."""
    surveyed = [_survey(run, request, keep=len(runs) == 1) for run in runs]
    names = frozenset[str]().union(*(each.metadata.names for each in surveyed))
    with room_to_recurse():
        check_names(request.library, request.metrics, names)
        check_rules(request.rules, Resolver(request.library, None, elsewhere=names))
        compiled = [
            replace(each, groups=plan_groups(each.metadata, request, each.order, names))
            for each in surveyed
        ]
    _refuse_misfits(compiled, request)
    return compiled


def _survey(run: Run, request: Request, *, keep: bool) -> Compiled:
    """All that planning needs of the run's tables, so that one run's are in memory at a time."""
    metadata, notes = RunMetadata(run, request.supplied), Diagnostics()
    check_agents(metadata, request.supplied, notes)
    order = order_passes(metadata, request.prefer_pass, notes)
    if not keep:
        metadata.release()
    return Compiled(metadata, request, order, (), notes)


def _refuse_misfits(compiled: Sequence[Compiled], request: Request) -> None:
    """An expression just typed that fits no agent at all is a mistake, not a gap in the data."""
    plans = [plan for each in compiled for group in each.groups for plan in group.plans]
    for name in request.metrics:
        misfits = [plan.shape_error for plan in plans if plan.name == name]
        if misfits and all(
            shape_error and shape_error.definition.layer is Layer.INLINE for shape_error in misfits
        ):
            assert misfits[0] is not None
            raise misfits[0].definition.error(misfits[0].fault)
