"""Removing runs, verifying the lake, and clearing what a crash left behind."""

import polars as pl

from roclake.api.arguments import Location, Texts, as_list
from roclake.argument_types import type_checked
from roclake.errors import LakeError, UsageError
from roclake.lake.commit.deletion import delete_run, is_committed
from roclake.lake.commit.write_lease import write_lease
from roclake.lake.maintenance.garbage_collection import collect_garbage, find_leftovers
from roclake.lake.maintenance.verify import find_damage
from roclake.lake.reading import Run, committed_ids, resolve_run_id, retry_on_conflict
from roclake.lake.storage.store import Store
from roclake.text import counted
from roclake.units import format_value


@type_checked
def remove_runs(runs: Texts, *, lake: Location | None = None) -> list[str]:
    """Delete these runs, damaged or not, and return their ids. A prefix of an id is refused."""
    store = Store(lake)
    known = committed_ids(store)
    chosen = list(dict.fromkeys(_full_id(store, name, known) for name in as_list(runs)))
    for run_id in chosen:
        is_committed(store, run_id)  # This refuses a newer format before anything is deleted.
    for run_id in chosen:
        with write_lease(store, run_id) as lease:
            delete_run(lease, run_id)
    return chosen


def _full_id(store: Store, name: str, known: list[str]) -> str:
    run_id = resolve_run_id(store, name, known)
    if name not in (run_id, run_id[:-11]):
        raise UsageError(f"to remove {run_id}, give its whole id, not just {name!r}")
    return run_id


@type_checked
@retry_on_conflict
def verify_lake(*, lake: Location | None = None, runs: Texts = ()) -> pl.DataFrame:
    """Check every committed file. Return `run_id`, `state` and `message` for each run.

    `state` is "ok", "damaged", or "leftover" for files that belong to no commit, which roclake
    ignores and `clean_lake` deletes.
    """
    store, names = Store(lake), as_list(runs)
    known, leftovers = committed_ids(store), find_leftovers(store)
    if not known and not leftovers:
        raise LakeError(f"the lake {store} has no runs")
    chosen = list(dict.fromkeys(resolve_run_id(store, name, known) for name in names)) or known
    rows: list[tuple[str, str, str | None]] = []
    for run_id in chosen:
        is_committed(store, run_id)
        problems = _problems(store, run_id)
        rows += [(run_id, "damaged", each) for each in problems] or [(run_id, "ok", None)]
    sizes: dict[str, list[int]] = {}
    for each in leftovers:
        if not names or each.run_id in chosen:
            sizes.setdefault(each.run_id, []).append(each.size)
    for run_id, own in sizes.items():
        files = f"{counted(len(own), 'uncommitted file')} ({format_value(sum(own), 'B')})"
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

    Committed data is kept. If a writer is at work, this waits for it.
    """
    store = Store(lake)
    store.storage.each(lambda run_id: is_committed(store, run_id), committed_ids(store))
    schema = dict.fromkeys(("run_id", "file"), pl.String)
    return pl.DataFrame(collect_garbage(store), schema, orient="row")
