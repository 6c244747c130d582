"""Counters into the fewest passes, with as many groups of them kept together as can be.

Every search is bounded by steps, never by time, so the result is the same everywhere. For a small
request it is the best there is. A set of counters is an int with a bit for each.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

_ROUNDS = 24
_STEPS = 10_000
# Dead ends allowed in placing one block's accumulators, and tries over all such placings.
_DEAD_ENDS = 500
_TRIES = 30_000

_Passes = tuple[int, ...]


@dataclass(frozen=True, order=True)
class Item:
    """One measurement. Two of the same counter never share a pass."""

    block: str
    counter: str
    name: str
    slots: int = 1
    """1 or 2."""


def pack(groups: Sequence[Collection[Item]], capacity: Mapping[str, int]) -> list[list[Item]]:
    """Passes that hold every item. The result does not depend on any order in `groups`."""
    items = sorted({item for group in groups for item in group})
    if not items:
        return []
    rules = _Rules(items, capacity)
    bits = {item: 1 << place for place, item in enumerate(items)}
    weights = Counter(_union(bits[item] for item in group) for group in groups)
    wanted = {g: n for g, n in sorted(weights.items()) if g.bit_count() > 1 and rules.allow(g)}
    passes = rules.completed(_Search(rules, wanted).best())
    return sorted([items[place] for place in _places(each)] for each in passes)


def _union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def _places(members: int) -> Iterator[int]:
    while members:
        lowest = members & -members
        yield lowest.bit_length() - 1
        members ^= lowest


class _Rules:
    """What one pass may hold, and whether some passes still have room for all the rest."""

    def __init__(self, items: Sequence[Item], capacity: Mapping[str, int]) -> None:
        self._items, self._capacity = items, capacity
        self._blocks: dict[str, int] = {}
        variants: dict[str, int] = {}
        for place, item in enumerate(items):
            self._blocks[item.block] = self._blocks.get(item.block, 0) | 1 << place
            variants[item.counter] = variants.get(item.counter, 0) | 1 << place
        self._rivals = [each for each in variants.values() if each.bit_count() > 1]
        self._wide = _union(1 << place for place, item in enumerate(items) if item.slots > 1)
        self._awkward = self._wide | _union(self._rivals)
        self._all = (1 << len(items)) - 1
        self.tries = 0
        self._allowed: dict[int, bool] = {}
        self._placements: dict[tuple[_Passes, int], _Passes | None] = {}

    def cost(self, members: int) -> int:
        extra = sum(self._items[place].slots - 1 for place in _places(members & self._wide))
        return members.bit_count() + extra

    def allow(self, members: int) -> bool:
        if members not in self._allowed:
            self._allowed[members] = all(
                self.cost(members & block) <= self._capacity[name]
                for name, block in self._blocks.items()
            ) and all((members & rivals).bit_count() < 2 for rivals in self._rivals)
        return self._allowed[members]

    def fewest(self) -> int:
        count = 1
        while not self.have_room((0,) * count, self._all):
            count += 1
        return count

    def have_room(self, passes: _Passes, changed: int) -> bool:
        """Only the blocks of the counters in `changed` are looked at."""
        left = self._all & ~_union(passes)
        for name, block in self._blocks.items():
            if block & changed:
                needed = self.cost(left & block) + sum(self.cost(each & block) for each in passes)
                if needed > len(passes) * self._capacity[name]:
                    return False
                # Any other counter fits any free slot, so for those the sum decides.
                awkward = left & block & self._awkward
                if awkward and not self._placed(tuple(each & block for each in passes), awkward):
                    return False
        return True

    def completed(self, passes: _Passes) -> _Passes:
        """Passes that have room, with all the rest added."""
        left = self._all & ~_union(passes)
        for block in self._blocks.values():
            placed = self._placed(tuple(p & block for p in passes), left & block & self._awkward)
            assert placed is not None
            passes = tuple(map(or_, passes, placed))
        filled = list(passes)
        for place in _places(left & ~self._awkward):
            first = next(n for n, each in enumerate(filled) if self.allow(each | 1 << place))
            filled[first] |= 1 << place
        return tuple(filled)

    def _placed(self, passes: _Passes, left: int) -> _Passes | None:
        """The passes of one block with `left` added, where a way is found."""
        if (passes, left) not in self._placements:
            self._placements[passes, left] = self._place(passes, left, set())
        return self._placements[passes, left]

    def _place(self, passes: _Passes, left: int, failed: set[object]) -> _Passes | None:
        if not left:
            return passes
        self.tries += 1
        bit = left & -left
        capacity = self._capacity[self._items[bit.bit_length() - 1].block]
        free = [capacity - self.cost(each) for each in passes]
        if sum(slots // 2 for slots in free) < (left & self._wide).bit_count():
            return None
        # Passes with the same room and the same rivals of what is left are interchangeable.
        contested = _union(rivals for rivals in self._rivals if rivals & left)
        kinds = [(slots, each & contested) for slots, each in zip(free, passes, strict=True)]
        state = (left, *sorted(kinds))
        if state in failed:
            return None
        # An odd slot is of no use to an accumulator, so a plain counter takes one first.
        odd = 0 if bit & self._wide else 1
        for place in sorted(range(len(passes)), key=lambda n: (-(free[n] & odd), -free[n])):
            if len(failed) >= _DEAD_ENDS:
                break
            if self.allow(passes[place] | bit) and (
                found := self._place(_with(passes, place, bit), left ^ bit, failed)
            ):
                return found
        failed.add(state)
        return None


def _with(passes: _Passes, place: int, members: int) -> _Passes:
    return (*passes[:place], passes[place] | members, *passes[place + 1 :])


def _holds(passes: _Passes, group: int) -> bool:
    return any(group & each == group for each in passes)


class _Search:
    """Puts whole groups into passes, never so that the remaining counters lack room."""

    def __init__(self, rules: _Rules, weights: Mapping[int, int]) -> None:
        self._rules, self._weights = rules, weights
        self._empty: _Passes = (0,) * rules.fewest()
        self._best, self._least_lost = self._empty, sum(weights.values())

    def best(self) -> _Passes:
        by_size = sorted(self._weights, key=lambda g: (-self._rules.cost(g), -self._weights[g]))
        for order in (by_size, by_size[::-1]):
            for _ in range(_ROUNDS // 2):
                if not self._least_lost or self._rules.tries > _TRIES:
                    return self._best
                # What found no place goes first next time.
                passes = self._greedy(order)
                order = sorted(order, key=lambda group: _holds(passes, group))
        self._branch(by_size)
        return self._best

    def _greedy(self, order: Sequence[int]) -> _Passes:
        passes = self._empty
        for group in order:
            if not _holds(passes, group):
                passes = next(self._choices(passes, group), passes)
        self._offer(passes)
        return passes

    def _branch(self, order: Sequence[int]) -> None:
        waiting = [(0, 0, self._empty)]
        for _ in range(_STEPS):
            if not waiting or self._rules.tries > _TRIES:
                return
            done, lost, passes = waiting.pop()
            if lost >= self._least_lost:
                continue
            while done < len(order) and _holds(passes, order[done]):
                done += 1
            if done == len(order):
                self._offer(passes)
                continue
            waiting.append((done + 1, lost + self._weights[order[done]], passes))
            choices = list(self._choices(passes, order[done]))
            waiting += ((done + 1, lost, choice) for choice in reversed(choices))

    def _choices(self, passes: _Passes, group: int) -> Iterator[_Passes]:
        """Each way to add a group, those that take the fewest new slots first."""
        fitting = (each for each in dict.fromkeys(passes) if self._rules.allow(each | group))
        for each in sorted(fitting, key=lambda each: self._rules.cost(group & ~each)):
            changed = _with(passes, passes.index(each), group)
            if self._rules.have_room(changed, group):
                yield changed

    def _offer(self, passes: _Passes) -> None:
        lost = sum(weight for group, weight in self._weights.items() if not _holds(passes, group))
        if lost < self._least_lost:
            self._best, self._least_lost = passes, lost
