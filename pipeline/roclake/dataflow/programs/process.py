"""Tracing one process of one pass, and judging it as far as the recording allows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from roclake.dataflow.ordering import Ordering, Subset
from roclake.dataflow.programs import lifetimes
from roclake.dataflow.programs.calls import IS_PAUSE, each_call
from roclake.dataflow.programs.elimination import Elimination
from roclake.dataflow.programs.faults import Fault, Touch
from roclake.dataflow.programs.functions import Effect, effect_of
from roclake.dataflow.programs.hazards import History, Order
from roclake.dataflow.programs.memory import Buffer
from roclake.dataflow.programs.program import Program
from roclake.dataflow.trace import Trace


@dataclass(frozen=True)
class Setting:
    """What the run's other tables say about a process."""

    is_complete: bool
    has_one_gpu: bool
    dispatches: int
    """Of the program's own kernels."""
    outside_access: str | None
    """What may get at its device memory without a call."""


class Process:
    def __init__(self, calls: pl.DataFrame, setting: Setting) -> None:
        self.calls, self.setting = calls, setting
        functions = calls["function"].cast(pl.Categorical)
        names = dict(zip(functions.unique().to_physical(), functions.unique(), strict=True))
        self.program = Program(
            [names[code] for code in functions.to_physical()], self._device_numbers(names.values())
        )
        self.program.play(each_call(calls))
        self.memory = self.program.memory
        self.elimination = Elimination(self.memory)
        self.unseen = self._sign_of_unseen_calls()
        if not self.unseen:
            self.elimination.apply(self.memory)
        for fault in self._faults():
            self.program.faults.add(fault)

    @property
    def faults(self) -> list[Fault]:
        return list(self.program.faults.kept.values())

    def _device_numbers(self, functions: Iterable[str]) -> list[int] | None:
        if self.setting.has_one_gpu:
            return [0]
        if any(effect_of(name) is Effect.SET_CONTEXT for name in functions):
            return None
        succeeded = self.calls.filter(pl.col("status").fill_null(0) == 0)
        chosen = succeeded.filter(function="hipSetDevice")["first"]
        return None if chosen.has_nulls() else sorted({0, *chosen.unique()})

    def _sign_of_unseen_calls(self) -> str | None:
        memory, program = self.memory, self.program
        is_device_memory_explained = memory.has_mappings or memory.unplaced
        if self.calls["is_from_python"].any():
            return "roclake.record sees only the calls made through hip-python"
        if self.calls.select(IS_PAUSE.any()).item():
            return "the profiler was paused"
        if program.streams.handles.has_strangers:
            return "a stream is used that no recorded call created"
        if memory.has_unseen_calls or (self.elimination.is_impossible and not memory.has_mappings):
            return "the frees do not fit the recorded allocations"
        if not is_device_memory_explained and any(
            each.space == "device" and not each.whole().allocation for each in memory.buffers
        ):
            return "device memory is used that no recorded call allocated"
        launches = program.tally.launches + program.unknown_functions.total()
        if not program.tally.graph_launches and self.setting.dispatches > launches * len(
            program.streams.devices
        ):
            return "more kernels ran than the recorded calls launched"
        return None

    def _faults(self) -> Iterator[Fault]:
        records, buffers = self.program.touches.records, self.memory.buffers
        wholes = [buffer.whole().number for buffer in buffers]
        for record in records:
            record.coordinate = wholes[record.coordinate]
        trace = Trace(self.program.schedule.graph(), records)
        self._possible = self._order(trace.graph.after)
        for number, touches in trace.by_coordinate.items():
            yield from self._hazards(buffers[number], touches)
        if self.unseen:
            return
        if self.setting.is_complete:
            yield from lifetimes.never_freed(self.memory, self.elimination, self.calls)
        for buffer in filter(self._sees_every_use, buffers):
            if lifetimes.may_be_held_idle(buffer, self.calls):
                touches = trace.by_coordinate.get(buffer.number, [])
                schedule = self.program.schedule
                yield from lifetimes.held_idle(buffer, touches, self._sure, schedule, self.calls)

    def _hazards(self, buffer: Buffer, touches: list[Touch]) -> Iterator[Fault]:
        history = History(buffer, self._possible, self._sees_every_use(buffer)).follow(touches)
        yield from history.conflicts
        if history.contents and not history.conflicts and self._sure is not self._possible:
            history = History(buffer, self._sure, judges_contents=True).follow(touches)
        for fault in () if history.conflicts else history.contents:
            if not self._concurrent_rows & {fault.row, fault.other_row}:
                yield fault

    def _sees_every_use(self, buffer: Buffer) -> bool:
        """Apart from those of the operations that may touch anything."""
        memory = self.memory
        is_exposed = buffer.is_exposed or (memory.are_unplaced_exposed and not buffer.is_placed)
        is_certain = bool(buffer.allocation and buffer.allocation.is_private and buffer.bytes)
        is_certain &= buffer.start is not None and not buffer.is_doubtful
        is_process_certain = self.program.knows_devices and not (
            self.unseen or self.setting.outside_access or memory.are_all_exposed
        )
        return is_certain and is_process_certain and not is_exposed

    def _order(self, after: Sequence[Sequence[int]]) -> Order:
        ordering = Ordering(after, range(len(after)))
        return Order(ordering, Subset(ordering, self.program.touches.anything))

    @cached_property
    def _sure(self) -> Order:
        schedule = self.program.schedule
        return self._order(schedule.sure) if schedule.doubtful else self._possible

    @cached_property
    def _concurrent_rows(self) -> set[int]:
        """Calls made while another thread was in one, so that either may have come first."""
        start, end = pl.col("start_ns"), pl.col("end_ns")
        overlaps = (start < end.cum_max().shift()) | (end > start.shift(-1))
        return set(self.calls.drop_nulls("call").sort("start_ns").filter(overlaps)["row"])
