"""What a run holds, in the terms that the compiler asks in."""

from functools import cached_property

import polars as pl

from roclake.agents import Agent, Supplied
from roclake.lake import raw_tables
from roclake.lake.agent_rows import agents_of
from roclake.lake.reading import Run
from roclake.metrics import nodes
from roclake.metrics.definition_files import NAME
from roclake.metrics.definitions import Definition, Layer
from roclake.metrics.dimensions import Dim
from roclake.metrics.inventory import Stored, Timing, meaning

_DISPATCH_COLUMNS = (
    *("dispatch", "pass_index", "dispatch_id", "kernel_name", "agent"),
    *("duration_ns", "timing", "grid_size", "workgroup_size"),
)


class Contents:
    def __init__(self, run: Run, supplied: Supplied) -> None:
        self.run = run
        self.agents: dict[str, Agent] = {
            key: supplied.apply(agent)
            for key, agent in agents_of(run.read(raw_tables.AGENTS)).items()
        }
        self.dispatches = run.read(raw_tables.DISPATCHES, _DISPATCH_COLUMNS)
        self.counters = run.read(raw_tables.COUNTERS)
        self.passes = run.read(raw_tables.PASSES).sort("pass_index")
        launches = self.dispatches.group_by("agent").agg(pl.n_unique("dispatch"))
        counts = dict(launches.iter_rows())
        self.launches: dict[str, int] = {key: counts[key] for key in self.agents if key in counts}
        """For each agent that ran kernels, how many."""

    @cached_property
    def spine(self) -> pl.DataFrame:
        """Each launch once, in ascending order: `dispatch`, `kernel_name` and `agent`."""
        launches = self.dispatches.select("dispatch", "kernel_name", "agent")
        return launches.unique("dispatch", keep="first").sort("dispatch")

    def fact(self, node: nodes.Duration | nodes.Fact, dispatches: pl.Series) -> pl.Series:
        """For each of these ascending dispatches; null where it is not known."""
        rows = self.dispatches.lazy().filter(
            pl.col("dispatch").is_between(dispatches[0], dispatches[-1])
        )
        if isinstance(node, nodes.Duration):
            rows = rows.filter(pass_index=node.pass_index).select("dispatch", value=nodes.DURATION)
        else:
            rows = rows.group_by("dispatch").agg(value=pl.max(node.name))
        found = pl.LazyFrame({"dispatch": dispatches}).join(
            rows, on="dispatch", how="left", maintain_order="left"
        )
        return found.collect(engine="in-memory")["value"].cast(pl.Float64)

    def pass_name(self, index: int) -> str:
        return f"{index} ({self.passes['name'][index]})"

    @cached_property
    def stored(self) -> dict[str, tuple[Stored, ...]]:
        by_agent: dict[str, list[Stored]] = {key: [] for key in self.launches}
        for row in self.counters.iter_rows(named=True):
            extents = row["extents"] and tuple(
                (Dim[e["dimension"].upper()], e["extent"]) for e in row["extents"]
            )
            by_agent[row["agent"]].append(
                Stored(
                    name=row["counter"],
                    pass_index=row["pass_index"],
                    kind=row["kind"],
                    count=row["values_per_dispatch"],
                    expression=row["expression"],
                    extents=extents or None,
                    channels=tuple(row["channels"]) if row["channels"] else None,
                    problem=row["problem"],
                    dead=row["dead"],
                    in_every_dispatch=row["dispatches"] == self.launches[row["agent"]],
                    ragged=row["samples"] != row["dispatches"] * row["values_per_dispatch"],
                )
            )
        return {key: tuple(listed) for key, listed in by_agent.items()}

    @cached_property
    def timings(self) -> dict[str, tuple[Timing, ...]]:
        timed = self.dispatches.drop_nulls("duration_ns").group_by("agent", "pass_index")
        rows = timed.agg((pl.col("timing") == "measured").all(), pl.len()).sort("pass_index")
        by_agent: dict[str, list[Timing]] = {key: [] for key in self.launches}
        for agent, pass_index, measured, count in rows.iter_rows():
            by_agent[agent].append(Timing(pass_index, measured, count == self.launches[agent]))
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
            for row in self.run.read(raw_tables.DEFINITIONS).iter_rows(named=True)
        ]

    def recorded_names(self, agent: str) -> list[str]:
        return list(
            dict.fromkeys(item.name for item in self.stored[agent] if NAME.fullmatch(item.name))
        )

    def implied_names(self, agent: str) -> set[str]:
        """The counters behind the recorded names: X for X_sum."""
        meanings = (meaning(item, self.agents[agent].arch) for item in self.stored[agent])
        return {found[0].name for found in meanings if found}

    @cached_property
    def names(self) -> set[str]:
        """Every name that this run gives a meaning to."""
        names = {definition.name for definition in self.definitions}
        alike = {(self.agents[key].arch, stored): key for key, stored in self.stored.items()}
        for key in alike.values():
            names |= {*self.recorded_names(key), *self.implied_names(key)}
        return names
