"""The options that several commands share."""

from enum import StrEnum
from typing import Annotated, Literal

from typer import Option

from roclake.errors import UsageError


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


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
Runs = Annotated[
    list[str] | None,
    Option(
        "--run", metavar="ID", help="A run's id, or a prefix of it. May repeat. Default: all runs."
    ),
]
Kernel = Annotated[
    str | None, Option(metavar="TEXT", help="Only kernels whose names contain this.")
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
        help="The largest size to which one compressed file may expand. Default: 8GiB.",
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
    definitions = [text for text in metrics if not text.strip().isidentifier()]
    return definitions + [f"{text.partition('=')[0].strip()}_per_{per}" for text in metrics]
