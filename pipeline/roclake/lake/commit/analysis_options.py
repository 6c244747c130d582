"""The options of a run's latest analysis, which outlive that analysis if its run is rewritten."""

from contextlib import suppress
from typing import Any, Literal

import msgspec
import polars as pl

from roclake.lake.file_names import OPTIONS_FILE
from roclake.lake.reading import DamagedFile, Run
from roclake.lake.storage.store import KEPT_OPTIONS, Store
from roclake.lake.tables.analysed import ANALYSES, METRIC_STATUS


class UsedFormula(msgspec.Struct, frozen=True):
    """A row of `metric_status`."""

    metric: str
    agent: str
    available: bool
    expression: str
    definition_hash: str
    source: str
    description: str | None
    unit: str | None
    range_min: float | None
    range_max: float | None


class AnalysisOptions(msgspec.Struct, frozen=True, kw_only=True):
    """Most fields are the columns of `analyses` that have the same names."""

    metrics: tuple[str, ...] = ()
    only: bool = False
    definition_files: tuple[str, ...] = ()
    definitions: str | None = None
    rule_files: tuple[str, ...] = ()
    rule_texts: tuple[str, ...] = ()
    arch: str | None = None
    properties: tuple[str, ...] = ()
    prefer_pass: tuple[str, ...] = ()
    dataflow: bool = False
    formulas: tuple[UsedFormula, ...] | None = ()
    """What an older release recorded of the user's own definitions, which it did not store.
    None if that is damaged."""
    state: Literal["absent", "read", "damaged"] = "absent"
    """Whether the run had an analysis, and its options could be read."""

    def columns(self) -> dict[str, Any]:
        fields = msgspec.structs.asdict(self)
        return {name: value for name, value in fields.items() if name in ANALYSES.schema}


def read_options(store: Store, run_id: str) -> AnalysisOptions:
    """Return the options of the run's analysis, or else those set aside for it, or the defaults."""
    run = Run(store, run_id)
    try:
        if run.analysis_row:
            return _options_of(run, run.analysis_row)
        if OPTIONS_FILE in store.files(KEPT_OPTIONS, run_id, ""):
            data = store.read_bytes(KEPT_OPTIONS, run_id, OPTIONS_FILE)
            return msgspec.json.decode(data, type=AnalysisOptions)
    except (DamagedFile, msgspec.DecodeError, UnicodeError):
        return AnalysisOptions(state="damaged")
    return AnalysisOptions()


def _options_of(run: Run, row: dict[str, Any]) -> AnalysisOptions:
    known = {name: value for name, value in row.items() if value is not None}
    if row["definitions"] is None:
        known["formulas"] = None
        with suppress(DamagedFile):
            known["formulas"] = _own_formulas(run, row)
    return msgspec.convert(known | {"state": "read"}, AnalysisOptions)


def _own_formulas(run: Run, row: dict[str, Any]) -> list[dict[str, Any]]:
    """Select the metrics that were asked for, or defined in Python or in a file."""
    is_own = pl.col("requested") | pl.col("source").str.starts_with("Definitions")
    if row["definition_files"]:
        is_own |= pl.col("source").str.contains(r", line \d+$")
    return run.read(METRIC_STATUS).filter(is_own).to_dicts()


def set_options_aside(store: Store, run_id: str, options: AnalysisOptions) -> None:
    """Keep options for a run's next analysis. Call this before deleting the one that has them."""
    if options.state != "absent":
        with store.create(KEPT_OPTIONS, run_id, OPTIONS_FILE) as file:
            file.write(msgspec.json.encode(options))


def pass_options_on(store: Store, old_id: str, new_id: str) -> None:
    """Give a run the options of the run that it replaces, unless it has an analysis of its own."""
    if not Run(store, new_id).has_analysis:
        set_options_aside(store, new_id, read_options(store, old_id))
