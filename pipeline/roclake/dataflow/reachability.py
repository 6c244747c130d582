"""Answers in constant time whether one operation must end before another starts."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence


class Reachability:
    """A reachability index that divides the operations into chains, as a vector clock does.

    Each operation stores how many operations of every chain precede it. A finished chain is reused,
    so there are about as many chains as operations that can run concurrently.
    """

    def __init__(self, after: Sequence[Sequence[int]], order: Iterable[int]) -> None:
        """`order` must list each operation after its predecessors."""
        self.chains = chains = [0] * len(after)
        self.positions = positions = [0] * len(after)
        nothing: dict[int, int] = {}
        self._reaches = reaches = [nothing] * len(after)
        lengths: list[int] = []
        for node in order:
            earlier, chain, reach = after[node], -1, nothing
            if earlier and positions[earlier[0]] == lengths[chains[earlier[0]]]:
                chain, reach = chains[earlier[0]], reaches[earlier[0]]
            shared = reach
            for other in earlier:
                if chains[other] != chain and reach.get(chains[other], 0) < positions[other]:
                    if reach is shared:
                        reach = reach.copy()
                    for each, position in reaches[other].items():
                        if reach.get(each, 0) < position:
                            reach[each] = position
                    reach[chains[other]] = positions[other]
            if chain < 0:
                finished = (each for each, position in reach.items() if position == lengths[each])
                if (chain := next(finished, len(lengths))) == len(lengths):
                    lengths.append(0)
            lengths[chain] += 1
            chains[node], positions[node], reaches[node] = chain, lengths[chain], reach

    def precedes(self, first: int, second: int) -> bool:
        return self.positions[first] <= self.reach(second, self.chains[first])

    def reach(self, node: int, chain: int) -> int:
        """Return how many operations of the chain precede this one."""
        if self.chains[node] == chain:
            return self.positions[node] - 1
        return self._reaches[node].get(chain, 0)


class OperationSet:
    """A set of operations that can be queried as a whole."""

    def __init__(self, reachability: Reachability, nodes: Iterable[int]) -> None:
        """`nodes` must list each operation after its predecessors."""
        self.reachability = reachability
        self.by_chain: dict[int, list[int]] = defaultdict(list)
        for node in nodes:
            self.by_chain[reachability.chains[node]].append(node)

    def may_run_between(self, first: int | None, second: int) -> bool:
        """Return whether a member can run after `first` and before `second`. None is the start."""
        own = self.reachability.chains[second]
        return (own in self.by_chain and self._is_between(own, first, second)) or any(
            self._is_between(chain, first, second) for chain in self.by_chain
        )

    def _is_between(self, chain: int, first: int | None, second: int) -> bool:
        reachability, nodes = self.reachability, self.by_chain[chain]
        reach = 0 if first is None else reachability.reach(first, chain)
        position = bisect_right(nodes, reach, key=reachability.positions.__getitem__)
        return position < len(nodes) and not reachability.precedes(second, nodes[position])
