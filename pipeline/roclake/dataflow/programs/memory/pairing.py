"""Pairs frees with allocations whose address was not recorded, by elimination."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from operator import attrgetter

from roclake.dataflow.programs.memory.address_space import AddressSpace, Buffer, HipAllocation

# Beyond these limits a pairing is hardly ever unique, and the search takes quadratic time.
_MAX_KINDS, _MAX_UNPAIRED = 256, 32
_start, _first_row = attrgetter("start"), attrgetter("first_row")


class FreePairing:
    """Pairs a free with an allocation only if every allocation that fits it is of one kind."""

    def __init__(self, memory: AddressSpace) -> None:
        self.is_impossible = False
        """Whether something was freed that no recorded call can have allocated."""
        self.pairs: list[tuple[Buffer, Buffer]] = []
        self._kinds: dict[tuple[object, ...], list[Buffer]] = defaultdict(list)
        freed = [b for b in memory.buffers if b.free_row is not None and not b.is_address_recorded]
        pending = memory.addressless[::-1]
        unpaired: list[Buffer] = []
        self.frees = sorted(freed, key=lambda each: each.free_row or 0)
        for buffer in self.frees:
            while pending and pending[-1].first_row < buffer.first_row:
                made = _allocation(pending[-1])
                kind = made.bytes, made.space, made.device, made.is_private
                self._kinds[kind].append(pending.pop())
            if len(self._kinds) > _MAX_KINDS or len(unpaired) > _MAX_UNPAIRED:
                break
            unpaired.append(buffer)
            if self._try_pair(buffer):
                unpaired.pop()
                while paired := next(filter(self._try_pair, unpaired), None):
                    unpaired.remove(paired)

    def apply(self, memory: AddressSpace) -> None:
        """Give each paired buffer its allocation, and merge in the ranges that lay inside it."""
        live = (each for each in memory.buffers if each.free_row is None)
        inferred = [each for each in live if not (each.allocation or each.merged_into)]
        by_address = sorted(inferred, key=_start)
        for addressless, buffer in self.pairs:
            allocation = buffer.allocation = _allocation(addressless)
            addressless.merged_into, buffer.space = buffer, allocation.space
            if allocation.bytes is None:
                buffer.is_uncertain = True
                continue
            buffer.stop = _start(buffer) + allocation.bytes
            rows = range(allocation.earliest.row, buffer.free_row or 0)
            addresses = range(_start(buffer), buffer.stop)
            near = _indices_in(by_address, addresses, _start)
            during = _indices_in(inferred, rows, _first_row)
            source, indices = (by_address, near) if len(near) < len(during) else (inferred, during)
            for part in map(source.__getitem__, indices):
                if part.start in addresses and part.first_row in rows and not part.merged_into:
                    if part.first_row > allocation.row and part.stop <= buffer.stop:
                        part.merged_into = buffer
                    else:
                        buffer.is_uncertain = True

    def _try_pair(self, buffer: Buffer) -> bool:
        fitting = [
            kind
            for kind, alike in self._kinds.items()
            if alike[0].first_row < buffer.first_row
            and (alike[0].bytes or buffer.extent) >= buffer.extent
            and (alike[0].space == "pinned" or not buffer.is_freed_as_pinned)
        ]
        self.is_impossible |= not fitting
        if len(fitting) != 1:
            return False
        # Taking the latest of equal allocations leaves those that fit the most other frees.
        equals = self._kinds[fitting[0]]
        index = bisect_left(equals, buffer.first_row, key=_first_row) - 1
        earliest = _allocation(equals[0]).earliest
        for other in reversed(range(index + 1) if index else ()):
            if _allocation(equals[other]).equivalent:
                break
            _allocation(equals[other]).equivalent = earliest
        self.pairs.append((equals.pop(index), buffer))
        if not equals:
            del self._kinds[fitting[0]]
        return True


def _allocation(addressless: Buffer) -> HipAllocation:
    assert addressless.allocation
    return addressless.allocation


def _indices_in(buffers: list[Buffer], span: range, key: Callable[[Buffer], int]) -> range:
    first, stop = (bisect_left(buffers, end, key=key) for end in (span.start, span.stop))
    return range(first, stop)
