"""Finds buffers that are leaked or held too long, and computes peak memory use."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from roclake.dataflow.programs.checks.defects import Defect, DefectKind, MemoryAccess
from roclake.dataflow.programs.effects import is_registration
from roclake.dataflow.programs.memory.address_space import AddressSpace, Buffer
from roclake.dataflow.programs.memory.pairing import FreePairing
from roclake.dataflow.programs.streams.schedule import NO_NODE, Schedule
from roclake.dataflow.reachability import OperationSet

MIN_IDLE_NS, MIN_IDLE_BYTES = 10**9, 2**20


def never_freed(
    memory: AddressSpace, pairing: FreePairing, calls: pl.DataFrame
) -> Iterator[Defect]:
    if memory.has_unknown_frees:
        return
    unpaired = len(pairing.frees) - len(pairing.pairs)
    candidates, functions = 0, calls["function"]
    for buffer in memory.buffers:
        made = buffer.allocation
        if not made or buffer.merged_into or buffer.free_row is not None or buffer.is_uncertain:
            continue
        if not made.has_succeeded or is_registration(functions[made.row]):
            continue
        if buffer.is_address_recorded or not unpaired:
            yield Defect(DefectKind.NEVER_FREED, buffer, None if made.equivalent else made.row)
        else:
            candidates += 1
    if candidates > unpaired:
        yield Defect(DefectKind.NEVER_FREED, None, None, amount=candidates - unpaired)


def may_be_held_idle(buffer: Buffer, calls: pl.DataFrame) -> bool:
    if not buffer.allocation or buffer.free_row is None or (buffer.bytes or 0) < MIN_IDLE_BYTES:
        return False
    made, freed = calls["end_ns"][buffer.allocation.row], calls["start_ns"][buffer.free_row]
    return made is not None and freed is not None and bool(freed - made >= MIN_IDLE_NS)


def held_idle(
    buffer: Buffer,
    accesses: list[MemoryAccess],
    wildcards: OperationSet,
    schedule: Schedule,
    calls: pl.DataFrame,
) -> Iterator[Defect]:
    """Yield a defect if the buffer is freed long after the host has waited for all its users.

    The order behind `wildcards` must have only the definite edges.
    """
    assert buffer.allocation and buffer.free_row is not None
    reachability, free = wildcards.reachability, calls.row(buffer.free_row, named=True)
    nodes = [each.control for each in accesses if each.action != "free"]
    users = list({reachability.chains[node]: node for node in nodes}.values())
    for nodes in wildcards.by_chain.values():
        if index := bisect_left(nodes, buffer.free_node):
            users.append(nodes[index - 1])
    made = buffer.allocation.earliest.node
    users = [node for node in users if made == NO_NODE or not reachability.precedes(node, made)]
    # If equal allocations cannot be told apart, assume the longest life and shortest idle time.
    allocated_ns = calls["end_ns"][buffer.allocation.earliest.row]
    idle_since = calls["end_ns"][buffer.first_row] if buffer.allocation.equivalent else allocated_ns
    if allocated_ns is None or idle_since is None:
        return
    if users:
        waits = schedule.waits[free["thread_id"]]
        index = bisect_left(
            waits, True, key=lambda wait: all(reachability.precedes(n, wait[0]) for n in users)
        )
        if index == len(waits):
            return
        idle_since = max(idle_since, waits[index][1])
    idle = free["start_ns"] - idle_since
    if idle >= MIN_IDLE_NS and 2 * idle >= free["start_ns"] - allocated_ns:
        yield Defect(DefectKind.HELD_IDLE, buffer, buffer.free_row, amount=idle)


@dataclass
class _Usage:
    """Lower and upper bounds on the allocated bytes of one kind of memory."""

    allocations: int = 0
    least: int = 0
    most: int = 0
    least_peak: int = 0
    most_peak: int = 0
    largest_addressless: int = 0
    are_sizes_known: bool = True

    def change(self, least: int, most: int) -> None:
        self.least, self.most = max(0, self.least + least), self.most + most
        self.least_peak = max(self.least_peak, self.least)
        self.most_peak = max(self.most_peak, self.most)


def peaks(memory: AddressSpace, has_all_calls: bool) -> Iterator[dict[str, Any]]:
    """Yield the rows of `memory_summary`.

    A free with no known allocation releases at most the largest candidate, and at least the bytes
    that were accessed. The peak is then known only within bounds.
    """
    buffers = [each for each in memory.buffers if not each.merged_into]
    events = [(each.allocation.row, 1, each) for each in buffers if each.allocation]
    events += [(each.free_row, -1, each) for each in buffers if each.free_row is not None]
    usages: dict[tuple[str, int | None], _Usage] = {}
    addressless_kinds: dict[tuple[str, int | None], None] = {}
    for _, sign, buffer in sorted(events, key=lambda event: event[0]):
        if made := buffer.allocation:
            kind = made.space, made.device if made.space == "device" else None
            usage, size = usages.setdefault(kind, _Usage()), made.bytes or 0
            has_succeeded = made.has_succeeded or buffer.free_row is not None
            usage.change(sign * size * has_succeeded, sign * size)
            usage.allocations += sign > 0
            usage.are_sizes_known &= made.bytes is not None
            if not buffer.is_address_recorded:
                usage.largest_addressless = max(usage.largest_addressless, size)
                addressless_kinds[kind] = None
            continue
        kinds = [k for k in addressless_kinds if k[0] == "pinned" or not buffer.is_freed_as_pinned]
        seen = buffer.extent * (has_all_calls and len(kinds) == 1)
        for kind in kinds:
            usages[kind].change(-usages[kind].largest_addressless, -seen)
    for (space, device), usage in usages.items():
        least = None if memory.has_unknown_frees else usage.least_peak
        most = usage.most_peak if usage.are_sizes_known else None
        yield {
            "space": space,
            "device": device,
            "allocations": usage.allocations,
            "peak_bytes": most if least == most else None,
            "least_peak_bytes": least,
            "most_peak_bytes": most,
        }
