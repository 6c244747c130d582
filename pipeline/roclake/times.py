"""Reads the dates and times that users give. A time without a zone is in UTC."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from roclake.errors import UsageError

Time = str | datetime | date
_EXAMPLES = "2026-03-01, 2026-03-01T02:30:00+01:00 or seconds since 1970"
_AGE = re.compile(r"(\d{1,5}(?:\.\d+)?) ?(h|hr|hours?|d|days?|w|weeks?)")
_HOURS = {"h": 1, "d": 24, "w": 168}


def parse_time(given: Time, place: str) -> datetime:
    """Read an ISO 8601 date or time, or a Unix time. `place` names it in an error."""
    text = str(given).strip()
    with suppress(ValueError, OverflowError):
        if re.fullmatch(r"@?\d{10}(\.\d+)?", text):
            return datetime.fromtimestamp(float(text.lstrip("@")), UTC)
        # Not every system allows colons in a folder's name, so 02-30-00 is accepted too.
        time = datetime.fromisoformat(re.sub(r"([T_ ]\d\d)-(\d\d)-(\d\d)", r"\1:\2:\3", text))
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    raise UsageError(f"{place}: {text!r} is not a date or time; write it as {_EXAMPLES}")


def parse_time_or_age(given: Time, place: str) -> datetime:
    """Read a time as `parse_time` does, or an age such as 12h, 30d or 8w, counted back from now."""
    if age := _AGE.fullmatch(str(given).strip()):
        return datetime.now(UTC) - timedelta(hours=float(age[1]) * _HOURS[age[2][0]])
    try:
        return parse_time(given, place)
    except UsageError as error:
        raise UsageError(f"{error}, or as an age: 12h, 30d, 8w") from None


def is_whole_day(given: Time) -> bool:
    with suppress(ValueError):
        return bool(date.fromisoformat(str(given).strip()))
    return False


def format_time(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M}"
