"""The errors that roclake raises. Each message names the cause and the place."""

import difflib
import sys
import warnings
from collections.abc import Iterable
from types import FrameType

__all__ = [
    "AgentNotFoundError",
    "DefinitionError",
    "LakeError",
    "RecordingError",
    "RoclakeError",
    "RoclakeWarning",
    "UsageError",
]


class RoclakeError(Exception):
    """The base class of every error that roclake raises on purpose."""


class UsageError(RoclakeError, ValueError):
    """An argument or option is invalid."""


class ArgumentTypeError(UsageError, TypeError):
    """An argument of a public function has the wrong type."""


class RecordingError(RoclakeError):
    """A recording cannot be read."""


class DefinitionError(RoclakeError):
    """A metric expression, a definitions file or a rules file is invalid."""


class LakeError(RoclakeError):
    """The lake cannot be read or written, or does not hold what was requested."""


class AgentNotFoundError(RoclakeError, LookupError):
    """No agent has the requested id or handle."""


class RoclakeWarning(UserWarning):
    """A result is missing or doubtful, and the call writes no diagnostics table to record that."""


class RunReplaced(RoclakeWarning):
    """An import replaced a run. Commands print this as a note, which does not fail `--strict`."""


def warn(message: str, category: type[RoclakeWarning] = RoclakeWarning) -> None:
    """Issue a RoclakeWarning that points at the line of the user's code that called roclake."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("roclake."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """Return a suggestion to append to a message, or "" if no candidate is close."""
    by_folded = {candidate.casefold(): candidate for candidate in sorted(candidates)}
    close = difflib.get_close_matches(name[:200].casefold(), by_folded, n=1, cutoff=0.7)
    return f"; did you mean {by_folded[close[0]]}?" if close else ""
