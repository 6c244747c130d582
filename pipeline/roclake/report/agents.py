"""Format a run's agents for the terminal."""

from typing import Any

import polars as pl

from roclake.agents import PROPERTIES
from roclake.report.display_units import DisplayUnits
from roclake.report.tables import aligned
from roclake.text import clipped

_OVERVIEW = {
    "node_id": "node",
    "cu_count": "CUs",
    "num_xcc": "dies",
    "max_engine_clk_fcompute": "clock",
}


def _cell(agent: dict[str, Any], name: str, display: DisplayUnits) -> str:
    value, unit = agent[name], PROPERTIES.get(name, (None,))[0]
    if value is None:
        return "disputed" if any(item["name"] == name for item in agent["implied"]) else "-"
    return display.text(value, unit) if unit and value else str(value)


def agent_overview(agents: pl.DataFrame, display: DisplayUnits) -> str:
    """Return a table with a row for each agent and a few key properties."""
    rows = []
    for agent in agents.iter_rows(named=True):
        if agent["type"] == "CPU":
            agent |= {
                "cu_count": None,
                "num_xcc": None,
                "max_engine_clk_fcompute": agent["max_engine_clk_ccompute"],
            }
        identity = [agent["agent"], agent["arch"] or "-", clipped(agent["name"] or "-", 24)]
        rows.append([*identity, *(_cell(agent, name, display) for name in _OVERVIEW)])
    return aligned(
        ["agent", "arch", "name", *_OVERVIEW.values()], rows, [False] * 3 + [True] * len(_OVERVIEW)
    )


def agent_properties(agents: pl.DataFrame, display: DisplayUnits) -> str:
    """Return a table with a row for each id and property, and a column for each agent."""
    records = agents.rows(named=True)
    names = agents.drop("run_id", "agent", "supplied", "implied", "arch_supplied").columns
    rows = [[name, *(_cell(agent, name, display) for agent in records)] for name in names]
    return aligned(["agent", *agents["agent"]], rows, [False] + [True] * len(records))
