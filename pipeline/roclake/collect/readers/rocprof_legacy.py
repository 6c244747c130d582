"""One CSV of rocprof v1 or v2, outside a workload folder."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from roclake.agents import Agent, AgentType
from roclake.collect.model import Capture, distinct
from roclake.collect.readers.counter_names import base_name
from roclake.collect.readers.csv.wide_table import Wide, WideColumn
from roclake.collect.readers.interface import RecognisedFile
from roclake.collect.readers.pass_lists import PassList, pass_lists
from roclake.collect.readers.workload import joined_passes
from roclake.collect.sources.source import Source
from roclake.text import natural_order


def read(found: RecognisedFile, nearby: Sequence[Source]) -> Iterator[Capture]:
    file = found.csv_file()
    wide = Wide(file, ())
    is_v1 = not file.header.has("dispatchid")
    # v2 writes a file for each pass; v1 joins them, and only its input file tells them apart.
    lists = _input_file(wide, nearby) if is_v1 else []
    wide = Wide(file, lists) if lists else wide
    passes: dict[str | None, list[WideColumn]] = {
        None: joined_passes.named_accumulators(wide.columns)
    }
    if len(lists) > 1:
        split = joined_passes.split_columns(wide.columns, lists)
        passes = {name: split[name] for name in sorted(split, key=natural_order)}
    is_unknown = (
        is_v1 and not lists and len({base_name(column.name) for column in wide.columns}) > 1
    )
    requested = {listed.name if len(lists) > 1 else None: list(listed.counters) for listed in lists}
    dispatches, samples = wide.read(list(passes.values()))
    dispatches = dispatches.with_columns(timing=pl.lit("copied" if len(passes) > 1 else "measured"))
    processes = dispatches.partition_by("pid", as_dict=True, maintain_order=True) or {
        (None,): dispatches
    }
    for name, own in zip(passes, samples, strict=True):
        for (pid,), launched in processes.items():
            capture = Capture(
                format="rocprof v1" if is_v1 else "rocprof v2",
                sources=[found.source, *(listed.source for listed in lists[:1])],
                prefix=found.source.stem,
                own_pass=name,
                merged=is_unknown or name == joined_passes.UNLISTED,
                requested=requested.get(name, []),
                pid=pid,
                dispatches=launched,
                samples=own,
            )
            capture.agents = gpus_of(capture, Agent(type=AgentType.GPU))
            yield capture


def gpus_of(capture: Capture, model: Agent) -> dict[str, Agent]:
    """These formats name a GPU by a number that means nothing elsewhere."""
    cells = sorted(distinct(capture.dispatches, "agent"), key=natural_order)
    return {cell: replace(model, gpu_id=int(cell.rpartition(" ")[2])) for cell in cells}


def _input_file(wide: Wide, nearby: Sequence[Source]) -> list[PassList]:
    """The passes of the one input file that lists every counter of the table."""
    names = {base_name(column.name).lower() for column in wide.columns}
    fitting = {
        tuple(listed.counters for listed in lists): lists
        for lists in map(pass_lists, nearby)
        if names and names <= {base_name(n).lower() for listed in lists for n in listed.counters}
    }
    return next(iter(fitting.values())) if len(fitting) == 1 else []
