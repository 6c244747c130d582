"""Parse and apply gates such as `duration>5%`, which say what change fails a comparison."""

import math
import re
from dataclasses import dataclass

from roclake import units
from roclake.analyze.comparison.changes import Change
from roclake.analyze.comparison.measures import metric_named
from roclake.errors import UsageError
from roclake.metrics.definitions.files import NAME
from roclake.text import clipped

_NUMBER = r"[-+]?(?:[0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,2})?"
_GATE = re.compile(
    rf"\s*({NAME.pattern}|(?:category|range):.*\S)\s*([<>])(=?)\s*({_NUMBER})\s*(%|[^\W\d]*)\s*"
)


@dataclass(frozen=True)
class Gate:
    text: str
    metric: str
    direction: int
    """This is 1 if an increase fails the gate, and -1 if a decrease does."""
    is_inclusive: bool
    threshold: float
    suffix: str
    """This is "%", the name of a unit, or "" for the metric's own unit."""

    @classmethod
    def parse(cls, text: str) -> "Gate":
        if not (match := _GATE.fullmatch(text)):
            raise UsageError(
                f"--fail-on {clipped(text)!r}: write a metric, one of > >= < <=, and a change, "
                "in quotes, as in 'duration>5%', 'duration>10us' or 'L2CacheHit<-2%'"
            )
        name, sign, equals, number, suffix = match.groups()
        direction, threshold = 1 if sign == ">" else -1, float(number)
        if direction * threshold < 0:
            raise UsageError(
                f"--fail-on {text!r} would fail with no change at all: the number is a change and "
                f"not a level; did you mean '{name}{sign}{equals}{-threshold:g}{suffix}'?"
            )
        compact = f"{name}{sign}{equals}{number}{suffix}"
        return cls(compact, metric_named(name), direction, bool(equals), threshold, suffix)

    def limit(self, unit: str | None) -> float:
        """Return the threshold: in percent for a "%" gate, and otherwise in the metric's unit."""
        if self.suffix in ("", "%", unit):
            return self.threshold
        if not (target := units.find_unit(unit)):
            has = f"is in {unit}" if unit else "has no unit"
            raise UsageError(
                f"--fail-on {self.text!r}: {self.metric} {has}, so give a bare number or a %"
            )
        try:
            source = units.get_unit(self.suffix, target.quantity)
        except UsageError as error:
            raise UsageError(f"--fail-on {self.text!r}: {error}") from None
        # The threshold is a difference, so a unit's offset (as in °F) does not apply.
        return self.threshold * float(source.scale / target.scale)

    def is_crossed(self, change: Change, unit: str | None) -> bool:
        if self.direction * change.difference <= 0:
            return False
        size, limit = change.percent if self.suffix == "%" else change.difference, self.limit(unit)
        if size is None:
            # Any change from 0 exceeds every percentage.
            return True
        if math.isclose(size, limit, rel_tol=1e-9):
            return self.is_inclusive
        return abs(size) > abs(limit)
