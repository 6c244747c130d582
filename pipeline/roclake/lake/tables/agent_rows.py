"""Converting agents to rows of the `agents` table, and back."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import polars as pl

from roclake.agents import PROPERTIES, Agent, AgentType
from roclake.lake.tables.raw import AGENTS

_SAME_NAME_COLUMNS = (
    *("arch", "name", "host", "device_index", "node_id", "logical_node_id"),
    *("logical_node_type_id", "gpu_id", "hip_device", "arch_supplied"),
)


def agent_key(agent: Agent) -> str:
    name = f"{agent.type.lower()}{agent.device_index}"
    return f"{agent.host}/{name}" if agent.host else name


def agents_frame(agents: Mapping[str, Agent]) -> pl.DataFrame:
    return AGENTS.from_rows(_row(key, agent) for key, agent in agents.items())


def _row(key: str, agent: Agent) -> dict[str, Any]:
    unsigned = {"handle": agent.handle, "hive_id": agent.recorded.get("hive_id")}
    return {
        "agent": key,
        "type": agent.type.value,
        **{name: getattr(agent, name) for name in _SAME_NAME_COLUMNS},
        **agent.recorded,
        **{name: Decimal(value) for name, value in unsigned.items() if value is not None},
        "supplied": [{"name": n, "value": Decimal(v)} for n, v in agent.supplied.items()],
        "implied": [{"name": n, "value": Decimal(v)} for n, v in agent.implied.items()],
    }


def agents_of(frame: pl.DataFrame) -> dict[str, Agent]:
    return {
        row["agent"]: Agent(
            type=AgentType(row["type"]),
            handle=None if row["handle"] is None else int(row["handle"]),
            recorded={name: int(row[name]) for name in PROPERTIES if row[name] is not None},
            supplied={item["name"]: int(item["value"]) for item in row["supplied"]},
            implied={item["name"]: int(item["value"]) for item in row["implied"]},
            **{name: row[name] for name in _SAME_NAME_COLUMNS},
        )
        for row in frame.iter_rows(named=True)
    }
