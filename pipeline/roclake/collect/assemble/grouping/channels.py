"""Turns counters that were recorded as X[0], X[1] and so on into the positions of one counter X."""

import re
from collections.abc import Collection
from functools import cache

from roclake.collect.model import Capture
from roclake.collect.readers.counter_names import base_name
from roclake.collect.spill.samples import CounterKey
from roclake.metrics.definitions.files import CHANNEL_NAME
from roclake.metrics.hardware.naming import block_of
from roclake.metrics.hardware.topology import block_extents
from roclake.metrics.language.dimensions import DIMENSIONS, strides

_COORDINATE = re.compile(r"(DIMENSION_\w+)\s*=\s*\[\s*(\d+)\s*\]")


def gather_channels(capture: Capture) -> None:
    """Store each X[i] as X, at the position that its definition gives or else at position i.

    A plain X beside such channels is their total, and is stored as X_sum.
    """
    names = capture.counters
    channels = {name: match for name in names if (match := CHANNEL_NAME.fullmatch(name))}
    if capture.per_instance:
        channels = {name: match for name, match in channels.items() if match[1] not in names}
    if not channels:
        return
    positions = {name: int(match[2]) for name, match in channels.items()}
    positions |= _defined_positions(capture, channels)
    for name, match in channels.items():
        capture.channels.setdefault(match[1], []).append(positions[name])

    def stored_as(key: CounterKey) -> CounterKey | None:
        if key.channels:
            moved = map(positions.get, key.recorded_names, key.channels)
            return CounterKey(key.name, tuple(moved))
        if key.name in channels:
            return CounterKey(channels[key.name][1], (positions[key.name],))
        if key.name in capture.channels:
            return None if f"{key.name}_sum" in names else CounterKey(f"{key.name}_sum")
        return key

    capture.samples = capture.samples.rename(stored_as)


def _defined_positions(capture: Capture, names: Collection[str]) -> dict[str, int]:
    """Return the position that each channel's definition selects, unless two select the same."""
    agent = capture.agents[capture.dispatches.head(1)["agent"][0]]
    strides_of = cache(lambda block: strides(block_extents(block or "", agent) or ()))
    positions = {}
    for definition in capture.definitions:
        if definition.name in names and definition.applies_to(agent.arch):
            dims = strides_of(block_of(base_name(definition.name)))
            selected = {
                DIMENSIONS.get(dim): int(index)
                for dim, index in _COORDINATE.findall(definition.expression or "")
            }
            if dims and all(0 <= selected.get(dim, -1) < size for dim, (_, size) in dims.items()):
                positions[definition.name] = sum(
                    selected[dim] * stride for dim, (stride, _) in dims.items()
                )
    are_distinct = len({(base_name(name), at) for name, at in positions.items()}) == len(positions)
    return positions if are_distinct else {}
