"""Describes what a plan is made for: an architecture, and the ROCm release that will read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from roclake.agents import Agent
from roclake.collect.live.rocprofv3.slots import (
    CONSERVATIVE,
    ArchFamily,
    find_family,
    has_no_counters,
)
from roclake.collect.live.rocprofv3.value_counts import most_values
from roclake.errors import UsageError, did_you_mean
from roclake.metrics.catalogue import counters_of
from roclake.metrics.definitions.definition import Definition
from roclake.metrics.hardware.naming import BLOCKS
from roclake.rocm.releases import Release, version_numbers
from roclake.text import clipped

_MAX_SLOTS = 64


@dataclass(frozen=True)
class Target:
    arch: str
    release: Release | None = None
    """This is None if no ROCm is installed and none was named."""
    installed: Sequence[Definition] = ()
    """The definitions that came with that release, for all its architectures."""
    gpus: Sequence[Agent] = ()
    """The visible GPUs, which tell how many values a counter has."""
    slots: Mapping[str, int] = field(default_factory=dict)
    """The slots that the user gave for some blocks."""

    def __post_init__(self) -> None:
        if has_no_counters(self.arch):
            raise UsageError(f"rocprofv3 reads no counters on {self.arch}: it starts with gfx9")

    @cached_property
    def family(self) -> ArchFamily:
        return find_family(self._base_arch) or CONSERVATIVE

    @cached_property
    def hardware_counters(self) -> Mapping[str, str] | None:
        return counters_of(self._base_arch)

    @property
    def _base_arch(self) -> str:
        """Return the architecture without its variant: gfx1250 for gfx1250-strict."""
        return self.arch.partition("-")[0]

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        return {each.name: each for each in self.installed if each.applies_to(self.arch)}

    @cached_property
    def readable(self) -> frozenset[str] | None:
        """Return the counters that the release can read here, or None if that is not known."""
        if any(each.expression is None for each in self.installed):
            return frozenset(n for n, each in self.definitions.items() if each.expression is None)
        counters = self.hardware_counters
        if self.release is None or counters is None:
            return None
        version = version_numbers(self.release.name)
        return frozenset(n for n, since in counters.items() if version_numbers(since) <= version)

    @property
    def release_name(self) -> str:
        if self.release and not self.installed:
            return f"ROCm {self.release.name}"
        return "the installed ROCm"

    @property
    def record_limit(self) -> int | None:
        return self.release.record_limit if self.release else None

    @cached_property
    def has_accumulators(self) -> bool:
        formulas = (each.expression or "" for each in self.definitions.values())
        return self.family.has_accumulators or any("accumulate(" in text for text in formulas)

    def has(self, counter: str) -> bool:
        """Return whether the hardware has a counter. An unknown architecture may have any."""
        counters = self.hardware_counters
        return counters is None or counter in counters or counter in (self.readable or ())

    def capacity(self, block: str) -> int:
        return self.slots.get(block) or self.family.slots.get(block, 1)

    def knows_capacity(self, block: str) -> bool:
        return block in self.slots or (
            self.family is not CONSERVATIVE and block in self.family.slots
        )

    def values(self, block: str) -> int:
        """Return how many values one counter of a block gives on a dispatch."""
        return most_values(block, self.arch, self.own_gpus)

    @property
    def own_gpus(self) -> list[Agent]:
        return [gpu for gpu in self.gpus if gpu.arch == self.arch]


def checked_slots(given: Mapping[str, int | str], declared: Sequence[Definition]) -> dict[str, int]:
    """Parse the values of --slots. `declared` may name blocks that roclake does not know."""
    blocks = {*BLOCKS, *CONSERVATIVE.slots, *(each.block for each in declared if each.block)}
    slots = {}
    for name, count in given.items():
        block, text = name.strip().upper(), str(count).strip()
        option = f"--slots {clipped(name)}={clipped(text)}"
        if block not in blocks:
            raise UsageError(f"{option}: there is no such block{did_you_mean(block, blocks)}")
        if not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= _MAX_SLOTS):
            raise UsageError(f"{option}: give a whole number from 1 to {_MAX_SLOTS}")
        slots["SQ" if block == "SQC" else block] = int(text)
    return slots
