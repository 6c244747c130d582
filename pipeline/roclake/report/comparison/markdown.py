"""Write Markdown tables, and escape recorded text so that it cannot become markup."""

import re
from collections.abc import Sequence

from roclake.text import printable


def markdown_table(
    headings: Sequence[str], right_aligned: Sequence[bool], rows: Sequence[Sequence[str]]
) -> str:
    lines = (headings, ["---:" if right else "---" for right in right_aligned], *rows)
    # In a Markdown table, a vertical bar ends the cell even inside a code span.
    safe = ([re.sub(r"(\\?)\|", _escape_bar, cell) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in safe)


def _escape_bar(match: re.Match[str]) -> str:
    """Escape a vertical bar. Renderers disagree about a backslash before one, so add a space."""
    return "\\ \\|" if match[1] else "\\|"


def code(text: str) -> str:
    """Return a code span, inside which markup, mentions and links have no effect."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * ("`" in text)
    return f"{fence}{padding}{text}{padding}{fence}"


def escaped(text: str) -> str:
    """Escape Markdown. Only a word joiner, not a backslash, stops @name or #1 becoming a link."""
    safe = re.sub(r"[\\`*_\[\]<>&~$]", r"\\\g<0>", printable(text).strip())
    return re.sub("[@#]", r"\g<0>&NoBreak;", safe)
