"""Following one buffer's bytes through its records, to find races and wasted or missing writes."""

from dataclasses import dataclass

from roclake.dataflow.graph import Access
from roclake.dataflow.ordering import Ordering, Subset
from roclake.dataflow.programs.faults import Fault, Rule, Touch
from roclake.dataflow.programs.memory import Buffer
from roclake.dataflow.programs.schedule import NO_NODE
from roclake.dataflow.programs.spans import Spans

# The last write of some bytes, and the reads since then that no other read follows.
_State = tuple[Touch | None, tuple[Touch, ...]]
# A read of more stretches joins them and forgets their past, or reading again would be quadratic.
_MOST_STRETCHES = 256
_FORGOTTEN = Touch(NO_NODE, 0, Access.WRITE, 0, 0, 0, 0)


@dataclass
class Order:
    ordering: Ordering
    anything: Subset
    """The operations that may touch any memory."""


class History:
    def __init__(self, buffer: Buffer, order: Order, judges_contents: bool) -> None:
        self.conflicts: list[Fault] = []
        self.contents: list[Fault] = []
        """Faults that hold only if this order has no edge too many, and there is no conflict."""
        self._buffer, self._order, self._judges_contents = buffer, order, judges_contents
        self._precedes = order.ordering.precedes
        self._spans: Spans[_State] = Spans((None, ()))
        self._unread: dict[int, int] = {}
        """For each write that nothing can have read, its bytes that are not yet overwritten."""
        self._pairs: set[tuple[int, int]] = set()

    def follow(self, touches: list[Touch]) -> "History":
        writer = NO_NODE
        for touch in touches:
            places = self._spans.cut(touch.start, touch.stop)
            if touch.access is not Access.WRITE:
                self._read(touch, places)
            if touch.access is not Access.READ:
                self._write(touch, places)
                if self._judges_contents and touch.act == "transfer":
                    before = self._unread.get(writer, 0) if touch.control == writer else 0
                    writer = touch.control
                    self._unread[writer] = before + touch.stop - touch.start
        return self

    def _read(self, touch: Touch, places: range) -> None:
        spans, node, unwritten = self._spans, touch.control, 0
        for place in places:
            writer, readers = spans.values[place]
            if writer:
                self._check(writer, touch)
                self._unread.pop(writer.control, None)
            if not writer or writer.act == "allocate":
                unwritten += spans.starts[place + 1] - spans.starts[place]
            others = [each for each in readers if not self._precedes(each.control, node)]
            spans.values[place] = writer, (*others, touch)
        if len(places) > _MOST_STRETCHES:
            spans.merge(places, (_FORGOTTEN, (touch,)))
        elif len(places) > 1:
            spans.join_equal(places[1:])
        made = self._buffer.allocation
        if unwritten and made and self._judges_contents:
            since = (made.twin or made).node
            if not self._order.anything.may_run_between(None if since == NO_NODE else since, node):
                fault = Fault(Rule.UNWRITTEN_READ, self._buffer, touch.row, None, touch)
                fault.amount = unwritten
                self.contents.append(fault)

    def _write(self, touch: Touch, places: range) -> None:
        spans = self._spans
        for place in places:
            writer, readers = spans.values[place]
            for reader in readers:
                self._check(reader, touch)
            if writer:
                self._check(writer, touch)
                if writer.control in self._unread and touch.act == "transfer":
                    self._overwrite(writer, touch, spans.starts[place + 1] - spans.starts[place])
        spans.merge(places, (touch, ()))

    def _overwrite(self, earlier: Touch, later: Touch, size: int) -> None:
        left = self._unread.pop(earlier.control) - size
        if self._order.anything.may_run_between(earlier.control, later.control):
            return
        if left:
            self._unread[earlier.control] = left
        else:
            self.contents.append(
                Fault(Rule.OVERWRITTEN, self._buffer, later.row, earlier.row, later, earlier)
            )

    def _check(self, one: Touch, other: Touch) -> None:
        if one.control in (other.control, NO_NODE) or self._precedes(one.control, other.control):
            return
        if "transfer" not in (one.act, other.act) or (one.control, other.control) in self._pairs:
            return
        self._pairs.add((one.control, other.control))
        earlier, later = sorted((one, other), key=lambda each: each.control)
        if later.act == "free":
            fault = Fault(Rule.USE_AFTER_FREE, self._buffer, earlier.row, later.row, earlier, later)
        else:
            fault = Fault(Rule.RACE, self._buffer, later.row, earlier.row, later, earlier)
        self.conflicts.append(fault)
