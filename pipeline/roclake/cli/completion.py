"""Shell completion of names. A failure offers nothing and prints nothing."""

from contextlib import suppress

import typer

from roclake.errors import RoclakeError


def run_names(ctx: typer.Context, incomplete: str) -> list[str]:
    from roclake.lake.reading import committed_ids
    from roclake.lake.run_choice import LATEST
    from roclake.lake.storage.store import Store

    with suppress(RoclakeError, OSError):
        names = [*committed_ids(Store(ctx.params.get("lake"))), LATEST]
        return [name for name in names if name.startswith(incomplete)]
    return []


def metric_names(incomplete: str) -> list[str]:
    from roclake.metrics.catalogue import catalogue, hardware_counters

    names = {definition.name for definition in catalogue()} | hardware_counters()
    return sorted(name for name in names if name.startswith(incomplete))


def followed_names(incomplete: str) -> list[str]:
    """Complete what `compare` and `history` take: kernel times, run totals and metrics."""
    from roclake.analyze.comparison.measures import TIMINGS
    from roclake.analyze.comparison.totals import TOTALS

    return [n for n in (*TIMINGS, *TOTALS) if n.startswith(incomplete)] + metric_names(incomplete)


def topic_names(incomplete: str) -> list[str]:
    from roclake.report.kernel.topics import all_topics

    return [name for name in all_topics() if name.startswith(incomplete)]


def set_names(incomplete: str) -> list[str]:
    from roclake.collect.live.rocprofv3.metric_sets import SET_NAMES

    return [name for name in SET_NAMES if name.startswith(incomplete)]


def table_names(incomplete: str) -> list[str]:
    from roclake.lake.tables.registry import TABLES

    return sorted(name for name in TABLES if name.startswith(incomplete))
