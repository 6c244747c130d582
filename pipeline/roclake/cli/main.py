"""The `roclake` command. Errors are turned into messages and exit statuses only here."""

import functools
import gc
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from roclake import progress
from roclake.cli.commands.groups import GROUPS, GroupedCommands
from roclake.cli.options import with_period
from roclake.cli.output import print_message
from roclake.cli.process import quiet_interrupts, reopened
from roclake.errors import RoclakeError, RoclakeWarning, RunReplaced
from roclake.panics import allow_hiding_panics
from roclake.version import VERSION

if TYPE_CHECKING:
    from roclake.cli.progress_bars import ProgressBars

_BAD_INPUT = 2
_QUIET_SECONDS = 1
_MAX_WARNINGS = 10

app = typer.Typer(
    help="Record AMD ROCm GPU counters once, to Parquet. Work out any metric later, anywhere.",
    no_args_is_help=True,
    cls=GroupedCommands,
    epilog="`roclake COMMAND --help` gives a command's options, and an example.",
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _with_error_handling(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that its errors and warnings are printed without a traceback."""

    @functools.wraps(command)
    def run(**options: object) -> None:
        status = 0
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", RoclakeWarning)
                try:
                    with progress.displayed_by(_show_step if sys.stderr.isatty() else None):
                        command(**options)
                    sys.stdout.flush()
                except typer.Exit as ending:  # The warnings are printed whatever the status.
                    status = ending.exit_code
                finally:  # A replacement must be reported even if a later step fails.
                    for each in caught:
                        if each.category is RunReplaced:
                            print_message("note", str(each.message))
        except RoclakeError as error:
            print_message("error", str(error))
            raise typer.Exit(_BAD_INPUT) from None
        except BrokenPipeError:  # The reader, such as `head`, closed the pipe.
            raise typer.Exit(128 + signal.SIGPIPE) from None
        except OSError as error:
            _print_os_error(error)
            raise typer.Exit(_BAD_INPUT) from None
        messages = list({str(w.message): None for w in caught if w.category is RoclakeWarning})
        for message in messages[:_MAX_WARNINGS]:
            print_message("warning", message)
        if rest := len(messages[_MAX_WARNINGS:]):
            print_message("warning", f"and {rest} more; choose runs with --run")
        if status or (messages and options.get("strict")):
            raise typer.Exit(status or 1)

    return run


def _show_step(text: str, total: int | None) -> AbstractContextManager[progress.Advance]:
    return _progress_bars().show(text, total)


@functools.cache
def _progress_bars() -> "ProgressBars":
    from roclake.cli.progress_bars import ProgressBars  # It is slow to load.

    return ProgressBars(_QUIET_SECONDS)


def _print_os_error(error: OSError) -> None:
    print_message("error", f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"roclake {VERSION}", flush=True)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", help="Print the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


for _name, _command in (each for commands in GROUPS.values() for each in commands.items()):
    # The \b keeps the example from being wrapped.
    _example = f"\b\nExample:\n  roclake {_name} {_command.example}".rstrip()
    _register = app.command(_name, context_settings=_command.settings, epilog=_example)
    _register(_with_error_handling(with_period(_command.run)))


def main() -> None:
    """Run the command line. This changes process-wide settings, so library code never calls it."""
    sys.stdout, sys.stderr = reopened(sys.stdout, 1), reopened(sys.stderr, 2)
    allow_hiding_panics()
    # Importing the libraries creates many objects but little garbage, so collect less often.
    gc.set_threshold(1_000_000)
    try:
        with quiet_interrupts():
            app(prog_name="roclake")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except OSError as error:  # The help, or the message of an error, could not be printed.
        with suppress(OSError):
            _print_os_error(error)
        sys.exit(_BAD_INPUT)
    finally:
        # The process is about to exit, so the final garbage collection can be skipped.
        gc.freeze()
