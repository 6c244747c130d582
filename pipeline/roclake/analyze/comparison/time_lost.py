"""Weigh the gates on time by what a change costs the run."""

from collections.abc import Iterator, Sequence

import polars as pl

from roclake.analyze.categories import COMMUNICATION, categories_of
from roclake.analyze.comparison.changes import Change
from roclake.analyze.comparison.gates import Gate
from roclake.analyze.comparison.judgement import Row, gate_columns
from roclake.analyze.comparison.measures import CALLS, DURATION, TOTAL, KernelMeasures
from roclake.analyze.comparison.pairing import Pairing
from roclake.analyze.comparison.renames import call_ratio
from roclake.text import counted

NEGLIGIBLE_SHARE = 0.005
"""The share of the compared kernels' time below which one kernel's slowdown fails no gate."""
_NEGLIGIBLE_TOGETHER = 0.01


def _calls(kernel: KernelMeasures) -> float:
    return kernel.measures[CALLS].value or 0


class TimeLost:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        before = {name: int(_calls(pair.base)) for name, pair in pairing.pairs.items()}
        after = {name: int(_calls(pair.new)) for name, pair in pairing.pairs.items()}
        self._scale = call_ratio(before, after)
        kernels = [*((n, pair.base) for n, pair in pairing.pairs.items()), *pairing.removed.items()]
        names = pl.Series([*(name for name, _ in kernels), *pairing.added], dtype=pl.String)
        self._categories = categories_of(names, ())
        times = [(name, self._scale * kernel.time_ns) for name, kernel in kernels]
        self._all = sum(time for _, time in times)
        # Communication is mostly waiting, beside which any computation would look negligible.
        self._computing = sum(t for name, t in times if not self.is_communication(name))

    def is_communication(self, name: str) -> bool:
        return self._categories[name] == COMMUNICATION

    def _share(self, name: str, time: float) -> float:
        whole = self._all if self.is_communication(name) else self._computing or self._all
        return time / whole if whole else 1

    def pass_negligible(self, rows: Sequence[Row]) -> None:
        """Let slowdowns pass that cost little each, unless together they cost more."""
        for metric in (DURATION, TOTAL):
            small = []
            for row in rows:
                if (
                    row["metric"] == metric
                    and row.get("gate_passed") is False
                    and row.get("difference", 0) > 0
                ):
                    calls = _calls(self._pairing.pairs[row["kernel_name"]].new)
                    lost = row["difference"] * (calls if metric == DURATION else 1)
                    if (share := self._share(row["kernel_name"], lost)) < NEGLIGIBLE_SHARE:
                        small.append((row, share))
            if sum(share for _, share in small) < _NEGLIGIBLE_TOGETHER:
                for row, _ in small:
                    row["gate_passed"] = True
                    row["gate_reason"] = (
                        f"exceeds the threshold, but costs under {NEGLIGIBLE_SHARE:.1%} of the "
                        "compared kernels' time; --kernel gates one by itself"
                    )

    def unpaired_rows(self, gates: Sequence[Gate]) -> Iterator[Row]:
        """Apply each gate on time to the added kernels, against the work that they replace."""
        added, pairs = self._pairing.added, self._pairing.pairs.values()
        # A new kernel may also take over some launches of one that remains.
        displaced = sum(
            max(0, self._scale - _calls(pair.new) / _calls(pair.base)) * pair.base.time_ns
            for pair in pairs
        )
        before = self._scale * sum(k.time_ns for k in self._pairing.removed.values()) + displaced
        after = sum(kernel.time_ns for kernel in added.values())
        change = Change.between(before, after)
        if change.difference <= 0:
            return
        share = self._share(max(added, key=lambda name: added[name].time_ns), change.difference)
        for metric in (DURATION, TOTAL):
            if not (own := [g for g in gates if g.metric == metric and g.direction > 0]):
                continue
            count = sum(map(_calls, added.values())) if metric == DURATION else 1
            # With nothing to replace, the added time counts as a share of the whole run's.
            percent = (
                max(100 * share, change.percent or 0)
                if before > change.difference / 100
                else 100 * share
            )
            crossed = [
                g for g in own if g.is_crossed(Change(change.difference / count, percent), "ns")
            ]
            reason = (
                f"{counted(len(added), 'added kernel')} with no partner in the base run made the "
                f"compared kernels {100 * share:.2g}% slower; --pair OLD=NEW names a partner"
            )
            is_passed = not crossed or share < NEGLIGIBLE_SHARE
            yield {
                **{"metric": metric, "status": "unpaired", "unit": "ns"},
                **{"base": before, "new": after, "difference": change.difference},
                "change_percent": change.percent,
                **gate_columns(crossed or own, is_passed, reason),
            }
