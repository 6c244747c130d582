"""The Python API of `roclake batch`."""

import os

import polars as pl

from roclake.api.arguments import Location, Locations, Properties, Texts, as_list
from roclake.batch.outcomes import outcomes_frame
from roclake.batch.rounds import Round
from roclake.batch.settings import settings_from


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
) -> pl.DataFrame:
    """Import what is new in the inboxes, and analyse each run of the lake that is new or stale.

    An argument that is None comes from the TOML file `config`, or has its default. Returns a row
    for each thing done or found: `status` (imported, replaced, analysed, waiting, ignored, failed
    or unchanged), `recording`, `run_id` and `message`. A bad recording is a row, not an error.
    With `jobs`, call this under `if __name__ == "__main__":`, as for any pool of processes.
    """
    given = {
        "inboxes": _texts(inboxes),
        "lake": lake and os.fspath(lake),
        "metrics": _texts(metrics),
        "only": only,
        "definitions": _texts(definitions),
        "rules": _texts(rules),
        "arch": arch,
        "properties": properties and dict(properties),
        "salvage": salvage,
        "max_unpacked": max_unpacked,
        "depth": depth,
        "settle": settle,
        "done_file": done_file,
        "jobs": jobs,
        "scheduler": scheduler,
        "worker_timeout": worker_timeout,
        "part_samples": part_samples,
    }
    return outcomes_frame(Round(settings_from(config, given)).run())


def _texts(values: Locations | None) -> list[str] | None:
    return None if values is None else [os.fspath(each) for each in as_list(values)]
