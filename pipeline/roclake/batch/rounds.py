"""One round of a batch: clean up after crashes, import new recordings, analyse stale runs."""

import pickle
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from functools import partial

import msgspec

from roclake import progress
from roclake.api.analysis.analysis_job import AnalysisJob
from roclake.api.arguments import unpack_limit
from roclake.batch import tasks
from roclake.batch.cache import Cache, short_hash
from roclake.batch.cluster import Cluster
from roclake.batch.folder_pattern import FolderPattern
from roclake.batch.inbox import Delivery, deliveries
from roclake.batch.outcomes import EMPTY_BUCKET, Outcome
from roclake.batch.readiness import Readiness
from roclake.batch.settings import Settings
from roclake.batch.staleness import Stale, StalenessCheck
from roclake.batch.superseding import origin_name
from roclake.batch.workers import Failure, Pool, Result, Workers
from roclake.collect.importer import ImportSettings
from roclake.lake.commit.leases import lock_files
from roclake.lake.commit.retention import tombstones
from roclake.lake.description import Description
from roclake.lake.maintenance.garbage_collection import clean_after_dead_writers, wait_for_writers
from roclake.lake.storage import open_storage, process_identity
from roclake.lake.storage.store import ORIGINS, Store
from roclake.lake.storage.work_files import delete_parts
from roclake.version import VERSION


class SeenDelivery(msgspec.Struct, array_like=True):
    fingerprint: str
    since: float
    """When it was first seen with this fingerprint."""
    run_ids: list[str] | None = None
    """The runs that it holds, once it has been imported."""
    imported_by: str = ""
    """The release and the pattern that imported it. It is imported again if either changes."""


class Round:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._store = Store(settings.lake)
        job = AnalysisJob.of(
            metrics=settings.metrics,
            only=settings.only,
            definitions=settings.definitions,
            rules=settings.rules,
            arch=settings.arch,
            properties=settings.properties,
            reset=settings.reset,
        )
        job.check_syntax()
        limit = unpack_limit(settings.max_unpacked)
        importing = ImportSettings(
            overrides=job.request.overrides,
            keeps_overrides=False,
            salvage=settings.salvage,
            max_unpacked=limit,
            description=Description.checked(settings.tags, None),
            is_batch=True,
        )
        pattern = None if settings.pattern is None else FolderPattern.parse(settings.pattern)
        self._depth = settings.depth or (pattern.depth if pattern else 1)
        url = self._store.storage.url()
        self._context = tasks.Context(url, importing, pickle.dumps(job), pattern)
        self._importer = f"{VERSION} {pattern.text}" if pattern else VERSION
        self._removed: set[str] = set()
        self._workers = _workers_for(settings)
        self._readiness = Readiness(settings.settle, settings.done_file)
        self._staleness = StalenessCheck(self._store, job)
        self._outcomes: list[Outcome] = []
        self._recordings: dict[str, str] = {}
        """The URL of each run's recording."""

    def run(self) -> list[Outcome]:
        inboxes = {inbox.url(): inbox for inbox in map(open_storage, self._settings.inboxes)}
        found = {
            url: deliveries(inbox, self._depth, self._context.lake)
            for url, inbox in inboxes.items()
        }
        empty = [url for url in found if not found[url] and not inboxes[url].is_local]
        self._outcomes += [Outcome("ignored", url, None, EMPTY_BUCKET) for url in empty]
        runs, locks = self._staleness.check_all(), lock_files(self._store)
        clean_after_dead_writers(self._store)
        if locks:
            runs = self._staleness.check_all()
        with closing(self._workers):
            if self._import(found, runs):
                runs = self._staleness.check_all()
                self._check_stored(runs)
            if self._analyse({run_id: stale for run_id, stale in runs.items() if stale}):
                runs = self._staleness.check_all()
        wait_for_writers(self._store, locks)
        clean_after_dead_writers(self._store)
        reported = {outcome.run_id for outcome in self._outcomes}
        unchanged = [run_id for run_id in runs if run_id not in reported]
        return self._outcomes + [
            Outcome("unchanged", self._recordings.get(r), r) for r in unchanged
        ]

    def _import(self, found: dict[str, list[Delivery]], runs: dict[str, Stale | None]) -> bool:
        self._removed = {run_id for run_id, _ in tombstones(self._store)} - runs.keys()
        caches = [Cache(self._store, f"inbox-{short_hash(url)}", SeenDelivery) for url in found]
        due = [
            (cache, *each)
            for cache, listed in zip(caches, found.values(), strict=True)
            for each in self._due_imports(cache, listed, runs)
        ]
        earlier: dict[str, list[str]] = {}
        for run_id, names in self._store.inventory(ORIGINS, "").items() if due else ():
            for name in names:
                earlier.setdefault(name, []).append(run_id)
        work = [
            partial(tasks.import_delivery, self._context, each, earlier.get(origin_name(each), []))
            for _, each, _ in due
        ]
        for index, result in self._map("importing", work):
            cache, delivery, seen = due[index]
            if isinstance(result, Failure):
                self._outcomes.append(Outcome("failed", delivery.url, None, result.message))
                continue
            self._outcomes += result.outcomes
            seen.run_ids, seen.imported_by = result.run_ids, self._importer
            self._record_runs(delivery, seen)
            cache.save_periodically()
        for cache in caches:
            cache.save()
        return bool(due)

    def _due_imports(
        self, cache: Cache[SeenDelivery], listed: list[Delivery], runs: dict[str, Stale | None]
    ) -> Iterator[tuple[Delivery, SeenDelivery]]:
        before, cache.entries = cache.entries, {}
        for delivery in listed:
            name = origin_name(delivery)
            seen = before.get(name)
            if not seen or seen.fingerprint != delivery.fingerprint:
                seen = SeenDelivery(delivery.fingerprint, time.time())
            cache.entries[name] = seen
            is_imported = seen.run_ids is not None and seen.imported_by == self._importer
            if is_imported and all(r in runs or r in self._removed for r in seen.run_ids or ()):
                self._record_runs(delivery, seen)
            elif reason := self._readiness.reason_to_wait(delivery, seen.since):
                self._outcomes.append(Outcome("waiting", delivery.url, None, reason))
            else:
                yield delivery, seen

    def _record_runs(self, delivery: Delivery, seen: SeenDelivery) -> None:
        if seen.run_ids == []:
            self._outcomes.append(Outcome("ignored", delivery.url, None, "it holds no recording"))
        for run_id in seen.run_ids or ():
            if run_id in self._removed:
                message = f"its run {run_id} was removed; `roclake import` brings it back"
                self._outcomes.append(Outcome("ignored", delivery.url, None, message))
            self._recordings.setdefault(run_id, delivery.url)

    def _check_stored(self, runs: dict[str, Stale | None]) -> None:
        message = (
            f"the worker stored it, but it is not in {self._store}: do they share that folder?"
        )
        self._outcomes = [
            Outcome("failed", each.recording, each.run_id, message)
            if each.status == "imported" and each.run_id not in runs and self._settings.scheduler
            else each
            for each in self._outcomes
        ]

    def _analyse(self, stale: dict[str, Stale]) -> bool:
        due = []
        for run_id, each in stale.items():
            written = each.last_written
            if written and (reason := self._readiness.reason_to_wait_for_live_run(written)):
                self._outcomes.append(Outcome("waiting", None, run_id, reason))
            else:
                due.append(run_id)
        label = f"{process_identity.current()}-{secrets.token_hex(4)}"
        may_split = (self._settings.part_samples, label) if self._workers.is_parallel else None
        work = [partial(tasks.analyse_run, self._context, r, may_split=may_split) for r in due]
        splits: dict[str, tasks.Split] = {}
        for index, result in self._map("analysing", work):
            if isinstance(result, tasks.Split):
                splits[due[index]] = result
            else:
                self._report(due[index], result)
        self._analyse_by_parts(splits)
        for run_id in splits:
            delete_parts(self._store, run_id, label)
        return bool(due)

    def _analyse_by_parts(self, splits: dict[str, tasks.Split]) -> None:
        parts = [(r, split, index) for r, split in splits.items() for index in range(split.count)]
        work = [partial(tasks.reduce_part, self._context, *part) for part in parts]
        failures = {parts[i][0]: failure for i, failure in self._map("reducing", work) if failure}
        for run_id, failure in failures.items():
            self._report(run_id, failure)
        reduced = [each for each in splits.items() if each[0] not in failures]
        last = [partial(tasks.analyse_run, self._context, *each) for each in reduced]
        for index, result in self._map("finishing", last):
            assert not isinstance(result, tasks.Split)
            run_id, split = reduced[index]
            message = f"{result}; in {split.count} parts" if isinstance(result, str) else result
            self._report(run_id, message)

    def _report(self, run_id: str, result: str | Failure | None) -> None:
        recording = self._recordings.get(run_id)
        if isinstance(result, Failure):
            self._outcomes.append(Outcome("failed", recording, run_id, result.message))
        elif result:
            self._outcomes.append(Outcome("analysed", recording, run_id, result))

    def _map(
        self, step: str, work: Sequence[Callable[[], Result]]
    ) -> Iterator[tuple[int, Result | Failure]]:
        with progress.step(step, len(work)) if work else nullcontext(lambda: None) as advance:
            for result in self._workers.map(work):
                advance()
                yield result


def _workers_for(settings: Settings) -> Workers:
    if settings.scheduler:
        return Cluster(settings.scheduler, settings.worker_timeout)
    return Pool(settings.jobs) if settings.jobs > 1 else Workers()
