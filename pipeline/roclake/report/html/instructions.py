"""The section of hot instructions. It also has kernels whose launches were not traced."""

from collections.abc import Iterator

import polars as pl

from roclake.kernel_labels import kernel_labels
from roclake.lake.tables.instructions import HOT_INSTRUCTIONS
from roclake.report.display_units import DisplayUnits
from roclake.report.html.kernels import Kernels
from roclake.report.html.markup import Html, joined, note, table, tag
from roclake.report.kernel.data import KernelReader, listed_kernels
from roclake.report.kernel.heading import kernel_name
from roclake.report.kernel.instructions import hot_instructions
from roclake.report.kernel.values import Values
from roclake.report.kernel.view import Block, Row, Text

_TOP, _LABEL_WIDTH = 8, 80


def instructions(kernels: Kernels) -> Iterator[Html]:
    """Yield nothing for a run without PC samples or a thread trace."""
    run = kernels.run
    sampled = run.scan(HOT_INSTRUCTIONS).select(pl.col("kernel_name").unique()).collect()
    if sampled.is_empty():
        return
    listed = listed_kernels(kernels.summary, run)
    rows = listed.join(sampled, "kernel_name", "semi", nulls_equal=True, maintain_order="left")
    top = KernelReader(run, listed).read(
        rows.unique("kernel_name", keep="first", maintain_order=True)[:_TOP]
    )
    labels = kernel_labels((kernel_name(each.summary) for each in top), _LABEL_WIDTH)
    for kernel in top:
        name, number = kernel_name(kernel.summary), str(kernel.summary["number"])
        yield tag(
            "h3", tag("span.kernel-number", number), tag("span.kernel", labels[name], title=name)
        )
        for panel in hot_instructions(Values(kernel, DisplayUnits()), is_brief=True):
            yield from (note(panel.title), *map(_block, panel.blocks))
    command = tag("code", f"roclake kernel N --topic hot_instructions --run {run.id}")
    yield note(
        f"These are {len(top)} of {sampled.height:,} kernels. For more of each, run ", command
    )


def _block(block: Block) -> Html:
    if isinstance(block, Text):
        return note(block.text)
    return table(block.headings, map(_cells, block.rows))


def _cells(row: Row) -> list[str]:
    label = joined([tag("span.kernel", row.label), tag("div.quiet", row.remark)])
    return [label, *(cell.text for cell in row.cells)]
