"""Test the rules on one kernel."""

from collections.abc import Mapping, Sequence

from roclake.analyze.findings.loads import NEAR, Load, ranked_loads
from roclake.analyze.findings.readings import Readings
from roclake.analyze.findings.rules import Condition, Kind, Role, Rule
from roclake.metrics.language import nodes

_Outcome = bool | None
"""None means that it could not be tested."""


class Outcomes:
    """The rules that hold for one kernel, and those that could not be tested."""

    def __init__(self, rules: Sequence[Rule], readings: Readings, arch: str | None) -> None:
        self.readings, self.loads = readings, ranked_loads(readings)
        outcomes: dict[str, _Outcome] = {}
        conditions_met = set()
        for rule in rules:
            tests = [self._test(rule, condition) for condition in rule.when]
            if rule.role:
                tests.append(_test_loads(rule.role, self.loads))
            if all(tests):
                conditions_met.add(rule.name)
            if rule.architectures and not arch:
                tests.append(None)
            excluding = (outcomes[name] for name in rule.unless if name in outcomes)
            tests += [None if outcome is None else not outcome for outcome in excluding]
            outcomes[rule.name] = False if False in tests else None if None in tests else True
        is_near = any(outcomes[rule.name] for rule in rules if rule.kind is Kind.UNIT)
        relevant = [rule for rule in rules if not (is_near and rule.kind is Kind.REMAINDER)]
        self.held = [rule for rule in relevant if outcomes[rule.name]]
        # An untested rule is worth reporting only if it could change the verdict.
        is_short = any(rule.name in ("launch_overhead", "too_short") for rule in self.held)
        needless = {Kind.NOTE, *[Kind.IMBALANCE] * (is_near or is_short)}
        self.untested = [
            rule for rule in relevant if outcomes[rule.name] is None and rule.kind not in needless
        ]
        self.suggested = [rule for rule in self.untested if rule.name in conditions_met]
        """The untested rules whose own conditions are met."""

    def _test(self, rule: Rule, condition: Condition) -> _Outcome:
        name, readings = condition.metric, self.readings
        if name not in readings:
            # A kernel that makes no accesses wastes none.
            return False if rule.kind is Kind.WASTE and name in readings.undefined else None
        if not rule.role:
            return condition.holds(readings[name])
        is_duration = name == nodes.DURATION
        return condition.holds(
            readings.typical_duration() if is_duration else readings.corrected(name)
        )


def _test_loads(role: Role, loads: Mapping[str, Load]) -> _Outcome:
    known = [loads[unit] for unit in role.units if unit in loads]
    all_measured = len(known) == len(role.units) and not any(load.is_lower_bound for load in known)
    threshold = NEAR if role.kind is Kind.UNIT else role.least_load
    if not threshold or any(load.percent >= threshold for load in known):
        return True
    if all_measured:
        return False
    return None if role.kind is Kind.UNIT else True
