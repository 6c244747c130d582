"""Merges the agent lists of a run's processes into one registry for each host."""

from collections.abc import Mapping
from dataclasses import replace

from roclake.agents import Agent, AgentOverrides, AgentRegistry, AgentType
from roclake.collect.model import Capture, distinct
from roclake.lake.tables.agent_rows import agent_key
from roclake.lake.unknown_hosts import COPY_ENDS, key_prefixes


class RunAgents:
    def __init__(
        self, processes: Mapping[Capture, int], overrides: AgentOverrides, gaps_only: bool
    ) -> None:
        """`processes` has the number of each capture's process."""
        used = _used_gpus(processes)
        self._set_hosts({capture: capture.host for capture in processes})
        uses = [(processes[c], self._identity(c, c.agents[name])) for c, name in used]
        if prefixes := key_prefixes(uses, {n: capture.rank for capture, n in processes.items()}):
            self._set_hosts({c: c.host or prefixes.get(n) for c, n in processes.items()})
        listed = [(c, name, agent) for c in processes for name, agent in c.agents.items()]
        # A process that used a GPU describes it. Another may be describing its own machine's.
        listed.sort(key=lambda each: (each[2].node_id is None, each[:2] not in used))
        found: dict[object, tuple[Agent, str | None]] = {}
        for capture, _, agent in listed:
            placed = replace(agent, host=self._hosts[capture])
            found.setdefault(self._identity(capture, agent), (placed, capture.host))
        registries: dict[str | None, AgentRegistry] = {}
        self.by_key: dict[str, Agent] = {}
        self._keys: dict[object, str] = {}
        for identity, (agent, host) in sorted(found.items(), key=lambda item: _order(item[1][0])):
            numbered = registries.setdefault(agent.host, AgentRegistry()).insert(agent)
            self._keys[identity] = key = agent_key(numbered)
            self.by_key[key] = overrides.apply(replace(numbered, host=host), gaps_only=gaps_only)

    def _set_hosts(self, hosts: Mapping[Capture, str | None]) -> None:
        """Set each capture's host, or what stands for it in the keys."""
        self._hosts = hosts
        self._by_logical_id = {
            (host, agent.logical_node_id): _identity(host, agent)
            for capture, host in reversed(list(hosts.items()))
            for agent in reversed(capture.agents.values())
            if agent.node_id is not None
        }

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
        host = self._hosts[capture]
        if agent.node_id is None and agent.logical_node_id is not None:
            return self._by_logical_id.get((host, agent.logical_node_id)) or _identity(host, agent)
        return _identity(host, agent)


def _used_gpus(processes: Mapping[Capture, int]) -> set[tuple[Capture, str]]:
    """Return the GPUs that each process of unknown host used, if there are several processes."""
    unknown = [capture for capture in processes if capture.host is None]
    used = set()
    for capture in unknown if len({processes[each] for each in unknown}) > 1 else ():
        names = {*distinct(capture.dispatches, "agent"), *capture.values(*COPY_ENDS)}
        gpus = {name for name, agent in capture.agents.items() if agent.type is AgentType.GPU}
        used |= {(capture, name) for name in names & gpus}
    return used


def _identity(host: str | None, agent: Agent) -> object:
    """Identify an agent by its node id if possible, because cgroups change the logical ids."""
    numbers = (agent.logical_node_id, agent.logical_node_type_id, agent.gpu_id)
    number = numbers if agent.node_id is None else agent.node_id
    return host, agent.type, number, agent.arch, agent.recorded.get("simd_count")


def _order(agent: Agent) -> tuple[str, int]:
    numbers = (agent.node_id, agent.logical_node_id, agent.logical_node_type_id, agent.gpu_id, 0)
    return agent.host or "", next(number for number in numbers if number is not None)
