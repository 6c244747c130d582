"""The tasks of a round. Each reads and writes the lake itself, and is safe to run again."""

import functools
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Concatenate, ParamSpec

import polars as pl

from roclake.analyze.inputs import parts
from roclake.analyze.plan.compilation import Compiled
from roclake.api.analysis.analysis_job import AnalysisJob
from roclake.batch.cache import short_hash
from roclake.batch.folder_pattern import FolderPattern
from roclake.batch.inbox import Delivery
from roclake.batch.outcomes import Outcome
from roclake.batch.staleness import why_stale
from roclake.batch.superseding import is_contained, origin_name, shares_dispatches
from roclake.batch.workers import Failure, Result
from roclake.collect.committing import commit, replacements
from roclake.collect.importer import ImportSettings, stage
from roclake.collect.sources.description_files import DESCRIPTION_FILE, read_description
from roclake.errors import RecordingError, RoclakeError, UsageError
from roclake.lake.commit.analysis_options import read_options
from roclake.lake.commit.deletion import delete_run
from roclake.lake.commit.retention import tombstones
from roclake.lake.commit.runs import note_replacement
from roclake.lake.commit.write_lease import write_lease
from roclake.lake.reading import Run, RunChanged, find_run, readable, retry_on_conflict
from roclake.lake.storage import StorageUnreachable, open_storage
from roclake.lake.storage.store import ORIGINS, Store
from roclake.lake.storage.work_files import read_part, write_part
from roclake.lake.tables.raw import AGENTS
from roclake.text import listing
from roclake.version import VERSION

Arguments = ParamSpec("Arguments")


@dataclass(frozen=True)
class Context:
    """The settings that are sent to a worker. They include no credentials."""

    lake: str
    importing: ImportSettings
    pickled_job: bytes
    pattern: FolderPattern | None = None
    version: str = VERSION

    @property
    def job(self) -> AnalysisJob:
        return _unpickle_job(self.pickled_job)


@functools.lru_cache(maxsize=1)
def _unpickle_job(data: bytes) -> AnalysisJob:
    """Return the same object for every run, so that the compiler's caches are reused."""
    job: AnalysisJob = pickle.loads(data)
    return job


def _task(
    work: Callable[Concatenate[Context, Arguments], Result],
) -> Callable[Concatenate[Context, Arguments], Result | Failure]:
    """Return a task's errors as a Failure, so that one bad recording does not stop the rest."""

    @functools.wraps(work)
    def run(
        context: Context, /, *more: Arguments.args, **named: Arguments.kwargs
    ) -> Result | Failure:
        if context.version != VERSION:
            raise RoclakeError(
                f"a worker has roclake {VERSION}, and the batch {context.version}: install the "
                "same release on both"
            )
        try:
            return work(context, *more, **named)
        except StorageUnreachable:
            raise
        except RoclakeError as error:
            return Failure(str(error))
        except (Exception, pl.exceptions.PanicException) as error:
            cause = error.strerror if isinstance(error, OSError) else None
            message = cause or f"{type(error).__name__}: {error}"
            return Failure(Store(context.lake).storage.scrubbed(message))

    return run


@dataclass(frozen=True)
class Imported:
    outcomes: list[Outcome]
    run_ids: list[str] | None
    """The runs that the delivery holds, or None if it must be imported again."""


@_task
def import_delivery(context: Context, delivery: Delivery, earlier: Sequence[str]) -> Imported:
    store = Store(context.lake)
    changed = Imported([Outcome("waiting", delivery.url, None, "it changed as it was read")], None)
    settings, warnings = _settings_for(context, delivery)
    try:
        with stage(delivery.urls, store, settings) as found:
            if delivery.has_changed():
                return changed
            ids = {content_hash: run_id for run_id, content_hash in tombstones(store)}
            staged = [e for e in found if not (e.is_new and e.run.row["content_hash"] in ids)]
            removed = [ids[e.run.row["content_hash"]] for e in found if e not in staged]
            for each in staged:
                if each.is_new:
                    with each.run.store.create(ORIGINS, each.run.id, origin_name(delivery)):
                        pass
            stored = commit(staged, store, settings)
    except RecordingError:
        if delivery.has_changed():
            return changed
        if delivery.looks_like_a_recording:
            raise
        return Imported([], [])
    runs = [each.run for each in stored]
    outcomes = [Outcome("replaced", delivery.url, *each) for each in replacements(stored).items()]
    overlaps = []
    for run_id in sorted(set(earlier) - {run.id for run in runs}):
        with write_lease(store, run_id) as lease:
            if not (old := find_run(store, run_id)) or not runs:
                continue
            if is_contained(old, runs, delivery):
                for run in runs:
                    note_replacement(store, run_id, run.id)
                delete_run(lease, run_id)
                message = f"{', '.join(run.id for run in runs)} holds all of it"
                outcomes.append(Outcome("replaced", delivery.url, run_id, message))
            elif shares_dispatches(old, runs):
                overlaps.append(run_id)
    caveat = f"{listing(overlaps)} has some of the same dispatches, and is kept since it differs"
    outcomes += [
        Outcome(
            "imported",
            delivery.url,
            each.run.id,
            "; ".join([*([caveat] if overlaps else each.warnings), *warnings]) or None,
        )
        for each in stored
        if each.is_new
    ]
    return Imported(outcomes, [*(run.id for run in runs), *removed])


def _settings_for(context: Context, delivery: Delivery) -> tuple[ImportSettings, list[str]]:
    """Return the settings with tags from the delivery's path and parent folders, and warnings."""
    description, warnings = context.importing.description, []
    try:
        if context.pattern:
            description = description.updated(context.pattern.describe(delivery))
    except UsageError as error:
        warnings.append(f"{error}, so its path gives it no tags and no date")
    inbox, parts = open_storage(delivery.inbox), delivery.paths[0].split("/")
    for folder in ("/".join(parts[:count]) for count in range(len(parts))):
        key = f"{folder}/{DESCRIPTION_FILE}".lstrip("/")
        if inbox.has_file(key):
            found = read_description(functools.partial(inbox.read, key), inbox.url(key))
            description = description.updated(found)
    return replace(context.importing, description=description), warnings


@dataclass(frozen=True)
class Split:
    """A large run, whose parts are reduced by several workers before one of them analyses it."""

    count: int
    fingerprint: str
    """The run's fingerprint when it was split."""
    label: str

    def part_name(self, index: int) -> str:
        return f"{self.label}-{index:05}"


@_task
@retry_on_conflict
def analyse_run(
    context: Context,
    run_id: str,
    split: Split | None = None,
    may_split: tuple[int, str] | None = None,
) -> str | Split | None:
    """Analyse a run and return the reason, or return None if it is up to date.

    `may_split` gives the samples in a part and a label for the parts' files. A larger run is then
    not analysed: the result is a Split, to pass back as `split` once its parts are reduced.
    """
    store, job = Store(context.lake), context.job
    with write_lease(store, run_id):
        run = find_run(store, run_id)
        if not run or not (reason := why_stale(run, job)):
            return None
        compiled = _compile(context, run)
        if may_split and run.row["complete"]:
            count = parts.count_parts(compiled, may_split[0])
            if count > 1:
                return Split(count, _fingerprint(run), may_split[1])
        reduced = None
        if split and split.fingerprint == _fingerprint(run):
            reduced = [read_part(run, split.part_name(index)) for index in range(split.count)]
        with readable([run], []):
            dropped = job.run(compiled, store, reduced)[1]
    return f"{reason}; it drops {dropped}" if dropped else reason


@_task
def reduce_part(context: Context, run_id: str, split: Split, index: int) -> None:
    run = Run(Store(context.lake), run_id)
    try:
        frames = parts.reduce_part(_compile(context, run), index, split.count)
        write_part(run, split.part_name(index), frames)
    except RunChanged:
        pass  # The final task notices this too.


def _compile(context: Context, run: Run) -> Compiled:
    return context.job.compile([run], run.store)[0]


def _fingerprint(run: Run) -> str:
    return short_hash(f"{run.row} {run.read(AGENTS).rows()} {read_options(run.store, run.id)}")
