"""Builds the rocprofv3 command line for one pass, in a form that every ROCm release accepts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from roclake.collect.live.rocprofv3.pass_plan import CounterPlan
from roclake.collect.live.system import rocm
from roclake.errors import UsageError

# Only JSON records both the value of each counter instance and the sizes of its dimensions.
OUTPUT_FORMAT = ("--output-format", "json")
_ITERATIONS = re.compile(r"([1-9]\d{0,6})(?:-([1-9]\d{0,6}))?")


@dataclass(frozen=True)
class DispatchFilter:
    """Selects the dispatches whose counters are read. The others are still traced."""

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
                    raise re.error("of the (? groups, rocprofv3 supports only (?:, (?= and (?!")
            except re.error as error:
                raise UsageError(f"{option} {pattern}: not a regular expression: {error}") from None
        for text in self.iterations:
            match = _ITERATIONS.fullmatch(text)
            if not match or int(match[1]) > int(match[2] or match[1]):
                raise UsageError(
                    f"--dispatch {text}: count each kernel's launches from 1, as in 3 or 2-5"
                )

    def arguments(self) -> list[str]:
        # The "=" form stops a pattern that starts with a dash from being read as an option.
        patterns = {
            "--kernel-include-regex": self.kernel,
            "--kernel-exclude-regex": self.exclude_kernel,
        }
        arguments = [f"{flag}={pattern}" for flag, pattern in patterns.items() if pattern]
        if self.iterations:
            arguments += ["--kernel-iteration-range", *self.iterations]
        return arguments


@dataclass(frozen=True)
class Rocprofv3:
    """The installed rocprofv3, and the counters that it is to collect."""

    path: Path
    version: str | None
    plan: CounterPlan | None
    filters: DispatchFilter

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
        return rocm.has_old_layout()

    def command(self, index: int, output: Path, *, trace_calls: bool) -> list[str]:
        """Return the arguments that precede the program, and write input files beside `output`."""
        arguments = [str(self.path)]
        if self.plan:
            input_file = output.with_name("pass.txt")
            input_file.write_text(f"pmc: {' '.join(self.plan.passes[index])}\n")
            arguments += ["-i", str(input_file), *self.filters.arguments()]
            extra = self.plan.extra_definitions(old_layout=self._has_old_layout())
            if extra and set(self.plan.accumulators) & set(self.plan.passes[index]):
                extra_file = output.with_name("extra_counters.yaml")
                extra_file.write_text(extra)
                arguments += ["-E", str(extra_file)]
        arguments.append("--kernel-trace")
        if trace_calls:
            arguments += ["--hip-runtime-trace", "--memory-copy-trace", "--marker-trace"]
            if self.version and not self._is_before(6, 4):
                arguments.append("--memory-allocation-trace")
        return [*arguments, *OUTPUT_FORMAT, "-d", str(output), "-o", "%pid%", "--"]
