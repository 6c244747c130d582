"""Wrap prose and shell commands to the width of a terminal."""

import shlex
import textwrap
from collections.abc import Iterable

from roclake.text import printable


def wrap(text: str, width: int, indent: str = "", hanging: str = "  ") -> list[str]:
    """Return the wrapped lines. Lines after the first are indented further by `hanging`."""
    return textwrap.wrap(
        printable(text),
        width,
        initial_indent=indent,
        subsequent_indent=indent + hanging,
        break_on_hyphens=False,
    )


def wrap_each(texts: Iterable[str], width: int, indent: str = "") -> list[str]:
    return [line for text in texts for line in wrap(text, width, indent)]


def wrap_command(command: str, width: int) -> list[str]:
    """Wrap a command with backslashes, so that it can still be pasted into a shell."""
    lines, words = [" "], shlex.split(command)
    for index, word in enumerate(words):
        text = printable(shlex.quote(word))
        # `-m` stays on the same line as its metric, so it needs room for both.
        may_break = index > 0 and words[index - 1] != "-m"
        if may_break and len(lines[-1]) + len(text) + (28 if word == "-m" else 3) > width:
            lines[-1] += " \\"
            lines.append("   ")
        lines[-1] += f" {text}"
    return lines
