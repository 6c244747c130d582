"""Whether one operation must end before another starts, answered in constant time."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence


class Ordering:
    """Operations are strung into chains, and each knows how far along every chain it waits.

    A finished chain is used again, so there are about as many as can run side by side.
    """

    def __init__(self, after: Sequence[Sequence[int]], order: Iterable[int]) -> None:
        """`order` has each operation after its predecessors."""
        self.chains = chains = [0] * len(after)
        self.places = places = [0] * len(after)
        nothing: dict[int, int] = {}
        self._reaches = reaches = [nothing] * len(after)
        lengths: list[int] = []
        for node in order:
            earlier, chain, reach = after[node], -1, nothing
            if earlier and places[earlier[0]] == lengths[chains[earlier[0]]]:
                chain, reach = chains[earlier[0]], reaches[earlier[0]]
            shared = reach
            for other in earlier:
                if chains[other] != chain and reach.get(chains[other], 0) < places[other]:
                    if reach is shared:
                        reach = reach.copy()
                    for each, place in reaches[other].items():
                        if reach.get(each, 0) < place:
                            reach[each] = place
                    reach[chains[other]] = places[other]
            if chain < 0:
                finished = (each for each, place in reach.items() if place == lengths[each])
                if (chain := next(finished, len(lengths))) == len(lengths):
                    lengths.append(0)
            lengths[chain] += 1
            chains[node], places[node], reaches[node] = chain, lengths[chain], reach

    def precedes(self, first: int, second: int) -> bool:
        return self.places[first] <= self.reach(second, self.chains[first])

    def reach(self, node: int, chain: int) -> int:
        """How many operations of the chain precede this one."""
        if self.chains[node] == chain:
            return self.places[node] - 1
        return self._reaches[node].get(chain, 0)


class Subset:
    """Some of an ordering's operations, to be asked about together."""

    def __init__(self, ordering: Ordering, nodes: Iterable[int]) -> None:
        """`nodes` has each operation after its predecessors."""
        self._ordering = ordering
        self.by_chain: dict[int, list[int]] = defaultdict(list)
        for node in nodes:
            self.by_chain[ordering.chains[node]].append(node)

    def may_run_between(self, first: int | None, second: int) -> bool:
        """Whether any is neither before `first` nor after `second`. None is the very start."""
        own = self._ordering.chains[second]
        return (own in self.by_chain and self._is_between(own, first, second)) or any(
            self._is_between(chain, first, second) for chain in self.by_chain
        )

    def _is_between(self, chain: int, first: int | None, second: int) -> bool:
        ordering, nodes = self._ordering, self.by_chain[chain]
        reach = 0 if first is None else ordering.reach(first, chain)
        place = bisect_right(nodes, reach, key=ordering.places.__getitem__)
        return place < len(nodes) and not ordering.precedes(second, nodes[place])
