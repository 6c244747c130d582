"""Reading committed runs. A reader never sees part of a run, or a mix of two analyses."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, ParamSpec, TypeVar

import polars as pl

from roclake.errors import LakeError, warn
from roclake.lake.description import Description
from roclake.lake.file_names import ANALYSIS_FILE
from roclake.lake.file_names import ANALYSIS_PREFIX as ANALYSIS_PREFIX
from roclake.lake.file_names import FIRST_PART as FIRST_PART
from roclake.lake.integrity.verifier import Counters, Verifier
from roclake.lake.storage import StorageUnreachable
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.breakdown import TIME_BREAKDOWN
from roclake.lake.tables.commit_rows import StoredFile, expected_tables, listed_files
from roclake.lake.tables.raw import RUN_TAGS, RUNS
from roclake.lake.tables.schema import FORMAT_VERSION, Table
from roclake.panics import hidden_panics
from roclake.text import listing

READ_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
# Up to this size, remote files are fetched once, and then verified and scanned in memory.
_FETCHED_BYTES = 2**18
_BATCH_ROWS = 1_000_000
_STREAMED_ROWS = 250_000
_MAX_RETRIES = 8
OTHER_RELEASES: dict[str, Any] = {"missing_columns": "insert", "extra_columns": "ignore"}
"""These options let a scan read files that have fewer or more columns than today's."""

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class RunChanged(LakeError):
    """A run was analysed again, or removed, while it was being read."""


class NewerFormat(LakeError):
    """A later release wrote this run, so it must be neither read nor deleted."""


class DamagedFile(LakeError):
    """A committed file is missing, unreadable, or not as it was written."""


class Run:
    """A committed run, with the analysis that was its latest when it was first read.

    No scan is returned before the files that it reads have been verified.
    """

    def __init__(self, store: Store, id: str) -> None:
        self.store, self.id = store, id
        self.verifier = Verifier(store, id)

    @cached_property
    def row(self) -> dict[str, Any]:
        # A row that a writer commits just after it was found missing looks like a damaged one.
        with suppress(DamagedFile):
            return self._read_row()
        return self._read_row()

    def _read_row(self) -> dict[str, Any]:
        with self._report_damage(RUNS, FIRST_PART):
            row = self.verifier.read_commit(RUNS, FIRST_PART)
        if not isinstance(version := row["format_version"], int) or version > FORMAT_VERSION:
            raise NewerFormat(
                f"run {self.id} in {self.store} has format version {version!s}, and this "
                f"release reads up to {FORMAT_VERSION}: upgrade roclake"
            )
        return row

    @cached_property
    def analysis_file(self) -> str | None:
        names = self.store.files(ANALYSES.name, self.id)
        return max(filter(ANALYSIS_FILE.fullmatch, names), default=None)

    @cached_property
    def analysis_row(self) -> dict[str, Any] | None:
        if self.analysis_file is None:
            return None
        with self._report_damage(ANALYSES, self.analysis_file):
            return self.verifier.read_commit(ANALYSES, self.analysis_file)

    @property
    def has_analysis(self) -> bool:
        return self.analysis_file is not None

    @property
    def is_analysed(self) -> bool:
        """Whether it has an analysis, and has gained no data since then."""
        analysis = self.analysis_row
        return analysis is not None and analysis["content_hash"] == self.row["content_hash"]

    @property
    def has_breakdown(self) -> bool:
        """Whether it has an analysis that says where the time went. Older releases' do not."""
        return bool(self.files(TIME_BREAKDOWN))

    @cached_property
    def tags(self) -> dict[str, str]:
        if not (files := self.files(RUN_TAGS)):
            return {}
        with self._report_damage(RUN_TAGS, FIRST_PART):
            rows = pl.read_parquet(self.verifier.fetch(RUN_TAGS, files[0]))
            return dict(zip(rows["key"], rows["value"], strict=True))

    @property
    def description(self) -> Description:
        return Description(self.tags, self.row["recorded_at"], self.row["recorded_at_source"])

    @property
    def time(self) -> datetime:
        """This is when it was recorded or, if that is unknown, when it was stored."""
        return self.row["recorded_at"] or datetime.fromtimestamp(self.row["created_ns"] / 1e9, UTC)

    @property
    def dropped_tables(self) -> list[str]:
        return self.row["dropped_tables"] or []

    def require_raw_tables(self, purpose: str) -> None:
        """Raise LakeError if retention has dropped its samples and events."""
        if self.dropped_tables:
            raise LakeError(
                f"run {self.id} cannot {purpose}: `roclake prune --raw-only` dropped its "
                f"{listing(self.dropped_tables)}. Its analysed tables remain, and importing its "
                "recording again restores the rest"
            )

    def files(self, table: Table) -> list[StoredFile]:
        """Return the committed files of a table."""
        if table is RUN_TAGS:
            has_file = self.row["recorded_at"] or FIRST_PART in self.store.files(
                table.name, self.id
            )
            return [StoredFile(table.name, FIRST_PART)] if has_file else []
        if table.stage == "raw" and table.name in self.dropped_tables:
            return []
        files = []
        if table.stage != "raw" and self.analysis_file and self.analysis_row:
            files += self._files_of(self.analysis_row, self.analysis_file, table)
        if table.stage != "analysed":
            files += self._files_of(self.row, FIRST_PART, table)
        return files

    def may_have(self, table: Table) -> bool:
        """Return False, without reading it, for a table that is listed as empty, as most are."""
        return any(file.rows != 0 for file in self.files(table))

    def collect(self, rows: pl.LazyFrame, *tables: Table) -> pl.DataFrame:
        """Run a query on these tables without holding all of their rows."""
        with readable([self], tables):
            return rows.collect(engine="streaming")

    def stream(self, rows: pl.LazyFrame, *tables: Table) -> Iterator[pl.DataFrame]:
        """Yield the rows of a query on these tables in order, a bounded number at a time."""
        with readable([self], tables):
            yield from rows.collect_batches(chunk_size=_STREAMED_ROWS)

    def _files_of(self, commit: dict[str, Any], own_name: str, table: Table) -> list[StoredFile]:
        if table in (RUNS, ANALYSES):
            return [StoredFile(table.name, own_name)]
        if commit["files"] is not None:
            return listed_files(commit, table.name)
        names = [
            name
            for name in self.store.files(table.name, self.id)
            if name == own_name or (own_name == FIRST_PART and not name.startswith(ANALYSIS_PREFIX))
        ]
        if own_name not in names and table.name in expected_tables(commit):
            self.check_unchanged()
            raise _damaged(self, table, own_name, "it is missing")
        return [StoredFile(table.name, name) for name in names]

    def check_unchanged(self) -> None:
        """Raise RunChanged if a writer has removed the run or replaced its analysis."""
        analysis = self.__dict__.get("analysis_file")
        if not has_row(self.store, self.id):
            raise RunChanged(f"run {self.id} was removed from {self.store} while it was in use")
        if analysis and analysis not in self.store.files(ANALYSES.name, self.id):
            raise RunChanged(f"run {self.id} was analysed again while it was read: try again")

    def scan(self, table: Table) -> pl.LazyFrame:
        if table.stage == "raw" and table.name in self.dropped_tables:
            warn(f"run {self.id} has no {table.name} any more: `roclake prune` dropped them")
        return self.scan_files(table, self.files(table))

    def read(self, table: Table, columns: Sequence[str] | None = None) -> pl.DataFrame:
        with readable([self], [table]):
            return self.scan(table).select(columns or pl.all()).collect(engine="in-memory")

    def batches(self, table: Table, size: int = _BATCH_ROWS) -> Iterator[pl.DataFrame]:
        """Read a table of any size, `size` rows at a time. Unlike `stream`, it holds no more."""
        with readable([self], [table]):
            for file in self.files(table):
                scan = self.scan_files(table, [file])
                for offset in range(0, scan.select(pl.len()).collect().item(), size):
                    yield scan.slice(offset, size).collect()

    def scan_files(
        self, table: Table, files: Sequence[StoredFile], counters: Counters | None = None
    ) -> pl.LazyFrame:
        """Scan some of a table's files. `counters` limits what is verified of older samples."""
        if not files:
            return table.empty().lazy()

        def fetch(file: StoredFile) -> bytes:
            with self._report_damage(table, file.name):
                return self.verifier.fetch(table, file)

        storage = self.store.storage
        options: dict[str, Any] = dict(OTHER_RELEASES)
        is_small = sum(file.size or _FETCHED_BYTES for file in files) < _FETCHED_BYTES
        # A file that may be replaced in place must not be read in several requests.
        if table.is_rewritten or (is_small and not storage.is_local):
            contents = storage.each(fetch, files)
            return pl.scan_parquet(contents, schema=table.schema, use_statistics=False, **options)
        options["use_statistics"] = all(
            storage.each(lambda file: self.verify(table, file, counters), files)
        )
        names = [file.name for file in files]
        return self.store.scan(table.name, self.id, names, schema=table.schema, **options)

    def verify(self, table: Table, file: StoredFile, counters: Counters | None = None) -> bool:
        """Verify a file, and return whether that covered its statistics."""
        with self._report_damage(table, file.name):
            return self.verifier.verify(table, file, counters)

    @contextmanager
    def _report_damage(self, table: Table, name: str) -> Iterator[None]:
        """Turn a failure to read a file into DamagedFile, unless a writer has changed the run."""
        try:
            yield
            return
        except StorageUnreachable:
            raise
        except LakeError as error:
            is_there = name in self.store.files(table.name, self.id)
            damage = (
                DamagedFile(error) if is_there else _damaged(self, table, name, "it is missing")
            )
        except (*READ_FAILURES, ValueError) as error:
            damage = _damaged(self, table, name, str(error))
        self.check_unchanged()
        if "row" in self.__dict__ and Run(self.store, self.id).row["files"] != self.row["files"]:
            raise RunChanged(f"run {self.id} was imported again while it was read: try again")
        raise damage from None


@contextmanager
def readable(runs: Sequence[Run], tables: Sequence[Table]) -> Iterator[None]:
    """If a query fails because of the lake, raise an error that names the cause and the file."""
    try:
        yield
    except (RunChanged, NewerFormat):
        raise
    except (*READ_FAILURES, ValueError, LakeError) as error:
        for run in runs:
            run.check_unchanged()
        if isinstance(error, LakeError):
            raise
        for run, table in ((run, table) for run in runs for table in tables):
            for file in run.files(table):
                _check_file(run, table, file)
        if isinstance(error, OSError) and runs and not runs[0].store.storage.is_local:
            cause = runs[0].store.storage.scrubbed(str(error).strip().partition("\n")[0])
            raise LakeError(f"cannot read from {runs[0].store}: {cause}") from None
        raise


@hidden_panics()
def _check_file(run: Run, table: Table, file: StoredFile) -> None:
    try:
        # A scan that filters notices faults in page headers that a plain scan passes over.
        rows = run.scan_files(table, [file]).filter(pl.nth(0).hash() % 2 == 0)
        rows.select(pl.all().null_count(), pl.all().last().name.suffix("_")).collect()
    except READ_FAILURES as error:
        run.check_unchanged()
        with run.store.open(table.name, run.id, file.name) as source:
            source.read(1)  # If the storage is at fault, this raises an error that says so.
        if isinstance(error, OSError) and not run.store.storage.is_local:
            return
        raise _damaged(run, table, file.name, str(error)) from None


def _damaged(run: Run, table: Table, name: str, cause: str) -> DamagedFile:
    remedy = (
        f"`roclake tag {run.id} KEY=VALUE` writes it again"
        if table is RUN_TAGS
        else f"`roclake analyze --run {run.id}` writes it again"
        if name.startswith(ANALYSIS_PREFIX)
        else f"`roclake runs --remove {run.id}`, and import it again"
    )
    cause = run.store.storage.scrubbed(cause.strip().partition("\n")[0])
    return DamagedFile(
        f"{run.store.locate(table.name, run.id, name)} is damaged ({cause}); {remedy}"
    )


def retry_on_conflict(read: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Call `read` again if a writer replaces what it is reading, since readers take no lock."""

    @functools.wraps(read)
    def retrying(*arguments: Any, **named: Any) -> Result:
        # An iterator can be consumed only once, so keep its items for the retries.
        listed: Any = [list(each) if isinstance(each, Iterator) else each for each in arguments]
        kept: Any = {k: list(v) if isinstance(v, Iterator) else v for k, v in named.items()}
        for _ in range(_MAX_RETRIES):
            with suppress(RunChanged):
                return read(*listed, **kept)
        return read(*listed, **kept)

    return retrying


def committed_ids(store: Store) -> list[str]:
    return [run_id for run_id, files in store.inventory(RUNS.name).items() if FIRST_PART in files]


def has_row(store: Store, run_id: str) -> bool:
    return FIRST_PART in store.files(RUNS.name, run_id)


def recorded_content_hash(store: Store, run_id: str) -> str | None:
    """Return a run's content hash, from its analysis if its own row is damaged or gone."""
    run = Run(store, run_id)
    with suppress(DamagedFile, RunChanged):
        return str(run.row["content_hash"])
    with suppress(DamagedFile, RunChanged):
        return run.analysis_row["content_hash"] if run.analysis_row else None
    return None


def find_run(store: Store, run_id: str) -> Run | None:
    """Return the run with exactly this id. Raise NewerFormat if a later release wrote it."""
    run = Run(store, run_id)
    with suppress(RunChanged):
        return run if run.row else None
    return None


def refuse_newer_lake(store: Store) -> None:
    """Raise NewerFormat if the most recently written run has a later release's format."""
    runs = store.inventory(RUNS.name)
    last = max(runs, key=lambda run: max(e.modified for e in runs[run].values()), default=None)
    if last:
        with suppress(DamagedFile):  # A damaged run is no reason to refuse another.
            find_run(store, last)


def scan_runs(runs: Sequence[Run], table: Table) -> pl.LazyFrame:
    """Scan one table across runs, with run_id as its first column."""
    if not runs:
        return pl.LazyFrame(schema={"run_id": pl.String, **table.schema})
    return pl.concat(
        runs[0].store.storage.each(
            lambda run: run.scan(table).select(pl.lit(run.id).alias("run_id"), pl.all()), runs
        )
    )
