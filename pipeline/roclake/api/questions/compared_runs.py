"""Finding the runs that a comparison names: by id, by tag, or by the path of a recording."""

import os
from dataclasses import replace
from pathlib import Path

from roclake.api.arguments import Location, existing_runs
from roclake.errors import LakeError, RecordingError, UsageError
from roclake.lake.reading import Run, committed_ids
from roclake.lake.run_choice import RunChoice, is_id_without_hash, no_run_error, oldest_first
from roclake.lake.storage import is_url
from roclake.lake.storage.store import Store
from roclake.text import counted, listing


def compared_runs(
    store: Store, base: Location, new: Location | None, last: int, is_gated: bool
) -> tuple[list[Run], Run, list[str]]:
    """Return the baseline's runs from oldest to newest, the new run, and any warnings."""
    if last < 1:
        raise UsageError(f"--last {last}: the baseline needs at least one run")
    first = _run_name(store, base)
    names = [first, first if new is None else _run_name(store, new)]
    choice = RunChoice.parse(names[:1], committed_ids(store))
    is_one_run = new is None or (bool(choice.ids) and not (choice.tags or choice.is_latest))
    if last > 1 and is_one_run:
        raise UsageError("--last needs a new run, and a baseline such as branch=main or latest")
    if is_one_run:
        baselines = oldest_first(existing_runs(store, names[0]))[-1:]
    run = oldest_first(existing_runs(store, names[1]))[-1]
    if not is_one_run:
        if not (matching := replace(choice, is_latest=False).runs(store)):
            raise no_run_error(store, names[:1])
        baselines = [each for each in oldest_first(matching) if each.id != run.id][-last:]
        if not baselines:
            raise LakeError(f"only the new run, {run.id}, fits {names[0]}, so there is no baseline")
    messages = [
        f"{name!r} is only a prefix: the gate used the run {used.id}"
        for name, used in zip(names, (baselines[-1], run), strict=True)
        if is_gated and used.id.startswith(name) and name != used.id
        if not is_id_without_hash(store, name, used.id)
    ]
    if (
        not is_one_run
        and run.id in [each.id for each in matching]
        and baselines[-1].time > run.time
    ):
        messages.append(f"the baseline has runs that are newer than {run.id}: --until limits it")
    if len(baselines) < last:
        messages.append(
            f"--last {last}: the baseline {names[0]} has only {counted(len(baselines), 'run')}"
        )
    return baselines, run, messages


def _run_name(store: Store, given: Location) -> str:
    """Return a run's name, importing a recording if it is a path. An id wins over a path."""
    name, known = os.fspath(given), committed_ids(store)
    is_path = not isinstance(given, str) or is_url(name) or ("/" in name and "=" not in name)
    exists = bool(name.strip()) and os.path.exists(Path(name).expanduser())  # noqa: PTH110 (Path's can raise)
    if not is_path and (name in known or not exists):
        return name
    from roclake.api.recording.importing import import_recordings  # It is slow to load.

    try:
        ids = import_recordings(name, lake=store.storage.url())["run_id"]
    except RecordingError:
        if is_path or not any(run_id.startswith(name) for run_id in known):
            raise
        return name  # A folder that holds no recording only shares the name of a run.
    if len(ids) > 1:
        raise UsageError(f"{name} holds {len(ids):,} runs, so name one of them: {listing(ids)}")
    return str(ids[0])
