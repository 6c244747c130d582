"""Merges the agent lists of a run's processes into one registry for each host."""

from collections.abc import Sequence
from dataclasses import replace

from roclake.agents import Agent, AgentOverrides, AgentRegistry
from roclake.collect.model import Capture
from roclake.lake.tables.agent_rows import agent_key


class RunAgents:
    def __init__(
        self, captures: Sequence[Capture], overrides: AgentOverrides, gaps_only: bool
    ) -> None:
        listed = [(capture, agent) for capture in captures for agent in capture.agents.values()]
        self._by_logical_id = {
            (c.host, a.logical_node_id): _identity(c, a)
            for c, a in reversed(listed)
            if a.node_id is not None
        }
        distinct: dict[object, Agent] = {}
        for capture, agent in sorted(listed, key=lambda pair: pair[1].node_id is None):
            distinct.setdefault(self._identity(capture, agent), replace(agent, host=capture.host))
        registries: dict[str | None, AgentRegistry] = {}
        self.by_key: dict[str, Agent] = {}
        self._keys: dict[object, str] = {}
        for identity, agent in sorted(distinct.items(), key=lambda item: _order(item[1])):
            numbered = registries.setdefault(agent.host, AgentRegistry()).insert(agent)
            self._keys[identity] = agent_key(numbered)
            self.by_key[agent_key(numbered)] = overrides.apply(numbered, gaps_only=gaps_only)

    def keys_of(self, capture: Capture) -> dict[str, str]:
        """Map the capture's own agent names to the run's agent keys."""
        return {
            name: self._keys[self._identity(capture, agent)]
            for name, agent in capture.agents.items()
        }

    def set_implied(self, key: str, **implied: int) -> None:
        """Store properties that the counts imply and that differ from the recorded ones."""
        agent = self.by_key[key]
        self.by_key[key] = replace(agent, implied={**agent.implied, **implied})

    def _identity(self, capture: Capture, agent: Agent) -> object:
        if agent.node_id is None and agent.logical_node_id is not None:
            return self._by_logical_id.get((capture.host, agent.logical_node_id)) or _identity(
                capture, agent
            )
        return _identity(capture, agent)


def _identity(capture: Capture, agent: Agent) -> object:
    """Identify an agent by its node id if possible, because cgroups change the logical ids."""
    numbers = (agent.logical_node_id, agent.logical_node_type_id, agent.gpu_id)
    number = numbers if agent.node_id is None else agent.node_id
    return capture.host, agent.type, number, agent.arch, agent.recorded.get("simd_count")


def _order(agent: Agent) -> tuple[str, int]:
    numbers = (agent.node_id, agent.logical_node_id, agent.logical_node_type_id, agent.gpu_id, 0)
    return agent.host or "", next(number for number in numbers if number is not None)
