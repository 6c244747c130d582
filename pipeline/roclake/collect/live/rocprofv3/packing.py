"""Packs counters into the fewest passes, keeping as many groups in one pass as it can.

Each search is limited by a number of steps and never by time, so the result is the same on every
machine. For a small request it is optimal, unless the profiler's limit on values is reached.
A group is the counters of one metric. A set of counters is an int with one bit for each.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from operator import or_

_GREEDY_ROUNDS = 24
_BRANCH_STEPS = 10_000
# These limit the dead ends in placing one block's accumulators, and the tries over all blocks.
_DEAD_ENDS = 500
_TRIES = 30_000

_Passes = tuple[int, ...]


@dataclass(frozen=True, order=True)
class PackedCounter:
    """A raw counter or an accumulator of one. Two with the same `counter` never share a pass."""

    block: str
    counter: str
    name: str
    slots: int = 1
    """A raw counter takes 1 slot of its block, and an accumulator takes 2."""
    values: int = 1
    """The number of values that it gives on a dispatch."""


def pack(
    groups: Sequence[Collection[PackedCounter]],
    capacity: Mapping[str, int],
    max_values: int | None = None,
) -> list[list[PackedCounter]]:
    """Return passes that hold every counter. The order of `groups` does not affect the result.

    `max_values` limits the values of a pass, over all its blocks. Each counter must fit by itself.
    """
    items = sorted({item for group in groups for item in group})
    if not items:
        return []
    passes = _pack(groups, items, _Constraints(items, capacity))
    if max_values and any(sum(item.values for item in each) > max_values for each in passes):
        return _pack(groups, items, _LimitedValues(items, capacity, max_values))
    return passes


def _pack(
    groups: Sequence[Collection[PackedCounter]],
    items: Sequence[PackedCounter],
    constraints: "_Constraints",
) -> list[list[PackedCounter]]:
    bits = {item: 1 << index for index, item in enumerate(items)}
    weights = Counter(_union(bits[item] for item in group) for group in groups)
    packable = {g: weights[g] for g in sorted(weights) if g.bit_count() > 1 and constraints.fits(g)}
    passes = constraints.fill(_Search(constraints, packable).best())
    return sorted([items[index] for index in _bit_indices(each)] for each in passes if each)


def _union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def _bit_indices(counters: int) -> Iterator[int]:
    while counters:
        lowest = counters & -counters
        yield lowest.bit_length() - 1
        counters ^= lowest


class _Constraints:
    """Decides what fits in one pass, and whether some passes have room for all other counters."""

    def __init__(self, items: Sequence[PackedCounter], capacity: Mapping[str, int]) -> None:
        self._items, self._capacity = items, capacity
        self._blocks: dict[str, int] = defaultdict(int)
        variants: dict[str, int] = defaultdict(int)
        for index, item in enumerate(items):
            self._blocks[item.block] |= 1 << index
            variants[item.counter] |= 1 << index
        self._exclusive = [each for each in variants.values() if each.bit_count() > 1]
        self._two_slot = _union(1 << index for index, item in enumerate(items) if item.slots > 1)
        self._constrained = self._two_slot | _union(self._exclusive)
        self._all = (1 << len(items)) - 1
        self.tries = 0
        self.fits = cache(self._fits)
        self._place_cached = cache(lambda passes, unplaced: self._place(passes, unplaced, set()))

    def cost(self, counters: int) -> int:
        """Return the number of slots that the counters take."""
        return counters.bit_count() + (counters & self._two_slot).bit_count()

    def _fits(self, counters: int) -> bool:
        return all(
            self.cost(counters & block) <= self._capacity[name]
            for name, block in self._blocks.items()
        ) and all((counters & exclusive).bit_count() < 2 for exclusive in self._exclusive)

    def fewest_passes(self) -> int:
        count = 1
        while not self.have_room((0,) * count, self._all):
            count += 1
        return count

    def have_room(self, passes: _Passes, changed: int) -> bool:
        """Return whether the unplaced counters still fit, in the blocks that `changed` uses."""
        unplaced = self._all & ~_union(passes)
        for name, block in self._blocks.items():
            if block & changed:
                in_block = tuple(each & block for each in passes)
                needed = self.cost(unplaced & block) + sum(map(self.cost, in_block))
                if needed > len(passes) * self._capacity[name]:
                    return False
                # An unconstrained counter fits any free slot, so the total above decides for it.
                constrained = unplaced & block & self._constrained
                if constrained and not self._place_cached(in_block, constrained):
                    return False
        return True

    def fill(self, passes: _Passes) -> _Passes:
        """Return the passes with every unplaced counter added. They must have room."""
        unplaced = self._all & ~_union(passes)
        for block in self._blocks.values():
            in_block = tuple(each & block for each in passes)
            placed = self._place_cached(in_block, unplaced & block & self._constrained)
            assert placed is not None
            passes = tuple(map(or_, passes, placed))
        filled = list(passes)
        for index in _bit_indices(unplaced & ~self._constrained):
            first = next(n for n, each in enumerate(filled) if self.fits(each | 1 << index))
            filled[first] |= 1 << index
        return tuple(filled)

    def _place(self, passes: _Passes, unplaced: int, failed: set[object]) -> _Passes | None:
        """Return one block's passes with `unplaced` added, or None if no placement is found."""
        if not unplaced:
            return passes
        self.tries += 1
        bit = unplaced & -unplaced
        capacity = self._capacity[self._items[bit.bit_length() - 1].block]
        free = [capacity - self.cost(each) for each in passes]
        if sum(slots // 2 for slots in free) < (unplaced & self._two_slot).bit_count():
            return None
        # Passes with the same free slots and the same conflicting counters are interchangeable.
        conflicting = _union(exclusive for exclusive in self._exclusive if exclusive & unplaced)
        kinds = [(slots, each & conflicting) for slots, each in zip(free, passes, strict=True)]
        state = (unplaced, *sorted(kinds))
        if state in failed:
            return None
        # An accumulator cannot use a single spare slot, so raw counters fill those first.
        odd = 0 if bit & self._two_slot else 1
        for index in sorted(range(len(passes)), key=lambda n: (-(free[n] & odd), -free[n])):
            if len(failed) >= _DEAD_ENDS:
                break
            if self.fits(passes[index] | bit) and (
                found := self._place(_add_to_pass(passes, index, bit), unplaced ^ bit, failed)
            ):
                return found
        failed.add(state)
        return None


class _LimitedValues(_Constraints):
    """Also limits the values of a pass. That ties the blocks together, so placing is heuristic."""

    def __init__(
        self, items: Sequence[PackedCounter], capacity: Mapping[str, int], max_values: int
    ) -> None:
        super().__init__(items, capacity)
        self._max_values = max_values
        self._largest_first = sorted(
            range(len(items)), key=lambda n: (-items[n].values, -items[n].slots)
        )
        self._values = cache(lambda counters: sum(items[n].values for n in _bit_indices(counters)))

    def _fits(self, counters: int) -> bool:
        return self._values(counters) <= self._max_values and super()._fits(counters)

    def have_room(self, passes: _Passes, changed: int) -> bool:
        return self._filled(passes) is not None

    def fill(self, passes: _Passes) -> _Passes:
        filled = self._filled(passes)
        assert filled is not None
        return filled

    def _filled(self, passes: _Passes) -> _Passes | None:
        unplaced = self._all & ~_union(passes)
        if sum(map(self._values, (unplaced, *passes))) > len(passes) * self._max_values:
            return None
        self.tries += 1 + unplaced.bit_count() // 2
        return self._put(passes, unplaced, spread=False) or self._put(passes, unplaced, spread=True)

    def _put(self, passes: _Passes, unplaced: int, *, spread: bool) -> _Passes | None:
        """Put each counter in the fullest pass that has room, or with `spread` in the emptiest."""
        filled, used = list(passes), [self._values(each) for each in passes]
        for index in (n for n in self._largest_first if unplaced >> n & 1):
            item, bit = self._items[index], 1 << index
            block, room = self._blocks[item.block], self._max_values - item.values
            for number in sorted(range(len(passes)), key=used.__getitem__, reverse=not spread):
                if used[number] <= room and self.fits(filled[number] & block | bit):
                    filled[number] |= bit
                    used[number] += item.values
                    break
            else:
                return None
        return tuple(filled)


def _add_to_pass(passes: _Passes, index: int, counters: int) -> _Passes:
    return (*passes[:index], passes[index] | counters, *passes[index + 1 :])


def _is_in_one_pass(passes: _Passes, group: int) -> bool:
    return any(group & each == group for each in passes)


class _Search:
    """Adds whole groups to passes, always leaving room for the remaining counters."""

    def __init__(self, constraints: _Constraints, weights: Mapping[int, int]) -> None:
        self._constraints, self._weights = constraints, weights
        self._empty: _Passes = (0,) * constraints.fewest_passes()
        self._best, self._best_split_weight = self._empty, sum(weights.values())

    def best(self) -> _Passes:
        """Return the best passes found: those that split the fewest groups, counted by weight."""
        cost, weights = self._constraints.cost, self._weights
        by_size = sorted(weights, key=lambda group: (-cost(group), -weights[group]))
        for order in (by_size, by_size[::-1]):
            for _ in range(_GREEDY_ROUNDS // 2):
                if not self._best_split_weight or self._constraints.tries > _TRIES:
                    return self._best
                # Groups that did not fit go first in the next round.
                passes = self._greedy(order)
                order = sorted(order, key=lambda group: _is_in_one_pass(passes, group))
        self._branch_and_bound(by_size)
        return self._best

    def _greedy(self, order: Sequence[int]) -> _Passes:
        passes = self._empty
        for group in order:
            if not _is_in_one_pass(passes, group):
                passes = next(self._choices(passes, group), passes)
        self._keep_if_best(passes)
        return passes

    def _branch_and_bound(self, order: Sequence[int]) -> None:
        stack = [(0, 0, self._empty)]
        for _ in range(_BRANCH_STEPS):
            if not stack or self._constraints.tries > _TRIES:
                return
            done, split_weight, passes = stack.pop()
            if split_weight >= self._best_split_weight:
                continue
            while done < len(order) and _is_in_one_pass(passes, order[done]):
                done += 1
            if done == len(order):
                self._keep_if_best(passes)
                continue
            stack.append((done + 1, split_weight + self._weights[order[done]], passes))
            choices = list(self._choices(passes, order[done]))
            stack += ((done + 1, split_weight, choice) for choice in reversed(choices))

    def _choices(self, passes: _Passes, group: int) -> Iterator[_Passes]:
        """Yield each way to add a group, starting with those that take the fewest new slots."""
        fitting = (each for each in dict.fromkeys(passes) if self._constraints.fits(each | group))
        for each in sorted(fitting, key=lambda each: self._constraints.cost(group & ~each)):
            changed = _add_to_pass(passes, passes.index(each), group)
            if self._constraints.have_room(changed, group):
                yield changed

    def _keep_if_best(self, passes: _Passes) -> None:
        split_weight = sum(n for g, n in self._weights.items() if not _is_in_one_pass(passes, g))
        if split_weight < self._best_split_weight:
            self._best, self._best_split_weight = passes, split_weight
