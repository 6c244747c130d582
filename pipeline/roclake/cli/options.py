"""The options that several commands share."""

import functools
import inspect
import re
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Annotated, Any, Literal

from typer import Option

from roclake.cli import completion
from roclake.errors import UsageError


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


RUN_HELP = "An id or its prefix, a tag as KEY=VALUE, or latest."


def run_option(help: str) -> Any:
    return Option("--run", metavar="RUN", autocompletion=completion.run_names, help=help)


def metric_option(help: str, metavar: str = "NAME[=EXPR]") -> Any:
    names = completion.metric_names
    return Option("-m", "--metric", metavar=metavar, autocompletion=names, help=help)


Per = Annotated[
    Literal["wave", "cycle", "second"] | None,
    Option("--per", help="Divide the named metrics by waves, active cycles or seconds."),
]
Lake = Annotated[
    str | None,
    Option(
        "--lake",
        metavar="DIR|URL",
        help="A folder or s3://bucket/prefix. Default: $ROCLAKE_LAKE, else ./lake.",
    ),
]
Runs = Annotated[list[str] | None, run_option(f"{RUN_HELP} May repeat. Default: all runs.")]
Tags = Annotated[
    list[str] | None,
    Option("--tag", metavar="KEY=VALUE", help="Tag the run, as in branch=main. May repeat."),
]
RecordedAt = Annotated[
    str | None,
    Option(
        "--recorded-at",
        metavar="TIME",
        help="When it was recorded, as in 2026-03-01T02:30Z. Default: its own time, or its files'.",
    ),
]
Output = Annotated[Format, Option("--format", help="How to print the table.", case_sensitive=False)]
DefinitionFiles = Annotated[
    list[str] | None,
    Option(
        "--definitions",
        metavar="FILE",
        help="A YAML file of metrics, or 'rocm' for the installed one. May repeat.",
    ),
]
Arch = Annotated[
    str | None,
    Option(
        "--arch", metavar="GFX", help="Such as gfx942 or MI300X, for a recording that names none."
    ),
]
TargetArch = Annotated[
    str | None,
    Option("--arch", metavar="GFX", help="Such as gfx942 or MI300X. Default: the visible GPUs'."),
]
Sysfs = Annotated[
    str | None,
    Option("--sysfs", metavar="DIR", help="Where sysfs is. Default: $ROCLAKE_SYSFS, else /sys."),
]
Slots = Annotated[
    list[str] | None,
    Option(
        "--slots",
        metavar="BLOCK=N",
        help="How many counters a hardware block counts at once, as in SQ=8,TCP=4. May repeat.",
    ),
]
Properties = Annotated[
    list[str] | None,
    Option(
        "--property", metavar="NAME=VALUE", help="Supply or correct an agent property. May repeat."
    ),
]
PreferPass = Annotated[
    list[str] | None,
    Option(
        "--prefer-pass",
        metavar="PASS",
        help="Take inputs from this pass, by index or name, whenever it has them.",
    ),
]
Salvage = Annotated[
    bool,
    Option(
        "--salvage",
        help="Keep the complete records of a truncated file, and mark the run incomplete.",
    ),
]
MaxUnpacked = Annotated[
    str | None,
    Option(
        "--max-unpacked",
        metavar="SIZE",
        help="The most that a gzip file, or all archives together, may expand to. Default: 8GiB.",
    ),
]
Strict = Annotated[bool, Option("--strict", help="Exit with status 1 if there is a warning.")]
TimeUnit = Annotated[
    str | None, Option("--time-unit", metavar="UNIT", help="Such as ns, us, ms or s.")
]
MemoryUnit = Annotated[
    str | None, Option("--memory-unit", metavar="UNIT", help="Such as B, MB or MiB.")
]
FrequencyUnit = Annotated[
    str | None, Option("--frequency-unit", metavar="UNIT", help="Such as MHz or GHz.")
]
PowerUnit = Annotated[str | None, Option("--power-unit", metavar="UNIT", help="Such as W or kW.")]
TemperatureUnit = Annotated[
    str | None, Option("--temperature-unit", metavar="UNIT", help="C, F or K.")
]


Selected = dict[str, Any]
"""The selection options, as the keyword arguments that the public functions take."""


def _selection_options(
    kernel: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="Only kernels whose names contain this. May repeat."),
    ] = None,
    dispatches: Annotated[
        list[str] | None,
        Option(
            "--dispatch", metavar="KEYS", help="Only these dispatches, such as 7, 5-20 or 1,4-."
        ),
    ] = None,
    skip: Annotated[
        int, Option(min=0, metavar="N", help="Leave out each kernel's first N launches.")
    ] = 0,
    agent: Annotated[
        list[str] | None,
        Option(metavar="GPU", help="Only this GPU, such as gpu0 or node7/gpu0. May repeat."),
    ] = None,
    rank: Annotated[
        list[str] | None, Option(metavar="RANKS", help="Only these ranks, such as 0 or 4-7.")
    ] = None,
    range: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="Only kernels launched in this marker range. May repeat."),
    ] = None,
    between: Annotated[
        list[str] | None,
        Option(
            metavar="A:B",
            help="Only kernels that start this long after the first one, such as 10ms:20ms.",
        ),
    ] = None,
) -> None:
    pass


def with_selection(command: Callable[..., None]) -> Callable[..., None]:
    """Add the selection options to a command, and pass their values as its `selected`."""
    shared = inspect.signature(_selection_options).parameters

    @functools.wraps(command)
    def run(**given: Any) -> None:
        values = {name: given.pop(name) for name in shared}
        command(**given, selected={name: value for name, value in values.items() if value})

    return _with_parameters(run, "selected", shared.values())


def _period_options(
    since: Annotated[
        str | None,
        Option(metavar="TIME", help="Only runs recorded since then, as in 2026-03-01 or 30d."),
    ] = None,
    until: Annotated[
        str | None, Option(metavar="TIME", help="Only runs recorded until then, or on that day.")
    ] = None,
) -> None:
    pass


def period_items(**times: str | None) -> list[str]:
    return [f"{name}:{time}" for name, time in times.items() if time is not None]


def with_period(command: Callable[..., None]) -> Callable[..., None]:
    """Add --since and --until to a command that has `runs`, and append them to that list."""
    if not (runs := inspect.signature(command).parameters.get("runs")):
        return command
    shared = inspect.signature(_period_options).parameters

    @functools.wraps(command)
    def run(**given: Any) -> None:
        period = period_items(**{name: given.pop(name) for name in shared})
        command(**given | {"runs": [*(given["runs"] or ()), *period] or None})

    return _with_parameters(run, "runs", [runs, *shared.values()])


def _with_parameters(
    command: Callable[..., None], name: str, replacements: Iterable[inspect.Parameter]
) -> Callable[..., None]:
    """Show Typer a signature that has other parameters in the place of one."""
    parameters = [
        each.replace(kind=each.KEYWORD_ONLY)
        for own in inspect.signature(command).parameters.values()
        for each in (replacements if own.name == name else [own])
    ]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    vars(command)["__signature__"] = inspect.Signature(parameters)
    return command


def tag_values(texts: list[str] | None) -> dict[str, str]:
    """Parse the KEY=VALUE texts of --tag."""
    tags: dict[str, str] = {}
    for key, equals, value in (text.partition("=") for text in texts or ()):
        if not equals:
            raise UsageError(f"--tag {key}: write KEY=VALUE, as in branch=main")
        if tags.setdefault(key.strip(), value) != value:
            raise UsageError(f"--tag {key} is given twice: a run has one value for each key")
    return tags


def property_values(texts: list[str] | None) -> dict[str, str]:
    """Parse the NAME=VALUE texts of --property."""
    for text in texts or ():
        if "=" not in text:
            raise UsageError(f"--property {text}: write NAME=VALUE, as in cu_count=304")
    return {name.strip(): value for name, _, value in (text.partition("=") for text in texts or ())}


def slot_counts(texts: list[str] | None) -> dict[str, int | str]:
    """Parse the BLOCK=N texts of --slots, each of which may hold several."""
    pairs = [part.partition("=") for text in texts or () for part in text.split(",")]
    for block, equals, _ in pairs:
        if not equals:
            raise UsageError(f"--slots {block}: write BLOCK=N, as in SQ=8")
    return {block: count for block, _, count in pairs}


def with_amounts_per(metrics: list[str], per: str | None) -> list[str]:
    """Replace each metric X with X_per_wave, or the like. NAME=EXPR definitions are also kept."""
    if per is None:
        return metrics
    if not metrics:
        raise UsageError("--per needs at least one -m")
    definitions = [text for text in metrics if not re.fullmatch(r"[\w*?]+", text.strip())]
    return definitions + [f"{text.partition('=')[0].strip()}_per_{per}" for text in metrics]
