"""Finds the runs of earlier releases that may have been made from some files."""

from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePath

import polars as pl

from roclake.collect.sources.source import normalised_name
from roclake.lake.commit.replacement import is_older
from roclake.lake.reading import FIRST_PART, DamagedFile, NewerFormat, Run, RunChanged, readable
from roclake.lake.storage.store import Store
from roclake.lake.tables import events
from roclake.lake.tables.raw import DISPATCHES, RUNS

TIME_COLUMNS = {
    DISPATCHES: "start_ns",
    events.API_CALLS: "start_ns",
    events.MARKERS: "start_ns",
    events.MEMORY_COPIES: "start_ns",
    events.MEMORY_ALLOCATIONS: "start_ns",
    events.TELEMETRY: "time_ns",
}


@dataclass
class OlderRun:
    """The file names and times of a run, which are enough to rule out most runs of a lake."""

    id: str
    names: Counter[str]
    _times: list[int] | None = None

    def times(self, store: Store) -> list[int]:
        """Return the first and last time of each kind of record of each pass and process."""
        if self._times is None:
            run = Run(store, self.id)
            with readable([run], list(TIME_COLUMNS)):
                times = pl.concat(_first_and_last_times(run)).collect()["time"]
            self._times = times.drop_nulls().to_list()
        return self._times


def _first_and_last_times(run: Run) -> Iterable[pl.LazyFrame]:
    for table, column in TIME_COLUMNS.items():
        keys = [name for name in ("pass_index", "process") if name in table.schema]
        groups = run.scan(table).filter(pl.col(column) > 0).group_by(pl.lit(0), *keys)
        for end in (pl.min(column), pl.max(column)):
            yield groups.agg(time=end).select("time")


def source_names(labels: Iterable[str]) -> Counter[str]:
    """Count the files by name, which stays the same if a recording is moved or compressed."""
    return Counter(normalised_name(PurePath(label).name) for label in labels)


def older_runs(store: Store, names: Collection[str], ids: Collection[str]) -> list[OlderRun]:
    """Return the runs of earlier releases that have one of the ids, or read one of the files."""
    known = _cache(store.storage.url())
    versions = [
        (run_id, files[FIRST_PART].tag)
        for run_id, files in store.inventory(RUNS.name).items()
        if FIRST_PART in files
    ]

    def read(key: tuple[str, str]) -> None:
        run = Run(store, key[0])
        with suppress(DamagedFile, NewerFormat, RunChanged):
            names = source_names(run.row["sources"] or ())
            known[key] = OlderRun(run.id, names) if is_older(run) else None

    store.storage.each(read, [key for key in versions if key not in known])
    found = filter(None, map(known.get, versions))
    return [each for each in found if each.id in ids or not each.names.keys().isdisjoint(names)]


@lru_cache(maxsize=1)
def _cache(lake: str) -> dict[tuple[str, str], OlderRun | None]:
    """Return a lake's cache by run id and file version, so that a batch reads each row once."""
    return {}
