"""The findings table: each rule, tried on each kernel's metrics."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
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

_Values = Mapping[str, Mapping[str, Any]]


class _Obstacle(Enum):
    """Why a rule could not be tested."""

    PROPERTY = "too little known of the GPU"
    DURATION = "no duration"
    COUNTERS = "too few counters"
    ARCHITECTURE = "no metric on {arch}"


_NEED_A_RECORDING = {_Obstacle.DURATION, _Obstacle.COUNTERS}


def findings(
    compiled: Compiled, kernels: pl.DataFrame, kernel_metrics: pl.DataFrame
) -> pl.DataFrame:
    """In the order of `kernels`, the rows of kernel_summary."""
    rules = compiled.request.rules
    wanted = {name for rule in rules for name in rule.metrics}
    values: dict[tuple[str, str], dict[str, Mapping[str, Any]]] = {}
    # An impossible 0 is a counter that was not counting, which shows nothing and rules out nothing.
    is_dead = pl.col("out_of_range") & (pl.col("value") == 0)
    known = kernel_metrics.drop_nulls("value").filter(
        pl.col("metric").cast(pl.String).is_in(wanted), ~is_dead
    )
    for row in known.select(
        "kernel_name", "agent", "metric", "value", "basis", "out_of_range"
    ).iter_rows(named=True):
        values.setdefault((row["kernel_name"], row["agent"]), {})[row["metric"]] = row
    program = _quoted(compiled.metadata.run.row["command"])
    judges: dict[str, _Judge] = {}
    for group in compiled.groups if rules else ():
        plans = {plan.name: plan for plan in group.plans if plan.name in wanted}
        arch = compiled.metadata.agents[group.agents[0]].arch
        applied = [rule for rule in rules if rule.applies_to(arch)]
        judges |= dict.fromkeys(group.agents, _Judge(applied, plans, program, arch))
    return FINDINGS.from_rows(
        {"kernel_name": kernel, "agent": agent, "rank": rank} | finding
        for kernel, agent in kernels.select("kernel_name", "agent").iter_rows()
        if agent in judges
        for rank, finding in enumerate(judges[agent].judge(values.get((kernel, agent), {})), 1)
    )


def _quoted(command: str | None) -> str:
    """The recorded command line, with nothing in it that a shell would act on."""
    try:
        return shlex.join(shlex.split(command or "APP"))
    except ValueError:
        return shlex.quote(command or "APP")


@dataclass(frozen=True)
class _Judge:
    rules: Sequence[Rule]
    plans: Mapping[str, MetricPlan]
    program: str
    arch: str | None

    @cached_property
    def _untestable(self) -> list[Rule]:
        """The rules that no recording could settle, since the architecture lacks a metric."""
        absent = {
            name
            for name, plan in self.plans.items()
            if self.arch
            and not plan.answer
            and any(isinstance(node, nodes.Absent) for node in nodes.walk(plan.resolved))
        }
        return [rule for rule in self.rules if any(c.metric in absent for c in rule.when)]

    def judge(self, values: _Values) -> Iterator[dict[str, Any]]:
        outcomes: dict[str, bool | None] = {}
        met: list[Rule] = []
        for rule in self.rules:
            tests = [
                c.holds(values[c.metric]["value"]) if c.metric in values else None
                for c in rule.when
            ]
            if all(tests):
                met.append(rule)
            if rule.architectures and not self.arch:
                tests.append(None)
            tests += [
                None if outcomes[n] is None else not outcomes[n]
                for n in rule.unless
                if n in outcomes
            ]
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
            grounds = [
                c.metric for each in (rule, *ruled_out) for c in each.when if c.metric in values
            ]
            shown = [name for name in rule.metrics if name in values]
            yield {
                "rule": rule.name,
                "limiter": rule.limiter,
                "evidence": ", ".join(self._text(name, values[name]) for name in shown),
                "values": [
                    {"unit": unit_of(self.plans[n])}
                    | {k: values[n][k] for k in ("metric", "value", "basis")}
                    for n in shown
                ],
                "basis": str(max(Basis[values[name]["basis"].upper()] for name in grounds)),
                "next_step": rule.next_step,
                "command": command,
            }
        if not held:
            suggested = [rule for rule in met if rule in untested]
            yield {"rule": "undetermined", "command": command} | self._without_verdict(
                obstacles, suggested, values
            )

    def _obstacles(self, rule: Rule, values: _Values) -> set[_Obstacle]:
        if rule in self._untestable:
            return {_Obstacle.ARCHITECTURE}
        found = {self._obstacle(c.metric, values) for c in rule.when if c.metric not in values}
        return found or ({_Obstacle.PROPERTY} if rule.architectures and not self.arch else set())

    def _obstacle(self, metric: str, values: _Values) -> _Obstacle:
        if self.plans[metric].to_supply:
            return _Obstacle.PROPERTY
        lacks_time = nodes.DURATION in self.plans and nodes.DURATION not in values
        return _Obstacle.DURATION if lacks_time and metric in self._timed else _Obstacle.COUNTERS

    @cached_property
    def _timed(self) -> set[str]:
        duration = nodes.Fact(nodes.DURATION)
        return {name for name, plan in self.plans.items() if duration in nodes.walk(plan.resolved)}

    def _without_verdict(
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
            signs = ", ".join(self._text(c.metric, values[c.metric]) for c in rule.when)
            evidence.append(f"{signs} suggests {rule.limiter}")
        supply = dict.fromkeys(
            part
            for rule in obstacles.get(_Obstacle.PROPERTY, ())
            for condition in rule.when
            for part in self.plans[condition.metric].to_supply
        )
        if _Obstacle.PROPERTY in obstacles and not supply:
            supply = {"name the architecture with --arch": None}
        steps = [f"First, {part}." for part in list(supply)[:1]]
        steps += [f"Also, {part}." for part in list(supply)[1:2]]
        if obstacles.keys() & _NEED_A_RECORDING:
            steps.append(f"{'If that is not enough, r' if steps else 'R'}ecord it again.")
        steps = steps or ["Give --rules with limits for this GPU, as on FetchBandwidth."]
        return {"limiter": "unknown", "evidence": "; ".join(evidence), "next_step": " ".join(steps)}

    @cached_property
    def _command(self) -> str:
        """Findings come from one run, so the new one needs every rule's metrics."""
        testable = (rule for rule in self.rules if rule not in self._untestable)
        names = dict.fromkeys(c.metric for rule in testable for c in rule.when)
        options = (f"-m {name} " for name in names if name not in nodes.FACTS)
        return f"roclake collect {''.join(options)}-- {self.program}"

    def _text(self, name: str, row: Mapping[str, Any]) -> str:
        unit = unit_of(self.plans[name])
        convertible = units.find_unit(unit)
        amount = (
            units.format_value(row["value"], convertible)
            if convertible
            else f"{units.format_number(row['value'], 3)} {unit or ''}"
        )
        remarks = [row["basis"]] * (row["basis"] != "exact") + ["out of range"] * row[
            "out_of_range"
        ]
        label = "mean duration" if name == nodes.DURATION else name
        return f"{label} {amount.strip()}" + (f" ({', '.join(remarks)})" if remarks else "")
