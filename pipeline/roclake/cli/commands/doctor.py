"""The `doctor` command."""

import textwrap
from typing import Annotated

import typer

from roclake.cli import options
from roclake.cli.output import print_message, screen_width, show
from roclake.text import printable


def doctor_command(
    sysfs: options.Sysfs = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with status 1 if any check is not ok.")
    ] = False,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Check what this machine can collect, and suggest fixes."""
    from roclake.api.recording.doctor import check_machine
    from roclake.collect.live.doctor import summarise_checks

    checks = check_machine(sysfs=sysfs)
    summary = summarise_checks(dict(checks.select("check", "status").iter_rows()))
    if format is options.Format.TABLE:
        width = max(map(len, checks["check"]))
        for check, status, detail, remedy in checks.iter_rows():
            prefix = f"{status:7}  {check:{width}}  "
            _print_wrapped(prefix, detail)
            if remedy:
                _print_wrapped(" " * len(prefix) + "-> ", remedy)
        print()
        _print_wrapped("", summary)
    else:
        show(checks, format)
        print_message("note", summary)
    if strict and (checks["status"] != "ok").any():
        raise typer.Exit(1)


def _print_wrapped(prefix: str, text: str) -> None:
    # A shell command is never wrapped, so that it can be pasted.
    width = 10**6 if "sudo" in text else screen_width()
    wrapper = textwrap.TextWrapper(
        width, prefix, " " * len(prefix), break_long_words=False, break_on_hyphens=False
    )
    print(wrapper.fill(printable(text)))
