"""Removing runs, verifying the lake, and clearing what a crash left behind."""

import polars as pl

from roclake.api.arguments import Location, Texts, as_list, existing_runs, store_to_delete_from
from roclake.argument_types import type_checked
from roclake.errors import LakeError, UsageError, warn
from roclake.lake.commit.deletion import is_committed
from roclake.lake.commit.retention import remove_run
from roclake.lake.commit.run_files import lost_row_message
from roclake.lake.maintenance.garbage_collection import collect_garbage
from roclake.lake.maintenance.survey import survey_lake
from roclake.lake.maintenance.verify import find_damage
from roclake.lake.reading import Run, committed_ids, retry_on_conflict
from roclake.lake.run_choice import RunChoice, is_id_without_hash, resolve_run_id
from roclake.lake.run_ids import refuse_blank_name
from roclake.lake.storage.store import Store
from roclake.text import counted, listing
from roclake.units import format_value


@type_checked
def remove_runs(runs: Texts, *, lake: Location | None = None) -> list[str]:
    """Delete these runs, damaged or not, and return their ids.

    A name is a whole id, or a generated id without its content hash. Any other prefix is refused.
    No batch imports their recordings again, but `import_recordings` does.

    >>> roclake.remove_runs("patch")
    ['patch']
    """
    store, names = store_to_delete_from(lake), as_list(runs)
    known = committed_ids(store)
    if not set(names) <= set(known):
        known += survey_lake(store).lost_runs
    chosen = list(dict.fromkeys(_full_id(store, name, known) for name in names))
    for run_id in chosen:
        is_committed(store, run_id)  # This refuses a newer format before anything is deleted.
    for run_id in chosen:
        remove_run(store, run_id)
    return chosen


def _full_id(store: Store, name: str, known: list[str]) -> str:
    refuse_blank_name(name)
    if name in known:
        return name
    matches = [run_id for run_id in known if is_id_without_hash(store, name, run_id)]
    if len(matches) == 1:
        return matches[0]
    candidates = matches or [run_id for run_id in known if run_id.startswith(name)]
    # For an unknown name, resolve_run_id raises an error with a hint.
    ids = listing(candidates or [resolve_run_id(store, name, known)])
    raise UsageError(f"to remove {ids}, give its whole id, not just {name!r}")


@type_checked
@retry_on_conflict
def verify_lake(*, lake: Location | None = None, runs: Texts = ()) -> pl.DataFrame:
    """Check every committed file. Return `run_id`, `state` and `message` for each run.

    `state` is "ok", "damaged", or "leftover" for files that belong to no commit, which roclake
    ignores and `clean_lake` deletes.

    >>> roclake.verify_lake(runs="demo")["state"].to_list()
    ['ok']
    """
    store, names = Store(lake), as_list(runs)
    committed, survey = committed_ids(store), survey_lake(store)
    known = sorted({*committed, *survey.lost_runs})
    if not known and not survey.leftovers:
        raise LakeError(f"the lake {store} has no runs")
    if not RunChoice.parse(names, known).is_by_id:
        names = [run.id for run in existing_runs(store, names)]
    chosen = list(dict.fromkeys(resolve_run_id(store, name, known) for name in names)) or known
    rows: list[tuple[str, str, str | None]] = []
    for run_id in chosen:
        is_committed(store, run_id)  # This refuses a newer format, which is not damage.
        is_lost = run_id in survey.lost_runs
        problems = [lost_row_message(store, run_id)] if is_lost else _problems(store, run_id)
        rows += [(run_id, "damaged", each) for each in problems] or [(run_id, "ok", None)]
    sizes: dict[str, list[int]] = {}
    for each in survey.leftovers:
        if not names or each.run_id in chosen:
            sizes.setdefault(each.run_id, []).append(each.size)
    for run_id, found in sizes.items():
        files = f"{counted(len(found), 'uncommitted file')} ({format_value(sum(found), 'B')})"
        rows.append((run_id, "leftover", f"{files}: `roclake runs --clean` deletes what is left"))
    return pl.DataFrame(
        rows, dict.fromkeys(("run_id", "state", "message"), pl.String), orient="row"
    )


@retry_on_conflict
def _problems(store: Store, run_id: str) -> list[str]:
    return find_damage(Run(store, run_id))


@type_checked
def clean_lake(*, lake: Location | None = None) -> pl.DataFrame:
    """Delete what killed writers left, and return each `file` with its `run_id`.

    Committed data is kept, even that of a damaged run, and so is every file that roclake did not
    write. If a writer is active, this waits for it.

    >>> deleted = roclake.clean_lake()
    """
    store = store_to_delete_from(lake)
    store.storage.each(lambda run_id: is_committed(store, run_id), committed_ids(store))
    survey = survey_lake(store)
    if survey.lost_runs:
        lost = listing(survey.lost_runs)
        warn(f"kept the files of {lost}, which `runs` has lost: see `roclake runs --verify`")
    schema = dict.fromkeys(("run_id", "file"), pl.String)
    return pl.DataFrame(collect_garbage(store, survey.leftovers), schema, orient="row")
