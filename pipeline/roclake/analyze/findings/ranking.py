"""Order a kernel's findings, bound what each could gain, and tell when the call is close."""

from collections.abc import Sequence
from typing import NamedTuple

from roclake.analyze.findings.loads import NEAR, Load
from roclake.analyze.findings.outcomes import Outcomes
from roclake.analyze.findings.rules import Kind, Rule
from roclake.metrics.language import nodes

LATENCY = "latency or occupancy"
# Loads within this many points of each other, or of NEAR, do not settle the verdict.
_CLOSE = 10
# Wasted work replaces its unit's finding if it makes up this much of the unit's load.
_MAJOR_WASTE = 1 / 3
_SHORTEST_LAUNCH_NS = 1000
# A larger bound only says that the other units are idle or were not measured.
_MAX_SPEEDUP = 100


class CloseCall(NamedTuple):
    limiter: str
    text: str


def ranked(outcomes: Outcomes) -> list[Rule]:
    """Return the rules that hold, other than notes, with the verdict first.

    A user's rule keeps the place that its priority gives it. The built-in ones fill the others.
    """
    explained = [
        rule.role.units
        for rule in outcomes.held
        if rule.role and rule.kind is Kind.WASTE and _is_major(rule, outcomes)
    ]
    held = [
        rule
        for rule in outcomes.held
        if rule.kind is not Kind.NOTE
        and not (rule.role and rule.kind is Kind.UNIT and rule.role.units in explained)
    ]
    built_in = [rule for rule in held if rule.role]
    built_in.sort(key=lambda rule: (-_weight(rule, outcomes), rule.kind is Kind.UNIT))
    return [built_in.pop(0) if rule.role else rule for rule in held]


def busiest_load(rule: Rule, outcomes: Outcomes) -> Load | None:
    """Return the highest load among the units that a rule is about."""
    units = rule.role.units if rule.role else ()
    return next((load for load in outcomes.loads.values() if load.unit in units), None)


def _wasted(rule: Rule, outcomes: Outcomes) -> float | None:
    name = rule.role.wasted if rule.role else None
    return outcomes.readings.corrected(name) if name else None


def _is_major(rule: Rule, outcomes: Outcomes) -> bool:
    wasted, load = _wasted(rule, outcomes), busiest_load(rule, outcomes)
    return wasted is None or load is None or wasted >= _MAJOR_WASTE * load.percent


def _weight(rule: Rule, outcomes: Outcomes) -> float:
    """Return the percentage of the kernel's time that a finding can explain."""
    if rule.kind is Kind.IMBALANCE:
        return min(NEAR - 1, 100 - 100 / outcomes.readings[rule.when[0].metric])
    if rule.kind not in (Kind.UNIT, Kind.WASTE):
        return -1
    load = busiest_load(rule, outcomes)
    explains_load = load.percent if load and _is_major(rule, outcomes) else 0
    return max(explains_load, _wasted(rule, outcomes) or 0)


def speedup(rule: Rule, outcomes: Outcomes) -> float | None:
    """Return how much faster the kernel could be without this limit, if anything bounds that.

    The work of the other units stays, and none of them can run above its theoretical peak.
    """
    if not rule.role:
        return None
    readings, loads = outcomes.readings, outcomes.loads.values()
    remaining = [load.of_peak for load in loads if load.unit not in rule.role.units]
    busiest, wasted = busiest_load(rule, outcomes), _wasted(rule, outcomes)
    if busiest and wasted is not None and not busiest.is_lower_bound:
        remaining.append(busiest.of_peak - wasted)
    if rule.kind is Kind.IMBALANCE:
        remaining.append(100 / readings[rule.when[0].metric])
    has_duration = nodes.DURATION in readings and readings[nodes.DURATION] > 0
    # Fusing kernels removes their launches, so only the other findings leave one to pay for.
    if remaining and has_duration and rule.name != "launch_overhead":
        remaining.append(100 * _SHORTEST_LAUNCH_NS / readings[nodes.DURATION])
    longest = max(remaining, default=0)
    return max(1, 100 / longest) if longest > 100 / _MAX_SPEEDUP else None


def close_call(verdict: Rule, rules: Sequence[Rule], outcomes: Outcomes) -> CloseCall | None:
    """Return the limiter that a small change in the loads would make the verdict instead."""
    if not verdict.role or verdict.kind is Kind.IMBALANCE:
        return None
    busiest = busiest_load(verdict, outcomes)
    to_beat = max(NEAR, busiest.percent if busiest else 0)
    limiters = {r.role.units[0]: r.limiter for r in rules if r.role and r.kind is Kind.UNIT}
    for load in outcomes.loads.values():
        is_rival = load.unit in limiters and load.unit not in verdict.role.units
        if is_rival and load.percent > to_beat - _CLOSE:
            return CloseCall(limiters[load.unit], load.text)
    if verdict.kind is Kind.UNIT and to_beat < NEAR + _CLOSE:
        return CloseCall(LATENCY, "at so low a load, latency may matter as much")
    return None
