"""Restores the usual spelling of counter names, and recognises them among other headings."""

import re
from collections.abc import Iterable, Mapping
from functools import cache

from roclake.collect.readers.csv.header import column_key
from roclake.collect.spill.samples import CounterKey
from roclake.metrics.catalogue import catalogue
from roclake.metrics.definitions.files import CHANNEL_NAME
from roclake.metrics.hardware.naming import block_of, by_convention

ACCUMULATOR = "SQ_ACCUM_PREV_HIRES"
"""This counter sums its pass's level counter, such as SQ_LEVEL_WAVES, over all cycles."""


@cache
def _catalogue_names() -> dict[str, str]:
    return {definition.name.lower(): definition.name for definition in catalogue()}


def usual_spelling(written: str, known: Mapping[str, str] | None = None) -> str:
    """Undo a change of letter case, and spaces in place of underscores.

    `known` has further spellings by their lower-case form. A name in mixed case that is not a
    hardware counter is left as it is.
    """
    name = written.strip()
    if len(name.split()) > 1:
        name = re.sub(r"\s+", "_", re.sub(r"\s*([][])\s*", r"\1", name))
    if channel := CHANNEL_NAME.fullmatch(name):
        return f"{usual_spelling(channel[1], known)}[{int(channel[2])}]"
    if spelling := (known or {}).get(name.lower()):
        return spelling
    if block_of(name.upper()) is None:
        listed = _catalogue_names()
        if " " in written.strip():
            return listed.get(name.lower()) or listed.get(column_key(name), name)
        return listed.get(name.lower(), name) if name.islower() or name.isupper() else name
    # One hardware counter ends in _MAX, so _MIN and _MAX in capitals are not taken for reductions.
    base, _, ending = name.rpartition("_")
    if ending.lower() in ("sum", "avr") or ending in ("min", "max", "Min", "Max"):
        return f"{base.upper()}_{ending.lower()}"
    return name.upper()


def listed_spellings(lists: Iterable[Iterable[str]]) -> dict[str, str]:
    """Return the names in some lists of counters, without channels, by their lower-case form."""
    return {name.lower(): name for names in lists for name in map(base_name, names)}


def base_name(name: str) -> str:
    """Return X for the channel X[i], and any other name unchanged."""
    return name.partition("[")[0]


def group_channels(names: Iterable[str]) -> dict[CounterKey, list[str]]:
    """Group the channels of each counter in ascending order. Any other name is a group of one."""
    groups: dict[CounterKey, list[str]] = {}
    channels: dict[str, dict[int, str]] = {}
    for name in names:
        if match := CHANNEL_NAME.fullmatch(name):
            channels.setdefault(match[1], {})[int(match[2])] = name
        else:
            groups[CounterKey(name)] = [name]
    for counter, own in channels.items():
        groups[CounterKey(counter, tuple(sorted(own)))] = [own[index] for index in sorted(own)]
    return groups


def is_counter_like(name: str) -> bool:
    base = base_name(name)
    rule = by_convention(base)
    return block_of(rule[0] if rule else base) is not None or base.lower() in _catalogue_names()
