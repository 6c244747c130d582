"""Reads a CSV file of rocprof v1 or v2 that is not part of a workload folder."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from roclake.agents import Agent, AgentType
from roclake.collect.model import Capture, distinct
from roclake.collect.readers.counter_names import base_name
from roclake.collect.readers.csv.joined_passes import UNLISTED, rename_accumulators, split_columns
from roclake.collect.readers.csv.wide_table import CounterColumn, WideTable
from roclake.collect.readers.interface import RecognisedFile
from roclake.collect.readers.pass_lists import PassList, pass_lists
from roclake.collect.sources.source import Source
from roclake.text import natural_order


def read(recognised: RecognisedFile, nearby: Sequence[Source]) -> Iterator[Capture]:
    file = recognised.csv_file()
    table = WideTable(file, ())
    is_v1 = not file.header.has("dispatchid")
    # v2 writes a file for each pass. v1 joins the passes, and only its input file lists them.
    lists = _input_file(table, nearby) if is_v1 else []
    table = WideTable(file, lists) if lists else table
    passes: dict[str | None, list[CounterColumn]] = {None: rename_accumulators(table.columns)}
    if len(lists) > 1:
        split = split_columns(table.columns, lists)
        passes = {name: split[name] for name in sorted(split, key=natural_order)}
    is_unknown = (
        is_v1 and not lists and len({base_name(column.name) for column in table.columns}) > 1
    )
    requested = {listed.name if len(lists) > 1 else None: list(listed.counters) for listed in lists}
    timing = "copied" if len(passes) > 1 else "measured"
    dispatches, samples = table.read(list(passes.values()), timing)
    processes = dispatches.partition_by("pid", as_dict=True) or {(None,): dispatches}
    for name, own in zip(passes, samples, strict=True):
        for (pid,), own_dispatches in processes.items():
            capture = Capture(
                format="rocprof v1" if is_v1 else "rocprof v2",
                sources=[recognised.source, *(listed.source for listed in lists[:1])],
                prefix=recognised.source.stem,
                pass_name=name,
                merged=is_unknown or name == UNLISTED,
                requested=requested.get(name, []),
                pid=pid,
                dispatches=own_dispatches,
                samples=own,
            )
            capture.agents = gpus_of(capture, Agent(type=AgentType.GPU))
            yield capture


def gpus_of(capture: Capture, model: Agent) -> dict[str, Agent]:
    """Return a copy of the model for each GPU number, which is all that these formats record."""
    keys = sorted(distinct(capture.dispatches, "agent"), key=natural_order)
    return {key: replace(model, gpu_id=int(key.rpartition(" ")[2])) for key in keys}


def _input_file(table: WideTable, nearby: Sequence[Source]) -> list[PassList]:
    """Return the passes of the input file that lists all the table's counters, if just one does."""
    names = {base_name(column.name).lower() for column in table.columns}
    matches = {
        tuple(listed.counters for listed in lists): lists
        for lists in map(pass_lists, nearby)
        if names and names <= {base_name(n).lower() for listed in lists for n in listed.counters}
    }
    return next(iter(matches.values())) if len(matches) == 1 else []
