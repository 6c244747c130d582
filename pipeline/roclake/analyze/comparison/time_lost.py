"""Apply the gates on time to the whole run: pass tiny slowdowns, and catch unpaired work."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from roclake.analyze.categories import COMMUNICATION, categories_of
from roclake.analyze.comparison.changes import Change
from roclake.analyze.comparison.gates import Gate
from roclake.analyze.comparison.judgement import Row, gate_columns
from roclake.analyze.comparison.measures import DURATION, TOTAL
from roclake.analyze.comparison.pairing import Pairing
from roclake.analyze.comparison.renames import CALLS_TOLERANCE, call_ratio
from roclake.text import counted

NEGLIGIBLE_SHARE = 0.005
"""The share of the compared kernels' time below which one kernel's slowdown fails no gate."""
_NEGLIGIBLE_SUM_OF_SHARES = 0.01


class _Work(NamedTuple):
    calls: float
    time_ns: float


class TimeLost:
    """Measures changes as shares of the base run's kernel time, scaled to the new run's length."""

    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        same = {name: pair for name, pair in pairing.pairs.items() if not pair.rename}
        before = {name: pair.base.calls for name, pair in (same or pairing.pairs).items()}
        self._scale = call_ratio(before, {n: pairing.pairs[n].new.calls for n in before})
        kernels = [*((n, pair.base) for n, pair in pairing.pairs.items()), *pairing.removed.items()]
        names = pl.Series([*(name for name, _ in kernels), *pairing.added], dtype=pl.String)
        self._categories = categories_of(names, ())
        times = [(name, self._scale * kernel.time_ns) for name, kernel in kernels]
        self._total_ns = sum(time for _, time in times)
        # Communication is mostly waiting, beside which any computation would look negligible.
        self._compute_ns = sum(t for name, t in times if not self.is_communication(name))

    def is_communication(self, name: str) -> bool:
        return self._categories[name] == COMMUNICATION

    def _share(self, name: str, time: float) -> float:
        whole = (
            self._total_ns if self.is_communication(name) else self._compute_ns or self._total_ns
        )
        return time / whole if whole else 1

    def pass_negligible(self, rows: Sequence[Row]) -> None:
        """Mark the gates of negligible slowdowns as passed, unless they add up to too much."""
        for metric in (DURATION, TOTAL):
            small = []
            for row in rows:
                if (
                    row["metric"] == metric
                    and row.get("gate_passed") is False
                    and row.get("difference", 0) > 0
                ):
                    calls = self._pairing.pairs[row["kernel_name"]].new.calls
                    lost = row["difference"] * (calls if metric == DURATION else 1)
                    if (share := self._share(row["kernel_name"], lost)) < NEGLIGIBLE_SHARE:
                        small.append((row, share))
            if sum(share for _, share in small) < _NEGLIGIBLE_SUM_OF_SHARES:
                for row, _ in small:
                    row["gate_passed"] = True
                    row["gate_reason"] = (
                        f"exceeds the threshold, but costs under {NEGLIGIBLE_SHARE:.1%} of the "
                        "compared kernels' time; --kernel gates one by itself"
                    )

    def check_unpaired(
        self, gates: Sequence[Gate], paired: Sequence[Row]
    ) -> tuple[list[Row], list[str]]:
        """Apply the gates on time to the launches that have no partner in the base run.

        Return a row for each gate that fails, and warnings of added time that fails none.
        """
        before, after = self._replaced_work()
        time = sum(each.time_ns for each in after.values())
        largest = max(after, key=lambda name: after[name].time_ns, default=None)
        share = self._share(largest, time - before) if largest else 0
        gates = [gate for gate in gates if gate.metric in (DURATION, TOTAL) and gate.direction > 0]
        if share <= 0:
            has_duration_gate = any(gate.metric == DURATION for gate in gates)
            return [], self._added_launch_warnings(paired) if has_duration_gate else []
        change = Change.between(before, time)
        # With nothing to replace, the added time counts as a share of the whole run's.
        is_replacement = before > change.difference / 100
        percent = max(100 * share, (change.percent or 0) * is_replacement)
        reason = (
            f"launches of {counted(len(after), 'kernel')} that have no partner in the base "
            f"run made the compared kernels {share:.1%} slower; --pair names a partner"
        )
        row = {"status": "unpaired", "unit": "ns", "base": before, "new": time}
        row |= {"difference": change.difference, "change_percent": change.percent}
        failures, warnings = [], []
        for metric, count in ((DURATION, sum(each.calls for each in after.values())), (TOTAL, 1)):
            applied = [gate for gate in gates if gate.metric == metric]
            gated = Change(change.difference / count, percent)
            crossed = [gate for gate in applied if gate.is_crossed(gated, "ns")]
            if crossed and share >= NEGLIGIBLE_SHARE:
                failures.append(row | {"metric": metric} | gate_columns(crossed, False, reason))
            elif applied:
                warnings = [reason]
        return failures, warnings

    def _replaced_work(self) -> tuple[float, dict[str, _Work]]:
        """Return the time of the base run's launches that are gone, and the work that is new."""
        pairing, scale = self._pairing, self._scale
        before = scale * sum(kernel.time_ns for kernel in pairing.removed.values())
        after = {name: _Work(k.calls, k.time_ns) for name, k in pairing.added.items()}
        gained = {}
        for name, pair in pairing.pairs.items():
            ratio = pair.new.calls / pair.base.calls
            if pair.rename and not pair.rename.is_given and ratio > CALLS_TOLERANCE * scale:
                before += scale * pair.base.time_ns
                after[name] = _Work(pair.new.calls, pair.new.time_ns)
            elif ratio > scale:
                time = max(0, pair.new.time_ns - scale * pair.base.time_ns)
                gained[name] = _Work((ratio - scale) * pair.base.calls, time)
            else:  # A new kernel may take over some launches of one that remains.
                before += (scale - ratio) * pair.base.time_ns
        # A kernel that remains may take over the launches of a removed one.
        moved = scale * sum(kernel.calls for kernel in pairing.removed.values())
        if moved and gained:
            part = min(1, moved / sum(each.calls for each in gained.values()))
            after |= {n: _Work(part * w.calls, part * w.time_ns) for n, w in gained.items()}
        return before, after

    def _added_launch_warnings(self, paired: Sequence[Row]) -> list[str]:
        """More launches, or other shapes, may be another workload, so they only get a warning."""
        extra = 0.0
        for row in paired:
            name = row["kernel_name"]
            if (
                row["metric"] == DURATION
                and "difference" in row
                and not self.is_communication(name)
            ):
                pair = self._pairing.pairs[name]
                if pair.base.shapes != pair.new.shapes:
                    growth = pair.new.time_ns - self._scale * pair.base.time_ns
                    extra += growth - row["difference"] * pair.new.calls
        extra -= self._scale * sum(kernel.time_ns for kernel in self._pairing.removed.values())
        if not self._compute_ns or (share := extra / self._compute_ns) < _NEGLIGIBLE_SUM_OF_SHARES:
            return []
        return [
            f"more launches, or other shapes, made the compared kernels {share:.1%} slower, "
            "which only a gate on total_duration or gpu_time fails"
        ]
