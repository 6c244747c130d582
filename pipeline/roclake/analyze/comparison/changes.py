"""Work out how a kernel's value changed between two runs, and what else may explain the change."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from roclake.analyze.comparison.dispatches import proportions
from roclake.analyze.comparison.measures import KernelMeasures, Measure
from roclake.text import listing


@dataclass(frozen=True)
class Change:
    difference: float
    percent: float | None
    """The difference as a percentage of the base, or None if the base is 0."""

    @classmethod
    def between(cls, base: float, new: float) -> "Change":
        # Adding the same numbers in another order changes the last bits, which is no real change.
        difference = 0.0 if math.isclose(base, new, rel_tol=1e-12) else new - base
        return cls(difference, 100 * difference / abs(base) if base else None)


def why_incomparable(base: Measure, new: Measure) -> str | None:
    """Return the reason that two values cannot be compared, or None if they can."""
    if names := [n for n, text in base.formulas.items() if new.formulas.get(n, text) != text]:
        return (
            f"the recordings define {listing(names)} differently: give one formula with -m "
            "or --definitions"
        )
    if base.unit != new.unit:
        return f"the units differ: {base.unit or 'none'} and {new.unit or 'none'}"
    return None


def caveats(base: KernelMeasures, new: KernelMeasures) -> Iterator[str]:
    """Yield the differences between two runs, other than the code, that could change a value."""
    if base.archs and new.archs and base.archs != new.archs:
        yield (
            f"the architectures differ: {listing(sorted(base.archs))} and "
            f"{listing(sorted(new.archs))}"
        )
    elif base.models and new.models and base.models != new.models:
        models = (listing(sorted(each.models)) for each in (base, new))
        yield "the GPU models differ: {} and {}".format(*models)
    elif len(base.archs) > 1:
        yield f"pooled over {listing(sorted(base.archs))}"
    before, after = ({s: n for s, n in k.shapes.items() if None not in s} for k in (base, new))
    if before and after and proportions(before) != proportions(after):
        is_same_set = base.shapes.keys() == new.shapes.keys()
        yield "the launch shapes differ" + (" in their proportions" if is_same_set else "")
    is_mixed = {base.timed_with_counters, new.timed_with_counters} == {True, False}
    if base.time_ns and new.time_ns and is_mixed:
        yield "only one run was timed while counters were read, which slows a kernel"
