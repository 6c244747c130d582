"""The rules for a run's id."""

import re

from roclake.errors import UsageError, warn

HASH_DIGITS = 10
"""A generated id ends in this many digits of the run's content hash."""
_TYPED_BY_HIVE = re.compile(
    r"(?i)\d+\.?\d*(e[+-]?\d+)?[df]?|0x[\da-f]+|\d[\d_]*|\d{1,4}-\d\d?-\d\d?(T[\d.+Z-]+)?|"
    r"true|false|null|nan|inf|infinity"
)


def checked_run_id(name: str) -> str:
    refuse_blank_name(name)
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,119}", name):
        raise UsageError(
            f"{name!r} cannot name a run: use up to 120 letters, digits and . _ + -, "
            "starting with a letter or digit"
        )
    if _TYPED_BY_HIVE.fullmatch(name):
        warn(
            f"DuckDB, Spark and Polars read the run name {name} as a number, a date or null, and "
            f"may merge it with another, unless they are told that run_id is text: run-{name} is "
            "safe"
        )
    return name


def refuse_blank_name(name: str) -> None:
    """An unset shell variable gives an empty name, and that is a prefix of every id."""
    if not name.strip():
        raise UsageError("a run's name is empty")


def split_hash(run_id: str) -> tuple[str, str | None]:
    """Split an id into its stem and what looks like its hash. A chosen name may look so too."""
    hashed = re.fullmatch(rf"(.+)-([0-9a-f]{{{HASH_DIGITS}}})", run_id)
    return (hashed[1], hashed[2]) if hashed else (run_id, None)


def run_id_stem(name: str) -> str:
    """Turn any name into the readable start of a run id."""
    return re.sub(r"[^A-Za-z0-9._]+", "-", name).strip("-._")[:60].rstrip("-._") or "run"
