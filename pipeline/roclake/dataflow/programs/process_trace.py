"""Traces one process of one pass, and runs the checks that its recording supports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from roclake.dataflow.programs.calls import IS_PAUSE
from roclake.dataflow.programs.checks import lifetimes
from roclake.dataflow.programs.checks.defects import Defect, MemoryAccess
from roclake.dataflow.programs.checks.hazards import BufferHistory
from roclake.dataflow.programs.effects import Effect, effect_of
from roclake.dataflow.programs.memory.address_space import Buffer
from roclake.dataflow.programs.memory.pairing import FreePairing
from roclake.dataflow.programs.replay import Replay
from roclake.dataflow.reachability import OperationSet, Reachability
from roclake.dataflow.trace import Trace


@dataclass(frozen=True)
class ProcessContext:
    """What the run's other tables say about a process."""

    is_complete: bool
    has_one_gpu: bool
    dispatches: int
    """The number of dispatches, excluding the runtime's own kernels."""
    outside_access: str | None
    """What may access its device memory without a HIP call, such as MPI."""


class ProcessTrace:
    def __init__(self, calls: pl.DataFrame, context: ProcessContext) -> None:
        self.calls, self.context = calls, context
        self.replay = Replay(calls, self._device_numbers())
        self.memory = self.replay.memory
        self.pairing = FreePairing(self.memory)
        self.missing_calls = self._sign_of_missing_calls()
        if not self.missing_calls:
            self.pairing.apply(self.memory)
        for defect in self._find_defects():
            self.replay.defects.add(defect)

    def _device_numbers(self) -> list[int] | None:
        """Return the devices that the process selected, or None if they cannot be known."""
        if self.context.has_one_gpu:
            return [0]
        if any(effect_of(name) is Effect.SET_CONTEXT for name in self.calls["function"].unique()):
            return None
        succeeded = self.calls.filter(pl.col("status").fill_null(0) == 0)
        chosen = succeeded.filter(function="hipSetDevice")["first"]
        return None if chosen.has_nulls() else sorted({0, *chosen.unique()})

    def _sign_of_missing_calls(self) -> str | None:
        """Return a reason to think that some calls were not recorded, or None."""
        memory, replay = self.memory, self.replay
        is_device_memory_explained = memory.has_mappings or memory.addressless
        if self.calls["is_from_python"].any():
            return "roclake.record sees only the calls made through hip-python"
        if self.calls.select(IS_PAUSE.any()).item():
            return "the profiler was paused"
        if replay.streams.handles.has_unknown_handles:
            return "a stream is used that no recorded call created"
        if memory.has_missing_calls or (self.pairing.is_impossible and not memory.has_mappings):
            return "the frees do not match the recorded allocations"
        if not is_device_memory_explained and any(
            each.space == "device" and not each.root().allocation for each in memory.buffers
        ):
            return "device memory is used that no recorded call allocated"
        launches = replay.counts.launches + replay.unknown_functions.total()
        most_dispatches = launches * len(replay.streams.devices)
        if not replay.counts.graph_launches and self.context.dispatches > most_dispatches:
            return "more kernels ran than the recorded calls launched"
        return None

    def _find_defects(self) -> Iterator[Defect]:
        records, buffers = self.replay.accesses.records, self.memory.buffers
        roots = [buffer.root().number for buffer in buffers]
        for record in records:
            record.coordinate = roots[record.coordinate]
        trace = Trace(self.replay.schedule.graph(), records)
        self._possible = self._wildcards(trace.graph.after)
        for number, accesses in trace.by_coordinate.items():
            yield from self._hazards(buffers[number], accesses)
        if self.missing_calls:
            return
        if self.context.is_complete:
            yield from lifetimes.never_freed(self.memory, self.pairing, self.calls)
        for buffer in filter(self._sees_every_use, buffers):
            if lifetimes.may_be_held_idle(buffer, self.calls):
                uses, schedule = trace.by_coordinate.get(buffer.number, []), self.replay.schedule
                yield from lifetimes.held_idle(buffer, uses, self._definite, schedule, self.calls)

    def _hazards(self, buffer: Buffer, accesses: list[MemoryAccess]) -> Iterator[Defect]:
        checks_contents = self._sees_every_use(buffer)
        history = BufferHistory(buffer, self._possible, checks_contents).replay(accesses)
        yield from history.conflicts
        if history.contents and not history.conflicts and self._definite is not self._possible:
            history = BufferHistory(buffer, self._definite, checks_contents=True).replay(accesses)
        for defect in () if history.conflicts else history.contents:
            if not self._concurrent_rows & {defect.row, defect.other_row}:
                yield defect

    def _sees_every_use(self, buffer: Buffer) -> bool:
        """Return whether every access to the buffer is either recorded or by a wildcard."""
        memory = self.memory
        may_be_exposed = memory.are_addressless_exposed and not buffer.is_address_recorded
        is_certain = bool(buffer.allocation and buffer.allocation.is_private and buffer.bytes)
        is_certain &= buffer.start is not None and not buffer.is_uncertain
        is_process_certain = self.replay.streams.knows_devices and not (
            self.missing_calls or self.context.outside_access or memory.are_all_exposed
        )
        return is_certain and is_process_certain and not (buffer.is_exposed or may_be_exposed)

    def _wildcards(self, after: Sequence[Sequence[int]]) -> OperationSet:
        """Return the operations that may access any memory, in the order that these edges give."""
        return OperationSet(Reachability(after, range(len(after))), self.replay.accesses.wildcards)

    @cached_property
    def _definite(self) -> OperationSet:
        schedule = self.replay.schedule
        return self._wildcards(schedule.definite) if schedule.possible else self._possible

    @cached_property
    def _concurrent_rows(self) -> set[int]:
        """The calls that overlap a call on another thread, so that either may have come first."""
        start, end = pl.col("start_ns"), pl.col("end_ns")
        overlaps = (start < end.cum_max().shift()) | (end > start.shift(-1))
        return set(self.calls.drop_nulls("call").sort("start_ns").filter(overlaps)["row"])
