"""Format the agents, diagnostics and metric_status tables for the terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import polars as pl

from roclake.agents import PROPERTIES
from roclake.metrics.catalogue.panels import PanelRow
from roclake.report.display_units import DisplayUnits
from roclake.report.tables import aligned
from roclake.report.wrapping import wrap
from roclake.text import clipped, counted, printable

_OVERVIEW = {
    "node_id": "node",
    "cu_count": "CUs",
    "num_xcc": "dies",
    "max_engine_clk_fcompute": "clock",
}


def _property_text(agent: dict[str, Any], name: str, display: DisplayUnits) -> str:
    value, unit = agent[name], PROPERTIES.get(name, (None,))[0]
    if value is None:
        return "disputed" if any(item["name"] == name for item in agent["implied"]) else "-"
    return display.text(value, unit) if unit and value else str(value)


def agent_overview(agents: pl.DataFrame, display: DisplayUnits) -> str:
    """Return a table with a row for each agent and a few key properties."""
    rows = []
    for agent in agents.iter_rows(named=True):
        if agent["type"] == "CPU":
            clock = agent["max_engine_clk_ccompute"]
            agent |= {"cu_count": None, "num_xcc": None, "max_engine_clk_fcompute": clock}
        identity = [agent["agent"], agent["arch"] or "-", clipped(agent["name"] or "-", 24)]
        rows.append([*identity, *(_property_text(agent, name, display) for name in _OVERVIEW)])
    header = ["agent", "arch", "name", *_OVERVIEW.values()]
    return aligned(header, rows, [False] * 3 + [True] * len(_OVERVIEW))


def agent_properties(agents: pl.DataFrame, display: DisplayUnits) -> str:
    """Return a table with a row for each id and property, and a column for each agent."""
    records = agents.rows(named=True)
    names = agents.drop("run_id", "agent", "supplied", "implied", "arch_supplied").columns
    rows = [[name, *(_property_text(agent, name, display) for agent in records)] for name in names]
    return aligned(["agent", *agents["agent"]], rows, [False] + [True] * len(records))


def diagnostics_text(rows: pl.DataFrame) -> str:
    """List each run's diagnostics, warnings first, and give each code's remedy once."""
    lines = []
    for run in rows.partition_by("run_id"):
        lines.append(run["run_id"][0])
        warnings_first = run.sort("severity", descending=True, maintain_order=True)
        for same_code in warnings_first.partition_by("code"):
            lines.append(f"  {same_code['severity'][0]}: {same_code['code'][0]}")
            lines += [f"    {message}" for message in same_code["message"]]
            lines.append(f"    Remedy: {same_code['remedy'][0]}")
    return "\n".join(map(printable, lines)) or "No diagnostics."


def availability_text(status: pl.DataFrame, width: int) -> str:
    """List each run's available metrics with their meanings, and then the others by reason."""
    lines = []
    for run in status.partition_by("run_id"):
        agents = run["agent"].n_unique()
        kinds = run.group_by(
            "available", "constant", "metric", "basis", "reason", maintain_order=True
        )
        partly = pl.format(f"{{}} (on {{}} of {counted(agents, 'agent')})", "metric", "len")
        rows = kinds.agg(pl.len(), pl.first("unit", "description")).with_columns(
            name=pl.when(pl.col("len") < agents).then(partly).otherwise("metric")
        )
        available = rows.filter("available", ~pl.col("constant").fill_null(False))
        lines += [run["run_id"][0], *_available_lines(available, width)]
        constants = rows.filter("available", "constant")["name"]
        groups = {"constants of the GPU": constants.to_list()} if len(constants) else {}
        for reason, name in rows.remove("available").select("reason", "name").iter_rows():
            groups.setdefault(f"unavailable: {reason}", []).append(name)
        for title, names in groups.items():
            lines += [
                "",
                *wrap(title, width, "  ", ""),
                *wrap(", ".join(names), width, "      ", ""),
            ]
    return "\n".join(lines)


def _available_lines(rows: pl.DataFrame, width: int) -> Iterator[str]:
    """Yield the metrics, and then the recorded counters, which are the rows without a unit."""
    for row in rows.sort(pl.col("unit").is_null(), maintain_order=True).iter_rows(named=True):
        facts = ", ".join(filter(None, (row["unit"], row["basis"] != "exact" and row["basis"])))
        yield printable(f"  {row['name']}" + f"  ({facts})" * bool(facts))
        yield from wrap(row["description"], width, "      ", "") if row["description"] else ()


def panel_rows_text(rows: Sequence[PanelRow], width: int) -> str:
    """List rows of rocprof-compute under their tables, each with what to ask for here."""
    lines = []
    for (family, table), own in groupby(rows, lambda row: (row.family, row.table)):
        lines.append(f"rocprof-compute on {family}, {table}")
        for row in own:
            lines += wrap(f"{row.label} = {row.expression}", width, "  ", "    ")
    return "\n".join(lines)
