"""Tags and dates a delivery by its path in the inbox, with a pattern such as {model}/{date}."""

import re
from dataclasses import dataclass

from roclake.batch.inbox import RECORDING_SUFFIX, Delivery
from roclake.errors import UsageError
from roclake.lake.description import TAG_KEY, Description, checked_tags
from roclake.text import name_as_text
from roclake.times import parse_time

DATE = "date"
_FIELD = re.compile(r"\{([^{}]*)\}")
_DATE_TEXT = r"\d{4}-?\d\d-?\d\d(?:[T_ -]\d\d[-:]?\d\d(?:[-:]?\d\d)?Z?)?|\d{10}"


@dataclass(frozen=True)
class FolderPattern:
    text: str
    keys: tuple[str, ...]
    regex: re.Pattern[str]

    @classmethod
    def parse(cls, given: str) -> "FolderPattern":
        text = given.strip("/")
        literals, keys = _FIELD.split(text)[::2], _FIELD.split(text)[1::2]
        is_valid = all(map(TAG_KEY.fullmatch, keys)) and not re.search("[{}]", "".join(literals))
        if not keys or not is_valid or len(set(keys)) < len(keys) or "" in literals[1:-1]:
            raise UsageError(
                f"--pattern {given}: write each tag's key once, in braces, with something between "
                "two of them, as in {model}/{branch}/{date}"
            )
        groups = [f"({_DATE_TEXT})" if key == DATE else "([^/]+?)" for key in keys]
        escaped = [re.escape(literal).replace(r"\*", "[^/]*") for literal in literals]
        regex = "".join(map("".join, zip(escaped, [*groups, ""], strict=True)))
        return cls(text, tuple(keys), re.compile(f"{regex}(?:/.*)?", re.DOTALL))

    @property
    def depth(self) -> int:
        return self.text.count("/") + 1

    def describe(self, delivery: Delivery) -> Description:
        """Return the tags and date in the delivery's path, which must fit the pattern."""
        path = name_as_text(delivery.paths[0])
        suffix = None if delivery.is_folder else RECORDING_SUFFIX.fullmatch(path)
        match = self.regex.fullmatch(path[: suffix.start(1) - 1] if suffix else "")
        if not (match := match or self.regex.fullmatch(path)):
            raise UsageError(f"{path} does not fit the pattern {self.text}")
        tags = checked_tags(dict(zip(self.keys, match.groups(), strict=True)), path)
        if DATE not in tags:
            return Description(tags)
        return Description(tags, parse_time(tags[DATE], path), "given")
