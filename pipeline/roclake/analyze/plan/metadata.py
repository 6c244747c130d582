"""A run's agents, passes, counters and dispatches, in the form that the compiler needs."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property, lru_cache

import polars as pl

from roclake.agents import Agent, AgentOverrides
from roclake.analyze.plan.launch_facts import LaunchFacts, launch_facts
from roclake.analyze.selection.criteria import Selection
from roclake.lake.reading import Run, readable
from roclake.lake.selected_runs import SelectedRun
from roclake.lake.tables import raw
from roclake.lake.tables.agent_rows import agents_of
from roclake.lake.unknown_hosts import with_separate_gpus
from roclake.metrics.compiler.inventory import PassDurations, RecordedCounter, measurement_of
from roclake.metrics.definitions.definition import Definition, Layer
from roclake.metrics.definitions.files import NAME
from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import Dim
from roclake.metrics.language.dispatch_set import DispatchSet
from roclake.metrics.lower.dispatch_sets import dispatch_set, is_in
from roclake.text import counted

_SMALL_RUN_DISPATCHES = 1000


class RunMetadata:
    """Each table is read when it is first needed."""

    def __init__(self, run: Run, overrides: AgentOverrides) -> None:
        self.run = run = with_separate_gpus(run)
        self.agents: dict[str, Agent] = {
            key: overrides.apply(agent) for key, agent in agents_of(run.read(raw.AGENTS)).items()
        }
        self.passes = run.read(raw.PASSES).sort("pass_index")
        # A live run may gain files, so every later read uses this one scan.
        self.dispatches = run.scan(raw.DISPATCHES)
        rows = [file.rows for file in run.files(raw.DISPATCHES)]
        self._is_small = None not in rows and sum(filter(None, rows)) <= _SMALL_RUN_DISPATCHES
        self._untimed = raw.DISPATCHES.schema.to_frame().select("dispatch", "pass_index")
        self._impossible_times: dict[int, DispatchSet] = {}
        self._whole: RunMetadata | None = None
        self.aggregates: dict[nodes.Node, pl.DataFrame] = {}
        """The checks keep the inputs that they read here, so that no counter is read twice."""
        self.selection = Selection()
        self.selection_filters: tuple[pl.Expr, ...] = ()
        """These keep the selected dispatches in a scan. The whole run needs none."""

    @property
    def whole(self) -> "RunMetadata":
        """The metadata of all the run's dispatches, if this is that of a selection."""
        return self._whole or self

    def narrowed(self, keys: pl.Series, selection: Selection) -> "RunMetadata":
        """Return the metadata of the dispatches that a selection has. Plans stay valid."""
        _ = self.stored, self.timings
        own, index = copy(self), self.dispatch_index
        is_selected = pl.col("dispatch").is_in(keys.implode())
        description = f"{selection.brief()}: {len(keys):,} of {counted(index.height, 'dispatch')}"
        own._whole, own.run = self, SelectedRun(self.run, keys, description)
        own.selection, own.selection_filters = selection, (is_selected,)
        vars(own).pop("checked_dispatches", None)
        own.times, own.dispatch_index = self.times.filter(is_selected), index.filter(is_selected)
        return own

    def discard_times(self, rows: pl.DataFrame) -> None:
        """Treat the times of these rows, given by `dispatch` and `pass_index`, as unknown."""
        self._untimed = pl.concat([self._untimed, rows.select(self._untimed.columns)])
        for (index,), own in self._untimed.group_by("pass_index"):
            self._impossible_times[index] = dispatch_set(own["dispatch"])
        for name in ("checked_dispatches", "times", "timings"):
            vars(self).pop(name, None)

    def release(self) -> None:
        """Free the tables that grow with the run, and keep what planning needs of them."""
        _ = self.stored, self.timings
        self.aggregates.clear()
        for name in ("checked_dispatches", "times", "dispatch_index", "counters"):
            vars(self).pop(name, None)

    @cached_property
    def checked_dispatches(self) -> pl.LazyFrame:
        """Return the selected dispatches, with no times where those cannot be true."""
        # A dozen queries read them, and opening a small file would take most of their time.
        rows = self.whole.run.read(raw.DISPATCHES).lazy() if self._is_small else self.dispatches
        if self._impossible_times:
            is_impossible = pl.any_horizontal(
                (pl.col("pass_index") == index) & is_in(own)
                for index, own in self._impossible_times.items()
            )
            times = pl.col("start_ns", "end_ns", nodes.DURATION)
            rows = rows.with_columns(pl.when(~is_impossible).then(times))
        return rows.filter(*self.selection_filters)

    @cached_property
    def counters(self) -> pl.DataFrame:
        rows = self.run.read(raw.COUNTERS)
        if raw.COUNTER_SAMPLES.name not in self.run.dropped_tables:
            return rows
        return rows.with_columns(problem=pl.lit("`roclake prune --raw-only` dropped its samples"))

    @cached_property
    def times(self) -> pl.DataFrame:
        """Return the `agent`, `duration_ns` and `timing` of each dispatch in each pass."""
        words = pl.col("agent", "timing").cast(pl.Categorical)
        return self.read_dispatches(
            lambda rows: rows.select("dispatch", "pass_index", nodes.DURATION, words)
        )

    @cached_property
    def dispatch_index(self) -> pl.DataFrame:
        """Return each dispatch once, in ascending order, with its `kernel_name` and `agent`."""
        first = self.times.select(pl.col("dispatch").arg_unique()).to_series()
        names = pl.col("kernel_name", "agent")
        # The rows of one pass usually come first, and have every dispatch.
        rows = self.read_dispatches(
            lambda rows: rows.head(first[-1] + 1 if len(first) else 0).select("dispatch", names)
        )
        rows = rows if rows.height == len(first) else rows[first]
        return rows if rows["dispatch"].is_sorted() else rows.sort("dispatch")

    def read_dispatches(self, query: Callable[[pl.LazyFrame], pl.LazyFrame]) -> pl.DataFrame:
        with readable([self.run], [raw.DISPATCHES]):
            rows = query(self.checked_dispatches)
            return rows.collect(engine="in-memory" if self._is_small else "streaming").rechunk()

    @cached_property
    def facts(self) -> LaunchFacts:
        return launch_facts(self.agents, self.run.row, self.whole.read_dispatches)

    def dispatches_for(self, inputs: Iterable[nodes.Node]) -> pl.LazyFrame:
        """Return the dispatches, with a column for each fact that the inputs read."""
        rows = self.dispatches.filter(*self.selection_filters)
        return rows.with_columns(**self.facts.columns) if nodes.resources_in(*inputs) else rows

    @cached_property
    def dispatch_counts(self) -> dict[str, int]:
        """Return the number of dispatches of each agent that has any."""
        launches = self.times.filter(pl.col("dispatch").is_first_distinct())
        counts = dict(launches["agent"].value_counts().iter_rows())
        return {key: counts[key] for key in self.agents if key in counts}

    def pass_name(self, index: int) -> str:
        return f"{index} ({self.passes['name'][index]})"

    @cached_property
    def stored(self) -> dict[str, tuple[RecordedCounter, ...]]:
        by_agent: dict[str, list[RecordedCounter]] = {key: [] for key in self.dispatch_counts}
        for row in self.counters.iter_rows(named=True):
            extents = row["extents"] and tuple(
                (Dim[e["dimension"].upper()], e["extent"]) for e in row["extents"]
            )
            by_agent[row["agent"]].append(
                RecordedCounter(
                    name=row["counter"],
                    pass_index=row["pass_index"],
                    kind=row["kind"],
                    count=row["values_per_dispatch"],
                    expression=row["expression"],
                    extents=extents or None,
                    channels=tuple(row["channels"]) if row["channels"] else None,
                    problem=row["problem"],
                    dead=row["dead"],
                    in_every_dispatch=row["dispatches"] == self.dispatch_counts[row["agent"]],
                    ragged=row["samples"] != row["dispatches"] * row["values_per_dispatch"],
                )
            )
        return {key: _interned(tuple(listed)) for key, listed in by_agent.items()}

    @cached_property
    def timings(self) -> dict[str, tuple[PassDurations, ...]]:
        timed = self.times.drop_nulls("duration_ns").group_by("agent", "pass_index")
        rows = timed.agg((pl.col("timing") == "measured").all(), pl.len()).sort("pass_index")
        by_agent: dict[str, list[PassDurations]] = {key: [] for key in self.dispatch_counts}
        for agent, pass_index, measured, count in rows.iter_rows():
            is_whole, impossible = count == self.dispatch_counts[agent], self._impossible_times
            by_agent[agent].append(
                PassDurations(
                    pass_index, measured, is_whole, None if is_whole else impossible.get(pass_index)
                )
            )
        return {key: tuple(listed) for key, listed in by_agent.items()}

    @cached_property
    def definitions(self) -> list[Definition]:
        return [
            Definition(
                name=row["name"],
                expression=row["expression"],
                layer=Layer.RECORDING,
                source=row["source"],
                architectures=(row["arch"],),
                description=row["description"],
            )
            for row in self.run.read(raw.DEFINITIONS).iter_rows(named=True)
        ]

    def recorded_names(self, agent: str) -> list[str]:
        return list(
            dict.fromkeys(item.name for item in self.stored[agent] if NAME.fullmatch(item.name))
        )

    def implied_names(self, agent: str) -> set[str]:
        """Return the hardware counters behind the recorded names, such as X for X_sum."""
        measurements = (
            measurement_of(item, self.agents[agent].arch) for item in self.stored[agent]
        )
        return {found[0].name for found in measurements if found}

    @cached_property
    def names(self) -> set[str]:
        """Return every name that this run gives a meaning to."""
        names = {definition.name for definition in self.definitions}
        alike = {(self.agents[key].arch, stored): key for key, stored in self.stored.items()}
        for key in alike.values():
            names |= {*self.recorded_names(key), *self.implied_names(key)}
        return names


@lru_cache(64)
def _interned(stored: tuple[RecordedCounter, ...]) -> tuple[RecordedCounter, ...]:
    """Keep one copy for all the agents and runs that hold the same counters."""
    return stored
