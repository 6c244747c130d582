"""Choosing the pass that each input of a metric is taken from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from roclake.metrics import nodes
from roclake.metrics.inventory import Basis, Option

Options = Mapping[nodes.Node, Sequence[Option]]


@dataclass(frozen=True)
class PassOrder:
    ranking: tuple[int, ...]
    """All the passes, best first: the preferred ones, and then the least disturbed."""
    preferred: frozenset[int] = frozenset()
    merged: frozenset[int] = frozenset()
    """The passes that join several executions, which cannot be told apart."""


@dataclass(frozen=True)
class Choice:
    """A source for every input. A dispatch takes the first choice whose inputs it has."""

    sources: Mapping[nodes.Node, Option]
    basis: Basis

    def __hash__(self) -> int:
        return hash((*self.sources.values(), self.basis))

    @property
    def pass_index(self) -> int | None:
        passes = [option.pass_index for option in self.sources.values()]
        return passes[0] if passes and self.basis < Basis.CROSS_PASS else None

    @property
    def in_every_dispatch(self) -> bool:
        return all(option.in_every_dispatch for option in self.sources.values())

    def bind(self, node: nodes.Node) -> nodes.Node:
        return nodes.substitute(node, {need: option.node for need, option in self.sources.items()})


def choose(options: Options, order: PassOrder) -> tuple[Choice, ...]:
    """Return the choices to try in turn, down to the first that serves every dispatch."""
    chosen: list[Choice] = []
    for choice in _candidates(options, order):
        if choice not in chosen:
            chosen.append(choice)
        if choice.in_every_dispatch:
            break
    return tuple(chosen)


def _candidates(options: Options, order: PassOrder) -> Iterator[Choice]:
    """Yield each pass that has every input, and then one choice that mixes passes."""
    offers: dict[int, dict[nodes.Node, Option]] = {index: {} for index in order.ranking}
    for need, listed in options.items():
        for option in listed:
            offers[option.pass_index][need] = option
    whole = [
        (index, _choice(offer, order))
        for index, offer in offers.items()
        if len(offer) == len(options)
    ]
    whole.sort(key=lambda pair: (pair[0] not in order.preferred, pair[1].basis))
    yield from (choice for _, choice in whole)
    if len(options) > 1:
        partial = {index: offer for index, offer in offers.items() if len(offer) < len(options)}
        ranked = [*_covering(partial, order), *offers]
        sources = {
            need: _first_of([offers[i][need] for i in dict.fromkeys(ranked) if need in offers[i]])
            for need in options
        }
        # A rate of mixed passes takes the duration that kernel_summary shows.
        if (duration := nodes.Fact(nodes.DURATION)) in options:
            sources[duration] = _first_of([o[duration] for o in offers.values() if duration in o])
        yield _choice(sources, order)


def _covering(offers: Mapping[int, Mapping[nodes.Node, Option]], order: PassOrder) -> Iterator[int]:
    """Yield passes that each add as many inputs as possible, to keep inputs in one pass."""
    fresh = {index: set(offer) for index, offer in offers.items() if offer}
    while fresh:
        best = max(fresh, key=lambda index: (index in order.preferred, len(fresh[index])))
        yield best
        fresh = {index: left for index, needs in fresh.items() if (left := needs - fresh[best])}


def _first_of(options: Sequence[Option]) -> Option:
    """Combine sources into one that falls back on the next wherever a dispatch lacks it."""
    first, *others = options
    if first.in_every_dispatch or not others:
        return first
    rest = _first_of(others)
    later = rest.node.alternatives if isinstance(rest.node, nodes.FirstOf) else (rest.node,)
    node = nodes.first_of([first.node, *later])
    return Option(first.pass_index, node, Basis.CROSS_PASS, rest.in_every_dispatch)


def _choice(sources: Mapping[nodes.Node, Option], order: PassOrder) -> Choice:
    passes = {option.pass_index for option in sources.values()}
    reads = {
        leaf.counter if isinstance(leaf, nodes.Samples) else nodes.DURATION
        for option in sources.values()
        for leaf in nodes.walk(option.node)
        if isinstance(leaf, nodes.Samples | nodes.Duration)
    }
    is_cross = len(passes) > 1 or (len(reads) > 1 and bool(passes & order.merged))
    bases = [Basis.CROSS_PASS if is_cross else Basis.EXACT, *(o.basis for o in sources.values())]
    return Choice(sources, max(bases))
