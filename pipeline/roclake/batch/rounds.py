"""One round: clear what a crash left, import what is new, analyse what is stale."""

import pickle
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial

import msgspec

from roclake.api.analysis_job import AnalysisJob
from roclake.api.arguments import unpack_limit
from roclake.batch import tasks
from roclake.batch.cluster import Cluster
from roclake.batch.inbox import Delivery, deliveries
from roclake.batch.ledger import Ledger, short_hash
from roclake.batch.outcomes import EMPTY_BUCKET, Outcome
from roclake.batch.readiness import Readiness
from roclake.batch.settings import Settings
from roclake.batch.staleness import Stale, Survey
from roclake.batch.superseding import origin_name
from roclake.batch.workers import Failure, Pool, Result, Workers
from roclake.collect.importer import ImportSettings
from roclake.lake.commit import leases as turns
from roclake.lake.maintenance.garbage_collection import ORIGINS
from roclake.lake.maintenance.leftovers import clear_after_the_dead, outlast
from roclake.lake.storage import open_storage, process_identity
from roclake.lake.storage.store import Store
from roclake.lake.storage.work_files import delete_parts

Progress = Callable[[str, int, int], None]
"""Is told a step's name, how many of its tasks have ended, and how many it has."""


class Sighting(msgspec.Struct, array_like=True):
    fingerprint: str
    since: float
    run_ids: list[str] | None = None


class Round:
    def __init__(self, settings: Settings, progress: Progress | None = None) -> None:
        self._settings, self._progress = settings, progress or (lambda *_: None)
        self._store = Store(settings.lake)
        order = AnalysisJob.of(
            metrics=settings.metrics,
            only=settings.only,
            definitions=settings.definitions,
            rules=settings.rules,
            arch=settings.arch,
            properties=settings.properties,
        )
        order.check_syntax()
        limit = unpack_limit(settings.max_unpacked)
        importing = ImportSettings(None, order.request.supplied, False, settings.salvage, limit)
        self._context = tasks.Context(self._store.storage.url(), importing, pickle.dumps(order))
        self._workers = _workers_for(settings)
        self._readiness = Readiness(settings.settle, settings.done_file)
        self._survey = Survey(self._store, order.hash)
        self._outcomes: list[Outcome] = []
        self._recordings: dict[str, str] = {}
        """Where each run lies in an inbox."""

    def run(self) -> list[Outcome]:
        inboxes = {inbox.url(): inbox for inbox in map(open_storage, self._settings.inboxes)}
        found = {
            url: deliveries(inbox, self._settings.depth, self._context.lake)
            for url, inbox in inboxes.items()
        }
        empty = [url for url in found if not found[url] and not inboxes[url].is_local]
        self._outcomes += [Outcome("ignored", url, None, EMPTY_BUCKET) for url in empty]
        runs, begun = self._survey.take(), turns.marks(self._store)
        clear_after_the_dead(self._store)
        if begun:
            runs = self._survey.take()
        with closing(self._workers):
            if self._import(found, runs):
                runs = self._survey.take()
                self._check_stored(runs)
            if self._analyse({run_id: stale for run_id, stale in runs.items() if stale}):
                runs = self._survey.take()
        outlast(self._store, begun)
        clear_after_the_dead(self._store)
        told = {outcome.run_id for outcome in self._outcomes}
        quiet = [run_id for run_id in runs if run_id not in told]
        return self._outcomes + [Outcome("unchanged", self._recordings.get(r), r) for r in quiet]

    def _import(self, found: dict[str, list[Delivery]], runs: dict[str, Stale | None]) -> bool:
        ledgers = [Ledger(self._store, f"inbox-{short_hash(url)}", Sighting) for url in found]
        due = [
            (ledger, *each)
            for ledger, listed in zip(ledgers, found.values(), strict=True)
            for each in self._due(ledger, listed, runs)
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
            ledger, delivery, sighting = due[index]
            if isinstance(result, Failure):
                self._outcomes.append(Outcome("failed", delivery.url, None, result.message))
                continue
            self._outcomes += result.outcomes
            sighting.run_ids = result.run_ids
            self._note(delivery, sighting)
            ledger.save_now_and_then()
        for ledger in ledgers:
            ledger.save()
        return bool(due)

    def _due(
        self, ledger: Ledger[Sighting], listed: list[Delivery], runs: dict[str, Stale | None]
    ) -> Iterator[tuple[Delivery, Sighting]]:
        before, ledger.entries = ledger.entries, {}
        for delivery in listed:
            name = origin_name(delivery)
            sighting = before.get(name)
            if not sighting or sighting.fingerprint != delivery.fingerprint:
                sighting = Sighting(delivery.fingerprint, time.time())
            ledger.entries[name] = sighting
            if sighting.run_ids is not None and all(each in runs for each in sighting.run_ids):
                self._note(delivery, sighting)
            elif reason := self._readiness.reason_to_wait(delivery, sighting.since):
                self._outcomes.append(Outcome("waiting", delivery.url, None, reason))
            else:
                yield delivery, sighting

    def _note(self, delivery: Delivery, sighting: Sighting) -> None:
        if sighting.run_ids == []:
            self._outcomes.append(Outcome("ignored", delivery.url, None, "it holds no recording"))
        for run_id in sighting.run_ids or ():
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
            reason = each.live_since and self._readiness.reason_to_wait_for_live_run(
                each.live_since
            )
            if reason:
                self._outcomes.append(Outcome("waiting", None, run_id, reason))
            else:
                due.append(run_id)
        label = f"{process_identity.current()}-{secrets.token_hex(4)}"
        may_split = (self._settings.part_samples, label) if self._workers.are_several else None
        work = [partial(tasks.analyse_run, self._context, r, may_split=may_split) for r in due]
        splits: dict[str, tasks.Split] = {}
        for index, result in self._map("analysing", work):
            if isinstance(result, tasks.Split):
                splits[due[index]] = result
            else:
                self._tell(due[index], result)
        self._analyse_by_parts(splits)
        for run_id in splits:
            delete_parts(self._store, run_id, label)
        return bool(due)

    def _analyse_by_parts(self, splits: dict[str, tasks.Split]) -> None:
        parts = [(r, split, index) for r, split in splits.items() for index in range(split.count)]
        work = [partial(tasks.reduce_part, self._context, *part) for part in parts]
        failures = {parts[i][0]: failure for i, failure in self._map("reducing", work) if failure}
        for run_id, failure in failures.items():
            self._tell(run_id, failure)
        whole = [each for each in splits.items() if each[0] not in failures]
        last = [partial(tasks.analyse_run, self._context, *each) for each in whole]
        for index, result in self._map("finishing", last):
            assert not isinstance(result, tasks.Split)
            run_id, split = whole[index]
            told = f"{result}; in {split.count} parts" if isinstance(result, str) else result
            self._tell(run_id, told)

    def _tell(self, run_id: str, result: str | Failure | None) -> None:
        recording = self._recordings.get(run_id)
        if isinstance(result, Failure):
            self._outcomes.append(Outcome("failed", recording, run_id, result.message))
        elif result:
            self._outcomes.append(Outcome("analysed", recording, run_id, result))

    def _map(
        self, step: str, work: Sequence[Callable[[], Result]]
    ) -> Iterator[tuple[int, Result | Failure]]:
        if work:
            self._progress(step, 0, len(work))
        for ended, result in enumerate(self._workers.map(work), 1):
            self._progress(step, ended, len(work))
            yield result


def _workers_for(settings: Settings) -> Workers:
    if settings.scheduler:
        return Cluster(settings.scheduler, settings.worker_timeout)
    return Pool(settings.jobs) if settings.jobs > 1 else Workers()
