"""Test each rule against each kernel's metrics. A kernel's first finding is its verdict."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from typing import Any

import polars as pl

from roclake import units
from roclake.analyze.findings.rules import Rule
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.metric_status import unit_of
from roclake.lake.tables.summaries import FINDINGS
from roclake.metrics import nodes
from roclake.metrics.inventory import Basis
from roclake.metrics.plan import MetricPlan
from roclake.text import listing

UNDETERMINED_RULE = "undetermined"
"""The `rule` of a kernel for which no rule holds."""
UNKNOWN_LIMITER = "unknown"
"""The `limiter` of such a kernel, if some rules could not be tested."""

# A value that is further outside its range than this share of it is no evidence.
_EVIDENCE_MARGIN = 0.25

_Values = Mapping[str, Mapping[str, Any]]
"""One kernel's rows of kernel_metrics, by metric name."""


class _Obstacle(Enum):
    """The reason that a rule could not be tested."""

    PROPERTY = "too little known of the GPU"
    DURATION = "no duration"
    COUNTERS = "too few counters"
    ARCHITECTURE = "no metric on {arch}"


_NEED_A_RECORDING = {_Obstacle.DURATION, _Obstacle.COUNTERS}


def findings(
    compiled: Compiled, kernels: pl.DataFrame, kernel_metrics: pl.DataFrame
) -> pl.DataFrame:
    """Return the findings, in the order of `kernels`, which holds the rows of kernel_summary."""
    rules = compiled.request.rules
    wanted = {name for rule in rules for name in rule.metrics}
    values: dict[tuple[str, str], dict[str, Mapping[str, Any]]] = defaultdict(dict)
    known = kernel_metrics.drop_nulls("value").filter(
        pl.col("metric").cast(pl.String).is_in(wanted)
    )
    columns = ("kernel_name", "agent", "metric", "value", "basis", "out_of_range")
    for row in known.select(columns).iter_rows(named=True):
        values[row["kernel_name"], row["agent"]][row["metric"]] = row
    program = _quoted(compiled.metadata.run.row["command"])
    testers: dict[str, _RuleTester] = {}
    for group in compiled.groups if rules else ():
        plans = {plan.name: plan for plan in group.plans if plan.name in wanted}
        arch = compiled.metadata.agents[group.agents[0]].arch
        applied = [rule for rule in rules if rule.applies_to(arch)]
        testers |= dict.fromkeys(group.agents, _RuleTester(applied, plans, program, arch))
    return FINDINGS.from_rows(
        {"kernel_name": kernel, "agent": agent, "rank": rank} | finding
        for kernel, agent in kernels.select("kernel_name", "agent").iter_rows()
        if agent in testers
        for rank, finding in enumerate(testers[agent].findings(values[kernel, agent]), 1)
    )


def _is_absurd(row: Mapping[str, Any], plan: MetricPlan) -> bool:
    """A share of 103 % shows a busy unit, but one of 300 % shows only that an input is wrong."""
    low, high = plan.range or (None, None)
    if not row["out_of_range"] or low is None or high is None:
        return bool(row["out_of_range"])
    margin = _EVIDENCE_MARGIN * (high - low)
    return not low - margin <= row["value"] <= high + margin


def _quoted(command: str | None) -> str:
    """Quote the recorded command line, so that pasting it into a shell runs nothing else."""
    try:
        return shlex.join(shlex.split(command or "APP"))
    except ValueError:
        return shlex.quote(command or "APP")


class _RuleTester:
    """Tests the rules on the kernels of a group of agents that share their metric plans."""

    def __init__(
        self, rules: Sequence[Rule], plans: Mapping[str, MetricPlan], program: str, arch: str | None
    ) -> None:
        self.rules, self.plans, self.arch = rules, plans, arch
        self._needs_duration, absent = set(), set()
        for name, plan in plans.items():
            parts = list(nodes.walk(plan.resolved))
            if nodes.Fact(nodes.DURATION) in parts:
                self._needs_duration.add(name)
            if arch and not plan.answer and any(isinstance(n, nodes.Absent) for n in parts):
                absent.add(name)
        # These rules use a metric that this architecture does not have.
        self._untestable = [rule for rule in rules if any(c.metric in absent for c in rule.when)]
        # Findings use only one run, so the command must record the metrics of every rule.
        names = (c.metric for rule in rules if rule not in self._untestable for c in rule.when)
        options = (f"-m {name} " for name in dict.fromkeys(names) if name not in nodes.FACTS)
        self._command = f"roclake collect {''.join(options)}-- {program}"

    def findings(self, values: _Values) -> Iterator[dict[str, Any]]:
        """Yield a finding for each rule that holds, or one finding that says why none does."""
        values = {n: row for n, row in values.items() if not _is_absurd(row, self.plans[n])}
        outcomes: dict[str, bool | None] = {}  # None means that the rule could not be tested.
        conditions_met: list[Rule] = []
        for rule in self.rules:
            tests = [
                c.holds(values[c.metric]["value"]) if c.metric in values else None
                for c in rule.when
            ]
            if all(tests):
                conditions_met.append(rule)
            if rule.architectures and not self.arch:
                tests.append(None)
            excluding = (outcomes[name] for name in rule.unless if name in outcomes)
            tests += [None if outcome is None else not outcome for outcome in excluding]
            outcomes[rule.name] = False if False in tests else None if None in tests else True
        untested = [rule for rule in self.rules if outcomes[rule.name] is None]
        obstacles: dict[_Obstacle, list[Rule]] = {}
        for rule in untested:
            for obstacle in self._obstacles(rule, values):
                obstacles.setdefault(obstacle, []).append(rule)
        held = [rule for rule in self.rules if outcomes[rule.name]]
        command = self._command if obstacles.keys() & _NEED_A_RECORDING else None
        for rule in held:
            ruled_out = (other for other in self.rules if other.name in rule.unless)
            tested = {c.metric for each in (rule, *ruled_out) for c in each.when} & values.keys()
            shown = [name for name in rule.metrics if name in values]
            yield {
                "rule": rule.name,
                "limiter": rule.limiter,
                "evidence": ", ".join(self._evidence(name, values[name]) for name in shown),
                "values": [
                    {"unit": unit_of(self.plans[n])}
                    | {k: values[n][k] for k in ("metric", "value", "basis")}
                    for n in shown
                ],
                "basis": str(max(Basis[values[name]["basis"].upper()] for name in tested)),
                "next_step": rule.next_step,
                "command": command,
            }
        if not held:
            suggested = [rule for rule in conditions_met if rule in untested]
            explanation = self._why_no_verdict(obstacles, suggested, values)
            yield {"rule": UNDETERMINED_RULE, "command": command} | explanation

    def _obstacles(self, rule: Rule, values: _Values) -> set[_Obstacle]:
        if rule in self._untestable:
            return {_Obstacle.ARCHITECTURE}
        found = {self._obstacle(c.metric, values) for c in rule.when if c.metric not in values}
        return found or ({_Obstacle.PROPERTY} if rule.architectures and not self.arch else set())

    def _obstacle(self, metric: str, values: _Values) -> _Obstacle:
        if self.plans[metric].to_supply:
            return _Obstacle.PROPERTY
        lacks_time = nodes.DURATION in self.plans and nodes.DURATION not in values
        if lacks_time and metric in self._needs_duration:
            return _Obstacle.DURATION
        return _Obstacle.COUNTERS

    def _why_no_verdict(
        self,
        obstacles: Mapping[_Obstacle, Sequence[Rule]],
        suggested: Sequence[Rule],
        values: _Values,
    ) -> dict[str, str]:
        if not obstacles:
            return {
                "limiter": "none found",
                "evidence": "every rule was tested, and none holds",
                "next_step": "No one unit is near its limit: compare it with a faster variant.",
            }
        evidence = [
            f"{obstacle.value.format(arch=self.arch)} to test "
            + listing(dict.fromkeys(rule.limiter for rule in obstacles[obstacle]), 10)
            for obstacle in _Obstacle
            if obstacle in obstacles
        ]
        for rule in suggested[:1]:
            readings = ", ".join(self._evidence(c.metric, values[c.metric]) for c in rule.when)
            evidence.append(f"{readings} suggests {rule.limiter}")
        supply = dict.fromkeys(
            part
            for rule in obstacles.get(_Obstacle.PROPERTY, ())
            for condition in rule.when
            for part in self.plans[condition.metric].to_supply
        )
        if _Obstacle.PROPERTY in obstacles and not supply:
            supply = {"name the architecture with --arch": None}
        steps = [f"{word}, {part}." for word, part in zip(("First", "Also"), supply, strict=False)]
        if obstacles.keys() & _NEED_A_RECORDING:
            steps.append(f"{'If that is not enough, r' if steps else 'R'}ecord it again.")
        steps = steps or ["Give --rules with limits for this GPU, as on FetchBandwidth."]
        return {
            "limiter": UNKNOWN_LIMITER,
            "evidence": "; ".join(evidence),
            "next_step": " ".join(steps),
        }

    def _evidence(self, name: str, row: Mapping[str, Any]) -> str:
        value, unit = row["value"], unit_of(self.plans[name])
        if convertible := units.find_unit(unit):
            amount = units.format_value(value, convertible)
        else:
            amount = f"{units.format_number(value, 3)} {unit or ''}"
        remarks = [] if row["basis"] == "exact" else [row["basis"]]
        if row["out_of_range"]:
            remarks.append("out of range")
        label = "mean duration" if name == nodes.DURATION else name
        return f"{label} {amount.strip()}" + (f" ({', '.join(remarks)})" if remarks else "")
