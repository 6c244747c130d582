"""Types and checks for the arguments that several public functions take."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from roclake import units
from roclake.collect.sources.source import DEFAULT_MAX_UNPACKED
from roclake.errors import LakeError, UsageError
from roclake.lake.reading import Run, open_runs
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
    opened = open_runs(store, as_list(runs))
    if not opened:
        raise LakeError(
            f"the lake {store} has no runs: import a recording first, or name another lake with "
            "--lake"
        )
    return opened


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
