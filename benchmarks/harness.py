"""Timing whole processes side by side, and holding the figures against their targets."""

import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

# A child's peak memory starts at its parent's, so a small process starts each job.
_STOPWATCH = """
import json, os, sys, time
started = time.perf_counter()
silent = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ,
                       file_actions=silent)
_, status, usage = os.wait4(child, 0)
seconds = time.perf_counter() - started
print(json.dumps([status, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024]))
"""
MEMORY_LIMIT_MIB = 1536


@dataclass(frozen=True)
class Job:
    name: str
    arguments: tuple[object, ...]
    """Of a new Python interpreter."""
    clears: Path | None = None
    """Deleted before each repeat."""


def roclake(name: str, *arguments: object, clears: Path | None = None) -> Job:
    return Job(name, ("-m", "roclake", *arguments), clears)


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_mib: float


@dataclass
class Bench:
    folder: Path
    """Keeps generated inputs from one run to the next."""
    repeats: int = 3
    scale: float = 1
    """Multiplies the size of every input."""
    missed: list[str] = field(default_factory=list)

    def generated(self, name: str, write: Callable[[Path], object]) -> Path:
        """The folder that `write` fills. Its name must say all that the contents depend on."""
        folder, draft = self.folder / name, self.folder / f"{name}.draft"
        if not folder.exists():
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            write(draft)
            draft.rename(folder)
        return folder

    def compare(self, title: str, *jobs: Job) -> list[Timing]:
        """Medians of jobs that take turns, so that a slow spell of the machine falls on all."""
        rounds = [[self.once(job) for job in jobs] for _ in range(self.repeats)]
        timings = [_median(own) for own in zip(*rounds, strict=True)]
        print(f"\n{title}")
        for job, each in zip(jobs, timings, strict=True):
            print(
                f"  {job.name:38} {each.seconds:8.2f} s {each.seconds / timings[0].seconds:6.2f}x "
                f"{each.cpu_seconds:8.2f} CPU s {each.peak_mib:7.0f} MiB",
                flush=True,
            )
        return timings

    def once(self, job: Job) -> Timing:
        if job.clears:
            shutil.rmtree(job.clears, ignore_errors=True)
        # Users' interpreters keep compiled bytecode.
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        done = subprocess.run(
            [sys.executable, "-S", "-c", _STOPWATCH, *map(str, job.arguments)],
            env=environment,
            capture_output=True,
            text=True,
            check=True,
        )
        status, *figures = json.loads(done.stdout)
        if status:
            sys.exit(f"{job.name} failed:\n{done.stderr}")
        return Timing(*figures)

    def at_most(self, what: str, figure: float, limit: float) -> None:
        self._judge(f"{what}: {figure:.4g} (target: at most {limit:g})", figure <= limit)

    def at_least(self, what: str, figure: float, limit: float) -> None:
        self._judge(f"{what}: {figure:.4g} (target: at least {limit:g})", figure >= limit)

    def _judge(self, line: str, is_met: bool) -> None:
        print(f"  {'met' if is_met else 'MISSED':6} {line}", flush=True)
        if not is_met:
            self.missed.append(line)


def _median(timings: tuple[Timing, ...]) -> Timing:
    columns = zip(*(vars(each).values() for each in timings), strict=True)
    return Timing(*map(statistics.median, columns))
