"""rocprof-compute's panel files, and an evaluator of their formulas for one dispatch."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import yaml

from roclake.metrics.catalogue.panels import panel_rows

COUNTER = re.compile(r"(?<![$\w])(?:SQC?|SPI|TA|TD|TC[PC]|CP[CF]|GRBM|GL\dC|GCEA)_\w+")
CHANNEL = "::_1"
# Over one dispatch, a sum or a mean is the value itself.
_FUNCTIONS = {
    **dict.fromkeys(("SUM", "AVG", "TO_INT", "ROUND"), lambda value, *_: value),
    "NOISE_CLAMP": lambda value, _: max(0, value),
    "MAX": max,
}


def counterparts(arch: str) -> dict[tuple[str, str], str]:
    """Return our expression for each table number and label."""
    family = "RDNA" if arch.startswith("gfx1") else "CDNA"
    rows = (row for row in panel_rows() if row.family == family)
    return {(row.table.split()[0], row.label): row.expression for row in rows}


def only_label(arch: str, table: str) -> str:
    """Return our label for a table of channels whose one column has none."""
    (label,) = (label for number, label in counterparts(arch) if number == table)
    return label


def read_panels(folder: Path) -> Iterator[tuple[tuple[str, str], str | None]]:
    """Yield each row's table number and label, and its formula, with rates in GB/s."""
    for file in sorted(folder.glob("*.yaml")):
        panel = yaml.load(file.read_text(), yaml.CSafeLoader)["Panel Config"]
        for table in filter(None, (each.get("metric_table") for each in panel["data source"])):
            number = f"{table['id'] // 100}.{table['id'] % 100}"
            for label, row in (table.get("metric") or {}).items():
                if label == CHANNEL:
                    for key, formula in row.items():
                        own = only_label(folder.name, number) if key == "expr" else None
                        yield (number, own or table["header"][key]), _text(formula)
                elif label != "placeholder_range":
                    formula = _text(row.get("value", row.get("avg", row.get("expr"))))
                    is_bytes = row.get("unit") == "Bytes/s"
                    yield (number, label), f"({formula}) / 1e9" if is_bytes else formula


def _text(formula: object) -> str | None:
    return None if str(formula) == "None" else " ".join(str(formula).split())


def evaluate(formula: str, values: Mapping[str, object], channel: int = 0) -> float:
    code = formula.replace("$", "").replace(CHANNEL, str(channel))
    return eval(code, {"__builtins__": _FUNCTIONS}, values)
