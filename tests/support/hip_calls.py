"""What the tests of HIP calls share."""

import os
import subprocess
import sys
import textwrap

import polars as pl

from roclake.collect.live.hip.runtime_log.log_reader import HipLogReader
from roclake.hip.columns import with_typed_columns
from roclake.lake.tables.events import API_CALLS

TYPED = API_CALLS.empty().columns[API_CALLS.empty().columns.index("args") + 1 :]


def python_command(program):
    return [sys.executable, "-c", textwrap.dedent(program)]


def run_python(program, environment):
    done = subprocess.run(
        python_command(program),
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 0, done.stderr
    return done


def profiled(function, *arguments, status=None):
    """A call as rocprofv3 records it. An argument is its text, or (type, text)."""
    pairs = [each if isinstance(each, tuple) else ("int", each) for each in arguments]
    args = [{"name": "a", "type": type, "value": value} for type, value in pairs]
    row = {"domain": "HIP", "function": function, "status": status, "args": args}
    return with_typed_columns(API_CALLS.from_rows([row]))


def typed(calls):
    """Each call's typed columns that are not null."""
    return [
        {name: value for name, value in row.items() if value is not None}
        for row in calls.select(TYPED).iter_rows(named=True)
    ]


def texts(calls):
    return [{entry["name"]: entry["value"] for entry in args} for args in calls["args"].to_list()]


def drained(log: HipLogReader, final=True):
    batches = [calls.with_columns(pid=pid) for pid, calls in log.drain(final)]
    return pl.concat(batches) if batches else API_CALLS.empty()
