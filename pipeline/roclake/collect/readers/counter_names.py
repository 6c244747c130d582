"""Counter names as files spell them, and X[i] names as positions of X."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from roclake.collect.model import Capture
from roclake.collect.readers.csv.header import column_key
from roclake.collect.samples.spill import Samples
from roclake.metrics.catalogue import catalogue
from roclake.metrics.definition_files import CHANNEL_NAME
from roclake.metrics.dimensions import DIMENSIONS, strides
from roclake.metrics.naming import block_of, by_convention
from roclake.metrics.topology import block_extents

_COORDINATE = re.compile(r"(DIMENSION_\w+)\s*=\s*\[\s*(\d+)\s*\]")


@cache
def _catalogued() -> dict[str, str]:
    return {definition.name.lower(): definition.name for definition in catalogue()}


def usual_spelling(written: str, also_known: dict[str, str] | None = None) -> str:
    """Undo a change of letter case, or spaces for underscores. Mixed case is taken as meant."""
    name = re.sub(r"\s+", "_", re.sub(r"\s*([][])\s*", r"\1", written.strip()))
    if channel := CHANNEL_NAME.fullmatch(name):
        return f"{usual_spelling(channel[1], also_known)}[{int(channel[2])}]"
    base, _, ending = name.rpartition("_")
    is_hardware = block_of(name.upper()) is not None
    if known := (also_known or {}).get(name.lower()):
        return known
    if not is_hardware:
        if " " in written.strip():
            return _catalogued().get(name.lower()) or _catalogued().get(column_key(name), name)
        return _catalogued().get(name.lower(), name) if name.islower() or name.isupper() else name
    # One real counter ends in _MAX, so only these two endings are taken in capitals.
    if ending.lower() in ("sum", "avr") or ending in ("min", "max", "Min", "Max"):
        return f"{base.upper()}_{ending.lower()}"
    return name.upper()


def base_name(name: str) -> str:
    return name.partition("[")[0]


def is_counter_like(name: str) -> bool:
    base = base_name(name)
    rule = by_convention(base)
    return block_of(rule[0] if rule else base) is not None or base.lower() in _catalogued()


def gather_channels(capture: Capture) -> None:
    """Store each X[i] as the value of X at the position that its definition, or else i, gives."""
    names = capture.samples.counters
    channels = {name: match for name in names if (match := CHANNEL_NAME.fullmatch(name))}
    if capture.per_instance:
        channels = {name: match for name, match in channels.items() if match[1] not in names}
    if not channels:
        return
    positions = {name: int(match[2]) for name, match in channels.items()}
    positions |= _defined_positions(capture, channels)
    for name, match in channels.items():
        capture.channels.setdefault(match[1], []).append(positions[name])
    totals = {name: f"{name}_sum" for name in names & set(capture.channels)}

    @cache
    def changes(counter: str, own: tuple[int, ...]) -> dict[str, Any]:
        if counter in channels:
            return {"counter": channels[counter][1], "moved": (positions[counter],)}
        if not own:
            return {"counter": totals.get(counter, counter)}
        moved = tuple(positions.get(f"{counter}[{i}]", i) for i in range(max(own) + 1))
        return {"channels": (), "moved": () if moved == tuple(range(len(moved))) else moved}

    capture.samples = Samples(
        tuple(
            piece._replace(**changes(piece.counter, piece.channels))
            for piece in capture.samples.pieces
            if piece.channels or totals.get(piece.counter) not in names
        )
    )


def _defined_positions(capture: Capture, names: Iterable[str]) -> dict[str, int]:
    wanted = set(names)
    agent = capture.agents[capture.dispatches.head(1)["agent"][0]]
    steps_of = cache(lambda block: strides(block_extents(block or "", agent) or ()))
    positions = {}
    for definition in capture.definitions:
        if definition.name in wanted and definition.applies_to(agent.arch):
            steps = steps_of(block_of(base_name(definition.name)))
            found = {
                DIMENSIONS.get(d): int(i)
                for d, i in _COORDINATE.findall(definition.expression or "")
            }
            if steps and all(
                0 <= found.get(dim, -1) < extent for dim, (_, extent) in steps.items()
            ):
                positions[definition.name] = sum(
                    found[dim] * step for dim, (step, _) in steps.items()
                )
    is_one_each = len({(base_name(name), at) for name, at in positions.items()}) == len(positions)
    return positions if is_one_each else {}
