"""Format a comparison or a history for the terminal, or a comparison as Markdown."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import polars as pl

from roclake.analyze.comparison.measures import CALLS, DURATION, TOTAL
from roclake.analyze.comparison.pairing import SEPARATOR, SIDES
from roclake.kernel_labels import kernel_labels
from roclake.report.display_units import DisplayUnits
from roclake.report.qualifiers import TEXT_QUALIFIERS, text_symbol
from roclake.report.tables import aligned, column_widths
from roclake.report.wrapping import wrap
from roclake.text import clipped, counted, listing, printable
from roclake.units import find_unit, format_number

_MAX_KERNELS, _MAX_FAILED = 10, 30
_MARKDOWN_LABEL_WIDTH = 60
_HEADER = ["metric", "base", "±", "new", "±", "change", "noise", "gate"]
_RIGHT_ALIGNED = [False, True, True, True, True, True, False, False]
_SEE_CSV = "--format csv lists them all"

_Row = dict[str, Any]


class Comparison:
    """Lays out the rows of `compare_runs`. The text and Markdown forms have the same content."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self._rows = rows
        self._kernels: dict[str, dict[str, list[_Row]]] = {"paired": {}, "added": {}, "removed": {}}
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
        first = notes[0] if notes else _split_notes(rows["note"][0] if rows.height else None)
        self._common_notes = [note for note in first if all(note in each for each in notes)]
        self._runs = {side: run for side in SIDES for run in rows[f"{side}_run_id"].head(1)}

    def text(self, width: int) -> str:
        labels = self._labels(width - 30)
        lines = [f"{side:<4}  {clipped(run, width - 6)}" for side, run in self._runs.items()]
        lines.append(self._counts())
        if self._shown:
            header, *body = self._aligned(width)
            lines += ["", header]
            cells = iter(body)
            for name, rows in self._shown.items():
                lines.append(f"{labels[name]}  ({self._calls(name)})")
                lines += [next(cells) for _ in rows]
                for note in self._kernel_notes(name):
                    lines += wrap(f"note: {note}", width, "  ")
            if self._hidden:
                lines.append(f"and {counted(self._hidden, 'more kernel')}: {_SEE_CSV}")
        for kind, entries, more in self._unpaired():
            lines += ["", f"{kind}:", *(f"  {labels[name]}  ({what})" for name, what in entries)]
            lines += [f"  and {more:,} more: {_SEE_CSV}"] * bool(more)
        notes = [f"note: {note}" for note in self._common_notes]
        for block in (notes, self._legend(), self._gates()):
            lines += [""] * bool(block) + [part for line in block for part in wrap(line, width)]
        return "\n".join(lines)

    def markdown(self, warnings: Sequence[str]) -> str:
        labels = {name: _code(label) for name, label in self._labels(_MARKDOWN_LABEL_WIDTH).items()}
        title = " → ".join(map(_code, self._runs.values()))
        gates = (re.sub("^- FAILED", "- **FAILED**", f"- {_escaped(g)}") for g in self._gates())
        blocks = [f"### Kernels: {title or 'none'}", "\n".join(gates), self._counts() + "."]
        table = []
        for name, rows in self._shown.items():
            for index, (metric, *values, gate) in enumerate(map(_cells, rows)):
                kernel = "" if index else f"{labels[name]} ({self._calls(name)})"
                gate = gate.replace("FAIL", "**FAIL**")
                table.append([kernel, _code(metric), *map(_escaped, values), gate])
        if table:
            rule = ["---:" if right else "---" for right in (False, *_RIGHT_ALIGNED)]
            lines = (["kernel", *_HEADER], rule, *table)
            # In a Markdown table, a vertical bar ends the cell even inside a code span.
            escaped = ([re.sub(r"(\\?)\|", _escape_bar, cell) for cell in line] for line in lines)
            blocks.append("\n".join(f"| {' | '.join(line)} |" for line in escaped))
        blocks += [f"And {counted(self._hidden, 'more kernel')}."] * bool(self._hidden)
        for kind, entries, more in self._unpaired():
            items = [f"- {labels[name]} ({what})" for name, what in entries]
            items += [f"- and {more:,} more"] * bool(more)
            blocks += [f"**{kind.title()}**", "\n".join(items)]
        notes = [f"- {_escaped(note)}" for note in (*self._common_notes, *warnings[:_MAX_KERNELS])]
        for name in self._shown:
            notes += [f"- {labels[name]}: {_escaped(note)}" for note in self._kernel_notes(name)]
        blocks += ["**Notes**", "\n".join(notes)] * bool(notes)
        return "\n\n".join(filter(None, [*blocks, " ".join(map(_escaped, self._legend()))]))

    def _labels(self, width: int) -> dict[str, str]:
        names = list(self._shown)
        names += [name for _, entries, _ in self._unpaired() for name, _ in entries]
        labels = kernel_labels(map(printable, names), width)
        return {name: labels[printable(name)] for name in names}

    def _counts(self) -> str:
        paired, added, removed = map(len, self._kernels.values())
        return f"{counted(paired, 'kernel')} in both runs, {added:,} added, {removed:,} removed"

    def _calls(self, name: str) -> str:
        (row,) = (row for row in self._kernels["paired"][name] if row["metric"] == CALLS)
        return f"{row['base']:,.0f} → " * bool(row["difference"]) + counted(int(row["new"]), "call")

    def _aligned(self, width: int) -> list[str]:
        columns = len(_HEADER) - self._rows["gate"].is_null().all()
        rows = [_cells(row)[:columns] for each in self._shown.values() for row in each]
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
        lines = _legend({row[f"{side}_basis"] for row in rows for side in SIDES}) if rows else []
        if any(_noise(row) == "unknown" for row in rows):
            lines.append("The noise is unknown where it cannot be estimated, as with one dispatch.")
        return lines

    def _gates(self) -> list[str]:
        """Return a line for each gate and outcome. Failures come last, at the end of a CI log."""
        gated = self._rows.drop_nulls("gate").sort(~pl.col("gate_passed"), maintain_order=True)
        failed = set(gated.filter(~pl.col("gate_passed"))["metric"])
        outcomes = Counter(gated.select("metric", "gate", "gate_passed", "gate_reason").iter_rows())
        lines = []
        for (metric, gate, passed, reason), count in outcomes.items():
            if not passed or metric not in failed:
                where = f" for {counted(count, 'kernel')}" * bool(self._shown)
                why = reason.replace(SEPARATOR, "; ")
                lines.append(f"{'passed' if passed else 'FAILED'} {gate}{where}: {why}")
        return lines


def history_text(rows: pl.DataFrame, width: int) -> str:
    described = rows.sort(pl.col("value").is_null()).row(0, named=True)
    name, metric = printable(described["kernel_name"]), clipped(_heading(described), width // 2)
    header = ["stored (UTC)", "value", "±", "dispatches", "change"]
    body = [
        [
            datetime.fromtimestamp(row["created_ns"] // 10**9, UTC).strftime("%Y-%m-%d %H:%M"),
            _value(row["value"], row["unit"], row["basis"]),
            _relative_stddev(row["value"], row["stddev"]),
            f"{row['dispatches']:,}" if row["dispatches"] else "",
            "" if row["change_percent"] is None else _percent(row["change_percent"]),
        ]
        for row in rows.iter_rows(named=True)
    ]
    room = max(12, width - sum(column_widths([header, *body])))
    # Keep the end of a long run id, because its hash distinguishes runs of the same name.
    runs = [r if len(r) <= room else clipped(r, room - 8) + r[-8:] for r in rows["run_id"]]
    body = [[run, *cells] for run, cells in zip(runs, body, strict=True)]
    top, *table = aligned(["run", *header], body, [False] * 2 + [True] * 4).split("\n")
    label = kernel_labels([name], width - len(metric) - 4)[name]
    lines = [printable(f"{metric} of {label}"), "", top]
    for line, notes in zip(table, rows["note"], strict=True):
        lines += [line, *(part for note in _split_notes(notes) for part in wrap(note, width, "  "))]
    legend = [part for line in _legend(set(rows["basis"])) for part in wrap(line, width)]
    return "\n".join([*lines, "", *legend])


def _informative(rows: Sequence[_Row]) -> list[_Row]:
    """Drop ungated rows that add nothing: the call count, and a total that mirrors the mean."""
    has_same_calls = not any(row["metric"] == CALLS and row["difference"] for row in rows)
    counts = {row["metric"]: row["base_dispatches"] for row in rows}
    is_total_redundant = has_same_calls and counts[TOTAL] == counts[DURATION]
    redundant = {CALLS, TOTAL} if is_total_redundant else {CALLS}
    return [row for row in rows if row["gate"] or row["metric"] not in redundant]


def _split_notes(notes: str | None) -> list[str]:
    return notes.split(SEPARATOR) if notes else []


def _notes(rows: Sequence[_Row]) -> list[str]:
    """Return a kernel's notes. A note that applies to only some metrics starts with their names."""
    metrics: dict[str, list[str]] = {}
    for row in rows:
        for note in _split_notes(row["note"]):
            metrics.setdefault(note, []).append(row["metric"])
    return [
        note if len(names) == len(rows) else f"{listing(names)}: {note}"
        for note, names in metrics.items()
    ]


def _heading(row: _Row) -> str:
    """Return the metric's name, followed by its unit if the values are printed without one."""
    unit = row["unit"]
    needs_unit = unit and unit != "%" and not find_unit(unit)
    return printable(f"{row['metric']} ({unit})" if needs_unit else row["metric"])


def _cells(row: _Row) -> list[str]:
    cells = [_heading(row)]
    for side in SIDES:
        value = _value(row[side], row["unit"], row[f"{side}_basis"])
        cells += [value, _relative_stddev(row[side], row[f"{side}_stddev"])]
    if row["change_percent"] is not None:
        change = _percent(row["change_percent"])
    else:
        change = {None: "", 0: "none"}.get(row["difference"], "from 0")
    gate = {None: "", True: "pass", False: "FAIL"}[row["gate_passed"]]
    return [*cells, change, _noise(row), gate]


def _value(value: float | None, unit: str | None, basis: str | None) -> str:
    if value is None:
        return "missing "
    if find_unit(unit):
        text = DisplayUnits().text(value, unit)
    else:
        # A single decimal place would print 0.11 % and 0.12 % the same.
        text = (f"{value:.3e}" if abs(value) >= 1e7 else format_number(value)) + "%" * (unit == "%")
    return text + text_symbol(basis)


def _relative_stddev(value: float | None, stddev: float | None) -> str:
    if stddev is None or not value:
        return ""
    percent = 100 * stddev / abs(value)
    return f"{percent:.1f}%" if percent < 9.95 else f"{percent:.0f}%" if percent < 999 else ">999%"


def _percent(change: float) -> str:
    if abs(change) >= 1000:
        return f"{change:+.0f}%" if abs(change) < 1e5 else f"{change:+.0e}%"
    return f"{change:+.1f}%" if change else "none"


def _noise(row: _Row) -> str:
    if not row["difference"]:
        return ""
    return {None: "unknown", True: "beyond", False: "within"}[row["beyond_noise"]]


def _legend(bases: set[str | None]) -> list[str]:
    symbols = (f"{q.symbol} {q.meaning}." for key, q in TEXT_QUALIFIERS.items() if key in bases)
    return ["± is the standard deviation over dispatches, as a share of the value.", *symbols]


def _escape_bar(match: re.Match[str]) -> str:
    """Escape a vertical bar. Renderers disagree about a backslash before one, so add a space."""
    return "\\ \\|" if match[1] else "\\|"


def _code(text: str) -> str:
    """Return a code span, inside which markup, mentions and links have no effect."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * ("`" in text)
    return f"{fence}{padding}{text}{padding}{fence}"


def _escaped(text: str) -> str:
    """Escape Markdown. Only a word joiner, not a backslash, stops @name or #1 becoming a link."""
    escaped = re.sub(r"[\\`*_\[\]<>&~$]", r"\\\g<0>", printable(text).strip())
    return re.sub("[@#]", r"\g<0>&NoBreak;", escaped)
