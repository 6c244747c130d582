"""Analysing runs, after importing them if paths are given."""

from collections.abc import Iterable, Sequence

import polars as pl

from roclake import progress
from roclake.analyze.plan.compilation import Compiled
from roclake.api.analysis.analysis_job import AnalysisJob
from roclake.api.arguments import (
    Location,
    Locations,
    Properties,
    Texts,
    as_list,
    existing_runs,
    unpack_limit,
)
from roclake.api.definitions import Definitions
from roclake.argument_types import type_checked
from roclake.errors import RoclakeWarning, UsageError, warn
from roclake.lake.commit.descriptions import change_description
from roclake.lake.description import Description, Tags
from roclake.lake.reading import Run, refuse_newer_lake, retry_on_conflict
from roclake.lake.run_choice import RunChoice
from roclake.lake.storage.store import Store
from roclake.text import listing
from roclake.times import Time


@type_checked
@retry_on_conflict
def analyze_runs(
    paths: Locations | None = None,
    *,
    lake: Location | None = None,
    runs: Texts = (),
    metrics: Texts = (),
    only: bool | None = None,
    definitions: Locations | Definitions = (),
    rules: Locations = (),
    arch: str | None = None,
    properties: Properties | None = None,
    prefer_pass: int | str | Iterable[int | str] = (),
    salvage: bool = False,
    max_unpacked: int | str | None = None,
    reset: bool = False,
    tags: Tags | None = None,
    recorded_at: Time | None = None,
) -> pl.DataFrame:
    """Write the analysed tables of the recordings at `paths`, or else of `runs`, or else of all.

    This computes every metric that a run supports, plus `metrics`: names, topics, globs or
    "NAME=EXPR". With `only` it computes just those, and no findings. `rules` are files of further
    rules for the findings. With `paths`, one name in `runs` makes one run of them. The result has a
    row for each run: `run_id`, `analysis_id`, and how many metrics are `available` and
    `unavailable`, apart from constants of the GPU.

    A run keeps each option of its earlier analysis that is not given, unless `reset` is true. A
    RoclakeWarning names the earlier options that are dropped. `tags` and `recorded_at` describe
    the runs at `paths`, or those in `runs`.

    >>> done = roclake.analyze_runs("sample_traces/synthetic-mi300x", metrics="Waves=SQ_WAVES_sum")
    """
    store, chosen = Store(lake), as_list(runs)
    given = [] if paths is None else as_list(paths)
    if paths is not None and not given:
        raise UsageError("the list of paths is empty; leave it out to analyse the lake's runs")
    if given and not RunChoice.parse(chosen, chosen).is_by_id:
        raise UsageError("tags and dates choose among the lake's runs, so give no path with them")
    if given and len(chosen) > 1:
        raise UsageError("with paths, --run names the one run that they become, so give it once")
    job = AnalysisJob.of(
        metrics=metrics,
        only=only,
        definitions=definitions,
        rules=rules,
        arch=arch,
        properties=properties,
        prefer_pass=prefer_pass,
        reset=reset,
    )
    limit, description = unpack_limit(max_unpacked), Description.checked(tags, recorded_at)
    if not given:
        if description != Description() and not chosen:
            raise UsageError("--tag and --recorded-at need a path, or --run")
        opened = _with_raw_tables(existing_runs(store, chosen))
        compiled = job.compile(opened, store)
        for run in opened:
            change_description(store, run.id, lambda own: own.updated(description))
        return _analysed(compiled, job, store)
    # These are slow to load.
    from roclake.collect.committing import announce, commit
    from roclake.collect.importer import ImportSettings, stage

    refuse_newer_lake(store)
    settings = ImportSettings(
        next(iter(chosen), None),
        job.request.overrides,
        False,
        salvage,
        limit,
        description=description,
    )
    with stage(given, store, settings) as staged:
        compiled = job.compile([each.run for each in staged], store)
        announce(commit(staged, store, settings))
        return _analysed(compiled, job, store)


def _with_raw_tables(runs: list[Run]) -> list[Run]:
    """Leave out the runs that were pruned, whose stored analysis is all that they have."""
    whole = [run for run in runs if not run.dropped_tables]
    if not whole:
        runs[0].require_raw_tables("be analysed again")
    if pruned := [run.id for run in runs if run.dropped_tables]:
        warn(f"kept the analysis of {listing(pruned, 3)}, whose raw tables were dropped")
    return whole


class _OptionsDropped(RoclakeWarning):
    """Commands leave this out, and print the stored note, which does not fail `--strict`."""


def _analysed(compiled: Sequence[Compiled], job: AnalysisJob, store: Store) -> pl.DataFrame:
    rows = []
    with progress.steps("analysing", compiled) as runs:
        for each in runs:
            counts, dropped = job.run(each, store)
            rows.append({"run_id": each.metadata.run.id} | counts)
            if dropped:
                warn(f"{each.metadata.run.id}: the new analysis drops {dropped}", _OptionsDropped)
    return pl.DataFrame(rows)
