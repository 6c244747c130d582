"""What the user asks to select, checked before any run is read."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from roclake import units
from roclake.errors import UsageError
from roclake.text import clipped

_INT64_MAX = 2**63 - 1
_INTERVAL = re.compile(r"([0-9]{1,30})(?:\s*(-)\s*([0-9]{0,30}))?")
_TIMESTAMP = re.compile(r"[0-9]{1,19}")


@dataclass(frozen=True)
class Interval:
    """The whole numbers from `first` to `last`, both included."""

    first: int
    last: int

    def __str__(self) -> str:
        if self.first == self.last:
            return str(self.first)
        return f"{self.first}-{'' if self.last == _INT64_MAX else self.last}"


@dataclass(frozen=True)
class Period:
    """The times from `start_ns` up to, but not including, `end_ns`."""

    text: str
    start_ns: int
    end_ns: int
    is_relative: bool
    """This is true where the times count from the first kernel's start."""

    @classmethod
    def parse(cls, text: str) -> "Period":
        ends = [part.strip() for part in text.split(":")]
        usage = f"--between {clipped(text)}: write A:B, as in 10ms:20ms or 2s:"
        if len(ends) != 2 or not any(ends):
            raise UsageError(usage)
        has_unit = {not _TIMESTAMP.fullmatch(end) for end in ends if end.strip("0")}
        if len(has_unit) > 1 or any(re.fullmatch(r"\d*\.\d*", end) for end in ends):
            raise UsageError(f"{usage}. Only a timestamp in nanoseconds needs no unit")
        try:
            start, end = (
                min(_INT64_MAX, _nanoseconds(end)) if end else default
                for end, default in zip(ends, (0, _INT64_MAX), strict=True)
            )
        except (UsageError, OverflowError) as error:
            raise UsageError(f"--between {clipped(text)}: {error}") from None
        if not 0 <= start < end:
            raise UsageError(f"--between {clipped(text)}: A must be at least 0, and less than B")
        return cls(text, start, end, True in has_unit)


def _nanoseconds(text: str) -> int:
    # A float cannot hold a timestamp.
    return int(text) if _TIMESTAMP.fullmatch(text) else round(units.parse_value(text, "ns"))


def ranges_matching(texts: Sequence[str], names: Sequence[str]) -> list[str]:
    """Match by substring, except that a whole name such as `step 1` does not match `step 10`."""
    # The tree of ranges prints numbered ones, such as ProfilerStep#15, as ProfilerStep#N.
    parts = [
        text.removesuffix("N") if text.endswith("#N") else text
        for text in texts
        if text not in names
    ]
    return [name for name in names if name in texts or any(part in name for part in parts)]


def parse_intervals(flag: str, items: Iterable[int | str]) -> tuple[Interval, ...]:
    """Read numbers, and texts such as `5`, `5-20`, `5-` and `1,4-6`. Join those that adjoin."""
    found = []
    for part in (part.strip() for item in items for part in str(item).split(",")):
        if not (match := _INTERVAL.fullmatch(part)):
            raise UsageError(f"{flag} {clipped(part)!r}: write a number, or a range such as 5-20")
        first = int(match[1])
        last = int(match[3] or max(first, _INT64_MAX)) if match[2] else first
        if last < first:
            raise UsageError(f"{flag} {part}: the lower number must come first")
        found.append((min(first, _INT64_MAX), min(last, _INT64_MAX)))
    joined: list[Interval] = []
    for first, last in sorted(found):
        if joined and first <= joined[-1].last + 1:
            first, last = joined[-1].first, max(last, joined.pop().last)
        joined.append(Interval(first, last))
    return tuple(joined)


@dataclass(frozen=True)
class Selection:
    """A dispatch is selected if it matches at least one value of every option that is given."""

    kernels: tuple[str, ...] = ()
    dispatches: tuple[Interval, ...] = ()
    skip: int = 0
    agents: tuple[str, ...] = ()
    ranks: tuple[Interval, ...] = ()
    ranges: tuple[str, ...] = ()
    periods: tuple[Period, ...] = ()

    def __bool__(self) -> bool:
        return self != Selection()

    def __str__(self) -> str:
        return " ".join(self.flags())

    def brief(self) -> str:
        """Return the options for a message, with any long one cut short."""
        return " ".join(clipped(flag, 80) for flag in self.flags())

    def flags(self) -> Iterator[str]:
        """Yield the options as they would be typed."""
        values: dict[str, Iterable[object]] = {
            "--kernel": self.kernels,
            "--dispatch": [",".join(map(str, self.dispatches))] * bool(self.dispatches),
            "--skip": [self.skip] * bool(self.skip),
            "--agent": self.agents,
            "--rank": [",".join(map(str, self.ranks))] * bool(self.ranks),
            "--range": self.ranges,
            "--between": [period.text for period in self.periods],
        }
        for flag, given in values.items():
            yield from (f"{flag} {shlex.quote(str(value))}" for value in given)
