"""The panel that says what limits a kernel."""

from collections.abc import Iterator

from roclake.report.findings import UNTESTED_RULES, advice_text, loads_text
from roclake.report.kernel.data import Record
from roclake.report.kernel.values import Values
from roclake.report.kernel.view import VERDICT, Block, Measurement, Panel, Text

_MAX_BRIEF_FINDINGS = 2


def verdict(values: Values, is_brief: bool) -> Iterator[Panel]:
    if not (findings := values.kernel.findings):
        return
    shown = findings[: _MAX_BRIEF_FINDINGS if is_brief else None]
    blocks: list[Block] = []
    for row in shown:
        heading = ("" if row["rank"] == 1 else "Also: ") + _limiter(row)
        blocks.append(Text(heading[0].upper() + heading[1:], "strong"))
        blocks += [Text(text, "detail") for text in (row["evidence"], advice_text(row)) if text]
    if rest := findings[len(shown) :]:
        blocks.append(Text(f"Also: {'; '.join(map(_limiter, rest))}. See --topic verdict."))
    if loads := findings[0]["loads"]:
        blocks.append(Text(loads_text(loads)))
    for command in dict.fromkeys(row["command"] for row in findings if row["command"]):
        blocks += [Text(UNTESTED_RULES), Text(command, "command")]
    yield Panel(VERDICT, "Verdict", blocks, list(map(_measurement, findings)))


def _limiter(row: Record) -> str:
    return str(row["limiter"] or row["rule"])


def _measurement(row: Record) -> Measurement:
    return Measurement(
        VERDICT, _limiter(row), row["speedup"], "x", row["basis"], note=row["evidence"]
    )
