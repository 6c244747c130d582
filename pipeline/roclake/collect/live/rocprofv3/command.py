"""The rocprofv3 command line of one pass, in the one form that every release accepts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from roclake.collect.live.rocprofv3.pass_plan import CounterPlan
from roclake.collect.live.system import rocm
from roclake.errors import UsageError

_ITERATIONS = re.compile(r"([1-9]\d{0,6})(?:-([1-9]\d{0,6}))?")


@dataclass(frozen=True)
class Filters:
    """Which dispatches get counters. All are still traced."""

    kernel: str | None = None
    exclude_kernel: str | None = None
    iterations: Sequence[str] = ()

    def __post_init__(self) -> None:
        for option, pattern in (
            ("--kernel", self.kernel),
            ("--exclude-kernel", self.exclude_kernel),
        ):
            try:
                re.compile(pattern or "")
                if re.search(r"(?<!\\)\(\?[^:=!]", pattern or ""):
                    raise re.error("rocprofv3 knows only (?:, (?= and (?! among the (? forms")
            except re.error as error:
                raise UsageError(f"{option} {pattern}: not a regular expression: {error}") from None
        for text in self.iterations:
            match = _ITERATIONS.fullmatch(text)
            if not match or int(match[1]) > int(match[2] or match[1]):
                raise UsageError(
                    f"--dispatch {text}: count each kernel's launches from 1, as in 3 or 2-5"
                )

    def arguments(self) -> list[str]:
        # With "=", a pattern that starts with a dash is not taken for an option.
        patterns = {
            "--kernel-include-regex": self.kernel,
            "--kernel-exclude-regex": self.exclude_kernel,
        }
        arguments = [f"{flag}={pattern}" for flag, pattern in patterns.items() if pattern]
        return (
            [*arguments, "--kernel-iteration-range", *self.iterations]
            if self.iterations
            else arguments
        )


@dataclass(frozen=True)
class Profiler:
    path: Path
    version: str | None
    plan: CounterPlan | None
    filters: Filters

    def __post_init__(self) -> None:
        if self.plan and self.plan.accumulators and self._is_before(6, 4):
            names = ", ".join(self.plan.accumulators.values())
            raise UsageError(
                f"{names} needs rocprofv3's -E option, which ROCm {self.version} lacks: it came "
                "with 6.4"
            )

    def _is_before(self, *release: int) -> bool:
        match = re.match(r"(\d+)\.(\d+)", self.version or "")
        return match is not None and tuple(map(int, match.groups())) < release

    def _has_old_layout(self) -> bool:
        return rocm.has_old_layout() if rocm.definitions_file() else self._is_before(7, 0)

    def command(self, index: int, scratch: Path, output: Path, *, trace_calls: bool) -> list[str]:
        """What goes before the program. Input files are written to `scratch`."""
        arguments = [str(self.path)]
        if self.plan:
            (listed := scratch / "pass.txt").write_text(
                f"pmc: {' '.join(self.plan.passes[index])}\n"
            )
            arguments += ["-i", str(listed), *self.filters.arguments()]
            extra = self.plan.extra_definitions(old_layout=self._has_old_layout())
            if extra and set(self.plan.accumulators) & set(self.plan.passes[index]):
                (defined := scratch / "extra_counters.yaml").write_text(extra)
                arguments += ["-E", str(defined)]
        arguments.append("--kernel-trace")
        if trace_calls:
            arguments += ["--hip-runtime-trace", "--memory-copy-trace", "--marker-trace"]
            arguments += (
                ["--memory-allocation-trace"] if self.version and not self._is_before(6, 4) else []
            )
        # JSON is the one format with both each instance's value and the extents.
        return [*arguments, "--output-format", "json", "-d", str(output), "-o", "%pid%", "--"]
