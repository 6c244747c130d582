"""A pool of processes, and a real Dask scheduler with two worker processes on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import pytest
from dask import config as configuration
from distributed import Client

import roclake
from roclake.batch.workers import Failure, Pool
from support.batches import job, plain_rows, statuses, strays
from support.s3_server import HOST, free_ports

SETTINGS = {"settle": 0, "metrics": "PerDie=reduce(TCC_HIT, sum, [DIMENSION_INSTANCE])"}
# The first worker to get this far in an analysis dies, with half of the tables written.
_DIES_ONCE = """
import os, signal, sys

def audit(event, details):
    if event == "os.rename" and "/metric_status/" in os.fspath(details[1]):
        try:
            os.unlink({trigger!r})
        except FileNotFoundError:
            return
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(audit)
"""


@pytest.fixture(scope="module")
def inbox(tmp_path_factory, sample):
    inbox = tmp_path_factory.mktemp("inbox")
    (inbox / "large").symlink_to(sample)
    job(inbox, "a", 1), job(inbox, "b", 2)
    (job(inbox, "bad", 3) / "3_results.json").write_text("{")
    return inbox


@pytest.fixture(scope="module")
def local_rows(inbox, tmp_path_factory):
    lake = tmp_path_factory.mktemp("local")
    roclake.run_batch(inbox, lake=lake, **SETTINGS)
    return plain_rows(lake)


def assert_one_run_was_split(outcomes):
    assert statuses(outcomes) == {"imported": 3, "analysed": 3, "failed": 1}
    assert outcomes["message"].str.contains(r"in \d+ parts").sum() == 1


def test_a_pool_writes_the_tables_of_one_process(inbox, lake, local_rows):
    assert_one_run_was_split(roclake.run_batch(inbox, jobs=2, part_samples=30_000, **SETTINGS))
    assert (plain_rows(lake), strays(lake)) == (local_rows, [])


def test_a_task_that_kills_its_process_fails_alone():
    pool = Pool(2)
    try:
        results = dict(pool.map([partial(signal.raise_signal, signal.SIGKILL), int, str]))
    finally:
        pool.close()
    assert (type(results[0]), results[1], results[2]) == (Failure, 0, "")


def test_a_pools_processes_end_with_it():
    script = (
        "import functools, os, time\nfrom roclake.batch.workers import Pool\n"
        "pool = Pool(1)\nprint(next(pool.map([os.getpid]))[1], flush=True)\n"
        "next(pool.map([functools.partial(time.sleep, 60)]))"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        # The worker shares the pipe, so it ends only once the worker has.
        assert parent.communicate(timeout=30)[0] == b""


class Dask:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        (port,) = free_ports(1)
        self.address = f"tcp://{HOST}:{port}"
        self.scheduler = self._start("scheduler", "--port", port)

    def add_workers(self, *options):
        fixed = ("--nthreads", 1, "--no-nanny")
        workers = [self._start("worker", self.address, *fixed, *options) for _ in "12"]
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        return workers

    def _start(self, role, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *map(str, options)]
        log = self.stack.enter_context((self.folder / f"{role}.log").open("a"))
        process = subprocess.Popen(
            [*command, "--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"],
            cwd=self.folder,
            env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)},
            stderr=log,
        )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process


@pytest.fixture
def dask(tmp_path):
    with ExitStack() as stack:
        yield Dask(tmp_path, stack)


def test_a_cluster_writes_the_same_tables_though_a_worker_is_killed(
    dask, inbox, local_rows, s3, bucket, tmp_path, monkeypatch
):
    trigger, preload = tmp_path / "trigger", tmp_path / "dies_once.py"
    preload.write_text(_DIES_ONCE.format(trigger=str(trigger)))
    workers = dask.add_workers("--preload", preload)
    settings = SETTINGS | {"scheduler": dask.address, "part_samples": 30_000}

    assert_one_run_was_split(roclake.run_batch(inbox, lake=bucket, **settings))
    copy = s3.download(bucket, tmp_path / "copy")
    assert (plain_rows(copy), strays(copy)) == (local_rows, [])

    trigger.touch()
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert_one_run_was_split(roclake.run_batch(inbox, lake="relative", **settings))
    assert sorted(str(each.poll()) for each in workers) == [str(-signal.SIGKILL), "None"]
    lake = tmp_path / "elsewhere/relative"
    assert (plain_rows(lake), strays(lake)) == (local_rows, [])


def test_a_cluster_without_workers_or_scheduler_is_an_error(cli, dask, inbox):
    command = ("batch", inbox, "--settle", 0, "--scheduler", dask.address, "--worker-timeout", 0)
    done = cli(*command)
    assert (done.status, "has had no worker" in done.err) == (2, True)
    dask.scheduler.kill()
    dask.scheduler.wait()
    with configuration.set({"distributed.comm.timeouts.connect": "0.2s"}):
        done = cli(*command)
    assert (done.status, f"no Dask scheduler answers at {dask.address}" in done.err) == (2, True)
