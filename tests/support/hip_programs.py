"""Synthetic HIP programs, as each way of recording would store them."""

from dataclasses import dataclass

import polars as pl

from roclake.dataflow.programs.tables import run_tables
from roclake.hip.columns import with_typed_columns
from roclake.lake.tables.events import API_CALLS
from roclake.lake.tables.raw import PASS_STRIDE, PROCESS_STRIDE

SIZE, PAGEABLE, NOT_READY = 1024, 0x5000_0000, 600


class Stream(int):
    type = "hipStream_t"


class Event(int):
    type = "hipEvent_t"


NULL, PER_THREAD = Stream(0), Stream(2)


class Program:
    """`recorder` is log, record, json (no stored values), rocpd (no status either) or csv."""

    def __init__(self, recorder="log", pass_index=0, process=0):
        self.recorder, self.rows, self.now, self.thread = recorder, [], 1000, 1
        self.place = {"pass_index": pass_index, "process": process}
        self._next = 0x7F00_0000_0000 + (pass_index << 32)

    def call(self, function, *arguments, stores=None, status=0, **columns):
        """Returns the call's key."""
        args = [
            {"name": f"a{n}", "type": getattr(each, "type", "int"), "value": _text(each)}
            for n, each in enumerate(arguments)
        ]
        if stores is not None and self.recorder in ("log", "record"):
            args.append({"name": "*a0", "type": "void*", "value": hex(stores)})
            args[0]["value"] = None if self.recorder == "record" else args[0]["value"]
        first = self.place["pass_index"] * PASS_STRIDE + self.place["process"] * PROCESS_STRIDE
        row = {
            "call": first + len(self.rows),
            "domain": "HIP",
            "function": function,
            "thread_id": self.thread,
            "start_ns": self.now,
            "end_ns": self.now + 5,
            "status": None if self.recorder in ("rocpd", "csv") else status,
            "args": None if self.recorder == "csv" else args,
        }
        self.rows.append(row | self.place | columns)
        self.now += 10
        return row["call"]

    def make(self, function, *arguments, at=None, **options):
        """A call whose first argument receives an address or handle."""
        self._next += 1 << 26
        self.call(function, "0x7ffc00", *arguments, stores=at or self._next, **options)
        return at or self._next

    def malloc(self, size=SIZE, **options):
        return self.make("hipMalloc", size, **options)

    def pinned(self, size=SIZE):
        return self.make("hipHostMalloc", size, 0)

    def stream(self, is_blocking=False, **options):
        return Stream(self.make("hipStreamCreateWithFlags", int(not is_blocking), **options))

    def free(self, address, **options):
        return self.call("hipFree", hex(address), **options)

    def fill(self, address, stream=NULL, size=SIZE, **options):
        return self.call("hipMemsetAsync", hex(address), 0, size, stream, **options)

    def copy(self, to, source, kind, stream=None, size=SIZE, **options):
        arguments = (hex(to), hex(source), size, kind)
        if stream is None:
            return self.call("hipMemcpy", *arguments, **options)
        return self.call("hipMemcpyAsync", *arguments, stream, **options)

    def upload(self, address, stream=None, source=PAGEABLE, **options):
        return self.copy(address, source, "HostToDevice", stream, **options)

    def download(self, address, stream=None, to=PAGEABLE, **options):
        return self.copy(to, address, "DeviceToHost", stream, **options)

    def launch(self, stream=NULL):
        return self.call("hipLaunchKernel", "0x10", "{1,1,1}", "{64,1,1}", "0x20", 0, stream)

    def record(self, stream):
        self.call("hipEventRecord", event := Event(0x9000 + len(self.rows)), stream)
        return event

    def wait(self, stream, event):
        self.call("hipStreamWaitEvent", stream, event, 0)

    def sync(self, stream=None):
        self.call(
            *(["hipDeviceSynchronize"] if stream is None else ["hipStreamSynchronize", stream])
        )

    def capture(self, stream, body):
        """Returns the instantiated graph."""
        self.call("hipStreamBeginCapture", stream, 0)
        body()
        self.call("hipStreamEndCapture", stream, "0x7ffc00")
        self._next += 1 << 26
        return self.instantiate(self._next)

    def instantiate(self, graph):
        return self.make("hipGraphInstantiate", hex(graph), 0, 0, 0)

    def replay(self, instance, stream):
        return self.call("hipGraphLaunch", hex(instance), stream)

    def frame(self):
        return calls_of([self])

    def trace(self, **tables):
        return trace([self], **tables)

    def rules(self, **tables):
        """Without never_freed, so that a program need not tidy up."""
        return [rule for rule in self.trace(**tables)["findings"]["rule"] if rule != "never_freed"]


def _text(argument):
    return hex(argument) if isinstance(argument, Stream | Event) else str(argument)


def calls_of(programs):
    return with_typed_columns(API_CALLS.from_rows(row for each in programs for row in each.rows))


@dataclass
class RunInMemory:
    row: dict
    frames: dict

    def read(self, table):
        rows = self.frames.get(table.name, table.empty())
        return rows if isinstance(rows, pl.DataFrame) else table.from_rows(rows)

    def scan(self, table):
        return self.read(table).lazy()


def trace(programs, complete=True, **tables):
    run = RunInMemory({"complete": complete}, {"api_calls": calls_of(programs), **tables})
    return {table.name: frame for table, frame in run_tables(run).items()}
