"""Synthetic rocpd files: rows added to a real file's schema, as rocprofv3's writer adds them."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache

from support.synthetic import as_list

TEMPLATE = "rocpd-gfx1031-copies/14234_results.db"


@dataclass
class Call:
    """An API call or, in a MARKER domain, a range. Dispatch N has the correlation id N."""

    function: str
    correlation: int
    start: int
    end: int
    domain: str = "HIP_RUNTIME_API_EXT"
    parent: int = 0
    args: dict = field(default_factory=dict)


@cache
def _emptied(template):
    """The database with no rows, and the ending of its tables' names."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.deserialize(template.read_bytes())
        names = [
            name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type='table'")
        ]
        for name in names:
            if name.startswith("rocpd_") and not name.startswith("rocpd_metadata"):
                db.execute(f'DELETE FROM "{name}"')
        db.execute("VACUUM")
        return db.serialize(), names[0].removeprefix("rocpd_metadata")


class _Writer:
    def __init__(self, db, suffix, process):
        self.db, self.suffix, self.process = db, suffix, process
        self.owner = {"nid": 1, "pid": process.pid}
        self.known = {}

    def add(self, table, /, **row):
        columns, marks = ", ".join(f'"{name}"' for name in row), ", ".join("?" * len(row))
        statement = f'INSERT INTO "rocpd_{table}{self.suffix}" ({columns}) VALUES ({marks})'
        return self.db.execute(statement, list(row.values())).lastrowid

    def once(self, table, key, /, **row):
        if (table, key) not in self.known:
            self.known[table, key] = self.add(table, **row)
        return self.known[table, key]

    def string(self, text):
        return self.once("string", text, string=text)

    def event(self, category, stack_id, parent, **more):
        ids = {"stack_id": stack_id, "parent_stack_id": parent, "correlation_id": 0}
        return self.add("event", category_id=self.string(category), **ids, **more)

    def identify(self, environment):
        process = self.process
        self.add("info_node", id=1, hash=1, machine_id="synthetic", hostname=process.host)
        about = {"command": process.command, "environment": json.dumps(environment)}
        self.add("info_process", id=process.pid, **self.owner, **about)
        self.add("info_thread", id=process.pid, tid=process.pid, **self.owner)
        for number, (kind, fields) in enumerate(process.agents()):
            described = {"id": {"handle": 9000 + number}, "type": 1 + (kind == "GPU"), **fields}
            self.add(
                "info_agent",
                id=fields["node_id"],
                type=kind,
                absolute_index=fields["node_id"],
                logical_index=number,
                type_index=number if kind == "CPU" else number - process.cpus,
                name=fields["name"],
                extdata=json.dumps(described),
                **self.owner,
            )

    def dispatch(self, number, launch, correlation):
        process = self.process
        agent = process.agents()[process.cpus + launch.gpu][1]
        names = {"kernel_name": f"{launch.kernel}.kd", "display_name": launch.kernel}
        kernel = self.once(
            "info_kernel_symbol", launch.kernel, code_object_id=1, **names, **self.owner
        )
        event = self.event("KERNEL_DISPATCH", correlation, correlation)
        shape = {"grid": launch.grid, "workgroup": 256}
        self.add(
            "kernel_dispatch",
            id=number,
            dispatch_id=number,
            tid=process.pid,
            agent_id=agent["node_id"],
            kernel_id=kernel,
            queue_id=1,
            stream_id=0,
            start=launch.start,
            end=launch.start + launch.duration,
            event_id=event,
            **{f"{w}_size_{a}": n if a == "x" else 1 for w, n in shape.items() for a in "xyz"},
            **self.owner,
        )
        for name, values in launch.counters.items():
            # The writer lists a counter once, under the first agent that has it.
            counter = self.once(
                "info_pmc",
                (agent["name"], name),
                agent_id=agent["node_id"],
                name=name,
                symbol=name,
                expression=process.expressions.get(name, ""),
                is_derived=int(name in process.expressions),
                is_constant=0,
                **self.owner,
            )
            for value in as_list(values):
                self.add("pmc_event", event_id=event, pmc_id=counter, value=value)

    def call(self, call):
        is_marker = call.domain.startswith("MARKER")
        extdata = json.dumps({"message": call.function} if is_marker else {})
        event = self.event(call.domain, call.correlation, call.parent, extdata=extdata)
        for position, (name, value) in enumerate(call.args.items()):
            self.add("arg", event_id=event, position=position, type="int", name=name, value=value)
        thread = {"tid": self.process.pid, **self.owner}
        if call.start == call.end:
            track = self.once("track", call.domain, name_id=self.string(call.domain), **thread)
            self.add("sample", track_id=track, timestamp=call.start, event_id=event)
        else:
            name = self.string("roctxThreadRangeA" if is_marker else call.function)
            self.add(
                "region", start=call.start, end=call.end, name_id=name, event_id=event, **thread
            )


def write_rocpd(
    folder, process, prefix=None, *, recordings, environment=None, calls=(), correlations=None
):
    """`correlations` gives dispatches, by their number, another id than that number."""
    image, suffix = _emptied(recordings / TEMPLATE)
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.deserialize(image)
        writer = _Writer(db, suffix, process)
        writer.identify(environment or {})
        for call in calls:
            writer.call(call)
        for number, launch in process.timed():
            writer.dispatch(number, launch, (correlations or {}).get(number, number))
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{prefix or process.pid}_results.db"
        path.write_bytes(db.serialize())
    return path
