"""An analysis with the user's options, checked once and then applied to any number of runs."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from roclake.agents import AgentOverrides
from roclake.analyze.execute import analyse
from roclake.analyze.findings.rules import load_rules
from roclake.analyze.inputs.parts import Part
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.plan.request import Request, read_metric_options
from roclake.api.arguments import Locations, Properties, Texts, as_list
from roclake.api.definitions import Definitions, files_of, library_of
from roclake.errors import UsageError
from roclake.lake.commit.write_lease import write_lease
from roclake.lake.reading import DamagedFile, Run
from roclake.lake.storage.store import Store
from roclake.lake.tables.schema import Table
from roclake.metrics.definitions import ExpressionError
from roclake.metrics.parse import parse
from roclake.version import VERSION


@dataclass(frozen=True)
class AnalysisJob:
    request: Request
    options: Mapping[str, Any]
    """The options as columns of the `analyses` table."""

    @classmethod
    def of(
        cls,
        *,
        metrics: Texts,
        only: bool,
        definitions: Locations | Definitions,
        rules: Locations,
        arch: str | None,
        properties: Properties | None,
        prefer_pass: int | str | Iterable[int | str] = (),
    ) -> "AnalysisJob":
        texts = as_list(metrics)
        if only and not texts:
            raise UsageError("--only needs at least one -m")
        names, inline = read_metric_options(texts)
        overrides = AgentOverrides.checked(arch, properties)
        preferred = tuple(str(each) for each in as_list(prefer_pass))
        rule_files = [str(file) for file in as_list(rules)]
        in_force = load_rules(rule_files) if rule_files or not only else ()
        library = library_of(definitions, inline)
        options = {
            "definition_files": files_of(definitions),
            "rule_files": rule_files,
            "metrics": texts,
            "only": only,
            "arch": overrides.arch,
            "properties": [f"{name}={value}" for name, value in overrides.properties.items()],
            "prefer_pass": list(preferred),
        }
        return cls(Request(library, tuple(names), only, overrides, preferred, in_force), options)

    @cached_property
    def hash(self) -> str:
        """Hash the request and this release, but not the paths or comments of the files."""
        request = self.request
        asked = (
            VERSION,
            [replace(each, source="") for each in request.library.in_force(None)],
            [replace(rule, source="") for rule in request.rules],
            *(sorted(request.metrics), request.only, request.prefer_pass),
            *(request.overrides.arch, sorted(request.overrides.properties.items())),
        )
        return hashlib.sha256(ascii(asked).encode()).hexdigest()

    def check_syntax(self) -> None:
        """Check only the syntax, since a recording may define names of its own."""
        for definition in self.request.library.added:
            try:
                if definition.expression is not None:
                    parse(definition.expression)
            except ExpressionError as fault:
                raise definition.error(fault) from None

    def run(
        self, compiled: Compiled, store: Store, parts: Sequence[Part] | None = None
    ) -> dict[str, Any]:
        run = compiled.metadata.run
        with write_lease(store, run.id):
            is_traced = _was_traced(Run(store, run.id))
            options = {**self.options, "request_hash": self.hash, "dataflow": is_traced}
            return analyse(compiled, store, options, parts, _traced(run) if is_traced else {})


def _traced(run: Run) -> dict[Table, pl.DataFrame]:
    from roclake.dataflow.programs.tables import run_tables  # It is slow to load.

    return run_tables(run)


def _was_traced(run: Run) -> bool:
    """Once `roclake dataflow` has been asked for, each later analysis has its tables too."""
    try:
        return bool(run.analysis_row and run.analysis_row["dataflow"])
    except DamagedFile:
        return False  # The new analysis replaces the damaged one.
