"""Tell which built-in metrics `roclake collect` can record on an architecture."""

from functools import cache

from roclake.metrics.catalogue import counters_of
from roclake.metrics.compiler.resolve import Resolver
from roclake.metrics.definitions.library import Library
from roclake.metrics.language import nodes

# A recording that names no architecture most likely comes from one of these.
_LIKELY_ARCHS = ("gfx90a", "gfx942", "gfx950")


@cache
def can_collect(name: str, arch: str | None) -> bool:
    """Return whether a built-in metric or a counter needs counters, and the GPU has them all."""
    if arch is None:
        return all(can_collect(name, each) for each in _LIKELY_ARCHS)
    resolver = _resolver(arch)
    if not resolver.knows(name):
        return False
    parts = list(nodes.walk(resolver.metric(name)))
    needed = {part.name for part in parts if isinstance(part, nodes.Counter)}
    if not needed or any(isinstance(part, nodes.Absent) for part in parts):
        return False
    counters = counters_of(arch)
    return counters is None or needed <= counters.keys()


@cache
def _resolver(arch: str) -> Resolver:
    return Resolver(Library(), arch)
