"""Formulas that stand in for hardware counters which a recording lacks."""

from collections.abc import Collection

from roclake.metrics.definitions.definition import Definition, Layer
from roclake.metrics.language import nodes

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
            architectures=("gfx12", "gfx120*"),
            description="Reads of 256 bytes, taken to be those of no other size.",
        ),
        Definition(
            name="TCC_EA0_RDREQ_64B",
            expression="TCC_EA0_RDREQ - TCC_EA0_RDREQ_32B - TCC_EA0_RDREQ_128B",
            layer=Layer.CATALOGUE,
            source=_SOURCE,
            architectures=("gfx950",),
            description="Reads of 64 bytes, taken to be those of no other size.",
        ),
    )
}
# Every release can record these, so each is estimated only if the counter beside it was recorded.
_REQUIRED_COUNTER = {"TCC_EA0_RDREQ_64B": "TCC_EA0_RDREQ_128B"}

# Most kernels have no unaligned accesses. That is good enough for a correction to LDSAccessCycles,
# but must never be shown as a count of them.
_NO_UNALIGNED_STALLS = Definition(
    name="SQ_LDS_UNALIGNED_STALL_sum", expression="0", layer=Layer.CATALOGUE, source=_SOURCE
)

# On gfx115x, rocprof-compute records these counters with one CPC_ less than the SDK's names have.
_SHORTENED = {
    f"CPC_CPC_{name}": f"CPC_{name}"
    for name in ("STAT_BUSY", "STAT_IDLE", "STAT_STALL", "TCIU_BUSY", "UTCL2IU_BUSY")
}


def other_name_of(counter: str, recorded: Collection[str]) -> Definition | None:
    """Return an alias for a counter that was recorded only under another name."""
    other = _SHORTENED.get(counter)
    if other is None or other not in recorded or _was_recorded(recorded, counter):
        return None
    return Definition(name=counter, expression=other, layer=Layer.CATALOGUE, source="built in")


def estimate_of(counter: str, arch: str | None, recorded: Collection[str]) -> Definition | None:
    """Return the formula that stands in for a counter, unless the counter was recorded."""
    found = _ESTIMATES.get(counter)
    if found is None or _was_recorded(recorded, counter):
        return None
    if counter in _REQUIRED_COUNTER and not _was_recorded(recorded, _REQUIRED_COUNTER[counter]):
        return None
    return found if found.applies_to(arch) else None


def estimate_within(metric: Definition, name: str, recorded: Collection[str]) -> Definition | None:
    """Return the formula that stands in for an unrecorded name in this one metric alone."""
    if (metric.name, metric.layer) != ("LDSAccessCycles", Layer.CATALOGUE):
        return None
    lacks_stalls = not _was_recorded(recorded, "SQ_LDS_UNALIGNED_STALL")
    if (
        name == _NO_UNALIGNED_STALLS.name
        and lacks_stalls
        and _was_recorded(recorded, "SQ_LDS_IDX_ACTIVE")
    ):
        return _NO_UNALIGNED_STALLS
    return None


def uses_estimate(resolved: nodes.Node, formula: nodes.Node) -> bool:
    """Return whether `formula`, which is computed for `resolved`, contains an estimate.

    It may not even if `resolved` does, since a recorded value can replace the estimate.
    """
    return any(
        _counters(node) <= _counters(formula)
        for node in nodes.walk(resolved)
        if isinstance(node, nodes.Named) and node.definition.source == _SOURCE
    )


def _was_recorded(recorded: Collection[str], counter: str) -> bool:
    return counter in recorded or f"{counter}_sum" in recorded


def _counters(root: nodes.Node) -> set[str]:
    return {node.name for node in nodes.walk(root) if isinstance(node, nodes.Counter)}
