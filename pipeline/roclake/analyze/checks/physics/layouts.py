"""Finds the counters whose values are cut off, repeated, or not what their names say."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from roclake.agents import Agent
from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.metrics.compiler.inventory import RecordedCounter
from roclake.metrics.hardware.faulty_formulas import fault_of
from roclake.metrics.hardware.naming import block_of
from roclake.metrics.hardware.physics import RECORD_LIMITS
from roclake.metrics.hardware.topology import block_extents
from roclake.metrics.language.dimensions import value_count
from roclake.text import listing


def check_layouts(metadata: RunMetadata, notes: Diagnostics) -> None:
    """Give such counters a problem, so that no metric uses them."""
    is_rocpd, replayed = "rocpd" in metadata.run.row["source_format"], set[int]()
    for key, stored in metadata.stored.items():
        agent, by_pass = metadata.agents[key], defaultdict[int, list[RecordedCounter]](list)
        for item in stored:
            by_pass[item.pass_index].append(item)
        problems: dict[RecordedCounter, str] = {}
        for index, items in by_pass.items():
            repeated = dict(_repeated([i for i in items if is_rocpd or i.extents], agent))
            cut = dict(_cut_off(items, agent))
            faulty = dict(_miscalculated(items, agent))
            for code, found in (
                (Code.REPEATED_INSTANCES, repeated),
                (Code.RECORD_COUNT, cut),
                (Code.RECORDED_VALUE_DOUBTFUL, faulty),
            ):
                if found:
                    message = f"{metadata.passes['name'][index]}: {listing(found.values())}"
                    notes.add(code, message, len(found))
            problems |= repeated | cut | faulty
            replayed |= {index} if repeated else set()
            _note_possible_cut(metadata, items, agent, notes)
        if problems:
            metadata.stored[key] = tuple(
                replace(item, problem=problems[item]) if item in problems else item
                for item in stored
            )
    is_merged = pl.col("merged") | pl.col("pass_index").is_in(list(replayed))
    metadata.passes = metadata.passes.with_columns(is_merged) if replayed else metadata.passes


def _raw_instances(items: Sequence[RecordedCounter]) -> list[RecordedCounter]:
    """An accumulator is left out, since it can come padded with zeros."""
    return [
        item
        for item in items
        if item.kind == "instances" and block_of(item.name) and not item.channels
        if not item.expression and "_ACCUM" not in item.name
    ]


def _instances_of(item: RecordedCounter, agent: Agent) -> int | None:
    extents = item.extents or block_extents(block_of(item.name) or "", agent)
    return value_count(extents) if extents else None


def _counts_in_block(item: RecordedCounter, items: Sequence[RecordedCounter]) -> list[int]:
    prefix = item.name.partition("_")[0]
    return [each.count for each in items if each.name.partition("_")[0] == prefix]


def _cut_off(
    items: Sequence[RecordedCounter], agent: Agent
) -> Iterator[tuple[RecordedCounter, str]]:
    if (limit := sum(item.count for item in items)) not in RECORD_LIMITS:
        return
    raw = _raw_instances(items)
    for item in raw:
        whole = _instances_of(item, agent) or max(_counts_in_block(item, raw))
        if item.count < whole and not item.problem:
            problem = (
                f"only {item.count} of the {whole} values of {item.name} were recorded, since the "
                f"profiler cut each dispatch off at {limit} values"
            )
            yield item, problem


def _repeated(
    items: Sequence[RecordedCounter], agent: Agent
) -> Iterator[tuple[RecordedCounter, str]]:
    """Replays look like more instances in a rocpd that release 0.2 read, and in a JSON record."""
    raw = _raw_instances(items)
    for item in raw:
        whole = _instances_of(item, agent) or min(_counts_in_block(item, raw))
        if item.count > whole and item.count % whole == 0 and not item.problem:
            problem = (
                f"{item.name} has its {whole} values {item.count // whole} times on each dispatch, "
                "as from kernel replay"
            )
            yield item, problem


def _miscalculated(
    items: Sequence[RecordedCounter], agent: Agent
) -> Iterator[tuple[RecordedCounter, str]]:
    formulas = {item.name: item.expression for item in items}
    for item in items:
        # FetchSize is defined as FETCH_SIZE.
        formula = formulas.get((item.expression or "").strip(), item.expression)
        if fault := fault_of(item.name, agent.arch, formula):
            yield item, f"the profiler's own {item.name} is not used, since it {fault}"


def _note_possible_cut(
    metadata: RunMetadata, items: Sequence[RecordedCounter], agent: Agent, notes: Diagnostics
) -> None:
    """A CSV holds only totals, which do not show that some of their values were dropped."""
    run = metadata.run.row
    if run["source_format"] != "rocprofv3 CSV" or (run["rocm_version"] or "6.3")[:3] > "6.3":
        return
    raw = [item for item in items if item.kind == "total" and block_of(item.name)]
    needed = sum(_instances_of(item, agent) or 1 for item in raw)
    if needed <= max(RECORD_LIMITS):
        return
    # The releases that have this column have no such limit.
    if metadata.read_dispatches(lambda rows: rows.select(pl.count("accum_vgprs"))).item():
        return
    message = (
        f"{metadata.passes['name'][items[0].pass_index]}: its counters have {needed:,} values on "
        "each dispatch, and if ROCm 6.2 or 6.3 recorded it, some totals are too low"
    )
    notes.add(Code.RECORD_COUNT, message)
