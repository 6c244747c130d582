"""Decides which older runs were imported from the same recordings as the new ones."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import polars as pl

from roclake.agents import AgentOverrides
from roclake.collect.reimport import comparison
from roclake.collect.reimport.older_runs import OlderRun, older_runs, source_names
from roclake.lake.reading import DamagedFile, Run, RunChanged, readable
from roclake.lake.run_ids import HASH_DIGITS
from roclake.lake.storage.store import Store
from roclake.lake.tables.agent_rows import agents_of
from roclake.lake.tables.raw import AGENTS
from roclake.lake.tables.registry import RAW_TABLES


@dataclass
class Predecessors:
    """The older runs that have records of one new run."""

    same: list[Run] = field(default_factory=list)
    """These were made from the same recording, so the new run may replace them."""
    overlapping: list[Run] = field(default_factory=list)
    """These are kept, because they hold more or less than the recording, or have another name."""

    def overrides(self) -> AgentOverrides:
        """Return the --arch and --property that were stored with the same recording."""
        agents = [agent for run in self.same for agent in agents_of(run.read(AGENTS)).values()]
        arch = next((agent.arch for agent in agents if agent.arch_supplied), None)
        return AgentOverrides(arch, {n: v for agent in agents for n, v in agent.supplied.items()})


def find_predecessors(
    store: Store, new: Sequence[Run], files: Collection[str], named: bool
) -> dict[str, Predecessors]:
    """Return the new runs' predecessors by content hash. `files` are all those that were found."""
    found = {run.row["content_hash"]: Predecessors() for run in new}
    seen = set(source_names(files))
    if not (older := older_runs(store, seen, {run.id for run in new})):
        return found
    successors: dict[Run, list[Run]] = {}
    shared = _shared_times(store, older, new)
    for each in older:
        old = Run(store, each.id)
        # A run that cannot be read cannot be shown to be of this recording, so it stays.
        with suppress(DamagedFile, RunChanged), readable([old], RAW_TABLES):
            sharing_times = [run for run in new if not shared[run].isdisjoint(each.times(store))]
            own = [run for run in new if run.row["content_hash"] == old.row["content_hash"]]
            if _may_replace(old, new, named) and not own and each.names.keys() <= seen:
                own = _find_successors(each, old, sharing_times, new)
            if own and _may_replace(old, new, named):
                successors[old] = own
            else:
                for run in sharing_times:
                    found[run.row["content_hash"]].overlapping.append(old)
    origins = {run: [old for old, own in successors.items() if run in own] for run in new}
    has_more = {run for run, olds in origins.items() if olds and not _has_same_scope(olds, run)}
    for old, own in successors.items():
        for run in own:
            of_run = found[run.row["content_hash"]]
            (of_run.same if has_more.isdisjoint(own) else of_run.overlapping).append(old)
    return found


def _may_replace(old: Run, new: Sequence[Run], named: bool) -> bool:
    """Return whether the old run's id allows it to be replaced.

    A run that the user named is replaced only by an import under the same name.
    """
    if named:
        return old.id == new[0].id
    return old.id.endswith(f"-{old.row['content_hash'][:HASH_DIGITS]}")


def _shared_times(
    store: Store, older: Sequence[OlderRun], new: Sequence[Run]
) -> dict[Run, set[int]]:
    """Return, for each new run, the timestamps that it shares with the older runs."""
    times: list[int] = []
    for each in older:
        with suppress(DamagedFile, RunChanged):
            times += each.times(store)
    is_shared = pl.col("time").is_in(times)
    return {run: set(comparison.times_of([run]).filter(is_shared).collect()["time"]) for run in new}


def _find_successors(
    older: OlderRun, old: Run, sharing_times: list[Run], new: Sequence[Run]
) -> list[Run]:
    """Return the new runs that together hold all of the old one, if there are any."""
    if sharing_times:
        return sharing_times if comparison.is_contained(old, sharing_times) else []
    has_times = bool(older.times(old.store))
    for run in new:
        if has_times:
            is_possible = comparison.may_have_other_times(old, run)
        elif old.row["samples"]:
            is_possible = not older.names.keys().isdisjoint(source_names(run.row["sources"]))
        else:  # With neither times nor values, only its paths tell one recording from another.
            is_possible = set(old.row["sources"]) <= set(run.row["sources"])
        if is_possible and comparison.is_contained(old, [run]):
            return [run]
    return []


def _has_same_scope(olds: Sequence[Run], new: Run) -> bool:
    """Return whether the old runs cover the whole recording, and not just a part of the new one."""
    formats, hashes = new.row["source_format"], {old.row["content_hash"] for old in olds}
    # Earlier releases passed over some of the files of a workload, and of rocprof v1's traces.
    if new.row["content_hash"] in hashes or formats == comparison.WORKLOAD:
        return True
    if formats.startswith(("rocprof v1 database", "rocprof v1 JSON")):
        return bool(new.row["processes"] <= sum(old.row["processes"] for old in olds))
    read = sum((source_names(old.row["sources"]) for old in olds), Counter[str]())
    return source_names(new.row["sources"]) <= read and not comparison.has_grown(olds, new)
