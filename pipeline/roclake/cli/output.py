"""Results to stdout, and everything else to stderr."""

import shutil
import sys
import textwrap
from typing import TYPE_CHECKING

from roclake.cli.options import Format
from roclake.text import printable

if TYPE_CHECKING:
    import polars as pl


def screen_width() -> int:
    return max(60, shutil.get_terminal_size().columns)


def print_message(label: str, message: str) -> None:
    sys.stdout.flush()
    first, *rest = (printable(line) for line in f"{label}: {message}".split("\n"))
    # Only a terminal gets folded lines: a log keeps one line a message, for grep.
    if sys.stderr.isatty():
        first = textwrap.fill(
            first,
            screen_width(),
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
    print(first, *rest, sep="\n", file=sys.stderr)


def show(frame: "pl.DataFrame", format: Format, text_width: int | None = None) -> None:
    from roclake.report import tables

    if format is Format.CSV:
        sys.stdout.write(tables.for_csv(frame).write_csv())
    else:
        print(
            tables.as_json(frame)
            if format is Format.JSON
            else tables.as_table(frame, screen_width(), text_width)
        )


def drop_single_run_id(frame: "pl.DataFrame", format: Format) -> "pl.DataFrame":
    """A person does not need a column that says the same run on every row."""
    is_sole = format is Format.TABLE and frame["run_id"].n_unique() <= 1
    return frame.drop("run_id") if is_sole else frame


complain, without_sole_run = print_message, drop_single_run_id  # OLD NAME
