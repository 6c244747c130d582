"""Reads CLOCK_BOOTTIME, which rocprofv3 uses, and its offset from the HIP log's clock."""

import time

_NOISE_NS = 100_000


def boot_ns() -> int:
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


def suspended_ns(known: int = 0) -> int:
    """Return BOOTTIME minus MONOTONIC, or `known` if they differ only by measurement noise."""
    readings = [(time.monotonic_ns(), boot_ns(), time.monotonic_ns()) for _ in range(5)]
    before, boot, after = min(readings, key=lambda reading: reading[2] - reading[0])
    offset = boot - (before + after) // 2
    return offset if abs(offset - known) > _NOISE_NS else known
