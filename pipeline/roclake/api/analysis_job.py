"""An analysis as the user ordered it, checked once and then carried out on any number of runs."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import polars as pl

from roclake.agents import AgentOverrides
from roclake.analyze.execute import analyse
from roclake.analyze.findings.rules import load_rules
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.plan.request import Request, read_metric_options
from roclake.api.arguments import Locations, Properties, Texts, listed
from roclake.api.definitions import Definitions, files_of, library_of
from roclake.errors import LakeError, UsageError
from roclake.lake.maintenance.garbage_collection import write_lease
from roclake.lake.reading import Run, RunChanged
from roclake.lake.storage import StorageUnreachable
from roclake.lake.storage.store import Store
from roclake.lake.tables.schema import Table
from roclake.metrics.definitions import ExpressionFault
from roclake.metrics.limits import room_to_recurse
from roclake.metrics.parse import parse
from roclake.version import VERSION


@dataclass(frozen=True)
class AnalysisJob:
    request: Request
    options: Mapping[str, Any]
    """Its columns of `analyses`."""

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
        texts = listed(metrics)
        if only and not texts:
            raise UsageError("--only needs at least one -m")
        names, inline = read_metric_options(texts)
        supplied = AgentOverrides.checked(arch, properties)
        preferred = tuple(str(each) for each in listed(prefer_pass))
        rule_files = [str(file) for file in listed(rules)]
        in_force = load_rules(rule_files) if rule_files or not only else ()
        library = library_of(definitions, inline)
        options = {
            "definition_files": files_of(definitions),
            "rule_files": rule_files,
            "metrics": texts,
            "only": only,
            "arch": supplied.arch,
            "properties": [f"{name}={value}" for name, value in supplied.properties.items()],
            "prefer_pass": list(preferred),
        }
        return cls(Request(library, tuple(names), only, supplied, preferred, in_force), options)

    @cached_property
    def hash(self) -> str:
        """Of what is asked and of this release. Where a file lies and its comments do not count."""
        request = self.request
        asked = (
            VERSION,
            [replace(each, source="") for each in request.library.in_force(None)],
            [replace(rule, source="") for rule in request.rules],
            *(sorted(request.metrics), request.only, request.prefer_pass),
            *(request.supplied.arch, sorted(request.supplied.properties.items())),
        )
        return hashlib.sha256(ascii(asked).encode()).hexdigest()

    def check_syntax(self) -> None:
        """All that can be checked with no run, since a recording may bring names of its own."""
        for definition in self.request.library.added:
            try:
                with room_to_recurse():
                    if definition.expression is not None:
                        parse(definition.expression)
            except ExpressionFault as fault:
                raise definition.error(fault) from None

    def run(
        self, compiled: Compiled, store: Store, reduced: Sequence[pl.LazyFrame] | None = None
    ) -> dict[str, Any]:
        run = compiled.metadata.run
        with write_lease(store, run.id):
            is_traced = _was_traced(Run(store, run.id))
            options = {**self.options, "request_hash": self.hash, "dataflow": is_traced}
            return analyse(compiled, store, options, reduced, _traced(run) if is_traced else {})


def _traced(run: Run) -> dict[Table, pl.DataFrame]:
    from roclake.dataflow.programs.tables import run_tables  # slow to load, and seldom used

    return run_tables(run)


def _was_traced(run: Run) -> bool:
    """Once `roclake dataflow` has been asked for, each later analysis has its tables too."""
    try:
        return bool(run.analysis_row and run.analysis_row["dataflow"])
    except (StorageUnreachable, RunChanged):
        raise
    except LakeError:
        return False  # a damaged analysis is there to be replaced
