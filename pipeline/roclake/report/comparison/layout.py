"""Lay out a comparison for the terminal, or as Markdown."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import polars as pl

from roclake.analyze.comparison.causes import Difference, Explanation
from roclake.analyze.comparison.judgement import SEPARATOR, Row
from roclake.analyze.comparison.measures import CALLS, DURATION, TOTAL
from roclake.analyze.comparison.rows import SIDES
from roclake.analyze.comparison.totals import GPU_TIME, is_total
from roclake.kernel_labels import kernel_labels
from roclake.report.comparison.cells import (
    heading,
    legend,
    percent_text,
    relative_stddev,
    split_notes,
    value_text,
)
from roclake.report.comparison.markdown import code, escaped, markdown_table
from roclake.report.display_units import DisplayUnits
from roclake.report.tables import aligned, column_widths
from roclake.report.wrapping import wrap_each
from roclake.text import clipped, counted, listing, printable

_MAX_KERNELS, _MAX_FAILED = 10, 30
_MARKDOWN_LABEL_WIDTH = 60
_HEADER = ["metric", "base", "±", "new", "±", "change", "noise", "gate"]
_RIGHT_ALIGNED = [False, True, True, True, True, True, False, False]
_WHY_HEADER = ["base", "new", "change"]
_SEE_CSV = "--format csv lists them all"


class Comparison:
    """Lays out the rows of `compare_runs`. The text and Markdown forms have the same content."""

    def __init__(
        self,
        rows: pl.DataFrame,
        baselines: Sequence[str],
        explanations: Mapping[str, Explanation],
    ) -> None:
        self._rows, self._baselines = rows, baselines
        self._explanations = {name: own for name, own in explanations.items() if _has_content(own)}
        self._totals = [
            r
            for r in rows.filter(pl.col("kernel_name").is_null()).to_dicts()
            if is_total(r["metric"]) and r["unit"]
        ]
        self._kernels: dict[str, dict[str, list[Row]]] = {"paired": {}, "added": {}, "removed": {}}
        for row in rows.drop_nulls("kernel_name").iter_rows(named=True):
            kind = self._kernels.get(row["status"], self._kernels["paired"])
            kind.setdefault(row["kernel_name"], []).append(row)
        failed = rows.filter(~pl.col("gate_passed"))["kernel_name"].n_unique()
        limit = min(_MAX_FAILED, max(_MAX_KERNELS, failed))
        paired = list(self._kernels["paired"].items())
        self._shown = {name: _informative(each) for name, each in paired[:limit]}
        self._hidden = len(paired) - len(self._shown)
        # A note that applies to every kernel is shown only once.
        notes = [_notes(each) for each in self._shown.values()]
        first = notes[0] if notes else split_notes(rows["note"][0] if rows.height else None)
        self._common_notes = [note for note in first if all(note in each for each in notes)]
        self._runs = {side: run for side in SIDES for run in rows[f"{side}_run_id"].head(1)}

    def text(self, width: int) -> str:
        labels = self._labels(width - 30)
        lines = [f"{side:<4}  {clipped(run, width - 6)}" for side, run in self._runs.items()]
        lines += [*wrap_each(self._baseline(), width), self._counts()]
        if self._shown or self._totals:
            header, *body = self._aligned(width)
            lines += ["", header]
            cells = iter(body)
            if self._totals:
                lines += ["whole run", *(next(cells) for _ in self._totals)]
                lines += wrap_each(_as_notes(self._total_notes()), width, "  ")
            for name, rows in self._shown.items():
                lines.append(f"{labels[name]}  ({self._calls(name)})")
                lines += [next(cells) for _ in rows]
                lines += wrap_each(_as_notes(self._kernel_notes(name)), width, "  ")
            if self._hidden:
                lines.append(f"and {counted(self._hidden, 'more kernel')}: {_SEE_CSV}")
        for kind, entries, more in self._unpaired():
            lines += ["", f"{kind}:", *(f"  {labels[name]}  ({what})" for name, what in entries)]
            lines += [f"  and {more:,} more: {_SEE_CSV}"] * bool(more)
        for name, explanation in self._explanations.items():
            lines += ["", f"why {labels[name]} is slower:"]
            lines += wrap_each(_verdicts(explanation), width, "  ")
            if differences := _differences(explanation):
                own = [[f"  {clipped(first, width - 40)}", *rest] for first, *rest in differences]
                lines.append(aligned(["", *_WHY_HEADER], own, [False, True, True, True]))
        for block in (_as_notes(self._common_notes), self._legend(), self._gates()):
            lines += [""] * bool(block) + wrap_each(block, width)
        return "\n".join(lines)

    def markdown(self, warnings: Sequence[str]) -> str:
        labels = {name: code(label) for name, label in self._labels(_MARKDOWN_LABEL_WIDTH).items()}
        title = " → ".join(map(code, self._runs.values()))
        gates = (re.sub("^- FAILED", "- **FAILED**", f"- {escaped(g)}") for g in self._gates())
        blocks = [f"### Kernels: {title or 'none'}", "\n".join(gates), self._counts() + "."]
        blocks += map(escaped, self._baseline())
        table = []
        titles = (f"{labels[name]} ({self._calls(name)})" for name in self._shown)
        for first, rows in [
            ("whole run", self._totals),
            *zip(titles, self._shown.values(), strict=True),
        ]:
            for index, (metric, *values, gate) in enumerate(map(_cells, rows)):
                kernel = "" if index else first
                gate = gate.replace("FAIL", "**FAIL**")
                table.append([kernel, code(metric), *map(escaped, values), gate])
        if table:
            blocks.append(markdown_table(["kernel", *_HEADER], [False, *_RIGHT_ALIGNED], table))
        blocks += [f"And {counted(self._hidden, 'more kernel')}."] * bool(self._hidden)
        for kind, entries, more in self._unpaired():
            items = [f"- {labels[name]} ({what})" for name, what in entries]
            items += [f"- and {more:,} more"] * bool(more)
            blocks += [f"**{kind.title()}**", "\n".join(items)]
        for name, explanation in self._explanations.items():
            blocks += [f"**Why {labels[name]} is slower**", *map(escaped, _verdicts(explanation))]
            if own := [
                [code(first), *map(escaped, rest)] for first, *rest in _differences(explanation)
            ]:
                blocks.append(markdown_table(["", *_WHY_HEADER], [False, True, True, True], own))
        notes = [
            f"- {escaped(note)}"
            for note in (*self._common_notes, *self._total_notes(), *warnings[:_MAX_KERNELS])
        ]
        for name in self._shown:
            notes += [f"- {labels[name]}: {escaped(note)}" for note in self._kernel_notes(name)]
        blocks += ["**Notes**", "\n".join(notes)] * bool(notes)
        return "\n\n".join(filter(None, [*blocks, " ".join(map(escaped, self._legend()))]))

    def _labels(self, width: int) -> dict[str, str]:
        names = list({**self._shown, **self._explanations})
        names += [name for _, entries, _ in self._unpaired() for name, _ in entries]
        labels = kernel_labels(map(printable, names), width)
        return {name: labels[printable(name)] for name in names}

    def _counts(self) -> str:
        paired, added, removed = map(len, self._kernels.values())
        is_renamed = pl.col("base_kernel_name") != pl.col("kernel_name")
        renamed = self._rows.filter(is_renamed | pl.col("note").str.contains("paired as a family"))
        also = f" ({renamed['kernel_name'].n_unique():,} under other names)" * bool(renamed.height)
        return (
            f"{counted(paired, 'kernel')} in both runs{also}, {added:,} added, {removed:,} removed"
        )

    def _baseline(self) -> list[str]:
        if len(self._baselines) < 2:
            return []
        count, first = len(self._baselines), self._baselines[0]
        return [
            f"The base is the mean of {count:,} runs from {first} on, and its ± is between them."
        ]

    def _total_notes(self) -> list[str]:
        return [note for note in _notes(self._totals) if note not in self._common_notes]

    def _calls(self, name: str) -> str:
        (row,) = (row for row in self._kernels["paired"][name] if row["metric"] == CALLS)
        return f"{row['base']:,.0f} → " * bool(row["difference"]) + counted(int(row["new"]), "call")

    def _aligned(self, width: int) -> list[str]:
        columns = len(_HEADER) - self._rows["gate"].is_null().all()
        rows = [
            _cells(row)[:columns] for each in (self._totals, *self._shown.values()) for row in each
        ]
        widths = column_widths([_HEADER, *rows])
        room = width - sum(widths[1:]) - 2
        body = [["  " + name if len(name) <= room else "", *rest] for name, *rest in rows]
        table = aligned(["", *_HEADER[1:columns]], body, _RIGHT_ALIGNED[:columns])
        header, *lines = table.split("\n")
        # Metric names often differ only at the end, so a long one gets a line of its own instead of
        # being truncated.
        return [header] + [
            line if len(name) <= room else f"  {clipped(name, width - 2)}\n{line}"
            for (name, *_), line in zip(rows, lines, strict=True)
        ]

    def _kernel_notes(self, name: str) -> list[str]:
        return [note for note in _notes(self._shown[name]) if note not in self._common_notes]

    def _unpaired(self) -> Iterator[tuple[str, list[tuple[str, str]], int]]:
        """Yield the added and then the removed kernels, each with how many more are not shown."""
        for kind, side in (("added", "new"), ("removed", "base")):
            entries = []
            for name, rows in list(self._kernels[kind].items())[:_MAX_KERNELS]:
                values = {row["metric"]: row[side] for row in rows}
                time = f", {DisplayUnits().text(values[TOTAL], 'ns')}" * bool(values[TOTAL])
                entries.append((name, counted(int(values[CALLS]), "call") + time))
            if entries:
                yield kind, entries, len(self._kernels[kind]) - len(entries)

    def _legend(self) -> list[str]:
        rows = [row for each in self._shown.values() for row in each]
        lines = legend({row[f"{side}_basis"] for row in rows for side in SIDES}) if rows else []
        if any(_noise(row) == "unknown" for row in rows):
            lines.append("The noise is unknown where it cannot be estimated, as with one dispatch.")
        if any(row["beyond_noise"] is None and row["difference"] for row in self._totals):
            lines.append("The noise of a total is known only from several runs: see --last.")
        return lines

    def _gates(self) -> list[str]:
        """Return a line for each gate and outcome. Failures come last, at the end of a CI log."""
        gated = self._rows.drop_nulls("gate").sort(~pl.col("gate_passed"), maintain_order=True)
        failed = set(gated.filter(~pl.col("gate_passed"))["metric"])
        has_kernel = pl.col("kernel_name").is_not_null()
        outcomes = Counter(
            gated.select("metric", "gate", "gate_passed", "gate_reason", has_kernel).iter_rows()
        )
        lines = []
        for (metric, gate, passed, reason, of_kernels), count in outcomes.items():
            if not passed or metric not in failed:
                where = f" for {counted(count, 'kernel')}" * of_kernels
                where += " for the GPU time" * metric.endswith(f"({GPU_TIME})")
                why = reason.replace(SEPARATOR, "; ")
                lines.append(f"{'passed' if passed else 'FAILED'} {gate}{where}: {why}")
        return lines


def _as_notes(notes: Sequence[str]) -> list[str]:
    return [f"note: {note}" for note in notes]


def _has_content(explanation: Explanation) -> bool:
    return bool(explanation.metrics or explanation.launch or _verdicts(explanation))


def _verdicts(explanation: Explanation) -> list[str]:
    base, new = (verdict or "unknown" for verdict in explanation.verdicts)
    if base == new:
        return [f"limited by {base} in both runs"] * (base != "unknown")
    return [f"limited by {base} in the base run, and by {new} in the new one"]


def _differences(explanation: Explanation) -> list[list[str]]:
    def cells(each: Difference) -> list[str]:
        if each.unit == "%":
            change = f"{each.new - each.base:+.1f} points"
        else:
            change = (
                percent_text(100 * (each.new - each.base) / abs(each.base))
                if each.base
                else "from 0"
            )
        values = (value_text(value, each.unit, None).strip() for value in (each.base, each.new))
        return [printable(each.name), *values, change]

    return [cells(each) for each in (*explanation.metrics, *explanation.launch)]


def _informative(rows: Sequence[Row]) -> list[Row]:
    """Drop ungated rows that add nothing: the call count, and a total that mirrors the mean."""
    has_same_calls = not any(row["metric"] == CALLS and row["difference"] for row in rows)
    counts = {row["metric"]: row["base_dispatches"] for row in rows}
    is_total_redundant = has_same_calls and counts[TOTAL] == counts[DURATION]
    redundant = {CALLS, TOTAL} if is_total_redundant else {CALLS}
    return [row for row in rows if row["gate"] or row["metric"] not in redundant]


def _notes(rows: Sequence[Row]) -> list[str]:
    """Return a kernel's notes. A note that applies to only some metrics starts with their names."""
    metrics: dict[str, list[str]] = {}
    for row in rows:
        for note in split_notes(row["note"]):
            metrics.setdefault(note, []).append(row["metric"])
    return [
        note if len(names) == len(rows) else f"{listing(names)}: {note}"
        for note, names in metrics.items()
    ]


def _cells(row: Row) -> list[str]:
    cells = [heading(row)]
    for side in SIDES:
        value = value_text(row[side], row["unit"], row[f"{side}_basis"])
        cells += [value, relative_stddev(row[side], row[f"{side}_stddev"])]
    if row["change_percent"] is not None:
        change = percent_text(row["change_percent"])
    else:
        change = {None: "", 0: "none"}.get(row["difference"], "from 0")
    gate = {None: "", True: "pass", False: "FAIL"}[row["gate_passed"]]
    return [*cells, change, _noise(row), gate]


def _noise(row: Row) -> str:
    if not row["difference"]:
        return ""
    return {None: "unknown", True: "beyond", False: "within"}[row["beyond_noise"]]
