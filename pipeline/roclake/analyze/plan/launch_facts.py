"""The registers, LDS and scratch memory of a run's dispatches, and which of them it lacks."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from roclake.agents import Agent
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.metrics.language import nodes

_VECTOR, _ACCUMULATION = pl.col("vgprs"), pl.col("accum_vgprs")
_REGISTER_FILE = 512
_LAST_RELEASE_THAT_HALVES = (7, 12)
# A wave of up to this many registers never limits the occupancy, even if it has twice as many.
_HARMLESS = 32


@dataclass(frozen=True)
class LaunchFacts:
    columns: Mapping[str, pl.Expr]
    """Each fact as an expression on the dispatches table. It is null where it cannot be true."""
    unknown: Mapping[str, frozenset[str]]
    """The facts that no dispatch of an agent has."""
    halved: bool
    """This is true if the profiler recorded half of the registers of a gfx950."""
    may_be_halved: bool

    def note(self, notes: Diagnostics) -> None:
        fault = "half of a gfx950's vector registers, and none as accumulation registers"
        if self.halved:
            notes.add(Code.REGISTERS_HALVED, f"the profiler recorded {fault}")
        elif self.may_be_halved:
            notes.add(Code.REGISTERS_IN_DOUBT, f"ROCm up to 7.12 records {fault}")


def launch_facts(
    agents: Mapping[str, Agent],
    run: Mapping[str, Any],
    read: Callable[[Callable[[pl.LazyFrame], pl.LazyFrame]], pl.DataFrame],
) -> LaunchFacts:
    """`run` is the run's row, and `read` collects a query on its dispatches."""

    def is_on(pattern: str) -> pl.Expr:
        keys = [key for key, agent in agents.items() if re.fullmatch(pattern, agent.arch or "")]
        return pl.col("agent").is_in(keys) if keys else pl.lit(False)

    # The profiler used to count a gfx950's registers in granules of 4, where they are 8, and to
    # give no accumulation registers. Only that can make a total that is not a multiple of 8.
    is_gfx950 = is_on("gfx950")
    halved = may_be_halved = False
    if any(agent.arch == "gfx950" for agent in agents.values()):
        is_split, is_odd, is_large = read(
            lambda rows: rows.filter(is_gfx950).select(
                is_split=(_ACCUMULATION > 0).any(),
                is_odd=(_VECTOR % 8 == 4).any(),
                is_large=(_VECTOR > _HARMLESS).any(),
            )
        ).row(0)
        release = tuple(map(int, re.findall(r"\d+", run["rocm_version"] or "")[:2]))
        is_old = bool(release) and release <= _LAST_RELEASE_THAT_HALVES
        halved = not is_split and (is_odd or is_old or "v1" in run["source_format"])
        may_be_halved = is_large and not (is_split or halved or release)

    # Every kernel has registers. Early releases of rocprofiler-sdk give billions of them.
    vector = pl.when(_VECTOR.is_between(1, 2 * _REGISTER_FILE)).then(_VECTOR)
    accumulation = pl.when(_ACCUMULATION.is_between(0, _REGISTER_FILE)).then(_ACCUMULATION)
    total = pl.when(is_on("gfx90a|gfx9[45].")).then(vector + accumulation).otherwise(vector)
    columns = {
        "vgprs": vector,
        "accum_vgprs": accumulation,
        "total_vgprs": pl.when(is_gfx950 & halved).then(2 * vector).otherwise(total),
        "sgprs": pl.when(pl.col("sgprs") > 0).then("sgprs"),
    }
    if lacks_arch := [key for key, agent in agents.items() if not agent.arch]:
        is_known = ~pl.col("agent").is_in(lacks_arch)
        columns["total_vgprs"] = pl.when(is_known).then(columns["total_vgprs"])
    counts = read(
        lambda rows: (
            rows.with_columns(**columns)
            .group_by("agent")
            .agg(pl.col(list(nodes.RESOURCES)).count())
        )
    )
    unknown = {
        row["agent"]: frozenset(name for name in nodes.RESOURCES if not row[name])
        for row in counts.iter_rows(named=True)
    }
    return LaunchFacts(columns, unknown, halved, may_be_halved)
