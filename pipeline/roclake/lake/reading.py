"""Reading what has been committed: never half a run, never a mix of two analyses."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ParamSpec, TypeVar

import polars as pl
import pyarrow.parquet as pq

from roclake.errors import LakeError, did_you_mean
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.raw import AGENTS, COUNTERS, RUNS
from roclake.lake.tables.schema import FORMAT_VERSION, Table
from roclake.text import listing

ANALYSIS_PREFIX = "analysis-"
FIRST_PART = "part-00000.parquet"
# A release writes every table that it knows, if only as an empty file. Not every build
# numbered 0.1.0 knew the ceilings, findings and summaries.
_UNKNOWN_TO = {
    "0.1.0": (
        *("accesses", "buffers", "memory_summary", "ceilings", "findings"),
        *("agent_summary", "api_summary", "copy_summary", "range_metrics", "range_summary"),
    )
}
READ_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
# These small files are replaced in place, so each is fetched in one piece.
_REPLACED = (RUNS, AGENTS, COUNTERS)
_MOST_REREADS = 8

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class RunChanged(LakeError):
    """A run was analysed again, or removed, while it was being read."""


class NewerFormat(LakeError):
    """A later release wrote this, so it may be neither read nor tidied."""


def analysis_file(analysis_id: str) -> str:
    return f"{ANALYSIS_PREFIX}{analysis_id}.parquet"


@dataclass(frozen=True)
class Run:
    """A committed run, with the analysis that was its latest when it was first read."""

    store: Store
    id: str

    @cached_property
    def row(self) -> dict[str, Any]:
        with readable([self], [RUNS]):
            stored = self._stored(RUNS, FIRST_PART)
            version = stored["format_version"].max()
        if not isinstance(version, int) or version > FORMAT_VERSION:
            raise NewerFormat(
                f"run {self.id} in {self.store} has format version {version!s}, and this "
                f"release reads up to {FORMAT_VERSION}: upgrade roclake"
            )
        return _last_row(stored, RUNS)

    @cached_property
    def analysis_file(self) -> str | None:
        return max(self.store.files(ANALYSES.name, self.id), default=None)

    @cached_property
    def analysis_row(self) -> dict[str, Any] | None:
        if self.analysis_file is None:
            return None
        with readable([self], [ANALYSES]):
            return _last_row(self._stored(ANALYSES, self.analysis_file), ANALYSES)

    @property
    def has_analysis(self) -> bool:
        return self.analysis_file is not None

    @property
    def is_analysed(self) -> bool:
        """False also where a live run has gained data since its analysis."""
        analysis = self.analysis_row
        return analysis is not None and analysis["content_hash"] == self.row["content_hash"]

    def names(self, table: Table) -> list[str]:
        """The committed files of a table."""
        analysis = None if table.stage == "raw" else self.analysis_file
        names = [
            name
            for name in self.store.files(table.name, self.id)
            if not name.startswith(ANALYSIS_PREFIX) or name == analysis
        ]
        # Commits are deleted before what they commit, and a table's first part before its others.
        for expected in (analysis, None if table.stage == "analysed" else FIRST_PART):
            if expected and expected not in names and not self._predates(table):
                self.check_unchanged()
                raise damaged(self, table, expected, "it is missing")
        return names

    def _predates(self, table: Table) -> bool:
        if not any(table.name in tables for tables in _UNKNOWN_TO.values()):
            return False
        writer = (self.analysis_row if table.stage != "raw" else None) or self.row
        return table.name in _UNKNOWN_TO.get(writer["roclake_version"], ())

    def check_unchanged(self) -> None:
        analysis = self.__dict__.get("analysis_file")
        if not self.store.files(RUNS.name, self.id):
            raise RunChanged(f"run {self.id} was removed from {self.store} while it was in use")
        if analysis and analysis not in self.store.files(ANALYSES.name, self.id):
            raise RunChanged(f"run {self.id} was analysed again while it was read: ask again")

    def scan(self, table: Table) -> pl.LazyFrame:
        names = self.names(table)
        return self.scan_files(table, names) if names else table.empty().lazy()

    def scan_files(self, table: Table, names: Sequence[str]) -> pl.LazyFrame:
        settings: dict[str, Any] = {"missing_columns": "insert", "extra_columns": "ignore"}
        if table in _REPLACED:
            contents = [self._bytes(table, name) for name in names]
            return pl.scan_parquet(contents, schema=table.schema, **settings)
        return scan_stored(self.store, table.name, self.id, names, schema=table.schema, **settings)

    def read(self, table: Table, columns: Sequence[str] | None = None) -> pl.DataFrame:
        with readable([self], [table]):
            return self.scan(table).select(columns or pl.all()).collect(engine="in-memory")

    def row_groups(self, table: Table) -> Iterator[pl.DataFrame]:
        """A table of any size, a piece at a time."""
        for name in self.names(table):
            with (
                readable([self], [table]),
                self.store.open(table.name, self.id, name) as source,
                pq.ParquetFile(source) as file,
            ):
                for number in range(file.num_row_groups):
                    rows = pl.DataFrame(file.read_row_group(number))
                    yield table.conform(rows.select(n for n in rows.columns if n in table.schema))

    def _stored(self, table: Table, name: str) -> pl.DataFrame:
        return pl.read_parquet(self._bytes(table, name))

    def _bytes(self, table: Table, name: str) -> bytes:
        try:
            return self.store.read_bytes(table.name, self.id, name)
        except LakeError:
            self.check_unchanged()
            raise


def _last_row(stored: pl.DataFrame, table: Table) -> dict[str, Any]:
    row = stored.row(-1, named=True)
    return {name: row.get(name) for name in table.schema}


def scan_stored(
    store: Store, table: str, run_id: str, names: Sequence[str], **settings: Any
) -> pl.LazyFrame:
    return pl.scan_parquet(
        [store.url(table, run_id, name) for name in names],
        hive_partitioning=False,
        glob=False,
        **store.storage.scan_options(),
        **settings,
    )


@contextmanager
def readable(runs: Sequence[Run], tables: Sequence[Table]) -> Iterator[None]:
    """Turn a failed query into an error that names its cause, if the lake is to blame."""
    try:
        yield
    except (*READ_FAILURES, ValueError, LakeError) as error:
        if isinstance(error, RunChanged | NewerFormat):
            raise
        for run in runs:
            run.check_unchanged()
        if isinstance(error, LakeError):
            raise
        for run, table in ((run, table) for run in runs for table in tables):
            for name in run.names(table):
                _check_file(run, table, name)
        if isinstance(error, OSError) and runs and not runs[0].store.storage.is_local:
            cause = runs[0].store.storage.scrubbed(str(error).strip().partition("\n")[0])
            raise LakeError(f"cannot read from {runs[0].store}: {cause}") from None
        raise


def _check_file(run: Run, table: Table, name: str) -> None:
    try:
        run.scan_files(table, [name]).select(
            pl.all().null_count(), pl.all().last().name.suffix("_")
        ).collect()
    except READ_FAILURES as error:
        run.check_unchanged()
        with run.store.open(table.name, run.id, name) as file:
            file.read(1)  # names the cause where the storage, and not the file, is at fault
        if isinstance(error, OSError) and not run.store.storage.is_local:
            return
        raise damaged(run, table, name, str(error)) from None


def damaged(run: Run, table: Table, name: str, cause: str) -> LakeError:
    remedy = (
        f"`roclake analyze --run {run.id}` writes it again"
        if name.startswith(ANALYSIS_PREFIX)
        else f"`roclake runs --remove {run.id}`, and import it again"
    )
    cause = run.store.storage.scrubbed(cause.strip().partition("\n")[0])
    return LakeError(f"{run.store.locate(table.name, run.id, name)} is damaged ({cause}); {remedy}")


def retry_on_conflict(read: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Start again where a writer replaced what was being read. Readers take no lock."""

    @functools.wraps(read)
    def patient(*arguments: Any, **named: Any) -> Result:
        # An iterator could be read only once.
        listed: Any = [list(each) if isinstance(each, Iterator) else each for each in arguments]
        kept: Any = {k: list(v) if isinstance(v, Iterator) else v for k, v in named.items()}
        for _ in range(_MOST_REREADS):
            with suppress(RunChanged):
                return read(*listed, **kept)
        return read(*listed, **kept)

    return patient


def committed_ids(store: Store) -> list[str]:
    return list(store.inventory(RUNS.name))


def find_run(store: Store, run_id: str) -> Run | None:
    """The run with exactly this id, once its format is known to be readable."""
    run = Run(store, run_id)
    with suppress(RunChanged):
        return run if run.row else None
    return None


def refuse_newer_lake(store: Store) -> None:
    """Before adding a run. A later release's runs are the last written, so one is enough."""
    runs = store.inventory(RUNS.name)
    last = max(runs, key=lambda run: max(e.modified for e in runs[run].values()), default=None)
    try:
        if last:
            find_run(store, last)
    except NewerFormat:
        raise
    except LakeError:
        pass  # a damaged run is no reason to refuse another


def open_runs(store: Store, names: Sequence[str] = ()) -> list[Run]:
    """The runs that these ids, or beginnings of ids, pick. No name picks every run."""
    known = committed_ids(store)
    picked = dict.fromkeys(pick(store, name, known) for name in names) if names else known
    return [run for run in store.storage.each(functools.partial(find_run, store), picked) if run]


def pick(store: Store, name: str, known: list[str]) -> str:
    if name in known:
        return name
    without_hash = [run_id for run_id in known if run_id.rpartition("-")[0] == name]
    matches = without_hash or [run_id for run_id in known if run_id.startswith(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise LakeError(f"--run {name} fits several runs: {listing(matches)}")
    hint = did_you_mean(name, known) or f"; its runs are: {listing(known)}"
    raise LakeError(f"the lake {store} has no run {name!r}{hint}")


def scan_runs(runs: Sequence[Run], table: Table) -> pl.LazyFrame:
    """One table across runs, with run_id as its first column."""
    if not runs:
        return pl.LazyFrame(schema={"run_id": pl.String, **table.schema})
    return pl.concat(
        runs[0].store.storage.each(
            lambda run: run.scan(table).select(pl.lit(run.id).alias("run_id"), pl.all()), runs
        )
    )
