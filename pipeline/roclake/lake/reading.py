"""Reading what has been committed: never half a run, never a mix of two analyses."""

import functools
import io
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO, ParamSpec, TypeVar

import polars as pl

from roclake.errors import LakeError, did_you_mean
from roclake.lake.checksums import verify_checksums
from roclake.lake.storage import StorageUnreachable
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.file_list import FILES, StoredFile, files_from_value, unlisted_tables
from roclake.lake.tables.raw import COUNTER_SAMPLES, RUNS
from roclake.lake.tables.schema import FORMAT_VERSION, Table
from roclake.text import listing

ANALYSIS_PREFIX = "analysis-"
FIRST_PART = "part-00000.parquet"
READ_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
# Up to this size, remote files are fetched once, and then verified and scanned in memory.
_FETCHED_BYTES = 2**18
_BATCH_ROWS = 1_000_000
_MOST_RETRIES = 8

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class RunChanged(LakeError):
    """A run was analysed again, or removed, while it was being read."""


class NewerFormat(LakeError):
    """A later release wrote this run, so it must be neither read nor deleted."""


class DamagedFile(LakeError):
    """A committed file is missing, or is not as it was written."""


def analysis_file(analysis_id: str) -> str:
    return f"{ANALYSIS_PREFIX}{analysis_id}.parquet"


@dataclass(frozen=True)
class Commit:
    """A row of `runs` or `analyses`."""

    table: Table
    name: str
    stored: pl.DataFrame

    @cached_property
    def row(self) -> dict[str, Any]:
        """Every column but the list of files."""
        row = self.stored.drop(FILES.name, strict=False).row(-1, named=True)
        return {name: row.get(name) for name in self.table.schema if name != FILES.name}

    @cached_property
    def files(self) -> list[StoredFile] | None:
        """None for a live run, and for a commit by a release that kept no list."""
        listed = self.stored[FILES.name].to_list()[-1] if FILES.name in self.stored else None
        return None if listed is None else files_from_value(listed)


class Run:
    """A committed run, with the analysis that was its latest when it was first read.

    No scan is returned before the files that it reads have been verified.
    """

    def __init__(self, store: Store, id: str) -> None:
        self.store, self.id = store, id
        self._has_checksum: dict[tuple[Table, str], bool] = {}
        self._sample_pages: dict[str, Any] = {}

    @cached_property
    def commit(self) -> Commit:
        with self._blaming(RUNS, FIRST_PART):
            data = self.store.read_bytes(RUNS.name, self.id, FIRST_PART)
            has_checksum = verify_checksums(io.BytesIO(data), None)
            stored = pl.read_parquet(data)
            version = stored["format_version"].max()
            if not isinstance(version, int) or version > FORMAT_VERSION:
                raise NewerFormat(
                    f"run {self.id} in {self.store} has format version {version!s}, and this "
                    f"release reads up to {FORMAT_VERSION}: upgrade roclake"
                )
            if not has_checksum:
                self._check_pages(io.BytesIO(data), RUNS, FIRST_PART)
        return Commit(RUNS, FIRST_PART, stored)

    @property
    def row(self) -> dict[str, Any]:
        return self.commit.row

    @cached_property
    def analysis_file(self) -> str | None:
        return max(self.store.files(ANALYSES.name, self.id), default=None)

    @cached_property
    def analysis(self) -> Commit | None:
        if (name := self.analysis_file) is None:
            return None
        data = self._fetch(ANALYSES, StoredFile(ANALYSES.name, name))
        with self._blaming(ANALYSES, name):
            return Commit(ANALYSES, name, pl.read_parquet(data))

    @property
    def analysis_row(self) -> dict[str, Any] | None:
        return self.analysis.row if self.analysis else None

    @property
    def has_analysis(self) -> bool:
        return self.analysis_file is not None

    @property
    def is_analysed(self) -> bool:
        """Whether it has an analysis, and has gained no data since then."""
        analysis = self.analysis_row
        return analysis is not None and analysis["content_hash"] == self.row["content_hash"]

    @cached_property
    def sample_index(self) -> dict[tuple[str, int], list[tuple[str, bool]]] | None:
        """Map each (counter, pass_index) to its files, and whether it is ordered in each."""
        if self.commit.files is None:
            return None
        index: dict[tuple[str, int], list[tuple[str, bool]]] = {}
        for file in self.commit.files:
            for each in file.counters or ():
                key = each.counter, each.pass_index
                index.setdefault(key, []).append((file.name, each.ordered))
        return index

    def files(self, table: Table) -> dict[str, StoredFile]:
        """Return the committed files of a table, by name."""
        if table in (RUNS, ANALYSES):
            name = FIRST_PART if table is RUNS else self.analysis_file
            return {name: StoredFile(table.name, name)} if name else {}
        analysis = self.analysis if table.stage != "raw" else None
        files = self._files_of(analysis, table) if analysis else []
        if table.stage != "analysed":
            files += self._files_of(self.commit, table)
        return {file.name: file for file in files}

    def names(self, table: Table) -> list[str]:
        return list(self.files(table))

    def _files_of(self, commit: Commit, table: Table) -> list[StoredFile]:
        if commit.files is not None:
            return [file for file in commit.files if file.table == table.name]
        names = [
            name
            for name in self.store.files(table.name, self.id)
            if name == commit.name
            or (commit.table is RUNS and not name.startswith(ANALYSIS_PREFIX))
        ]
        if commit.name not in names and table.name in unlisted_tables(commit.row):
            self.check_unchanged()
            raise damaged(self, table, commit.name, "it is missing")
        return [StoredFile(table.name, name) for name in names]

    def refresh(self) -> None:
        """Forget what was read, after the caller itself has rewritten the run."""
        self.__dict__ = Run(self.store, self.id).__dict__

    def check_unchanged(self) -> None:
        """Raise RunChanged if a writer has removed the run or replaced its analysis."""
        analysis = self.__dict__.get("analysis_file")
        if not self.store.files(RUNS.name, self.id):
            raise RunChanged(f"run {self.id} was removed from {self.store} while it was in use")
        if analysis and analysis not in self.store.files(ANALYSES.name, self.id):
            raise RunChanged(f"run {self.id} was analysed again while it was read: ask again")

    def scan(self, table: Table) -> pl.LazyFrame:
        return self._scan(table, list(self.files(table).values()))

    def scan_files(
        self,
        table: Table,
        names: Sequence[str],
        counters: Collection[tuple[str, int]] | None = None,
    ) -> pl.LazyFrame:
        """Scan some of a table's files. `counters` limits what is verified of older samples."""
        files = self.files(table)
        return self._scan(table, [files[name] for name in names], counters)

    def read(self, table: Table, columns: Sequence[str] | None = None) -> pl.DataFrame:
        with readable([self], [table]):
            return self.scan(table).select(columns or pl.all()).collect(engine="in-memory")

    def row_groups(self, table: Table) -> Iterator[pl.DataFrame]:
        """Read a table of any size, a bounded number of rows at a time."""
        with readable([self], [table]):
            for file in self.files(table).values():
                scan = self._scan(table, [file])
                rows = scan.select(pl.len()).collect().item() if file.rows is None else file.rows
                for offset in range(0, rows, _BATCH_ROWS):
                    yield scan.slice(offset, _BATCH_ROWS).collect()

    def _scan(
        self,
        table: Table,
        files: Sequence[StoredFile],
        counters: Collection[tuple[str, int]] | None = None,
    ) -> pl.LazyFrame:
        if not files:
            return table.empty().lazy()
        if commit := self.commit if table is RUNS else self.analysis if table is ANALYSES else None:
            known = [name for name in commit.stored.columns if name in table.schema]
            return table.conform(commit.stored.select(known)).lazy()
        storage = self.store.storage
        options: dict[str, Any] = {"missing_columns": "insert", "extra_columns": "ignore"}
        is_small = sum(file.size or _FETCHED_BYTES for file in files) < _FETCHED_BYTES
        if table.is_rewritten or (is_small and not storage.is_local):
            contents = [self._fetch(table, file) for file in files]
            return pl.scan_parquet(contents, schema=table.schema, use_statistics=False, **options)
        unverified = [file for file in files if (table, file.name) not in self._has_checksum]
        storage.each(lambda file: self._verify(table, file, counters), unverified)
        options["use_statistics"] = table is COUNTER_SAMPLES or all(
            self._has_checksum[table, file.name] for file in files
        )
        names = [file.name for file in files]
        return scan_stored(self.store, table.name, self.id, names, schema=table.schema, **options)

    def _fetch(self, table: Table, file: StoredFile) -> bytes:
        """Return a small file's verified bytes, read in one request."""
        with self._blaming(table, file.name):
            data = self.store.read_bytes(table.name, self.id, file.name)
            if not verify_checksums(io.BytesIO(data), file.checksum):
                self._check_pages(io.BytesIO(data), table, file.name)
        return data

    def _verify(
        self, table: Table, file: StoredFile, counters: Collection[tuple[str, int]] | None
    ) -> None:
        name = file.name
        with self._blaming(table, name), self.store.open(table.name, self.id, name) as source:
            has_checksum = name not in self._sample_pages and verify_checksums(
                source, file.checksum
            )
            if not has_checksum:
                self._check_pages(source, table, name, counters)
        if has_checksum or counters is None:
            self._has_checksum[table, name] = has_checksum

    def _check_pages(
        self,
        source: BinaryIO,
        table: Table,
        name: str,
        counters: Collection[tuple[str, int]] | None = None,
    ) -> None:
        from roclake.lake import page_checks  # Only older files need pyarrow, which loads slowly.

        if table is not COUNTER_SAMPLES:
            page_checks.check_pages(source, table)
            return
        if name not in self._sample_pages:
            self._sample_pages[name] = page_checks.SamplePages(source)
        self._sample_pages[name].check(source, counters)

    @contextmanager
    def _blaming(self, table: Table, name: str) -> Iterator[None]:
        """Report a failure to read this file as damage, unless a writer or the storage did it."""
        try:
            yield
            return
        except (NewerFormat, StorageUnreachable):
            raise
        except LakeError:
            if name in self.store.files(table.name, self.id):
                raise
            cause = "it is missing"
        except (*READ_FAILURES, ValueError) as error:
            cause = str(error)
        self.check_unchanged()
        if "commit" in self.__dict__ and Run(self.store, self.id).commit.files != self.commit.files:
            raise RunChanged(f"run {self.id} was imported again while it was read: ask again")
        raise damaged(self, table, name, cause)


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


def damaged(run: Run, table: Table, name: str, cause: str) -> DamagedFile:
    remedy = (
        f"`roclake analyze --run {run.id}` writes it again"
        if name.startswith(ANALYSIS_PREFIX)
        else f"`roclake runs --remove {run.id}`, and import it again"
    )
    cause = run.store.storage.scrubbed(cause.strip().partition("\n")[0])
    return DamagedFile(
        f"{run.store.locate(table.name, run.id, name)} is damaged ({cause}); {remedy}"
    )


def retry_on_conflict(read: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Start again where a writer replaced what was being read. Readers take no lock."""

    @functools.wraps(read)
    def patient(*arguments: Any, **named: Any) -> Result:
        # An iterator could be read only once.
        listed: Any = [list(each) if isinstance(each, Iterator) else each for each in arguments]
        kept: Any = {k: list(v) if isinstance(v, Iterator) else v for k, v in named.items()}
        for _ in range(_MOST_RETRIES):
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
