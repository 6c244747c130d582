"""Write each kernel's rows of the findings table. Its first finding is its verdict."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from roclake.analyze.categories import COMMUNICATION
from roclake.analyze.findings import occupancy, ranking
from roclake.analyze.findings.communication import communication_finding
from roclake.analyze.findings.gaps import Gaps
from roclake.analyze.findings.loads import NEAR
from roclake.analyze.findings.outcomes import Outcomes
from roclake.analyze.findings.readings import Readings, Row
from roclake.analyze.findings.rules import Kind, Rule
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.metric_status import unit_of
from roclake.lake.reading import Run
from roclake.lake.tables.raw import PROCESSES
from roclake.lake.tables.schema import Table
from roclake.lake.tables.summaries import FINDINGS
from roclake.metrics.compiler.plan import MetricPlan

UNDETERMINED_RULE = "undetermined"
"""The `rule` of a kernel for which no rule holds."""
UNKNOWN_LIMITER = "unknown"
"""The `limiter` of such a kernel, if some rules could not be tested."""

_Finding = dict[str, Any]


def findings(
    compiled: Compiled,
    kernels: pl.DataFrame,
    kernel_metrics: pl.DataFrame,
    summaries: Mapping[Table, pl.DataFrame],
) -> pl.DataFrame:
    """Return the findings, in the order of `kernels`, which holds the rows of kernel_summary.

    `summaries` has the tables that say how long communication was exposed, and how long it waited.
    """
    rules = compiled.request.rules
    wanted = {name for rule in rules for name in rule.metrics}
    values: dict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
    known = kernel_metrics.filter(pl.col("metric").cast(pl.String).is_in(wanted))
    columns = ("value", "median", "max", "basis", "out_of_range", "dispatches")
    for row in known.select("kernel_name", "agent", "metric", *columns).iter_rows(named=True):
        values[row["kernel_name"], row["agent"]][row["metric"]] = row
    program = _program(compiled.metadata.run)
    judges: dict[str, _Judge] = {}
    for group in compiled.groups if rules else ():
        plans = {plan.name: plan for plan in group.plans if plan.name in wanted}
        arch = compiled.metadata.agents[group.agents[0]].arch
        applied = [rule for rule in rules if rule.applies_to(arch)]
        judges |= dict.fromkeys(group.agents, _Judge(applied, plans, arch, program))

    def judge(kernel: str, agent: str, category: str) -> list[_Finding]:
        if category != COMMUNICATION:
            return judges[agent].findings(values[kernel, agent])
        by_user = judges[agent].user_findings(values[kernel, agent])
        return [communication_finding(kernel, agent, summaries), *by_user]

    return FINDINGS.from_rows(
        {"kernel_name": kernel, "agent": agent, "rank": rank} | finding
        for kernel, agent, category in kernels["kernel_name", "agent", "category"].iter_rows()
        if agent in judges
        for rank, finding in enumerate(judge(kernel, agent, category), 1)
    )


def _program(run: Run) -> str | None:
    """Return the run's command line, unless its kernels may come from several programs."""
    commands = run.read(PROCESSES)["command"].drop_nulls()
    return run.row["command"] if commands.n_unique() <= 1 else None


class _Judge:
    """Applies the rules to the kernels of a group of agents that share their metric plans."""

    def __init__(
        self,
        rules: Sequence[Rule],
        plans: Mapping[str, MetricPlan],
        arch: str | None,
        program: str | None,
    ) -> None:
        self._rules, self._arch = rules, arch
        self._unit_names = {name: unit_of(plan) for name, plan in plans.items()}
        self._gaps = Gaps(plans, arch, program)

    def findings(self, rows: Mapping[str, Row]) -> list[_Finding]:
        """Return a finding for each rule that holds. If none is a limit, the first one says why."""
        outcomes = Outcomes(self._rules, Readings(rows, self._unit_names, self._arch), self._arch)
        limits = ranking.ranked(outcomes)
        found = [self._finding(rule, outcomes) for rule in limits] or [self._undetermined(outcomes)]
        if limits and limits[0].kind is Kind.REMAINDER and (unmeasured := _unmeasured(outcomes)):
            found[0]["evidence"] += f"; not measured: {', '.join(unmeasured)}"
        if limits and (close := ranking.close_call(limits[0], self._rules, outcomes)):
            found[0]["close_to"] = close.limiter
            found[0]["evidence"] += f"; a close call: {close.text}"
        found[0]["loads"] = [
            {"unit": load.unit, "percent": load.percent, "metric": load.metric}
            for load in outcomes.loads.values()
            if load.percent >= NEAR or not load.is_lower_bound
        ]
        found += [self._finding(r, outcomes) for r in outcomes.held if r.kind is Kind.NOTE]
        command = self._gaps.command(outcomes)
        return [finding | {"command": command} for finding in found]

    def user_findings(self, rows: Mapping[str, Row]) -> list[_Finding]:
        outcomes = Outcomes(self._rules, Readings(rows, self._unit_names, self._arch), self._arch)
        return [self._finding(rule, outcomes) for rule in outcomes.held if not rule.role]

    def _finding(self, rule: Rule, outcomes: Outcomes) -> _Finding:
        readings = outcomes.readings
        tested = _tested(rule, outcomes)
        shown = [name for name in dict.fromkeys([*tested, *rule.show]) if name in readings]
        texts = (readings.text(n, correct=bool(rule.role) and n in tested) for n in shown)
        evidence, next_step = [", ".join(texts)], rule.next_step
        if rule.role and (few := readings.few_launches(tested)):
            evidence.append(few)
        load = ranking.busiest_load(rule, outcomes)
        if load and rule.kind in (Kind.UNIT, Kind.WASTE):
            evidence.append(load.text)
        # Several rules may find latency, and only the first of them explains it.
        if rule is next(
            (r for r in outcomes.held if r.role and r.limiter == ranking.LATENCY), None
        ):
            remarks, next_step = _explain_latency(rule, outcomes)
            evidence += remarks
            shown += [cap.metric for cap in occupancy.lowest_caps(readings)]
        ruled_out = (other for other in self._rules if other.name in rule.unless)
        used = [*tested, *(name for other in ruled_out for name in _tested(other, outcomes))]
        return {
            "rule": rule.name,
            "limiter": rule.limiter,
            "evidence": "; ".join(evidence),
            "values": [readings.record(name) for name in shown],
            "basis": readings.weakest_basis(used),
            "next_step": next_step,
            "speedup": ranking.speedup(rule, outcomes),
        }

    def _undetermined(self, outcomes: Outcomes) -> _Finding:
        readings = outcomes.readings
        if evidence := self._gaps.reasons(outcomes):
            limiter, next_step = UNKNOWN_LIMITER, self._gaps.next_step(outcomes)
        else:
            limiter, evidence = "none found", ["every rule was tested, and none holds"]
            evidence += [load.text for load in outcomes.loads.values()][:1]
            next_step = "No one unit is near its limit: compare it with a faster variant."
        for rule in outcomes.suggested[:1]:
            values = ", ".join(map(readings.text, _tested(rule, outcomes)))
            evidence.append(f"{values} suggests {rule.limiter}")
        if caps := occupancy.lowest_caps(readings):
            evidence.append(occupancy.caps_text(caps, readings))
        return {
            "rule": UNDETERMINED_RULE,
            "limiter": limiter,
            "evidence": "; ".join(evidence),
            "next_step": next_step,
        }


def _explain_latency(rule: Rule, outcomes: Outcomes) -> tuple[list[str], str]:
    """Return remarks on what caps the occupancy, and the next step."""
    readings, is_about_occupancy = outcomes.readings, rule.name == "low_occupancy"
    if not (caps := occupancy.lowest_caps(readings)):
        if is_about_occupancy and occupancy.knows_every_cap(readings):
            return ["the launch allows more waves than were resident"], occupancy.UNCAPPED_STEP
        return [], rule.next_step
    remarks, cap = [occupancy.caps_text(caps, readings)], readings[caps[0].metric]
    raise_cap = " ".join(each.next_step for each in caps)
    if not is_about_occupancy:
        return remarks, f"{rule.next_step} {raise_cap}"
    if 2 * readings.corrected("OccupancyPercent") >= cap:
        return remarks, raise_cap
    remarks.append("under half of that is reached")
    # Raising the cap helps only if the cap itself is low.
    return remarks, raise_cap if cap < rule.when[0].threshold else occupancy.UNCAPPED_STEP


def _unmeasured(outcomes: Outcomes) -> list[str]:
    """Return the units that were not measured and could be the limit, if any unit was measured."""
    units = [r.role.units[0] for r in outcomes.untested if r.role and r.kind is Kind.UNIT]
    if any(load.metric == "VectorIssuePercent" for load in outcomes.loads.values()):
        units.append("the extra cycles of FP64 and matrix instructions")
    return units if outcomes.loads else []


def _tested(rule: Rule, outcomes: Outcomes) -> list[str]:
    """Return the metrics on which a rule's outcome rests."""
    load = ranking.busiest_load(rule, outcomes) if rule.kind is Kind.UNIT else None
    return [load.metric] if load else [condition.metric for condition in rule.when]
