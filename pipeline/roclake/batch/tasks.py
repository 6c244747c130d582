"""The work that a round hands out. Each task reads and writes the lake itself, and can be rerun."""

import functools
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar

import polars as pl

from roclake.analyze import parts
from roclake.analyze.plan.compilation import Compiled, compile_runs
from roclake.api.analysis_job import AnalysisJob
from roclake.batch.inbox import Delivery
from roclake.batch.ledger import short_hash
from roclake.batch.outcomes import Outcome
from roclake.batch.staleness import why_stale
from roclake.batch.superseding import is_contained, origin_name, shares_launches
from roclake.batch.workers import Failure
from roclake.collect.importer import ImportSettings, stage
from roclake.errors import RecordingError, RoclakeError
from roclake.lake.commit.replacements import note_replacement
from roclake.lake.maintenance.garbage_collection import ORIGINS, erase, write_lease
from roclake.lake.reading import Run, RunChanged, find_run, readable, retry_on_conflict
from roclake.lake.storage import StorageUnreachable
from roclake.lake.storage.store import Store
from roclake.lake.storage.work_files import scan_part, write_part
from roclake.lake.tables.raw import AGENTS
from roclake.text import listing
from roclake.version import VERSION

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Context:
    """All that a worker is told. It finds its own credentials."""

    lake: str
    importing: ImportSettings
    pickled_order: bytes
    version: str = VERSION

    @property
    def order(self) -> AnalysisJob:
        return _unpickled(self.pickled_order)


@functools.lru_cache(maxsize=1)
def _unpickled(data: bytes) -> AnalysisJob:
    """The same object for each run, so that what the compiler keeps of it is used again."""
    order: AnalysisJob = pickle.loads(data)
    return order


def _task(
    work: Callable[Concatenate[Context, Arguments], Result],
) -> Callable[Concatenate[Context, Arguments], Result | Failure]:
    """Whatever goes wrong with one recording or run does not stop the rest."""

    @functools.wraps(work)
    def run(
        context: Context, /, *more: Arguments.args, **named: Arguments.kwargs
    ) -> Result | Failure:
        if context.version != VERSION:
            raise RoclakeError(f"a worker has roclake {VERSION}, and the batch {context.version}")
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
    """All that the delivery holds; None where it must be looked at again."""


@_task
def import_delivery(context: Context, delivery: Delivery, earlier: Sequence[str]) -> Imported:
    store = Store(context.lake)
    changed = Imported([Outcome("waiting", delivery.url, None, "it changed as it was read")], None)
    try:
        with stage(delivery.urls, store, context.importing) as staged:
            if delivery.has_changed():
                return changed
            for each in staged:
                if each.is_new:
                    with each.run.store.create(ORIGINS, each.run.id, origin_name(delivery)):
                        pass
            stored = [each.commit(store) for each in staged]
    except RecordingError:
        if delivery.has_changed():
            return changed
        if delivery.looks_like_a_recording:
            raise
        return Imported([], [])
    runs = [each.run for each in stored]
    outcomes, overlaps = [], []
    for run_id in sorted(set(earlier) - {run.id for run in runs}):
        with write_lease(store, run_id) as lease:
            if not (old := find_run(store, run_id)):
                continue
            if is_contained(old, runs, delivery):
                note_replacement(store, run_id, runs[0].id)
                erase(lease, run_id)
                message = f"{', '.join(run.id for run in runs)} holds all of it"
                outcomes.append(Outcome("replaced", delivery.url, run_id, message))
            elif shares_launches(old, runs):
                overlaps.append(run_id)
    caveat = f"{listing(overlaps)} has some of the same launches, and is kept since it differs"
    outcomes += [
        Outcome("imported", delivery.url, each.run.id, caveat if overlaps else None)
        for each in stored
        if each.is_new
    ]
    return Imported(outcomes, [run.id for run in runs])


@dataclass(frozen=True)
class Split:
    """A large run, whose parts are reduced by several workers before one of them analyses it."""

    count: int
    state: str
    """What the run was when it was split."""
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
    """Why it was analysed; None where there was no need. `may_split`: a part's samples, a label."""
    store, order = Store(context.lake), context.order
    with write_lease(store, run_id):
        run = find_run(store, run_id)
        if not run or not (reason := why_stale(run, order.hash)):
            return None
        compiled = _compiled(context, run)
        if may_split and run.row["complete"]:
            count = parts.count_parts(compiled, may_split[0])
            if count > 1:
                return Split(count, _state(run), may_split[1])
        reduced = None
        if split and split.state == _state(run):
            reduced = [scan_part(run, split.part_name(index)) for index in range(split.count)]
        with readable([run], []):
            order.run(compiled, store, reduced)
    return reason


@_task
def reduce_part(context: Context, run_id: str, split: Split, index: int) -> None:
    run = Run(Store(context.lake), run_id)
    try:
        frames = parts.reduce_part(_compiled(context, run), index, split.count)
        write_part(run, split.part_name(index), frames)
    except RunChanged:
        pass  # the last step finds that out for itself


def _compiled(context: Context, run: Run) -> Compiled:
    return compile_runs([run], context.order.request)[0]


def _state(run: Run) -> str:
    return short_hash(f"{run.row} {run.read(AGENTS).rows()}")
