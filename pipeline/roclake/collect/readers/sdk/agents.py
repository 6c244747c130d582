"""Reads agents as rocprofiler-sdk describes them, in JSON, rocpd and agent_info.csv."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from roclake.agents import PROPERTIES, Agent, AgentType, arch_of_version
from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.csv.header import column_key
from roclake.collect.sources.source import Source

_TYPES = {"1": AgentType.CPU, "2": AgentType.GPU, "CPU": AgentType.CPU, "GPU": AgentType.GPU}
_INTEGER = re.compile(r"\s*(-?\d{1,20})(\.0*)?\s*")
_ID_COLUMNS = ("node_id", "logical_node_id", "logical_node_type_id", "gpu_id")


def read_agents(records: Iterable[Mapping[str, Any]], source: Source) -> dict[str, Agent]:
    """Return the agents of JSON or rocpd records, by their `row_id` or else by their handle."""
    agents, hidden = {}, set()
    for fields in records:
        if agent := _agent(fields, source):
            agents[key := str(fields.get("row_id", agent.handle))] = agent
            visibility = fields.get("runtime_visibility")
            if isinstance(visibility, Mapping) and visibility.get("hip") in (0, "0"):
                hidden.add(key)
    return _with_hip_device(agents, hidden)


def _agent(fields: Mapping[str, Any], source: Source) -> Agent | None:
    """Return the agent, or None for a kind that runs no code, such as a network card."""

    def integer(owner: object, name: str, bits: int = 63) -> int | None:
        value = owner.get(name) if isinstance(owner, Mapping) else None
        if isinstance(value, str) and (match := _INTEGER.fullmatch(value)):
            value = int(match[1])
        if value is not None and not (isinstance(value, int | float) and -1 <= value < 2**bits):
            raise source.error(f"an agent's {name} is {str(value)[:40]!r}, not a whole number")
        return None if value is None or value < 0 else int(value)

    kind = str(fields.get("type")).upper().removesuffix(".0")
    if kind not in _TYPES:
        return None
    properties = {
        name: integer(fields, name, 64 if name == "hive_id" else 63) for name in PROPERTIES
    }
    banks = fields.get("mem_banks")
    if isinstance(banks, list) and banks:
        properties["mem_size_in_bytes"] = sum(
            integer(bank, "size_in_bytes", 56) or 0 for bank in banks
        )
        properties["mem_clk_max"] = integer(banks[0], "mem_clk_max")
        properties["mem_bus_width"] = integer(banks[0], "width")
    name = str(fields.get("name") or "").strip()
    return Agent(
        type=_TYPES[kind],
        arch=_arch(name, properties["gfx_target_version"])
        if _TYPES[kind] is AgentType.GPU
        else None,
        name=str(fields.get("product_name") or name) or None,
        handle=integer(fields.get("id"), "handle", 64),
        node_id=integer(fields, "node_id", 31),
        logical_node_id=integer(fields, "logical_node_id", 31),
        logical_node_type_id=integer(fields, "logical_node_type_id", 31),
        gpu_id=integer(fields, "gpu_id"),
        recorded={name: value for name, value in properties.items() if value is not None},
    )


def _arch(name: str, version: int | None) -> str | None:
    if re.match(r"(?i)gfx\d", name):
        return name.lower().partition(":")[0]
    return arch_of_version(version)


def _with_hip_device(agents: dict[str, Agent], hidden: Container[str] = ()) -> dict[str, Agent]:
    """Set the HIP device number if only one GPU is visible. The environment can reorder several."""
    visible = [key for key, a in agents.items() if a.type is AgentType.GPU and key not in hidden]
    if len(visible) != 1:
        return agents
    return agents | {visible[0]: replace(agents[visible[0]], hip_device=0)}


def read_agent_info(batch: CsvBatch, guid: str | None) -> list[Agent]:
    """Return the agents of agent_info.csv. If it lists several processes, `guid` picks one."""
    names = [name for name in (*PROPERTIES, *_ID_COLUMNS) if name != "hive_id"]
    columns = {name: batch.integers(column_key(name)) for name in names}
    columns |= {name: batch.text(column_key(name)) for name in ("name", "product_name")}
    columns["type"] = batch.text("agenttype", required=True)
    # A spreadsheet rounds this id, and nothing depends on it.
    columns["hive_id"] = batch.text("hiveid").str.extract(r"^(\d{1,20})(?:[.,]0+)?$")
    rows = pl.DataFrame(columns)
    if guid and (is_own := batch.text("guid") == guid).any():
        rows = rows.filter(is_own)
    agents = {
        (agent.node_id, agent.logical_node_id): agent
        for row in rows.iter_rows(named=True)
        if (agent := _agent(row, batch.source))
    }
    numbered: list[Agent] = []
    for agent in sorted(agents.values(), key=lambda each: each.logical_node_id or 0):
        index = sum(earlier.type is agent.type for earlier in numbered)
        numbered.append(replace(agent, logical_node_type_id=index))
    return numbered


def agents_by_key(
    agents: Sequence[Agent], gpu_keys: set[str], other_keys: set[str], source: Source
) -> dict[str, Agent]:
    """Key the agents as a CSV names them: by the first numbering that fits all of its keys."""
    if not agents:
        return {key: _placeholder(key, key in gpu_keys) for key in sorted(gpu_keys | other_keys)}
    numberings = (
        {str(agent.logical_node_id): agent for agent in agents},
        {str(agent.node_id): agent for agent in agents},
        {f"{agent.type} {agent.logical_node_type_id}": agent for agent in agents},
    )
    for keyed in numberings:
        runs_on_gpus = all(key in keyed and keyed[key].type is AgentType.GPU for key in gpu_keys)
        if runs_on_gpus and other_keys <= set(keyed):
            return _with_hip_device(keyed)
    known = numberings[0]
    wrong = [c for c in gpu_keys if c not in known or known[c].type is not AgentType.GPU]
    gpus = ", ".join(key for key, agent in known.items() if agent.type is AgentType.GPU) or "none"
    unknown = min(wrong or other_keys - set(known))
    raise source.error(f"it names agent {unknown}, but the GPUs in its agent_info file are: {gpus}")


def _placeholder(key: str, runs_kernels: bool) -> Agent:
    kind, _, number = key.rpartition(" ")
    if kind:
        return Agent(type=AgentType(kind), logical_node_type_id=int(number))
    # CPUs are numbered first, so agent 0 is one; any other may be a GPU.
    is_gpu = runs_kernels or int(number) > 0
    return Agent(type=AgentType.GPU if is_gpu else AgentType.CPU, logical_node_id=int(number))
