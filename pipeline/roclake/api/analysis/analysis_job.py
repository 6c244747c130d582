"""An analysis with the user's options, checked once and then applied to any number of runs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from roclake import progress
from roclake.agents import AgentOverrides
from roclake.analyze.execute import analyse
from roclake.analyze.findings.rules import read_rule_file
from roclake.analyze.inputs.parts import Part
from roclake.analyze.options.definitions import encode_definitions
from roclake.analyze.options.merging import EVERY_OPTION, given_options, request_of
from roclake.analyze.options.recovery import check_recovered
from roclake.analyze.options.run_options import RunOptions, request_hash
from roclake.analyze.plan.compilation import Compiled, compile_each
from roclake.analyze.plan.request import Request
from roclake.api.arguments import Locations, Properties, Texts, as_list
from roclake.api.definitions import Definitions, files_of, library_of
from roclake.errors import DefinitionError, UsageError
from roclake.lake.commit.analysis_options import AnalysisOptions, read_options
from roclake.lake.commit.write_lease import write_lease
from roclake.lake.reading import Run
from roclake.lake.storage.store import Store
from roclake.lake.tables.raw import AGENTS
from roclake.lake.tables.schema import Table
from roclake.metrics.definitions.definition import ExpressionError
from roclake.metrics.language.parse import parse
from roclake.text import listing, name_as_text


@dataclass(frozen=True)
class AnalysisJob:
    options: AnalysisOptions
    given: frozenset[str]
    """The options that replace a run's own. It keeps the others from its earlier analysis."""
    _by_earlier: dict[object, RunOptions] = field(default_factory=dict)
    _requests: dict[AnalysisOptions, tuple[Request, str]] = field(default_factory=dict)
    """Runs with the same options share one request, and with it their plans."""

    @classmethod
    def of(
        cls,
        *,
        metrics: Texts = (),
        only: bool | None = None,
        definitions: Locations | Definitions = (),
        rules: Locations = (),
        arch: str | None = None,
        properties: Properties | None = None,
        prefer_pass: int | str | Iterable[int | str] = (),
        reset: bool = False,
    ) -> "AnalysisJob":
        texts = tuple(as_list(metrics))
        if only and not texts:
            raise UsageError("--only needs at least one -m")
        overrides = AgentOverrides.checked(arch, properties)
        rule_files = tuple(str(file) for file in as_list(rules))
        files = definitions if isinstance(definitions, Definitions) else as_list(definitions)
        options = AnalysisOptions(
            metrics=texts,
            only=bool(only),
            definition_files=tuple(map(name_as_text, files_of(files))),
            definitions=encode_definitions(library_of(files).added),
            rule_files=tuple(map(name_as_text, rule_files)),
            rule_texts=tuple(map(read_rule_file, rule_files)),
            arch=overrides.arch,
            properties=tuple(f"{name}={value}" for name, value in overrides.properties.items()),
            prefer_pass=tuple(str(each) for each in as_list(prefer_pass)),
        )
        explicit = {"only": only is not None, "definition_files": isinstance(files, Definitions)}
        also = EVERY_OPTION if reset else [name for name, is_given in explicit.items() if is_given]
        job = cls(options, given_options(options, also))
        job._request(options)  # This raises any error in the options.
        return job

    @property
    def request(self) -> Request:
        """The request for a run that has nothing to keep."""
        return self._request(self.options)[0]

    @property
    def fingerprint(self) -> str:
        return f"{self._request(self.options)[1]} {sorted(self.given)}"

    def hash_for(self, run: Run) -> str:
        """Return the `request_hash` that this job would give the run."""
        return self._request(self._options_for(run, run.store).merged)[1]

    def columns_for(self, run: Run) -> dict[str, Any]:
        """Return the columns of `analyses` that hold the options which this job gives the run."""
        own = self._options_for(run, run.store)
        return own.merged.columns() | {"dataflow": own.earlier.dataflow}

    def check_syntax(self) -> None:
        """Check only the syntax, since a recording may define names of its own."""
        for definition in self.request.library.added:
            try:
                if definition.expression is not None:
                    parse(definition.expression)
            except ExpressionError as fault:
                raise definition.error(fault) from None

    def compile(self, runs: Sequence[Run], store: Store) -> list[Compiled]:
        """Compile for runs that are in `store`, or are about to be."""
        chosen = [self._options_for(run, store) for run in runs]
        with (
            _naming_kept([run for run, own in zip(runs, chosen, strict=True) if own.kept]),
            progress.step("checking the runs, and compiling the metrics"),
        ):
            compiled = compile_each(runs, [self._request(own.merged)[0] for own in chosen])
        for own, each in zip(chosen, compiled, strict=True):
            if own.may_lack_definitions:
                with _naming_kept([each.metadata.run]):
                    check_recovered(own.earlier, each)
        return compiled

    def run(
        self, compiled: Compiled, store: Store, parts: Sequence[Part] | None = None
    ) -> tuple[dict[str, Any], str]:
        """Write the analysis. Return its id and counts, and the options that it dropped."""
        run = compiled.metadata.run
        with write_lease(store, run.id):
            stored = Run(store, run.id)
            stored.require_raw_tables("be analysed again")
            own = self._options_for(stored, store)
            request, hashed = self._request(own.merged)
            # Each request has its own library, so this shows that another writer set new options.
            if request.library is not compiled.request.library:
                compiled, parts = self.compile([stored], store)[0], None
            compiled.notes.absorb([own.notes])
            is_traced = own.earlier.dataflow  # Once asked for, its tables are in every analysis.
            row = own.merged.columns() | {"request_hash": hashed, "dataflow": is_traced}
            extra = _traced(run) if is_traced else {}
            return analyse(compiled, store, row, parts, extra), own.dropped

    def _options_for(self, run: Run, store: Store) -> RunOptions:
        earlier = read_options(store, run.id)
        archs = run.read(AGENTS, ["agent", "arch"]).rows() if earlier.formulas else []
        if (key := (earlier, *archs)) not in self._by_earlier:
            used = {each.agent for each in earlier.formulas or ()}
            known = {agent: arch or earlier.arch for agent, arch in archs if agent in used}
            with _naming_kept([run]):
                self._by_earlier[key] = RunOptions.of(self.options, self.given, earlier, known)
        return self._by_earlier[key]

    def _request(self, options: AnalysisOptions) -> tuple[Request, str]:
        if options not in self._requests:
            request = request_of(options, self.given)
            self._requests.setdefault(options, (request, request_hash(request)))
        return self._requests[options]


@contextmanager
def _naming_kept(runs: Sequence[Run]) -> Iterator[None]:
    """Point out that the cause of an error may be an option that the user did not type now."""
    try:
        yield
    except (DefinitionError, UsageError) as error:
        if not runs:
            raise
        ids = listing((run.id for run in runs), 3)
        hint = f"Earlier options are kept for {ids}; `roclake analyze --reset` drops them."
        raise type(error)(f"{error}\n{hint}") from None


def _traced(run: Run) -> dict[Table, pl.DataFrame]:
    from roclake.dataflow.programs.tables import run_tables  # It is slow to load.

    return run_tables(run)
