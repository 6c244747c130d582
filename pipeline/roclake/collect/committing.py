"""The second step of an import: publishes the staged runs, and deletes those that they replace."""

from collections.abc import Sequence
from dataclasses import replace

from roclake import progress
from roclake.collect.importer import ImportSettings, Staged
from roclake.errors import RunReplaced, warn
from roclake.lake.commit.descriptions import change_description
from roclake.lake.commit.replacement import delete_replaced, publish_over
from roclake.lake.commit.retention import forget_removal
from roclake.lake.commit.runs import publish_run, redescribe_run
from roclake.lake.description import Description
from roclake.lake.reading import Run, find_run
from roclake.lake.storage.store import Store
from roclake.lake.tables.agent_rows import agents_of
from roclake.lake.tables.raw import AGENTS


def commit(staged: Sequence[Staged], store: Store, settings: ImportSettings) -> list[Staged]:
    """Publish the runs to the real lake. One is not new if another writer stored it first."""
    restored = {each.run.id for each in staged if each.is_new and _is_pruned(store, each.run)}
    stored = []
    for each in staged:
        run, is_new = each.run, False
        if each.is_new:
            is_over = run.id in each.replaces or run.id in restored
            publish = publish_over if is_over else publish_run
            with progress.step(f"committing {run.id}"):
                run, is_new = publish(run, store, settings.run is not None)
        stored.append(replace(each, run=run, is_new=is_new))
    # An older run may have been split, so it is deleted only when all of its parts are stored.
    for old_id, new_ids in _successors(stored).items():
        delete_replaced(store, old_id, new_ids)
    if not settings.is_batch:
        forget_removal(store, {each.run.row["content_hash"] for each in stored})
    for each in stored:
        if each.replaces or not each.is_new or each.run.id in restored:
            _describe(each, store, settings)
        if settings.keeps_overrides and (each.replaces or not each.is_new):
            before = agents_of(each.run.read(AGENTS))
            agents = {key: settings.overrides.apply(agent) for key, agent in before.items()}
            if agents != before:
                redescribe_run(each.run, agents)
    return [replace(each, run=Run(store, each.run.id)) for each in stored]


def _is_pruned(store: Store, staged: Run) -> bool:
    """Return whether the lake has this very run, but without its raw tables."""
    old = find_run(store, staged.id)
    return bool(
        old and old.dropped_tables and old.row["content_hash"] == staged.row["content_hash"]
    )


def _describe(stored: Staged, store: Store, settings: ImportSettings) -> None:
    """A copy of the files is newer than they are, so only a given time replaces a stored one."""
    new = stored.description
    given = new if new.time_source == "given" else Description(new.tags)

    def change(own: Description) -> Description:
        return new.updated(own) if settings.is_batch else new.updated(own).updated(given)

    change_description(store, stored.run.id, change)


def _successors(stored: Sequence[Staged]) -> dict[str, list[str]]:
    successors: dict[str, list[str]] = {}
    for each in stored:
        for old_id in each.replaces:
            successors.setdefault(old_id, []).append(each.run.id)
    return successors


def replacements(stored: Sequence[Staged]) -> dict[str, str]:
    """Return the id of each run that was replaced, and a message that says by what and why."""
    return {
        old_id: "an earlier release had imported its recording differently"
        + ("" if ids == [old_id] else f"; it is now {', '.join(ids)}")
        for old_id, ids in _successors(stored).items()
    }


def announce(stored: Sequence[Staged]) -> None:
    """Issue a warning for each replacement, and for what no run's diagnostics say."""
    for old_id, cause in replacements(stored).items():
        hint = "Its next analysis keeps the earlier options"
        warn(f"replaced {old_id}: {cause}. {hint}", RunReplaced)
    for message in dict.fromkeys(message for each in stored for message in each.warnings):
        warn(message)
