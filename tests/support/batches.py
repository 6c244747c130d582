"""Inboxes of synthetic jobs, and a lake as an outside reader sees it."""

import multiprocessing
import os
import signal
import sys

import pyarrow.parquet as pq

import roclake
from support.synthetic import Launch, Process, write_csv, write_json

QUICK = {"metrics": "Waves=reduce(SQ_WAVES, sum)", "only": True, "settle": 0}
QUICK_OPTIONS = ("-m", QUICK["metrics"], "--only", "--settle", "0")
_DIFFERS_EACH_TIME = {"analysis_id", "created_ns", "files", "recorded_at"}


def job(inbox, name, number, launches=2, write=write_json):
    """Write a recording in which each dispatch has 32 * number waves."""
    waves = [number] * 32 if write is write_json else 32 * number
    launch = Launch(counters={"SQ_WAVES": waves})
    write(inbox / name, Process([launch] * launches, pid=number, start=number * 10**12))
    return inbox / name


def csv_job(inbox, name, number, launches=2):
    return job(inbox, name, number, launches, write_csv)


def statuses(outcomes):
    return dict(outcomes["status"].value_counts().iter_rows())


def waves(lake=None):
    query = "select value from dispatch_metrics where metric = 'Waves' order by value"
    return roclake.sql(query, lake=lake)["value"].to_list()


def plain_rows(lake):
    """Return every row of every file, committed or not, by table and run."""
    rows = {}
    for file in sorted(lake.glob("[a-z]*/*/*")):
        table = pq.ParquetFile(file).read(use_threads=False)
        kept = table.select([n for n in table.column_names if n not in _DIFFERS_EACH_TIME])
        rows.setdefault(file.parts[-3:-1], []).extend(map(repr, kept.to_pylist()))
    return {key: sorted(own) for key, own in rows.items()}


def strays(lake):
    return [*lake.glob(".*"), *lake.glob("_turns/*"), *lake.glob("_work/*/*")]


def start(work, *arguments):
    """Start a real process, forked from one that has imported roclake but run nothing."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["roclake.batch.run_batch", "boto3", "pytest"])
    process = context.Process(target=_in_environment, args=(dict(os.environ), work, *arguments))
    process.start()
    return process


def _in_environment(environment, work, *arguments):
    os.environ.clear()
    os.environ.update(environment)
    work(*arguments)


def finish(process):
    process.join(120)
    if process.is_alive():
        process.kill()
    return process.exitcode


def on_each_change(lake, act):
    """Call act(key, is_new_file) just before this process changes a file of the lake."""
    if lake.startswith("s3://"):
        from botocore.client import BaseClient

        real, prefix = BaseClient._make_api_call, lake.split("/", 3)[3] + "/"

        def call(client, operation, parameters):
            if operation in ("PutObject", "DeleteObject"):
                act(parameters["Key"].removeprefix(prefix), operation == "PutObject")
            return real(client, operation, parameters)

        BaseClient._make_api_call = call
        return

    def audit(event, details):
        if event in ("os.rename", "os.remove", "os.utime"):
            path = str(details[event == "os.rename"])
            if path.startswith(lake) and ".draft-" not in path:
                act(path.removeprefix(f"{lake}/"), event == "os.rename")

    sys.addaudithook(audit)


def batch_that_dies(inbox, lake, settings, point, log=None, sign=signal.SIGKILL):
    """Run a batch that dies at `point`: the number of a change, or the prefix of its key."""
    seen = []

    def act(key, _):
        seen.append(key)
        is_first = isinstance(point, str) and [k for k in seen if k.startswith(point)] == [key]
        if len(seen) - 1 == point or is_first:
            os.kill(os.getpid(), sign)

    on_each_change(str(lake), act)
    outcomes = roclake.run_batch(inbox, lake=lake, **settings)
    if log:
        log.write_text("\n".join(seen))
    sys.exit("\n".join(outcomes.filter(status="failed")["message"]) or None)
