"""Pass 5: decide how a run answers each metric on one agent, or why it cannot."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from roclake.metrics.compiler.infer import ShapeError, may_use_recorded, shape_inference
from roclake.metrics.compiler.inventory import Basis, InputSource, Inventory
from roclake.metrics.compiler.passes import Candidates, PassChoice, PassOrder, choose
from roclake.metrics.compiler.resolve import NO_ARCH
from roclake.metrics.compiler.shapes import Unavailable, UnknownTopology
from roclake.metrics.compiler.simplify import Rewrite, is_linear, reduce_all, simplifier
from roclake.metrics.definitions.definition import Definition, Layer, Range
from roclake.metrics.definitions.estimates import uses_estimate
from roclake.metrics.hardware.topology import why_unknown
from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import SCALAR
from roclake.metrics.language.unparse import formula_hash, unparse
from roclake.text import listing

_NO_TOTAL = "it keeps dimensions and has no total: ask for it with -m"


@dataclass(frozen=True)
class Answer:
    """A simplified formula, with the passes that each of its inputs can come from."""

    formula: nodes.Node
    candidates: Candidates = field(compare=False)
    choices: tuple[PassChoice, ...]

    def ranked(self, order: PassOrder) -> "Answer":
        """Return the answer for another ranking of the same passes."""
        if all(len(listed) == 1 for listed in self.candidates.values()):
            return self
        choices = choose(self.candidates, order)
        return self if choices == self.choices else replace(self, choices=choices)

    @property
    def trusted_choices(self) -> tuple[PassChoice, ...]:
        """The choices that kernel values use. They come before the others."""
        return tuple(each for each in self.choices if each.basis is not Basis.IMPOSSIBLE)

    @property
    def uses_recorded(self) -> bool:
        return any(isinstance(n, nodes.Counter) and n.recorded for n in nodes.walk(self.formula))


@dataclass(frozen=True)
class MetricPlan:
    name: str
    resolved: nodes.Node
    definition: Definition | None
    hash: str
    per_dispatch: Answer | None = None
    per_instance: Answer | None = None
    keeps_dimensions: bool = False
    reason: str | None = None
    """This says why the metric is unavailable, or why one of its two answers is missing."""
    to_supply: tuple[str, ...] = ()
    """The parts of the reason that --arch or --property would fix, if no counter is missing."""
    shape_error: ShapeError | None = None

    def ranked(self, order: PassOrder) -> "MetricPlan":
        total, apart = (a and a.ranked(order) for a in (self.per_dispatch, self.per_instance))
        if total is self.per_dispatch and apart is self.per_instance:
            return self
        return replace(self, per_dispatch=total, per_instance=apart)

    @property
    def answer(self) -> Answer | None:
        return self.per_dispatch or self.per_instance

    @cached_property
    def reads(self) -> frozenset[tuple[str, int]]:
        """Each recorded counter that it may read, and `duration_ns`, with the index of the pass."""
        answers = filter(None, (self.per_dispatch, self.per_instance))
        sources = {s.node for answer in answers for own in answer.candidates.values() for s in own}
        return frozenset(
            (leaf.counter if isinstance(leaf, nodes.Samples) else nodes.DURATION, leaf.pass_index)
            for leaf in nodes.walk(*sources)
            if isinstance(leaf, nodes.Samples | nodes.Duration)
        )

    @property
    def has_impossible_inputs(self) -> bool:
        return self.answer is not None and self.answer.choices[-1].basis is Basis.IMPOSSIBLE

    @property
    def is_inline(self) -> bool:
        return self.definition is not None and self.definition.layer is Layer.INLINE

    @cached_property
    def is_constant(self) -> bool:
        """Whether it follows from the GPU's description alone, as a peak rate does."""
        measured = nodes.Counter | nodes.Fact | nodes.Absent
        return not any(isinstance(node, measured) for node in nodes.walk(self.resolved))

    @property
    def range(self) -> Range | None:
        return self.definition.range if self.definition else None


def is_input(node: nodes.Node) -> bool:
    """Return whether a simplified node is an input, which a pass has or lacks as a whole."""
    match node:
        case nodes.Counter() | nodes.Fact(nodes.DURATION):
            return True
        case nodes.Reduce(nodes.Counter(where=()), _, None):
            return True
    return False


class Planner:
    def __init__(self, inventory: Inventory, order: PassOrder) -> None:
        self.inventory, self._order = inventory, order
        self._infer = shape_inference(inventory)
        self._simplify = simplifier(self._formula_or_recorded)
        self._candidates: dict[nodes.Node, list[InputSource]] = {}

    def plan(self, name: str, resolved: nodes.Node, *, instances: bool = False) -> MetricPlan:
        """`instances` also asks for the separate values of a metric that keeps dimensions."""
        definition = resolved.definition if isinstance(resolved, nodes.Named) else None
        plan = MetricPlan(name, resolved, definition, formula_hash(resolved))
        try:
            formula = self._simplify(self._infer(resolved))
        except ShapeError as error:
            return replace(plan, reason=str(error), shape_error=error)
        except Unavailable as refusal:
            return self._refused(plan, refusal)
        plan = replace(plan, keeps_dimensions=formula.shape != SCALAR)
        refusals: list[Unavailable] = []
        best = Basis.ESTIMATED if uses_estimate(resolved, formula) else Basis.EXACT
        if is_linear(formula):
            try:
                plan = replace(plan, per_dispatch=self._answer(reduce_all(formula, "sum"), best))
            except Unavailable as refusal:
                refusals.append(refusal)
        if plan.keeps_dimensions and (instances or not is_linear(formula)):
            try:
                answer = self._answer(formula, best)
            except Unavailable as refusal:
                hint = "" if is_linear(formula) else ", or wrap each counter in reduce(..., sum)"
                refusals.append(type(refusal)(f"{refusal}{hint}"))
            else:
                plan = replace(plan, per_instance=answer if instances else None)
                if not instances:
                    refusals.append(Unavailable(_NO_TOTAL))
        return self._refused(plan, refusals[0]) if refusals else plan

    def _answer(self, formula: nodes.Node, best: Basis = Basis.EXACT) -> Answer:
        """`best` is the strongest basis that the formula itself allows."""
        inputs = nodes.outermost(formula, lambda n: is_input(n) or self.inventory.has_die_sums(n))
        for need in inputs:
            if need not in self._candidates:
                self._candidates[need] = self.inventory.candidates(need)
        candidates = {need: self._candidates[need] for need in inputs}
        counters = [need.operand if isinstance(need, nodes.Reduce) else need for need in inputs]
        for need, counter in zip(inputs, counters, strict=True):
            if counters.count(counter) > 1:
                # The estimate assumes that the dies are even, so it cannot tell how even they are.
                candidates[need] = [o for o in candidates[need] if o.basis is not Basis.ESTIMATED]
                if not candidates[need]:
                    raise Unavailable(
                        f"the total of {unparse(counter)} does not tell how its dies differ: "
                        "collect it per instance (rocprofv3 --output-format json)"
                    )
            if best is not Basis.EXACT:
                candidates[need] = [replace(o, basis=max(o.basis, best)) for o in candidates[need]]
        return Answer(formula, candidates, choose(candidates, self._order))

    def _formula_or_recorded(self, metric: nodes.Named, simplify: Rewrite) -> nodes.Node:
        if not may_use_recorded(metric, self.inventory):
            return simplify(metric.operand)
        try:
            formula = simplify(metric.operand)
            self._answer(reduce_all(formula, "sum"))
        except Unavailable:
            return nodes.Counter(metric.name, recorded=True, shape=metric.shape)
        return formula

    def _refused(self, plan: MetricPlan, refusal: Unavailable) -> MetricPlan:
        """Name everything that a metric lacks, so that one more recording can supply it all."""
        inventory, properties = self.inventory, self.inventory.properties
        can_be_supplied: dict[str, bool] = {}
        unrecorded = []
        for node in nodes.walk(
            plan.resolved,
            stop=lambda n: isinstance(n, nodes.Named) and may_use_recorded(n, inventory),
        ):
            if isinstance(node, nodes.Absent):
                can_be_supplied[node.reason] = node.reason == NO_ARCH
            elif isinstance(node, nodes.Property) and node.name not in properties:
                can_be_supplied[why_unknown(inventory.agent, node.name)] = True
            elif isinstance(node, nodes.Fact) and node.name in inventory.unknown_facts:
                reason = inventory.why_unknown(node.name)
                can_be_supplied[reason] = reason == NO_ARCH
            elif isinstance(node, nodes.Counter) and not inventory.holds(node):
                unrecorded.append(node)
        if unrecorded:
            # A new recording describes the GPU too.
            return replace(plan, reason="; ".join([_not_recorded(unrecorded), *can_be_supplied]))
        reasons = can_be_supplied or {str(refusal): isinstance(refusal, UnknownTopology)}
        to_supply = tuple(reason for reason, can in reasons.items() if can)
        return replace(plan, reason="; ".join(reasons), to_supply=to_supply)


def _not_recorded(counters: list[nodes.Counter]) -> str:
    names = listing([unparse(counter) for counter in counters], 40)
    how = "rocprofv3 --pmc"
    if any(counter.resolution for counter in counters):
        how += ", giving each accumulate(...) a name in a file passed with -E"
    verb, them = ("was", "it") if len(counters) == 1 else ("were", "them")
    return f"{names} {verb} not recorded: collect {them} with {how}"
