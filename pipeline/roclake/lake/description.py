"""A run's description: its tags and its recording time. Neither is part of its id."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal

from roclake.errors import UsageError
from roclake.times import Time, parse_time

TAG_KEY = re.compile(r"[^\W\d][\w.-]{0,99}")
TimeSource = Literal["files", "recording", "given"]
_TRUST = (None, "files", "recording", "given")

Tags = Mapping[str, str | int | float | bool | date]


@dataclass(frozen=True)
class Description:
    tags: Mapping[str, str] = field(default_factory=dict)
    recorded_at: datetime | None = None
    time_source: TimeSource | None = None

    @classmethod
    def checked(cls, tags: Tags | None, recorded_at: Time | None) -> "Description":
        """Return what the options --tag and --recorded-at say."""
        texts = checked_tags(tags or {}, "--tag")
        if recorded_at is None:
            return cls(texts)
        return cls(texts, parse_time(recorded_at, "--recorded-at"), "given")

    def updated(self, other: "Description") -> "Description":
        """Take the other's tags, and its time unless this one's has a better source."""
        timed = other if _TRUST.index(other.time_source) >= _TRUST.index(self.time_source) else self
        return Description({**self.tags, **other.tags}, timed.recorded_at, timed.time_source)


def checked_tags(tags: Mapping[str, object], place: str) -> dict[str, str]:
    """Return the tags with their values as text."""
    texts = {}
    for key, value in tags.items():
        if not TAG_KEY.fullmatch(key):
            raise UsageError(
                f"{place}: {key!r} cannot be a tag's key: use letters, digits and . _ -, "
                "starting with a letter"
            )
        if not isinstance(value, str | int | float | date):
            raise UsageError(f"{place}: the tag {key} must have one value, such as a text")
        texts[key] = str(value).lower() if isinstance(value, bool) else str(value).strip()
        if not texts[key]:  # An unset shell variable gives this.
            raise UsageError(f"{place}: the value of the tag {key} is empty")
        texts[key] = texts[key].encode(errors="replace").decode()
    return texts


def tags_text(tags: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in sorted(tags.items()))
