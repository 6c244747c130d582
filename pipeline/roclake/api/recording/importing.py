"""Import existing recordings into the lake."""

from collections.abc import Iterable

import polars as pl

from roclake.agents import AgentOverrides
from roclake.analyze.checks.agents import check_agents
from roclake.analyze.checks.physics.dies import correct_dies
from roclake.analyze.plan.metadata import RunMetadata
from roclake.api.arguments import Location, Locations, Properties, as_list, unpack_limit
from roclake.api.output.tables import runs_frame
from roclake.argument_types import type_checked
from roclake.collect.committing import announce, commit
from roclake.collect.importer import ImportSettings, stage
from roclake.errors import UsageError
from roclake.lake.description import Description, Tags
from roclake.lake.diagnostics import Diagnostics
from roclake.lake.reading import Run, refuse_newer_lake
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.times import Time


@type_checked
def import_recordings(
    paths: Locations,
    *,
    lake: Location | None = None,
    run: str | None = None,
    arch: str | None = None,
    properties: Properties | None = None,
    salvage: bool = False,
    max_unpacked: int | str | None = None,
    tags: Tags | None = None,
    recorded_at: Time | None = None,
) -> pl.DataFrame:
    """Import files, folders or archives into the lake. If any is invalid, nothing is imported.

    Return a row for each run, with the columns of `list_runs` and a column `new`, which is false if
    the lake already had the run. Give `run` to combine everything into one run with that name.
    A run that an earlier release made of the same recording is replaced if it differs, and a
    RoclakeWarning says so.

    `arch` and `properties` describe GPUs that the recording does not describe, and are stored with
    the run. `salvage` keeps the complete records of a truncated file. `max_unpacked` limits the
    size to which a gzip file, or all archives together, may expand. `tags` and `recorded_at`
    describe the runs, even those that the lake already has, and override a roclake.toml.

    >>> runs = roclake.import_recordings("sample_traces/synthetic-mi300x", run="demo")
    >>> runs.select("run_id", "arch", "new").rows()
    [('demo', 'gfx942', True)]
    """
    store, given = Store(lake), as_list(paths)
    if not given:
        raise UsageError("name at least one file or folder to import")
    settings = ImportSettings(
        run,
        AgentOverrides.checked(arch, properties),
        True,
        salvage,
        unpack_limit(max_unpacked),
        description=Description.checked(tags, recorded_at),
    )
    refuse_newer_lake(store)
    with stage(given, store, settings) as staged:
        stored = commit(staged, store, settings)
    announce(stored)
    return runs_frame([each.run for each in stored]).with_columns(
        new=pl.Series([each.is_new for each in stored])
    )


def import_diagnostics(
    lake: Location | None, run_ids: Iterable[str], arch: str | None
) -> pl.DataFrame:
    """Return the stored diagnostics of these imports, plus any about the GPUs' descriptions."""
    frames = []
    for run in (Run(Store(lake), run_id) for run_id in run_ids):
        notes = Diagnostics()
        metadata = RunMetadata(run, AgentOverrides())
        correct_dies(metadata, notes)
        check_agents(metadata, AgentOverrides.checked(arch, None), notes)
        stored = run.read(DIAGNOSTICS).filter(pl.col("analysis_id").is_null())
        frames.append(pl.concat([stored, notes.frame()]).with_columns(run_id=pl.lit(run.id)))
    return pl.concat(frames)
