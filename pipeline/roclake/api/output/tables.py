"""Reading the lake's tables."""

import re
from collections.abc import Sequence

import polars as pl

from roclake.agents import PROPERTIES, AgentOverrides
from roclake.analyze.checks.physics.dies import correct_dies
from roclake.analyze.plan.metadata import RunMetadata
from roclake.analyze.selection.criteria import Selection
from roclake.api.arguments import Location, Properties, Texts, as_list, existing_runs
from roclake.api.questions.selection import Numbers, analysed_selection, raw_selection, selection_of
from roclake.argument_types import type_checked
from roclake.errors import UsageError, did_you_mean, warn
from roclake.lake.description import tags_text
from roclake.lake.diagnostics import Diagnostics
from roclake.lake.reading import Run, readable, retry_on_conflict, scan_runs
from roclake.lake.run_choice import choose_runs, oldest_first
from roclake.lake.storage.store import Store
from roclake.lake.tables import breakdown
from roclake.lake.tables.agent_rows import agents_frame
from roclake.lake.tables.analysed import ANALYSES, DISPATCH_SUMMARY, METRIC_STATUS
from roclake.lake.tables.raw import AGENTS, DISPATCHES, RUNS
from roclake.lake.tables.registry import TABLES, table_named
from roclake.lake.tables.schema import Table
from roclake.lake.tables.summaries import FINDINGS
from roclake.lake.unknown_hosts import as_analysed
from roclake.panics import hidden_panics
from roclake.report.display_units import DisplayUnits
from roclake.report.wide import pivot_wide
from roclake.text import listing

# A selection applies to a table that has one of these columns.
_SELECTABLE_COLUMNS = {
    "dispatch",
    "kernel_name",
    "range",
    "metric",
    "operator",
    "category",
    "compute_ns",
}
# An older release's analysis lacks these, although its run has what they need.
_ADDED_LATER = {
    DISPATCH_SUMMARY,
    *(table for table in vars(breakdown).values() if isinstance(table, Table)),
}


@type_checked
@retry_on_conflict
def list_runs(*, lake: Location | None = None, runs: Texts = ()) -> pl.DataFrame:
    """List the committed runs, oldest first, with their `tags` and whether each is `analysed`.

    Wherever a function takes `runs`, each is an id or its prefix, a tag as "KEY=VALUE",
    "since:TIME", "until:TIME" or "latest".

    >>> waiting = roclake.list_runs().filter(~pl.col("analysed"))
    """
    return runs_frame(oldest_first(choose_runs(Store(lake), as_list(runs))))


def runs_frame(runs: Sequence[Run]) -> pl.DataFrame:
    ids = pl.Series("run_id", [run.id for run in runs], pl.String)
    analysed = pl.Series("analysed", _are_analysed(runs), pl.Boolean)
    tagged = runs[0].store.storage.each(lambda run: run.tags, runs) if runs else []
    tags = pl.Series("tags", [tags_text(each) or None for each in tagged], pl.String)
    rows = RUNS.from_rows(run.row | {"files": None} for run in runs).drop("files")
    return ids.to_frame().hstack(rows).with_columns(analysed, tags)


def _are_analysed(runs: Sequence[Run]) -> list[bool]:
    return runs[0].store.storage.each(lambda run: run.is_analysed, runs) if runs else []


@type_checked
@retry_on_conflict
def list_agents(
    *,
    lake: Location | None = None,
    runs: Texts = (),
    arch: str | None = None,
    properties: Properties | None = None,
) -> pl.DataFrame:
    """List each run's CPUs and GPUs, with their properties as metrics see them.

    Supplied properties replace recorded ones. Those that the counters contradict are corrected
    where the right value is certain, and otherwise null.

    >>> gpus = roclake.list_agents().select("agent", "arch", "cu_count")
    """
    overrides, frames = AgentOverrides.checked(arch, properties), []
    for run in existing_runs(Store(lake), runs):
        metadata = RunMetadata(run, overrides)
        correct_dies(metadata, Diagnostics())
        agents = metadata.agents
        known = [agent.properties for agent in agents.values()]
        used = (
            pl.Series(name, [each.get(name) for each in known], pl.Int128).cast(AGENTS.schema[name])
            for name in PROPERTIES
        )
        frames.append(
            agents_frame(agents).with_columns(used).select(pl.lit(run.id).alias("run_id"), pl.all())
        )
    return pl.concat(frames)


@type_checked
@retry_on_conflict
def scan_table(table: str, *, lake: Location | None = None, runs: Texts = ()) -> pl.LazyFrame:
    """Return a table's committed rows across runs as a LazyFrame, with `run_id` first.

    The table's files are verified now. An analysis replaces the files of the one before it, so
    collect the frame before the runs are analysed again.

    >>> samples = roclake.scan_table("counter_samples")
    >>> totals = samples.group_by("counter").agg(pl.sum("value")).collect()
    """
    declared, opened = table_named(table), existing_runs(Store(lake), runs)
    warn_unanalysed(opened, [declared])
    return scan_runs(opened, declared)


@type_checked
def read_table(
    table: str,
    *,
    lake: Location | None = None,
    runs: Texts = (),
    wide: bool = False,
    kernel: Texts | None = None,
    dispatches: Numbers = (),
    skip: int = 0,
    agent: Texts | None = None,
    rank: Numbers | None = None,
    range: Texts | None = None,
    between: Texts | None = None,
) -> pl.DataFrame:
    """Read one table across runs, with `run_id` first.

    With `wide`, each metric or counter gets a column of its own. The arguments from `kernel` on
    select dispatches, as in `evaluate`. An analysed table is then computed for just those, with the
    options that the run keeps, and the stored analysis is not changed.

    >>> kernels = roclake.read_table("kernel_metrics", wide=True)
    >>> warm = roclake.read_table("findings", skip=1)
    """
    selection = selection_of(kernel, dispatches, skip, agent, rank, range, between)
    return read_in_units(table, lake, runs, wide, DisplayUnits(), selection)


@retry_on_conflict
def read_in_units(
    table: str,
    lake: Location | None,
    runs: Texts,
    wide: bool,
    display: DisplayUnits,
    selection: Selection,
) -> pl.DataFrame:
    declared, opened = table_named(table), existing_runs(Store(lake), runs)
    if not selection:
        warn_unanalysed(opened, [declared])
        return _read(opened, declared, wide, display)
    if not _SELECTABLE_COLUMNS.intersection(declared.schema):
        raise UsageError(f"{selection}: the rows of {table} do not depend on the dispatches")
    if declared.stage == "raw":
        return _read(raw_selection(opened, selection), declared, wide, display)
    with analysed_selection(opened, selection) as views:
        rows = _read(views, declared, wide, display)
    if declared is FINDINGS:
        # A finding about a buffer stays only if it names a selected kernel.
        return rows.filter(pl.col("rank").count().over("run_id", "kernel_name") > 0)
    return rows


def _read(
    opened: Sequence[Run], declared: Table, wide: bool, display: DisplayUnits
) -> pl.DataFrame:
    with readable(opened, [declared]):
        return in_units(scan_runs(opened, declared).collect(), opened, declared, wide, display)


def in_units(
    rows: pl.DataFrame, opened: Sequence[Run], declared: Table, wide: bool, display: DisplayUnits
) -> pl.DataFrame:
    """Convert some of a table's rows to the chosen units, and pivot them if that is asked for."""
    with readable(opened, [declared, DISPATCHES, METRIC_STATUS]):
        if display.chosen and "value" in rows and "metric" in rows:
            keys = ["run_id", "metric", "definition_hash"]
            units = scan_runs(opened, METRIC_STATUS).select(*keys, "unit").unique(keys).collect()
            rows = rows.join(units, on=keys, how="left", maintain_order="left")
        if "value" in rows and "unit" in rows:
            rows = display.convert_rows(
                rows, *(name for name in ("value", "min", "median", "max") if name in rows)
            )
        if wide:
            labelled = opened if declared.stage == "raw" else list(map(as_analysed, opened))
            return pivot_wide(declared.name, rows, scan_runs(labelled, DISPATCHES))
    return display.convert_table(rows, declared)


def warn_unanalysed(runs: Sequence[Run], tables: Sequence[Table]) -> None:
    wanted = [table.name for table in tables if table.stage == "analysed" and table is not ANALYSES]
    if not wanted:
        return
    unanalysed = [run for run, done in zip(runs, _are_analysed(runs), strict=True) if not done]
    for has_analysis, state in ((False, "has no rows yet"), (True, "is older than the data")):
        if ids := [run.id for run in unanalysed if run.has_analysis is has_analysis]:
            message = f"{listing(wanted)} {state} for {listing(ids, 3)}: run `roclake analyze`"
            warn(message)
    for table in _ADDED_LATER.intersection(tables):
        if older := [run.id for run in runs if run.is_analysed and not run.files(table)]:
            warn(f"{table.name} has no rows yet for {listing(older, 3)}: run `roclake analyze`")


@type_checked
@retry_on_conflict
def sql(query: str, *, lake: Location | None = None, runs: Texts = ()) -> pl.DataFrame:
    """Run a query over the committed tables, in Polars' dialect of SQL.

    >>> times = roclake.sql("select kernel_name, total_ns from kernel_summary")
    """
    opened = existing_runs(Store(lake), runs)
    if change := re.match(r"(?i)\s*(drop|delete|insert|update|truncate|create|alter)\b", query):
        raise UsageError(f"{change[1].upper()} is not possible: queries only read the lake")
    words = set(re.findall(r"\w+", query.lower()))
    named = [table for name, table in TABLES.items() if name in words or "show" in words]
    warn_unanalysed(opened, named)
    context = pl.SQLContext({table.name: scan_runs(opened, table) for table in named})
    try:
        with readable(opened, named), hidden_panics():
            return context.execute(query, eager=False).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = (str(error).strip().splitlines() or ["it is empty"])[0]
        if match := re.search(r"relation '(.*)' was not found", cause):
            hint = did_you_mean(match[1], TABLES) or f"; the tables are {', '.join(TABLES)}"
            cause = f"there is no table {match[1]!r}{hint}"
        raise UsageError(f"the query failed: {cause}") from None
