"""Choosing the pass that each input of a metric is taken from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from roclake.metrics import nodes
from roclake.metrics.inventory import Basis, InputSource

Candidates = Mapping[nodes.Node, Sequence[InputSource]]


@dataclass(frozen=True)
class PassOrder:
    ranking: tuple[int, ...]
    """All the passes, best first: the preferred ones, and then the least disturbed."""
    preferred: frozenset[int] = frozenset()
    merged: frozenset[int] = frozenset()
    """The passes that join several executions, which cannot be told apart."""


@dataclass(frozen=True)
class PassChoice:
    """A source for every input. A dispatch takes the first choice whose inputs it has."""

    sources: Mapping[nodes.Node, InputSource]
    basis: Basis

    def __hash__(self) -> int:
        return hash((*self.sources.values(), self.basis))

    @property
    def pass_index(self) -> int | None:
        passes = {source.pass_index for source in self.sources.values()}
        return passes.pop() if len(passes) == 1 and self.basis is not Basis.CROSS_PASS else None

    @property
    def in_every_dispatch(self) -> bool:
        return all(source.in_every_dispatch for source in self.sources.values())

    def bind(self, node: nodes.Node) -> nodes.Node:
        return nodes.substitute(node, {need: source.node for need, source in self.sources.items()})


def choose(candidates: Candidates, order: PassOrder) -> tuple[PassChoice, ...]:
    """Return the choices to try in turn, down to the first that serves every dispatch.

    Impossible values come last, so a dispatch takes them only if no pass has better ones.
    """
    chosen = _until_all_are_served(_possible_choices(candidates, order))
    has_impossible = any(each.unchecked for listed in candidates.values() for each in listed)
    if has_impossible and not chosen[-1].in_every_dispatch:
        unchecked = {
            need: [each.unchecked or each for each in listed] for need, listed in candidates.items()
        }
        last = _until_all_are_served(_possible_choices(unchecked, order))
        chosen += [replace(each, basis=Basis.IMPOSSIBLE) for each in last if each not in chosen]
    return tuple(chosen)


def _until_all_are_served(choices: Iterator[PassChoice]) -> list[PassChoice]:
    chosen: list[PassChoice] = []
    for choice in choices:
        if choice not in chosen:
            chosen.append(choice)
        if choice.in_every_dispatch:
            break
    return chosen


def _possible_choices(candidates: Candidates, order: PassOrder) -> Iterator[PassChoice]:
    """Yield each pass that has every input, and then one choice that mixes passes."""
    offers: dict[int, dict[nodes.Node, InputSource]] = {index: {} for index in order.ranking}
    for need, listed in candidates.items():
        for source in listed:
            offers[source.pass_index][need] = source
    whole = [
        (index, _choice(offer, order))
        for index, offer in offers.items()
        if len(offer) == len(candidates)
    ]
    whole.sort(key=lambda pair: (pair[0] not in order.preferred, pair[1].basis))
    yield from (choice for _, choice in whole)
    if len(candidates) > 1:
        partial = {index: offer for index, offer in offers.items() if len(offer) < len(candidates)}
        ranked = [*_covering(partial, order), *offers]
        sources = {
            need: _first_of([offers[i][need] for i in dict.fromkeys(ranked) if need in offers[i]])
            for need in candidates
        }
        # A rate of mixed passes takes the duration that kernel_summary shows.
        if (duration := nodes.Fact(nodes.DURATION)) in candidates:
            sources[duration] = _first_of([o[duration] for o in offers.values() if duration in o])
        yield _choice(sources, order)


def _covering(
    offers: Mapping[int, Mapping[nodes.Node, InputSource]], order: PassOrder
) -> Iterator[int]:
    """Yield passes that each add as many inputs as possible, to keep inputs in one pass."""
    fresh = {index: set(offer) for index, offer in offers.items() if offer}
    while fresh:
        best = max(fresh, key=lambda index: (index in order.preferred, len(fresh[index])))
        yield best
        fresh = {index: left for index, inputs in fresh.items() if (left := inputs - fresh[best])}


def _first_of(candidates: Sequence[InputSource]) -> InputSource:
    """Combine sources into one that falls back on the next wherever a dispatch lacks it."""
    first, *others = candidates
    if first.in_every_dispatch or not others:
        return first
    rest = _first_of(others)
    later = rest.node.alternatives if isinstance(rest.node, nodes.FirstOf) else (rest.node,)
    node = nodes.first_of([first.node, *later])
    return InputSource(first.pass_index, node, Basis.CROSS_PASS, rest.in_every_dispatch)


def _choice(sources: Mapping[nodes.Node, InputSource], order: PassOrder) -> PassChoice:
    passes = {source.pass_index for source in sources.values()}
    reads = {
        leaf.counter if isinstance(leaf, nodes.Samples) else nodes.DURATION
        for source in sources.values()
        for leaf in nodes.walk(source.node)
        if isinstance(leaf, nodes.Samples | nodes.Duration)
    }
    is_cross = len(passes) > 1 or (len(reads) > 1 and bool(passes & order.merged))
    bases = [Basis.CROSS_PASS if is_cross else Basis.EXACT, *(o.basis for o in sources.values())]
    return PassChoice(sources, max(bases))
