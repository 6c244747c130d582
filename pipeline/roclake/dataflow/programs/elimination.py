"""Pairing allocations whose address is unknown with frees, where only one pairing is possible."""

from bisect import bisect_left
from collections import defaultdict

from roclake.dataflow.programs.memory import Allocation, Buffer, Memory

# Beyond these, a pairing is hardly ever forced, and looking for one takes quadratic time.
_MOST_KINDS, _MOST_OPEN = 256, 32


class Elimination:
    def __init__(self, memory: Memory) -> None:
        self.is_impossible = False
        """Whether something was freed that no recorded call can have allocated."""
        self.pairs: list[tuple[Buffer, Buffer]] = []
        self._kinds: dict[tuple[object, ...], list[Buffer]] = defaultdict(list)
        freed = [each for each in memory.buffers if each.free_row is not None]
        waiting = memory.unplaced[::-1]
        unsettled: list[Buffer] = []
        self.frees = sorted((e for e in freed if not e.is_placed), key=lambda e: e.free_row or 0)
        for buffer in self.frees:
            while waiting and waiting[-1].first_row < buffer.first_row:
                self._add(waiting.pop())
            if len(self._kinds) > _MOST_KINDS or len(unsettled) > _MOST_OPEN:
                break
            unsettled.append(buffer)
            if self._settle(buffer):
                unsettled.pop()
                while settled := next(filter(self._settle, unsettled), None):
                    unsettled.remove(settled)

    def apply(self, memory: Memory) -> None:
        """Give each freed buffer its allocation, and the stretches that lay inside it."""
        loose = [
            each
            for each in memory.buffers
            if not (each.allocation or each.merged_into) and each.free_row is None
        ]
        by_address = sorted(loose, key=_start)
        for unplaced, buffer in self.pairs:
            allocation = buffer.allocation = _allocation(unplaced)
            unplaced.merged_into, buffer.space = buffer, allocation.space
            if allocation.bytes is None:
                buffer.is_doubtful = True
                continue
            buffer.stop = _start(buffer) + allocation.bytes
            rows = range((allocation.twin or allocation).row, buffer.free_row or 0)
            addresses = range(_start(buffer), buffer.stop)
            near = range(*(bisect_left(by_address, e, key=_start) for e in _ends(addresses)))
            during = range(*(bisect_left(loose, e, key=_first_row) for e in _ends(rows)))
            source, places = (by_address, near) if len(near) < len(during) else (loose, during)
            for part in map(source.__getitem__, places):
                if part.start in addresses and part.first_row in rows and not part.merged_into:
                    if part.first_row > allocation.row and part.stop <= buffer.stop:
                        part.merged_into = buffer
                    else:
                        buffer.is_doubtful = True

    def _add(self, unplaced: Buffer) -> None:
        made = _allocation(unplaced)
        self._kinds[made.bytes, made.space, made.device, made.is_private].append(unplaced)

    def _settle(self, buffer: Buffer) -> bool:
        fitting = [
            kind
            for kind, own in self._kinds.items()
            if own[0].first_row < buffer.first_row
            and (own[0].bytes or buffer.extent) >= buffer.extent
            and (own[0].space == "pinned" or not buffer.is_freed_as_pinned)
        ]
        self.is_impossible |= not fitting
        if len(fitting) != 1:
            return False
        # Taking the latest of equals leaves those that fit the most other frees.
        equals = self._kinds[fitting[0]]
        place = bisect_left(equals, buffer.first_row, key=_first_row) - 1
        earliest = _allocation(equals[0]).twin or _allocation(equals[0])
        for other in reversed(range(place + 1) if place else ()):
            if _allocation(equals[other]).twin:
                break
            _allocation(equals[other]).twin = earliest
        self.pairs.append((equals.pop(place), buffer))
        if not equals:
            del self._kinds[fitting[0]]
        return True


def _allocation(unplaced: Buffer) -> Allocation:
    assert unplaced.allocation
    return unplaced.allocation


def _start(buffer: Buffer) -> int:
    return buffer.start or 0


def _first_row(buffer: Buffer) -> int:
    return buffer.first_row


def _ends(span: range) -> tuple[int, int]:
    return span.start, span.stop
