"""Pair the kernels whose names differ between two runs. Tuning puts tile sizes in their names."""

import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from roclake.errors import UsageError
from roclake.kernel_labels import function_name
from roclake.text import clipped, counted, listing

Calls = Mapping[str, int]
"""The number of launches of each kernel of a run."""

CALLS_TOLERANCE = 1.1
_TENSILE = re.compile(r"(?:Custom_)?(Cijk_[A-Za-z]+_[A-Za-z]+_[A-Za-z0-9]+)")


def _without_numbers(name: str) -> str:
    return re.sub(r"\d+", "#", name)


def _base_name(name: str) -> str:
    """Drop the template arguments and the parameters, and parts such as _128x64 or _v2."""
    function = function_name(name)
    return re.sub(r"_[A-Za-z]{0,3}\d+(x\d+)*(?=_|$)", "", function)


def _tensile_problem(name: str) -> str | None:
    """Tensile's names start with the operands' layouts and types, which tuning does not change."""
    return match[1] if (match := _TENSILE.match(name)) else None


# Kernels are paired by each key in turn, from the strictest to the loosest.
_KEYS: Sequence[Callable[[str], str | None]] = (
    _without_numbers,
    function_name,
    _tensile_problem,
    _base_name,
    lambda name: "Cijk_" if _TENSILE.match(name) else None,
)


@dataclass(frozen=True)
class Rename:
    """Kernels of the base run, and those that do their work in the new run."""

    base: tuple[str, ...]
    new: tuple[str, ...]
    is_given: bool = False

    @property
    def is_family(self) -> bool:
        return len(self.base) > 1 or len(self.new) > 1

    @property
    def base_label(self) -> str:
        return _label(self.base)

    @property
    def label(self) -> str:
        return _label(self.new)

    @property
    def note(self) -> str:
        if self.is_family:
            return (
                f"paired as a family: all launches of {counted(len(self.base), 'kernel')} of the "
                f"base run and of {len(self.new):,} of the new one are pooled"
            )
        how = "by --pair" if self.is_given else "as renamed"
        return f"paired {how} with {_differing_part(self.base[0], self.new[0])}"


def _common_prefix(names: Sequence[str]) -> str:
    columns = zip(*names, strict=False)
    return "".join(chars[0] for chars in takewhile(lambda chars: len(set(chars)) == 1, columns))


def _label(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{_common_prefix(names)}* ({len(names)} kernels)"


def _differing_part(name: str, other: str) -> str:
    """Shorten a long name to the part in which it differs from the other."""
    start = max(0, len(_common_prefix([name, other])) - 20) * (len(name) > 60)
    return "…" * bool(start) + clipped(name[start:], 60)


def call_ratio(base: Calls, new: Calls) -> float:
    """Return the median ratio of new to base launches, over the kernels that both runs have."""
    ratios = [new[name] / base[name] for name in base if name in new] or [1]
    middle = (statistics.median_low(ratios), statistics.median_high(ratios))
    return min(middle, key=lambda ratio: max(ratio, 1 / ratio))


def find_renames(base: Calls, new: Calls, given: Sequence[Rename] = ()) -> list[Rename]:
    """Return the given pairs, and those that are unambiguous among the other unpaired kernels."""
    found, ratio = list(given), call_ratio(base, new)
    common = base.keys() & new.keys()
    for key in _KEYS:
        removed = _grouped(base.keys() - common - {n for r in found for n in r.base}, key)
        added = _grouped(new.keys() - common - {n for r in found for n in r.new}, key)
        in_use = set(map(key, common))
        for shared in sorted(removed.keys() & added.keys()):
            rename = Rename(removed[shared], added[shared])
            calls = sum(map(new.__getitem__, rename.new)) / sum(map(base.__getitem__, rename.base))
            does_same_work = 1 / CALLS_TOLERANCE <= calls / ratio <= CALLS_TOLERANCE
            # One template, such as elementwise_kernel, may serve unrelated operations.
            if does_same_work or not (rename.is_family or shared in in_use):
                found.append(rename)
    return found


def _grouped(names: Iterable[str], key: Callable[[str], str | None]) -> dict[str, tuple[str, ...]]:
    groups: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for name in sorted(names):
        if shared := key(name):
            groups[shared] += (name,)
    return groups


def parse_pairs(texts: Iterable[str], base: Calls, new: Calls) -> list[Rename]:
    """Read each OLD=NEW of --pair."""
    pairs = []
    for text in texts:
        # A kernel's name may have an equals sign of its own.
        splits = [
            (text[: m.start()].strip(), text[m.end() :].strip()) for m in re.finditer("=", text)
        ]
        if not (splits := [(old, renamed) for old, renamed in splits if old and renamed]):
            raise UsageError(f"--pair {clipped(text)!r}: write OLD=NEW, with a part of each name")
        matching = (
            each
            for each in splits
            if _matching_names(each[0], base) and _matching_names(each[1], new)
        )
        old, renamed = next(matching, splits[0])
        pairs.append(
            Rename(_pair_side(old, base, new, "base"), _pair_side(renamed, new, base, "new"), True)
        )
    for side in ([n for each in pairs for n in each.base], [n for each in pairs for n in each.new]):
        if twice := [name for name in side if side.count(name) > 1]:
            raise UsageError(f"--pair: {clipped(twice[0])!r} is in two pairs; compare them in turn")
    return pairs


def _matching_names(text: str, names: Collection[str]) -> list[str]:
    if text in names:
        return [text]
    return sorted(name for name in names if text.removesuffix("*") in name)


def _pair_side(text: str, calls: Calls, other: Calls, side: str) -> tuple[str, ...]:
    names = _matching_names(text, calls)
    # A kernel that both runs have is seldom the one that was renamed.
    names = [name for name in names if name not in other] or names
    if len(names) == 1 or (names and text.endswith("*")):
        return tuple(names)
    shown = listing(repr(clipped(name)) for name in names or sorted(calls))
    if names:
        raise UsageError(
            f"--pair: {clipped(text)!r} fits {len(names):,} kernels of the {side} run, so give "
            f"more of one name, or end it in * to pool them: {shown}"
        )
    raise UsageError(f"--pair: the {side} run has no kernel {clipped(text)!r}; it has {shown}")
