"""Formulas that stand in for hardware counters which only newer releases of ROCm can read."""

from collections.abc import Collection

from roclake.metrics import nodes
from roclake.metrics.definitions import Definition, Layer

_SOURCE = "catalogue/estimate"
_ESTIMATES = {
    each.name: each
    for each in (
        # This fits the public measurements of a 256 MiB read, but AMD does not document it.
        Definition(
            name="GL2C_EA_RDREQ_256B",
            expression="GL2C_EA_RDREQ - GL2C_EA_RDREQ_32B - GL2C_EA_RDREQ_64B - GL2C_EA_RDREQ_128B",
            layer=Layer.CATALOGUE,
            source=_SOURCE,
            architectures=("gfx120*",),
            description="Reads of 256 bytes, taken to be those of no other size.",
        ),
    )
}


def estimate_of(counter: str, arch: str | None, recorded: Collection[str]) -> Definition | None:
    """Return the formula that stands in for a counter, unless the counter was recorded."""
    found = _ESTIMATES.get(counter)
    if found is None or counter in recorded or f"{counter}_sum" in recorded:
        return None
    return found if found.applies_to(arch) else None


def uses_estimate(resolved: nodes.Node, formula: nodes.Node) -> bool:
    """`formula` is what is computed for `resolved`. A recorded value may replace the estimate."""
    return any(
        _counters(node) <= _counters(formula)
        for node in nodes.walk(resolved)
        if isinstance(node, nodes.Named) and node.definition.source == _SOURCE
    )


def _counters(root: nodes.Node) -> set[str]:
    return {node.name for node in nodes.walk(root) if isinstance(node, nodes.Counter)}
