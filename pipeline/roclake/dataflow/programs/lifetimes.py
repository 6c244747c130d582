"""Buffers that are kept too long, and the most memory that is held at once."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from roclake.dataflow.programs.elimination import Elimination
from roclake.dataflow.programs.faults import Fault, Rule, Touch
from roclake.dataflow.programs.hazards import Order
from roclake.dataflow.programs.memory import Buffer, Memory
from roclake.dataflow.programs.schedule import NO_NODE, Schedule

LEAST_IDLE_NS, LEAST_IDLE_BYTES = 10**9, 2**20


def never_freed(memory: Memory, elimination: Elimination, calls: pl.DataFrame) -> Iterator[Fault]:
    if memory.has_unknown_frees:
        return
    unpaired = len(elimination.frees) - len(elimination.pairs)
    left, functions = 0, calls["function"]
    for buffer in memory.buffers:
        made = buffer.allocation
        if not made or buffer.merged_into or buffer.free_row is not None or buffer.is_doubtful:
            continue
        if not made.has_succeeded or "Register" in functions[made.row]:
            continue
        if buffer.is_placed or not unpaired:
            yield Fault(Rule.NEVER_FREED, buffer, None if made.twin else made.row)
        else:
            left += 1
    if left > unpaired:
        yield Fault(Rule.NEVER_FREED, None, None, amount=left - unpaired)


def may_be_held_idle(buffer: Buffer, calls: pl.DataFrame) -> bool:
    if not buffer.allocation or buffer.free_row is None or (buffer.bytes or 0) < LEAST_IDLE_BYTES:
        return False
    made, freed = calls["end_ns"][buffer.allocation.row], calls["start_ns"][buffer.free_row]
    return made is not None and freed is not None and bool(freed - made >= LEAST_IDLE_NS)


def held_idle(
    buffer: Buffer, touches: list[Touch], order: Order, schedule: Schedule, calls: pl.DataFrame
) -> Iterator[Fault]:
    """Idle from the first sure wait for all that may use it. `order` has the sure edges alone."""
    assert buffer.allocation and buffer.free_row is not None
    ordering, free = order.ordering, calls.row(buffer.free_row, named=True)
    latest = {ordering.chains[each.control]: each.control for each in touches if each.act != "free"}
    users = list(latest.values())
    for nodes in order.anything.by_chain.values():
        if place := bisect_left(nodes, buffer.free_node):
            users.append(nodes[place - 1])
    made = (buffer.allocation.twin or buffer.allocation).node
    users = [node for node in users if made == NO_NODE or not ordering.precedes(node, made)]
    # Where equal allocations cannot be told apart, each bound takes the less favourable.
    born = calls["end_ns"][(buffer.allocation.twin or buffer.allocation).row]
    idle_since = calls["end_ns"][buffer.first_row] if buffer.allocation.twin else born
    if born is None or idle_since is None:
        return
    if users:
        waits = schedule.waits[free["thread_id"]]
        place = bisect_left(
            waits, True, key=lambda wait: all(ordering.precedes(node, wait[0]) for node in users)
        )
        if place == len(waits):
            return
        idle_since = max(idle_since, waits[place][1])
    idle = free["start_ns"] - idle_since
    if idle >= LEAST_IDLE_NS and 2 * idle >= free["start_ns"] - born:
        yield Fault(Rule.HELD_IDLE, buffer, buffer.free_row, amount=idle)


@dataclass
class _Holding:
    """Bounds on the bytes that are held of one kind of memory."""

    allocations: int = 0
    least: int = 0
    most: int = 0
    least_peak: int = 0
    most_peak: int = 0
    largest_unplaced: int = 0
    are_sizes_known: bool = True

    def change(self, least: int, most: int) -> None:
        self.least, self.most = max(0, self.least + least), self.most + most
        self.least_peak = max(self.least_peak, self.least)
        self.most_peak = max(self.most_peak, self.most)


def peaks(memory: Memory, is_whole: bool) -> list[dict[str, Any]]:
    """A free that has no known allocation may be of the largest, or of just the bytes seen."""
    buffers = [each for each in memory.buffers if not each.merged_into]
    events = [(each.allocation.row, 1, each) for each in buffers if each.allocation]
    events += [(each.free_row, -1, each) for each in buffers if each.free_row is not None]
    holdings: dict[tuple[str, int | None], _Holding] = {}
    unplaced_kinds: dict[tuple[str, int | None], None] = {}
    for _, sign, buffer in sorted(events, key=lambda event: event[0]):
        if made := buffer.allocation:
            kind = made.space, made.device if made.space == "device" else None
            holding, size = holdings.setdefault(kind, _Holding()), made.bytes or 0
            has_succeeded = made.has_succeeded or buffer.free_row is not None
            holding.change(sign * size * has_succeeded, sign * size)
            holding.allocations += sign > 0
            holding.are_sizes_known &= made.bytes is not None
            if not buffer.is_placed:
                holding.largest_unplaced = max(holding.largest_unplaced, size)
                unplaced_kinds[kind] = None
            continue
        kinds = [k for k in unplaced_kinds if k[0] == "pinned" or not buffer.is_freed_as_pinned]
        seen = buffer.extent * (is_whole and len(kinds) == 1)
        for kind in kinds:
            holdings[kind].change(-holdings[kind].largest_unplaced, -seen)
    return [_peak_row(kind, holding, memory) for kind, holding in holdings.items()]


def _peak_row(kind: tuple[str, int | None], holding: _Holding, memory: Memory) -> dict[str, Any]:
    least = None if memory.has_unknown_frees else holding.least_peak
    most = holding.most_peak if holding.are_sizes_known else None
    return {
        "space": kind[0],
        "device": kind[1],
        "allocations": holding.allocations,
        "peak_bytes": most if least == most else None,
        "least_peak_bytes": least,
        "most_peak_bytes": most,
    }
