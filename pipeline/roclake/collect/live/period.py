"""The part of a program's run that `--delay` and `--duration` limit collection to."""

import math
from dataclasses import dataclass
from typing import Self

import polars as pl

from roclake import units
from roclake.collect.model import Capture
from roclake.errors import UsageError
from roclake.lake.diagnostics import Code

_YEAR = 365 * 86_400.0


@dataclass(frozen=True)
class Period:
    """A delay and a duration in seconds. rocprofv3 needs an end, so a year stands for none."""

    delay: float = 0.0
    duration: float = _YEAR

    @classmethod
    def parse(cls, delay: float | str | None, duration: float | str | None) -> Self | None:
        """Return the period, or None if it is the whole run."""
        period = cls(
            0.0 if delay is None else _seconds("--delay", delay, "0s"),
            _YEAR if duration is None else _seconds("--duration", duration, "1ms"),
        )
        return None if period == cls() else period

    def window(self, start_ns: int) -> range:
        """Return the nanoseconds that the period covers, for a program that starts then."""
        first = start_ns + round(self.delay * 1e9)
        return range(first, first + round(self.duration * 1e9))


def _seconds(option: str, value: float | str, least: str) -> float:
    try:
        seconds = units.parse_value(str(value), "s")
    except UsageError:
        seconds = math.nan
    if not units.parse_value(least, "s") <= seconds <= _YEAR:
        raise UsageError(
            f"{option} {value}: give a time from {least} to a year, as in 90s or 5min; a bare "
            "number is seconds"
        )
    return seconds


def drop_untraced_dispatches(capture: Capture) -> None:
    """Drop the counters that rocprofv3 read outside the period, which limits only its traces."""
    if capture.traced_ids is not None:
        is_traced = pl.col("dispatch_id").is_in(capture.traced_ids.implode())
        capture.dispatches = capture.dispatches.filter(is_traced)
    elif capture.dispatches.height:
        message = "no kernel was traced in the period, so the counters of the whole run are kept"
        capture.sources[0].notes.add(Code.PERIOD_MISSED, message)
