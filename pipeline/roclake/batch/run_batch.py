"""The Python API of `roclake batch`."""

import os
from collections.abc import Iterable, Mapping

import polars as pl

from roclake.api.arguments import Location, Locations, Properties, Texts
from roclake.argument_types import type_checked
from roclake.batch.outcomes import outcomes_frame
from roclake.batch.rounds import Round
from roclake.batch.settings import settings_from


@type_checked
def run_batch(
    inboxes: Locations | None = None,
    *,
    config: Location | None = None,
    lake: Location | None = None,
    metrics: Texts | None = None,
    only: bool | None = None,
    definitions: Locations | None = None,
    rules: Locations | None = None,
    arch: str | None = None,
    properties: Properties | None = None,
    salvage: bool | None = None,
    max_unpacked: int | str | None = None,
    depth: int | None = None,
    settle: float | str | None = None,
    done_file: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    worker_timeout: float | str | None = None,
    part_samples: int | None = None,
    reset: bool | None = None,
    pattern: str | None = None,
    tags: Mapping[str, str] | None = None,
) -> pl.DataFrame:
    """Import what is new in the inboxes, and analyse each run of the lake that is new or stale.

    An argument that is None comes from the TOML file `config`, or has its default. Returns a row
    for each thing done or found: `status` (imported, replaced, analysed, waiting, ignored, failed
    or unchanged), `recording`, `run_id` and `message`. A bad recording is a row, not an error.
    A run keeps each option of its earlier analysis that is not given, unless `reset` is true.
    A `pattern` such as "{model}/{branch}/{date}" tags and dates each run by its place in the inbox.
    With `jobs`, call this under `if __name__ == "__main__":`, as for any pool of processes.

    >>> outcomes = roclake.run_batch("sample_traces", lake="nightly", settle=0)
    """
    given = {name: _as_setting(value) for name, value in locals().items() if name != "config"}
    return outcomes_frame(Round(settings_from(config, given)).run())


def _as_setting(value: object) -> object:
    """Convert paths and collections to the types that a TOML file would give."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(map(_as_setting, value))
    return value
