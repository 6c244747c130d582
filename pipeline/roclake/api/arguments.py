"""Types and checks for the arguments that several public functions take."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from roclake import units
from roclake.collect.sources.source import DEFAULT_MAX_UNPACKED
from roclake.errors import UsageError
from roclake.lake.reading import Run
from roclake.lake.run_choice import choose_runs, no_run_error, oldest_first
from roclake.lake.storage.store import Store

Location = str | os.PathLike[str]
Locations = Location | Iterable[Location]
Texts = str | Iterable[str]
Properties = Mapping[str, float | str]


def as_list(value: object) -> list[Any]:
    """Return an argument that may be one value or several as a list."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def existing_runs(store: Store, runs: Texts) -> list[Run]:
    """Open the chosen runs, or all runs if none is named. Raise LakeError if there are none."""
    texts = as_list(runs)
    if not (opened := choose_runs(store, texts)):
        raise no_run_error(store, texts)
    return opened


def newest_last(runs: Iterable[Run], is_chosen: bool) -> list[Run]:
    """Sort runs by recording time if the user chose them, and else by when they were stored."""
    return oldest_first(runs) if is_chosen else sorted(runs, key=lambda run: run.row["created_ns"])


def store_to_delete_from(lake: Location | None) -> Store:
    """Refuse an empty name, as an unset shell variable gives, which would mean the default lake."""
    if lake == "":
        raise UsageError("the lake's name is empty: name one, or leave out --lake for the default")
    return Store(lake)


def unpack_limit(size: int | str | None) -> int:
    """Return the value of --max-unpacked in bytes."""
    limit = DEFAULT_MAX_UNPACKED if size is None else int(units.parse_value(str(size), "B"))
    if limit <= 0:
        raise UsageError(f"--max-unpacked {size}: the size must be greater than 0")
    return limit
