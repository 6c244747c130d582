"""Stage 1 for recordings that already exist."""

from collections.abc import Iterable

import polars as pl

from roclake.agents import AgentOverrides
from roclake.analyze.checks.agents import check_agents
from roclake.analyze.plan.metadata import RunMetadata
from roclake.api.arguments import Location, Locations, Properties, as_list, unpack_limit
from roclake.api.tables import runs_frame
from roclake.collect.importer import ImportSettings, stage
from roclake.errors import UsageError
from roclake.lake.diagnostics import Diagnostics
from roclake.lake.reading import Run, refuse_newer_lake
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import DIAGNOSTICS


def import_recordings(
    paths: Locations,
    *,
    lake: Location | None = None,
    run: str | None = None,
    arch: str | None = None,
    properties: Properties | None = None,
    salvage: bool = False,
    max_unpacked: int | str | None = None,
) -> pl.DataFrame:
    """Read files, folders or archives into the lake: all of them, or on an error none.

    Returns a row for each run found, as `list_runs` does, with `new` false where the lake already
    had it. `run` makes one run of everything. `arch` and `properties` describe GPUs that the
    recording does not, and are kept with the run.
    """
    store, given = Store(lake), as_list(paths)
    if not given:
        raise UsageError("name at least one file or folder to import")
    settings = ImportSettings(
        run, AgentOverrides.checked(arch, properties), True, salvage, unpack_limit(max_unpacked)
    )
    refuse_newer_lake(store)
    with stage(given, store, settings) as staged:
        stored = [each.commit(store) for each in staged]
    return runs_frame([each.run for each in stored]).with_columns(
        new=pl.Series([each.is_new for each in stored])
    )


def import_diagnostics(
    lake: Location | None, run_ids: Iterable[str], arch: str | None
) -> pl.DataFrame:
    """What the import stored, and what is wrong with the GPUs' descriptions as they now stand."""
    frames = []
    for run in (Run(Store(lake), run_id) for run_id in run_ids):
        notes = Diagnostics()
        check_agents(RunMetadata(run, AgentOverrides()), AgentOverrides.checked(arch, None), notes)
        stored = run.read(DIAGNOSTICS).filter(pl.col("analysis_id").is_null())
        frames.append(pl.concat([stored, notes.frame()]).with_columns(run_id=pl.lit(run.id)))
    return pl.concat(frames)
