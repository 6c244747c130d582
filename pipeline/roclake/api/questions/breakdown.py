"""Opens the analysed runs from which `roclake breakdown` shows where the time went."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from roclake.analyze.selection.criteria import Selection
from roclake.api.analysis.analysis_job import AnalysisJob
from roclake.api.arguments import Location, Locations, Texts, existing_runs
from roclake.api.questions.selection import analysed_selection
from roclake.lake.reading import Run, readable, retry_on_conflict
from roclake.lake.storage.store import Store
from roclake.lake.tables.registry import TABLES

_Result = TypeVar("_Result")


@retry_on_conflict
def read_breakdown(
    read: Callable[[Sequence[Run]], _Result],
    lake: Location | None,
    runs: Texts,
    rules: Locations,
    selection: Selection,
) -> _Result:
    """Give `read` an analysed view of each run. The lake is not changed."""
    chosen = existing_runs(Store(lake), runs)
    is_stored = not rules and all(run.has_breakdown for run in chosen)
    job = None if is_stored else AnalysisJob.of(rules=rules)
    with (
        readable(chosen, list(TABLES.values())),
        analysed_selection(chosen, selection, job) as views,
    ):
        return read(views)
