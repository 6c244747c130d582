"""Splits a capture by kernel replay, which runs each dispatch once for each pass in one process."""

from dataclasses import replace

import polars as pl

from roclake.collect.model import Capture
from roclake.collect.readers.dispatch_frames import has_duplicate_ids
from roclake.collect.spill.partitions import partitions
from roclake.collect.spill.pc_samples import PcSamples
from roclake.collect.spill.samples import SpilledSamples


def replay_numbers(rows: pl.DataFrame, *process: str, are_distinct: bool = False) -> pl.Expr:
    """Number the executions of each dispatch from 0. The columns `process` tell processes apart.

    Replay runs a dispatch again under the same id before its GPU starts another. If ids repeat in
    any other way, as in two recordings that were joined, every number is 0. Rows with the
    same start belong to one execution, unless they `are_distinct`.
    """
    none = pl.lit(0, pl.Int32)
    if not has_duplicate_ids(rows) or rows["start_ns"].has_nulls():
        return none
    keys = [*process, "agent", "dispatch_id"]
    kernel = "kernel_id" if "kernel_id" in rows else "kernel_name"
    in_order = rows.select(*keys, kernel, "start_ns").sort(*keys[:-1], "start_ns")
    series = in_order.select(pl.struct(*keys, kernel).rle_id().max()).item() + 1
    if series != rows.n_unique([*process, "dispatch_id"]):
        return none
    execution = pl.col("start_ns").rank("ordinal" if are_distinct else "dense")
    return (execution.over(keys) - 1).cast(pl.Int32)


def with_replays(capture: Capture) -> Capture:
    """Return the capture with its replays, if its dispatches have a row for each execution."""
    if not has_duplicate_ids(rows := capture.dispatches):
        return capture
    rows = rows.with_columns(replay=replay_numbers(rows, are_distinct=True))
    replays = {}
    for (number,), own in sorted(rows.partition_by("replay", as_dict=True).items()):
        numbers = pl.int_range(own.height, eager=True)
        samples = capture.samples.renumber(own["dispatch"], numbers)
        samples = replace(samples, counters=_counters_with_values(samples))
        dispatches = own.drop("replay").with_columns(dispatch=numbers)
        replays[number] = replace(capture, dispatches=dispatches, samples=samples)
    return replace(replays[0], replays=replays) if len(replays) > 1 else capture


def _counters_with_values(samples: SpilledSamples) -> frozenset[str]:
    return frozenset(n for each in partitions(samples) for n in each.read()["counter"].unique())


def split_replays(capture: Capture) -> list[Capture]:
    """Return a capture for each replay. Only the first has the events and the PC samples."""
    if not capture.replays:
        return [capture]
    (first, _), *later = capture.replays.items()
    return [
        replace(capture, pass_name=f"replay_{first}", replays={}),
        *(
            replace(
                capture,
                pass_name=f"replay_{number}",
                dispatches=part.dispatches,
                samples=part.samples,
                replays={},
                events={},
                pc_samples=PcSamples(),
            )
            for number, part in later
        ),
    ]
