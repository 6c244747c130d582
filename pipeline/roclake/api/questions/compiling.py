"""What a comparison and a history share: compiling their metrics, and the runs' warnings."""

from collections.abc import Iterator, Sequence

from roclake.agents import AgentOverrides
from roclake.analyze.checks.definitions import note_faulty_definitions
from roclake.analyze.checks.relevance import relevant_warnings
from roclake.analyze.comparison.measures import TIMINGS
from roclake.analyze.comparison.totals import TOTALS
from roclake.analyze.plan.compilation import Compiled, compile_runs
from roclake.analyze.plan.request import Request
from roclake.errors import DefinitionError, UsageError, did_you_mean
from roclake.lake.reading import Run
from roclake.metrics.definitions.library import Library


def request_for(names: Sequence[str], library: Library, overrides: AgentOverrides) -> Request:
    if reserved := [each.name for each in library.added if each.name in TIMINGS]:
        raise UsageError(f"{reserved[0]} is built into a comparison: give your metric another name")
    metrics = tuple(name for name in dict.fromkeys(names) if name not in TIMINGS)
    return Request(library, metrics, True, overrides)


def compile_request(runs: Sequence[Run], request: Request) -> list[Compiled]:
    try:
        return compile_runs(runs, request)
    except DefinitionError as error:
        # The compiler cannot suggest the names that exist only in a comparison, such as `calls`.
        for name in set(request.metrics) - request.library.names:
            if name in str(error) and (hint := did_you_mean(name, (*TIMINGS, *TOTALS))):
                raise DefinitionError(f"{name} is not a metric{hint}") from None
        raise


def run_warnings(compiled: Compiled) -> Iterator[str]:
    note_faulty_definitions(compiled.groups, compiled.metadata, compiled.notes)
    for message, remedy in relevant_warnings(compiled).select("message", "remedy").iter_rows():
        yield f"{compiled.metadata.run.id}: {message}. {remedy}"
