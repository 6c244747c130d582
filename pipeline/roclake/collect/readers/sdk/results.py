"""What the two kinds of results file, JSON and rocpd, have in common."""

from roclake.collect.model import Capture
from roclake.collect.sources.source import Source
from roclake.metrics.definitions.definition import Definition, Layer


def results_prefix(source: Source) -> str:
    """Return the output name that rocprofv3 was given: `out` for out_results.json."""
    return source.stem.removesuffix("results").rstrip("_")


def add_definition(capture: Capture, agent: str, name: str, description: str | None) -> None:
    """If `counter_info` has an expression for the counter, keep it for the agent's architecture."""
    expression = capture.counter_info[agent, name].expression
    if expression and agent in capture.agents and (arch := capture.agents[agent].arch):
        definition = Definition(
            name=name,
            expression=expression,
            layer=Layer.RECORDING,
            source=capture.sources[0].label,
            architectures=(arch,),
            description=description or None,
        )
        capture.definitions.append(definition)
