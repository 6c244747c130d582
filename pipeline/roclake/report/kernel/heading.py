"""The sentences that say which kernel a view shows, and what to keep in mind about its run."""

from collections.abc import Iterator, Sequence

from roclake.lake.reading import Run
from roclake.lake.selected_runs import SelectedRun
from roclake.report.kernel.data import Record
from roclake.report.kernel.values import Values
from roclake.report.kernel.view import Text
from roclake.text import clipped, counted

_MAX_WARNINGS, _WARNING_WIDTH = 2, 150


def kernel_name(row: Record) -> str:
    return row["kernel_name"] or "(unnamed kernel)"


def place_in_run(values: Values, count: int) -> str:
    row, gpu = values.kernel.summary, values.kernel.gpu
    text = f"Kernel {row['number']:,} of {count:,}"
    if row["percent"] is not None:
        text += f" ({values.text(row['percent'], '%')} of kernel time)"
    if row["agent"] is None:
        return f"{text}; its launches were not traced"
    names = ", ".join(dict.fromkeys(filter(None, (gpu.name, gpu.arch))))
    return f"{text} on {row['agent']}" + f" ({names})" * bool(names)


def caveats(run: Run, warnings: Sequence[str]) -> Iterator[Text]:
    if isinstance(run, SelectedRun) and run.caption:
        yield Text(f"Selected with {run.caption}.")
    if not run.row["complete"]:
        yield Text("The recording is incomplete.", "alert")
    for message in warnings[:_MAX_WARNINGS]:
        yield Text(clipped(message, _WARNING_WIDTH), "alert")
    if rest := len(warnings[_MAX_WARNINGS:]):
        yield Text(f"`roclake diagnostics` has {counted(rest, 'more warning')}.", "alert")
