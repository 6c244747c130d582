"""Explain why some rules could not be tested, and what to record so that they can be."""

import shlex
from collections.abc import Iterator, Mapping
from enum import Enum

from roclake.analyze.findings.loads import UNITS
from roclake.analyze.findings.outcomes import Outcomes
from roclake.analyze.findings.readings import Readings
from roclake.analyze.findings.rules import Kind, Rule
from roclake.metrics.compiler.plan import MetricPlan
from roclake.metrics.definitions.collectable import can_collect
from roclake.metrics.definitions.definition import Layer
from roclake.metrics.language import nodes
from roclake.text import listing


class _Obstacle(Enum):
    """The reason that a metric cannot be used to test a rule."""

    PROPERTY = "too little known of the GPU"
    DURATION = "no duration"
    RANGE = "no value within its range"
    COUNTERS = "too few counters"
    ARCHITECTURE = "no metric on {arch}"


_NEED_A_RECORDING = {_Obstacle.DURATION, _Obstacle.COUNTERS}
_Gap = tuple[Rule, str | None, _Obstacle]
"""An untested rule, a metric that it lacks, and the reason."""


class Gaps:
    """Finds what the kernels lack, for a group of agents that share their metric plans."""

    def __init__(
        self, plans: Mapping[str, MetricPlan], arch: str | None, program: str | None
    ) -> None:
        self._plans, self._arch, self._program = plans, arch, _quoted(program)
        self._needs_duration, self._absent = set(), set()
        self._to_collect: dict[str, list[str]] = {}
        for name, plan in plans.items():
            parts = list(nodes.walk(plan.resolved))
            if nodes.Fact(nodes.DURATION) in parts:
                self._needs_duration.add(name)
            if arch and not plan.answer and any(isinstance(n, nodes.Absent) for n in parts):
                self._absent.add(name)
            # `collect` would not know a user's own metric, so its counters are asked for instead.
            is_users = plan.definition and plan.definition.layer is not Layer.CATALOGUE
            names = [n.name for n in parts if isinstance(n, nodes.Counter)] if is_users else [name]
            self._to_collect[name] = [each for each in names if can_collect(each, arch)]
            if arch and not plan.answer and not is_users and not self._to_collect[name]:
                self._absent.update({name} - nodes.FACTS.keys())

    def command(self, outcomes: Outcomes) -> str | None:
        """Return a command that records what the untested rules lack, and nothing else."""
        if self._arch is None:
            return None
        lacking = [name for _, name, why in self._gaps(outcomes) if why in _NEED_A_RECORDING]
        names = dict.fromkeys(each for name in lacking if name for each in self._to_collect[name])
        if not names and nodes.DURATION not in lacking:
            return None
        return f"roclake collect {''.join(f'-m {name} ' for name in names)}-- {self._program}"

    def reasons(self, outcomes: Outcomes) -> list[str]:
        gaps = list(self._gaps(outcomes))
        reasons = [
            f"{obstacle.value.format(arch=self._arch)} to test {listing(limiters, 4)}"
            for obstacle in _Obstacle
            if (limiters := dict.fromkeys(rule.limiter for rule, _, why in gaps if why is obstacle))
        ]
        outside = dict.fromkeys(name for _, name, why in gaps if name and why is _Obstacle.RANGE)
        return reasons + [f"{outcomes.readings.text(name)} is out of range" for name in outside]

    def next_step(self, outcomes: Outcomes) -> str:
        gaps = list(self._gaps(outcomes))
        obstacles = {why for _, _, why in gaps}
        supply = dict.fromkeys(
            part
            for _, name, why in gaps
            if name and why is _Obstacle.PROPERTY
            for part in self._plans[name].to_supply
        )
        if _Obstacle.PROPERTY in obstacles and not supply:
            supply = {"name the architecture with --arch": None}
        steps = [f"{word}, {part}." for word, part in zip(("First", "Also"), supply, strict=False)]
        if _Obstacle.RANGE in obstacles:
            steps.append("See `roclake diagnostics` for the values that are out of range.")
        if self.command(outcomes):
            steps.append(f"{'If that is not enough, r' if steps else 'R'}ecord what is missing.")
            if outcomes.loads:
                steps.append("A run is judged alone, so add --set findings to rank every unit.")
        return " ".join(steps) or "Give --rules with limits for this GPU, as on FetchBandwidth."

    def _gaps(self, outcomes: Outcomes) -> Iterator[_Gap]:
        readings = outcomes.readings
        for rule in outcomes.untested:
            names = [each.metric for each in rule.when if each.metric not in readings]
            if rule.role and rule.kind is Kind.UNIT and rule not in outcomes.suggested:
                names = self._measures(rule.role.units[0], readings)
            if self._absent.intersection(names):
                yield rule, None, _Obstacle.ARCHITECTURE
            elif names:
                yield from ((rule, name, self._obstacle(name, readings)) for name in names)
            elif rule.architectures and not self._arch:
                yield rule, None, _Obstacle.PROPERTY

    def _measures(self, unit: str, readings: Readings) -> list[str]:
        """Return, as a list, the one metric that would best measure a unit's load."""
        measures, lower_bounds = UNITS[unit].measures, UNITS[unit].lower_bounds
        usable = [n for n in measures + lower_bounds if n not in self._absent and n not in readings]
        outside = [name for name in usable if name in readings.out_of_range]
        return (outside or usable or list(measures))[:1]

    def _obstacle(self, name: str, readings: Readings) -> _Obstacle:
        if name in readings.out_of_range:
            return _Obstacle.RANGE
        if self._plans[name].to_supply:
            return _Obstacle.PROPERTY
        lacks_time = nodes.DURATION in self._plans and nodes.DURATION not in readings
        if lacks_time and name in self._needs_duration:
            return _Obstacle.DURATION
        return _Obstacle.COUNTERS


def _quoted(command: str | None) -> str:
    """Quote the recorded command line, so that pasting it into a shell runs nothing else."""
    try:
        return shlex.join(shlex.split(command or "APP"))
    except ValueError:
        return shlex.quote(command or "APP")
