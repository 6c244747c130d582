"""Choosing the pass that each input of a metric is taken from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from roclake.metrics.compiler.inventory import Basis, InputSource
from roclake.metrics.language import nodes

Candidates = Mapping[nodes.Node, Sequence[InputSource]]


@dataclass(frozen=True)
class PassOrder:
    ranking: tuple[int, ...]
    """All the passes, best first: the preferred ones, and then the least disturbed."""
    preferred: frozenset[int] = frozenset()
    merged: frozenset[int] = frozenset()
    """The passes that merge several executions, without recording which gave each counter."""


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
    by_pass: dict[int, dict[nodes.Node, InputSource]] = {index: {} for index in order.ranking}
    for need, listed in candidates.items():
        for source in listed:
            by_pass[source.pass_index][need] = source
    whole = [
        (index, _choice(found, order))
        for index, found in by_pass.items()
        if len(found) == len(candidates)
    ]
    whole.sort(key=lambda pair: (pair[0] not in order.preferred, pair[1].basis))
    yield from (choice for _, choice in whole)
    if len(candidates) > 1:
        partial = {index: found for index, found in by_pass.items() if len(found) < len(candidates)}
        ranked = [*_covering(partial, order), *by_pass]
        sources = {
            need: _first_of([by_pass[i][need] for i in dict.fromkeys(ranked) if need in by_pass[i]])
            for need in candidates
        }
        # A rate that mixes passes uses the duration that kernel_summary shows.
        if (duration := nodes.Fact(nodes.DURATION)) in candidates:
            sources[duration] = _first_of([o[duration] for o in by_pass.values() if duration in o])
        yield _choice(sources, order)


def _covering(
    by_pass: Mapping[int, Mapping[nodes.Node, InputSource]], order: PassOrder
) -> Iterator[int]:
    """Yield passes that each add as many inputs as possible, to keep inputs in one pass."""
    uncovered = {index: set(found) for index, found in by_pass.items() if found}
    while uncovered:
        best = max(uncovered, key=lambda index: (index in order.preferred, len(uncovered[index])))
        yield best
        uncovered = {
            index: left for index, inputs in uncovered.items() if (left := inputs - uncovered[best])
        }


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
