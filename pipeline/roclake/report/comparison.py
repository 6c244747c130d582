"""A comparison or a history for people: on a terminal, or as Markdown for a pull request."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import polars as pl

from roclake.analyze.comparison.measures import CALLS, DURATION, TOTAL
from roclake.analyze.comparison.pairing import SEPARATOR, SIDES
from roclake.report.display_units import DisplayUnits
from roclake.report.kernel_labels import kernel_labels
from roclake.report.qualifiers import TEXT_MARKS
from roclake.report.tables import aligned
from roclake.text import clipped, counted, listing, printable
from roclake.units import find_unit, format_number

_MOST_KERNELS, _MOST_FAILED = 10, 30
_MARKDOWN_LABEL = 60
_HEADER = ["metric", "base", "±", "new", "±", "change", "noise", "gate"]
_RIGHT = [False, True, True, True, True, True, False, False]
_REST = "--format csv has them all"

_Row = dict[str, Any]


class Comparison:
    """What both forms say. They differ only in layout, and in how they keep a name as text."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self._rows = rows
        self._kernels: dict[str, dict[str, list[_Row]]] = {"paired": {}, "added": {}, "removed": {}}
        for row in rows.drop_nulls("kernel_name").iter_rows(named=True):
            kind = self._kernels.get(row["status"], self._kernels["paired"])
            kind.setdefault(row["kernel_name"], []).append(row)
        failed = rows.filter(~pl.col("gate_passed"))["kernel_name"].n_unique()
        most = min(_MOST_FAILED, max(_MOST_KERNELS, failed))
        paired = list(self._kernels["paired"].items())
        self._shown = {name: _telling(each) for name, each in paired[:most]}
        self._hidden = len(paired) - len(self._shown)
        # What holds for every kernel is said once.
        notes = [_notes(each) for each in self._shown.values()]
        self._common = [note for note in next(iter(notes), []) if all(note in n for n in notes)]
        if not notes and rows.height:
            self._common = _split(rows["note"][0])

    def text(self, width: int) -> str:
        labels = self._labels(width - 30)
        lines = [f"{side:<4}  {clipped(run, width - 6)}" for side, run in self._runs()]
        lines.append(self._counts())
        if self._shown:
            header, *body = self._aligned(width)
            lines += ["", header]
            cells = iter(body)
            for name, rows in self._shown.items():
                lines.append(f"{labels[name]}  ({self._calls(name)})")
                lines += [next(cells) for _ in rows]
                for note in self._own_notes(name):
                    lines += _wrapped(f"note: {note}", width, "  ")
            lines += [f"and {counted(self._hidden, 'more kernel')}: {_REST}"] * bool(self._hidden)
        for kind, entries, more in self._unpaired():
            lines += ["", f"{kind}:", *(f"  {labels[name]}  ({what})" for name, what in entries)]
            lines += [f"  and {more:,} more: {_REST}"] * bool(more)
        for block in ([f"note: {note}" for note in self._common], self._legend(), self._gates()):
            lines += [""] * bool(block) + [part for line in block for part in _wrapped(line, width)]
        return "\n".join(lines)

    def markdown(self, warnings: Sequence[str]) -> str:
        labels = {name: _code(label) for name, label in self._labels(_MARKDOWN_LABEL).items()}
        title = " → ".join(_code(run) for _, run in self._runs())
        blocks = [f"### Kernels: {title or 'none'}", _bullets(self._gates()), self._counts() + "."]
        table = [
            [
                f"{labels[name]} ({self._calls(name)})" if row is rows[0] else "",
                _code(_heading(row)),
                *map(_plain, _cells(row)[1:-1]),
                _cells(row)[-1].replace("FAIL", "**FAIL**"),
            ]
            for name, rows in self._shown.items()
            for row in rows
        ]
        if table:
            rule = ["---:" if right else "---" for right in (False, *_RIGHT)]
            lines = (["kernel", *_HEADER], rule, *table)
            # In a table, a bar ends the cell even inside a code span.
            escaped = ([re.sub(r"(\\?)\|", _bar, cell) for cell in line] for line in lines)
            blocks.append("\n".join(f"| {' | '.join(line)} |" for line in escaped))
        blocks += [f"And {counted(self._hidden, 'more kernel')}."] * bool(self._hidden)
        for kind, entries, more in self._unpaired():
            items = [f"- {labels[name]} ({what})" for name, what in entries]
            blocks += [
                f"**{kind.title()}**",
                "\n".join(items + [f"- and {more:,} more"] * bool(more)),
            ]
        notes = [f"- {_plain(note)}" for note in (*self._common, *warnings[:_MOST_KERNELS])]
        notes += [f"- {labels[k]}: {_plain(n)}" for k in self._shown for n in self._own_notes(k)]
        blocks += ["**Notes**", "\n".join(notes)] * bool(notes)
        return "\n\n".join(filter(None, [*blocks, " ".join(map(_plain, self._legend()))]))

    def _runs(self) -> list[tuple[str, str]]:
        return [(side, run) for side in SIDES for run in self._rows[f"{side}_run_id"].head(1)]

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
        sizes = [max(map(len, column)) + 2 for column in zip(_HEADER, *rows, strict=False)]
        room = width - sum(sizes[1:]) - 2
        body = [["  " + name if len(name) <= room else "", *rest] for name, *rest in rows]
        header, *lines = aligned(["", *_HEADER[1:columns]], body, _RIGHT[:columns]).split("\n")
        # Metrics' names differ at their ends, so a long one gets a line of its own, uncut.
        return [header] + [
            line if len(name) <= room else f"  {clipped(name, width - 2)}\n{line}"
            for (name, *_), line in zip(rows, lines, strict=True)
        ]

    def _own_notes(self, name: str) -> list[str]:
        return [note for note in _notes(self._shown[name]) if note not in self._common]

    def _unpaired(self) -> Iterator[tuple[str, list[tuple[str, str]], int]]:
        for kind, side in (("added", "new"), ("removed", "base")):
            entries = []
            for name, rows in list(self._kernels[kind].items())[:_MOST_KERNELS]:
                values = {row["metric"]: row[side] for row in rows}
                time = f", {DisplayUnits().text(values[TOTAL], 'ns')}" * bool(values[TOTAL])
                entries.append((name, counted(int(values[CALLS]), "call") + time))
            if entries:
                yield kind, entries, len(self._kernels[kind]) - len(entries)

    def _legend(self) -> list[str]:
        rows = [row for each in self._shown.values() for row in each]
        lines = _legend({row[f"{side}_basis"] for row in rows for side in SIDES}) if rows else []
        if any(_noise(row) == "unknown" for row in rows):
            lines.append("Noise is unknown where a side has no spread, as with a single dispatch.")
        return lines

    def _gates(self) -> list[str]:
        """A line for each gated metric and outcome, failures last, where a log's reader looks."""
        gated = self._rows.drop_nulls("gate").sort(
            "gate_passed", descending=True, maintain_order=True
        )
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
            _spread(row["value"], row["stddev"]),
            f"{row['dispatches']:,}" if row["dispatches"] else "",
            "" if row["change_percent"] is None else _percent(row["change_percent"]),
        ]
        for row in rows.iter_rows(named=True)
    ]
    room = max(12, width - sum(max(map(len, c)) + 2 for c in zip(header, *body, strict=True)))
    # A run's id ends in the hash that tells it from others of its name.
    runs = [r if len(r) <= room else clipped(r, room - 8) + r[-8:] for r in rows["run_id"]]
    top, *table = aligned(
        ["run", *header],
        [[run, *cells] for run, cells in zip(runs, body, strict=True)],
        [False, False, True, True, True, True],
    ).split("\n")
    lines = [
        printable(f"{metric} of {kernel_labels([name], width - len(metric) - 4)[name]}"),
        "",
        top,
    ]
    for line, notes in zip(table, rows["note"], strict=True):
        lines += [line, *(part for note in _split(notes) for part in _wrapped(note, width, "  "))]
    legend = [part for line in _legend(set(rows["basis"])) for part in _wrapped(line, width)]
    return "\n".join([*lines, "", *legend])


def _telling(rows: Sequence[_Row]) -> list[_Row]:
    """With as many calls as before, their count and total only repeat what the mean says."""
    has_same_calls = not any(row["metric"] == CALLS and row["difference"] for row in rows)
    durations = {row["metric"]: row["base_dispatches"] for row in rows}
    idle = {CALLS} | (
        {TOTAL} if has_same_calls and durations[TOTAL] == durations[DURATION] else set()
    )
    return [row for row in rows if row["gate"] or row["metric"] not in idle]


def _split(notes: str | None) -> list[str]:
    return notes.split(SEPARATOR) if notes else []


def _notes(rows: Sequence[_Row]) -> list[str]:
    """A kernel's notes. One that holds for only some metrics names them."""
    metrics: dict[str, list[str]] = {}
    for row in rows:
        for note in _split(row["note"]):
            metrics.setdefault(note, []).append(row["metric"])
    return [
        note if len(names) == len(rows) else f"{listing(names)}: {note}"
        for note, names in metrics.items()
    ]


def _heading(row: _Row) -> str:
    """The metric, with any unit that its values do not carry."""
    unit = row["unit"]
    return printable(
        row["metric"] + f" ({unit})" * bool(unit and unit != "%" and not find_unit(unit))
    )


def _cells(row: _Row) -> list[str]:
    cells = [_heading(row)]
    for side in SIDES:
        value = _value(row[side], row["unit"], row[f"{side}_basis"])
        cells += [value, _spread(row[side], row[f"{side}_stddev"])]
    if row["change_percent"] is not None:
        change = _percent(row["change_percent"])
    else:
        change = {None: "", 0: "none"}.get(row["difference"], "from 0")
    return [
        *cells,
        change,
        _noise(row),
        {None: "", True: "pass", False: "FAIL"}[row["gate_passed"]],
    ]


def _value(value: float | None, unit: str | None, basis: str | None) -> str:
    if value is None:
        return "missing "
    if find_unit(unit):
        text = DisplayUnits().text(value, unit)
    else:
        # One decimal would show 0.11 % and 0.12 % alike.
        text = (f"{value:.3e}" if abs(value) >= 1e7 else format_number(value)) + "%" * (unit == "%")
    return text + (TEXT_MARKS[basis][0] if basis in TEXT_MARKS else " ")


def _spread(value: float | None, stddev: float | None) -> str:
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
    marks = (
        f"{mark} {meaning}." for basis, (mark, meaning) in TEXT_MARKS.items() if basis in bases
    )
    return ["± is the standard deviation over dispatches, as a share of the value.", *marks]


def _wrapped(text: str, width: int, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        width,
        initial_indent=indent,
        subsequent_indent=indent + "  ",
        break_on_hyphens=False,
    )


def _bar(match: re.Match[str]) -> str:
    """Renderers disagree on a backslash before an escaped bar, so a space parts them."""
    return "\\ \\|" if match[1] else "\\|"


def _code(text: str) -> str:
    """A code span, in which no markup, mention or link is live."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * ("`" in text)
    return f"{fence}{padding}{text}{padding}{fence}"


def _plain(text: str) -> str:
    """A word joiner keeps @name and #1 from becoming links, which a backslash does not."""
    escaped = re.sub(r"[\\`*_\[\]<>&~$]", r"\\\g<0>", printable(text).strip())
    return re.sub("[@#]", r"\g<0>&NoBreak;", escaped)


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {_plain(line)}".replace("- FAILED", "- **FAILED**", 1) for line in lines)
