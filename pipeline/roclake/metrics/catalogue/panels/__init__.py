"""The rows of rocprof-compute's tables, each with the metric or expression that answers it."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from roclake.agents import rdna_generation
from roclake.metrics.definitions.files import NAME
from roclake.metrics.definitions.yaml_tree import read_documents


@dataclass(frozen=True)
class PanelRow:
    family: str
    """This is CDNA or RDNA."""
    table: str
    """The table's number and title, such as `16.1 vL1D Speed-of-Light`."""
    label: str
    expression: str

    @property
    def names(self) -> list[str]:
        """Return the metrics that the expression uses."""
        return [name.partition("_per_")[0] for name in NAME.findall(self.expression)]


@cache
def panel_rows() -> tuple[PanelRow, ...]:
    return tuple(
        PanelRow(family.upper(), table.text, label.text, expression.text)
        for family in ("cdna", "rdna")
        for tables in read_documents((files(__name__) / f"{family}.yaml").read_bytes(), family)
        for table, rows in tables.pairs()
        for label, expression in rows.pairs()
    )


def find_rows(text: str, arch: str | None, *, partial: bool) -> list[PanelRow]:
    """Return the rows with this label, and those of the table with this number or title.

    Case and punctuation are ignored. With `partial`, a part of a label or title is enough.
    """
    wanted = _plain(text)
    family = arch and ("RDNA" if rdna_generation(arch) else "CDNA")

    def fits(row: PanelRow) -> bool:
        number, _, title = row.table.partition(" ")
        label = _plain(row.label)
        if re.fullmatch(r"[\d.]+", text):
            # A row's own number differs among the GPUs, so it finds its table.
            return f"{number}.".startswith(".".join(text.split(".")[:2]) + ".")
        if partial:
            return wanted in _plain(row.table) + label
        return wanted in (label, _plain(title), _plain(row.table))

    return [row for row in panel_rows() if wanted and family in (None, row.family) and fits(row)]


def _plain(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())
