"""The order of the breakdown's sections, and their layout on a terminal."""

from collections.abc import Iterator

from roclake.report.breakdown import communication, gpu_time, operators
from roclake.report.breakdown.section import Section, View
from roclake.report.tables import aligned, column_widths
from roclake.report.wrapping import wrap_each
from roclake.text import clipped

_BRIEF = (
    gpu_time.gpu_time,
    gpu_time.idle_time,
    gpu_time.categories,
    communication.collectives,
    communication.waiting,
    operators.operators,
)
_WHOLE = (*_BRIEF[:-1], operators.steps, operators.operators, operators.tree, operators.gemms)
_MIN_NAME_WIDTH = 24


def sections(view: View, *, brief: bool = False) -> list[Section]:
    """Return the sections that the run has anything for. The brief ones are in its summary."""
    return [section for build in (_BRIEF if brief else _WHOLE) for section in build(view)]


def section_lines(section: Section, width: int) -> Iterator[str]:
    others = sum(column_widths([section.headings, *section.rows])[1:])
    room = max(_MIN_NAME_WIDTH, width - others)
    rows = [[_shortened(name, room), *rest] for name, *rest in section.rows]
    right = [n > 0 and text not in section.text_columns for n, text in enumerate(section.headings)]
    yield aligned(section.headings, rows, right)
    yield from wrap_each(section.notes, width)


def _shortened(name: str, width: int) -> str:
    """Cut the middle, since operators often differ only at the end of their names."""
    if len(name) <= width:
        return name
    end = (width - len(name) + len(name.lstrip())) // 2
    return clipped(name, width - end) + name[-end:]
