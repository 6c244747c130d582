"""CLOCK_BOOTTIME, which rocprofv3 uses, and its lead over the clock of the runtime's log."""

import time

_NOISE_NS = 100_000


def boot_ns() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def suspended_ns(known: int = 0) -> int:
    """BOOTTIME less MONOTONIC. It stays `known` unless the host has slept since."""
    readings = [(time.monotonic_ns(), boot_ns(), time.monotonic_ns()) for _ in range(5)]
    before, boot, after = min(readings, key=lambda reading: reading[2] - reading[0])
    lead = boot - (before + after) // 2
    return lead if abs(lead - known) > _NOISE_NS else known
