"""Replays the accesses to one buffer, to find races, unwritten reads and unread writes."""

from roclake.dataflow.graph import Access
from roclake.dataflow.programs.checks.defects import Defect, DefectKind, MemoryAccess
from roclake.dataflow.programs.memory.address_space import Buffer
from roclake.dataflow.programs.memory.interval_map import IntervalMap
from roclake.dataflow.programs.streams.schedule import NO_NODE
from roclake.dataflow.reachability import OperationSet

# An interval's state is its last write, and the reads since then that no other read follows.
_State = tuple[MemoryAccess | None, tuple[MemoryAccess, ...]]
# A read that spans more intervals than this merges them and forgets their history. Otherwise
# repeated reads would take quadratic time.
_MAX_INTERVALS = 256
_FORGOTTEN = MemoryAccess(NO_NODE, 0, Access.WRITE, 0, 0, 0, 0)


class BufferHistory:
    def __init__(self, buffer: Buffer, wildcards: OperationSet, checks_contents: bool) -> None:
        """`wildcards` has the operations that may access any memory, and the order to check."""
        self.conflicts: list[Defect] = []
        self.contents: list[Defect] = []
        """Defects that hold only if there is no conflict and every edge of the order is real."""
        self._buffer, self._wildcards, self._checks_contents = buffer, wildcards, checks_contents
        self._precedes = wildcards.reachability.precedes
        self._intervals: IntervalMap[_State] = IntervalMap((None, ()))
        self._unread: dict[int, int] = {}
        """For each write that nothing can have read, the number of bytes not yet overwritten."""
        self._pairs: set[tuple[int, int]] = set()

    def replay(self, accesses: list[MemoryAccess]) -> "BufferHistory":
        writer = NO_NODE
        for record in accesses:
            indices = self._intervals.cut(record.start, record.stop)
            if record.access is not Access.WRITE:
                self._read(record, indices)
            if record.access is not Access.READ:
                self._write(record, indices)
                if self._checks_contents and record.action == "transfer":
                    before = self._unread.get(writer, 0) if record.control == writer else 0
                    writer = record.control
                    self._unread[writer] = before + record.stop - record.start
        return self

    def _read(self, record: MemoryAccess, indices: range) -> None:
        intervals, node, unwritten = self._intervals, record.control, 0
        for index in indices:
            writer, readers = intervals.values[index]
            if writer:
                self._check_ordered(writer, record)
                self._unread.pop(writer.control, None)
            if not writer or writer.action == "allocate":
                unwritten += intervals.length(index)
            others = [each for each in readers if not self._precedes(each.control, node)]
            intervals.values[index] = writer, (*others, record)
        if len(indices) > _MAX_INTERVALS:
            intervals.merge(indices, (_FORGOTTEN, (record,)))
        elif len(indices) > 1:
            intervals.join_equal(indices[1:])
        allocation = self._buffer.allocation
        if unwritten and allocation and self._checks_contents:
            since = allocation.earliest.node
            if not self._wildcards.may_run_between(None if since == NO_NODE else since, node):
                defect = Defect(DefectKind.UNWRITTEN_READ, self._buffer, record.row, None, record)
                defect.amount = unwritten
                self.contents.append(defect)

    def _write(self, record: MemoryAccess, indices: range) -> None:
        intervals = self._intervals
        for index in indices:
            writer, readers = intervals.values[index]
            for reader in readers:
                self._check_ordered(reader, record)
            if writer:
                self._check_ordered(writer, record)
                if writer.control in self._unread and record.action == "transfer":
                    self._overwrite(writer, record, intervals.length(index))
        intervals.merge(indices, (record, ()))

    def _overwrite(self, earlier: MemoryAccess, later: MemoryAccess, size: int) -> None:
        left = self._unread.pop(earlier.control) - size
        if self._wildcards.may_run_between(earlier.control, later.control):
            return
        if left:
            self._unread[earlier.control] = left
        else:
            self.contents.append(
                Defect(DefectKind.OVERWRITTEN, self._buffer, later.row, earlier.row, later, earlier)
            )

    def _check_ordered(self, one: MemoryAccess, other: MemoryAccess) -> None:
        if one.control in (other.control, NO_NODE) or self._precedes(one.control, other.control):
            return
        pair = one.control, other.control
        if "transfer" not in (one.action, other.action) or pair in self._pairs:
            return
        self._pairs.add(pair)
        earlier, later = sorted((one, other), key=lambda each: each.control)
        is_free = later.action == "free"
        kind = DefectKind.USE_AFTER_FREE if is_free else DefectKind.RACE
        subject, related = (earlier, later) if is_free else (later, earlier)
        self.conflicts.append(
            Defect(kind, self._buffer, subject.row, related.row, subject, related)
        )
