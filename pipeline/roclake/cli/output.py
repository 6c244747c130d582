"""Print results to stdout, and messages to stderr."""

import shutil
import sys
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

from roclake.cli.options import Format
from roclake.text import printable

if TYPE_CHECKING:
    import polars as pl


def screen_width() -> int:
    return max(60, shutil.get_terminal_size().columns)


def print_message(label: str, message: str) -> None:
    """Print `label: message` to stderr, with any control characters made visible."""
    sys.stdout.flush()
    first, *rest = (printable(line) for line in f"{label}: {message}".split("\n"))
    # Wrap only on a terminal. In a log, each message stays on one line for grep.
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
    show_batches([frame], format, text_width)


def show_batches(
    batches: Iterable["pl.DataFrame"], format: Format, text_width: int | None = None
) -> None:
    import polars as pl

    from roclake.report import tables

    if format is Format.CSV:
        sys.stdout.writelines(tables.csv_chunks(batches))
    elif format is Format.JSON:
        sys.stdout.writelines(tables.json_chunks(batches))
        print()
    else:
        print(tables.as_table(pl.concat(batches), screen_width(), text_width))


def drop_single_run_id(frame: "pl.DataFrame", format: Format) -> "pl.DataFrame":
    """Drop `run_id` from a terminal table in which every row has the same run."""
    is_single = format is Format.TABLE and frame["run_id"].n_unique() <= 1
    return frame.drop("run_id") if is_single else frame
