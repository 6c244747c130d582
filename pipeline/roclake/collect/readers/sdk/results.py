"""What the two kinds of results file, JSON and rocpd, have in common."""

from roclake.collect.sources.source import Source
from roclake.metrics.definitions import Definition, Layer


def results_prefix(source: Source) -> str:
    """Return the output name that rocprofv3 was given: `out` for out_results.json."""
    return source.stem.removesuffix("results").rstrip("_")


def recorded_definition(
    name: str, expression: str, description: str | None, arch: str, source: Source
) -> Definition:
    """Return the definition of a derived counter that the recording itself gives."""
    return Definition(
        name=name,
        expression=expression,
        layer=Layer.RECORDING,
        source=source.label,
        architectures=(arch,),
        description=description or None,
    )
