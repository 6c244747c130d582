"""Measure the kernels of two runs, and pair them: by name, as renamed, or as the user says."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from roclake.analyze.comparison.dispatches import Shape, cold_kernels, warm_launches
from roclake.analyze.comparison.measures import KernelMeasures, Measure, measure
from roclake.analyze.comparison.renames import Calls, Rename, find_renames
from roclake.analyze.comparison.shape_matching import match_shapes, measure_by_shape
from roclake.analyze.plan.compilation import Compiled


@dataclass(frozen=True)
class Side:
    """One run of a comparison, with its selected launches."""

    compiled: Compiled
    launches: pl.DataFrame
    _measured: dict[object, dict[str, KernelMeasures]] = field(default_factory=dict)

    @cached_property
    def calls(self) -> Calls:
        return dict(self.launches.filter("counted")["kernel_name"].value_counts().iter_rows())

    def only(self, names: Iterable[str]) -> "Side":
        return Side(self.compiled, self.launches.filter(pl.col("kernel_name").is_in(list(names))))

    def relabelled(self, keys: Mapping[str, str]) -> pl.DataFrame:
        return self.launches.with_columns(pl.col("kernel_name").replace(keys))

    def measure(self, keys: Mapping[str, str], cold: Collection[str]) -> dict[str, KernelMeasures]:
        """Measure the kernels under these keys. Each baseline run asks again, so it is cached."""
        if (key := (frozenset(keys.items()), frozenset(cold))) not in self._measured:
            self._measured[key] = measure(self.compiled, self.relabelled(keys), cold)
        return self._measured[key]


@dataclass(frozen=True)
class KernelPair:
    base: KernelMeasures
    new: KernelMeasures
    shapes: Sequence[Mapping[Shape, KernelMeasures]]
    is_cold: bool
    rename: Rename | None

    def measures(self, metric: str) -> tuple[Measure, Measure, list[str]]:
        """Return the two values to compare, and notes on how their launches were matched."""
        base, new = self.base.measures[metric], self.new.measures[metric]
        if self.rename:  # Launch shapes of different kernels match only by chance.
            return _with_shapes_pooled(base), _with_shapes_pooled(new), []
        return match_shapes(metric, base, new, self.shapes)


def _with_shapes_pooled(found: Measure) -> Measure:
    values = sorted(value for each in found.samples.values() for value in each)
    return replace(found, samples={(): values} if values else {})


@dataclass(frozen=True)
class Pairing:
    pairs: Mapping[str, KernelPair]
    """The keys are the names in the new run."""
    removed: Mapping[str, KernelMeasures]
    added: Mapping[str, KernelMeasures]


def pair_kernels(baselines: Sequence[Side], new: Side, given: Sequence[Rename]) -> list[Pairing]:
    """Pair each baseline run with the new run. All of them leave out the same cold launches."""
    renames = [
        find_renames(base.calls, new.calls, _applicable_pairs(given, base)) for base in baselines
    ]
    # Both sides of a rename get one key. Its NUL keeps it apart from a kernel that has that name.
    keys = [
        [
            {name: f"\0{r.label}" for r in own for name in getattr(r, side)}
            for side in ("base", "new")
        ]
        for own in renames
    ]
    launches = [base.relabelled(own[0]) for base, own in zip(baselines, keys, strict=True)]
    cold = cold_kernels(new.relabelled(keys[-1][1]), launches)
    pairings = []
    for base, own, (base_keys, new_keys) in zip(baselines, renames, keys, strict=True):
        before, after = base.measure(base_keys, cold), new.measure(new_keys, cold)
        same_name = (
            warm_launches(side.launches.remove(pl.col("kernel_name").is_in(list(renamed))), cold)
            for side, renamed in ((base, base_keys), (new, new_keys))
        )
        shapes = measure_by_shape([base.compiled, new.compiled], list(same_name))
        by_key = {f"\0{each.label}": each for each in own}
        pairs = {
            key.removeprefix("\0"): KernelPair(
                before[key], after[key], shapes.get(key, ()), key in cold, by_key.get(key)
            )
            for key in before
            if key in after
        }
        removed = {name: each for name, each in before.items() if name not in after}
        added = {name: each for name, each in after.items() if name not in before}
        pairings.append(Pairing(pairs, removed, added))
    return pairings


def _applicable_pairs(given: Sequence[Rename], base: Side) -> list[Rename]:
    """An older baseline run may lack a kernel that --pair names."""
    return [each for each in given if all(name in base.calls for name in each.base)]
