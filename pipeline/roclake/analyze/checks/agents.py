"""Diagnostics about GPU properties that are missing, contradicted or overridden."""

from roclake.agents import AgentOverrides
from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.text import listing


def check_agents(metadata: RunMetadata, overrides: AgentOverrides, notes: Diagnostics) -> None:
    concerned: dict[tuple[Code, str], list[str]] = {}
    for key in metadata.dispatch_counts:
        agent, found = metadata.agents[key], []
        if agent.arch is None and metadata.stored[key]:
            message = "the recording does not describe the GPU, so few metrics can be computed"
            found.append((Code.AGENT_UNDESCRIBED, message))
        if overrides.arch and agent.arch != overrides.arch:
            message = f"--arch {overrides.arch} is not used: the recording says {agent.arch}"
            found.append((Code.ARCH_IGNORED, message))
        if disputed := [name for name in agent.implied if name not in agent.properties]:
            declared = ", ".join(f"{name} = {agent.recorded.get(name)}" for name in disputed)
            implied = " and ".join(str(agent.implied[name]) for name in disputed)
            message = (
                f"the recording declares {declared}, but its counts imply {implied}; what depends "
                "on that is unavailable"
            )
            found.append((Code.TOPOLOGY_CONTRADICTED, message))
        given = [f"arch {agent.arch}"] if agent.arch_supplied else []
        if given := given + [f"{name}={value}" for name, value in agent.supplied.items()]:
            found.append((Code.AGENT_SUPPLIED, f"using the supplied {listing(given, 50)}"))
        for finding in found:
            concerned.setdefault(finding, []).append(key)
    for (code, message), keys in concerned.items():
        notes.add(code, f"{listing(keys, 3)}: {message}", len(keys))
