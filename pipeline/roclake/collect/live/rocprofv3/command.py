"""Builds the rocprofv3 command line for one pass, in the form that the installed release takes."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from roclake.collect.live.period import Period
from roclake.collect.live.rocprofv3.input_files import input_text, jobs_text
from roclake.collect.live.rocprofv3.multiplexing import rotation
from roclake.collect.live.rocprofv3.pass_plan import CounterPlan
from roclake.collect.live.rocprofv3.passes import Pass
from roclake.collect.live.system import rocm, tools
from roclake.errors import UsageError
from roclake.rocm import installation
from roclake.rocm.releases import NEWEST, Release, first_release_with

# Only JSON records both the value of each counter instance and the sizes of its dimensions.
OUTPUT_FORMAT = ("--output-format", "json")
# Each method has one unit: microseconds for a host trap, and cycles for the hardware's sampler.
PC_SAMPLING_METHODS = {"host_trap": ("time", 512), "stochastic": ("cycles", 2**20)}
# roclake sets these options itself. Each maps to what the user can do instead.
_OWN_OPTIONS = {
    **dict.fromkeys(("-i", "--input", "--pmc"), "ask for counters with -m"),
    **dict.fromkeys(("-E", "--extra-counters"), "give definitions with --definitions"),
    **dict.fromkeys(
        ("-d", "--output-directory", "-o", "--output-file"),
        "choose the place with --lake, and that of the profiler's files with $TMPDIR",
    ),
    "--": "give the program after roclake's own --",
}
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


def profiler_arguments(given: Sequence[str]) -> list[str]:
    """Split `--profiler-arg` into words, and refuse options that would hide the results."""
    words: list[str] = []
    for text in given:
        try:
            # An option's name has no space, so this is an option with its values.
            words += shlex.split(text) if re.match(r"-[\w-]+\s", text) else [text]
        except ValueError as error:
            raise UsageError(f"--profiler-arg {text}: {str(error).lower()}") from None
    if words and not words[0].startswith("-"):
        raise UsageError(f"--profiler-arg {words[0]}: give an option, as in --kernel-rename")
    flags = [_flag_of(word) for word in words]
    if own := next((flag for flag in flags if flag in _OWN_OPTIONS), None):
        raise UsageError(f"--profiler-arg {own}: roclake sets this itself; {_OWN_OPTIONS[own]}")
    has_json = any(re.fullmatch(r"(?i)(.*=|-f)?json", word) for word in words)
    if {"-f", "--output-format"} & set(flags) and not has_json:
        raise UsageError("--profiler-arg --output-format: list json too, which roclake reads")
    return words


def _flag_of(word: str) -> str:
    """Return the option that rocprofv3 reads a word as, also in the forms -dout and --output-d."""
    flag = word.partition("=")[0]
    if not flag.startswith("--"):
        return flag[:2]
    meant = [each for each in (*_OWN_OPTIONS, "--output-format") if each.startswith(flag)]
    return meant[0] if len(meant) == 1 else flag


@dataclass(frozen=True)
class ProfilerOptions:
    """What the user asked of rocprofv3, besides the counters."""

    filters: DispatchFilter
    multiplex: bool
    pc_sampling: str | None
    """A key of PC_SAMPLING_METHODS, or None for no PC samples."""
    extra_arguments: Sequence[str]


@dataclass(frozen=True)
class Rocprofv3:
    """The installed rocprofv3, and what it is to collect."""

    path: Path
    release: Release
    plan: CounterPlan | None
    options: ProfilerOptions
    period: Period | None

    def __post_init__(self) -> None:
        for asked, option in self._required_options():
            if not self.release.has(option):
                installed = installation.version_at(installation.profiler_root())
                raise UsageError(
                    f"{asked} needs rocprofv3's {option}, which ROCm "
                    f"{installed or self.release.name} lacks: it came with "
                    f"{first_release_with(option).name}"
                )

    def _required_options(self) -> Iterator[tuple[str, str]]:
        """Yield each request that some releases cannot meet, and the option that it needs."""
        options, filters, period = self.options, self.options.filters, self.period
        needs = [
            (options.multiplex, "--multiplex", "pmc_groups"),
            (options.pc_sampling == "stochastic", "--pc-sampling-method", "stochastic sampling"),
            (options.pc_sampling, "--pc-sampling", "--pc-sampling-method"),
            (period, "--delay" if period and period.delay else "--duration", "--collection-period"),
            (filters.kernel, "--kernel", "--kernel-include-regex"),
            (filters.exclude_kernel, "--exclude-kernel", "--kernel-exclude-regex"),
            (filters.iterations, "--dispatch", "--kernel-iteration-range"),
        ]
        yield from ((asked, option) for is_asked, asked, option in needs if is_asked)
        for flag in (word.partition("=")[0] for word in options.extra_arguments):
            is_newer = flag.startswith("--") and NEWEST.has(flag) and not self.release.has(flag)
            if is_newer and not self._help_lists(flag):
                yield "--profiler-arg", flag

    def _help_lists(self, flag: str) -> bool:
        with suppress(tools.ToolFailed):
            return flag in tools.profiler_help(self.path)
        return False

    def command(self, planned: Pass, output: Path, *, trace_calls: bool) -> list[str]:
        """Return the arguments that precede the program, and write input files beside `output`."""
        arguments = [str(self.path), *self._counter_arguments(planned, output), "--kernel-trace"]
        if trace_calls:
            arguments += ["--hip-runtime-trace", "--memory-copy-trace", "--marker-trace"]
            arguments += self.release.options & {"--memory-allocation-trace"}
        if self.period:
            times = f"{self.period.delay:.9g}:{self.period.duration:.9g}"
            arguments += ["--collection-period", f"{times}:1"]
        if planned.pc_sampling:
            unit, interval = PC_SAMPLING_METHODS[planned.pc_sampling]
            arguments += ["--pc-sampling-beta-enabled", "--pc-sampling-method", planned.pc_sampling]
            arguments += ["--pc-sampling-unit", unit, "--pc-sampling-interval", str(interval)]
        arguments += [*OUTPUT_FORMAT, "-d", str(output), "-o", "%pid%"]
        # The user's options come last, so that they override roclake's defaults.
        return [*arguments, *self.extra_arguments(planned), "--"]

    def _counter_arguments(self, planned: Pass, output: Path) -> list[str]:
        if not (self.plan and planned.groups):
            return []
        input_file = output.with_name(f"pass.{self.release.input_format}")
        if planned.is_multiplexed:
            job = {"pmc_groups": list(map(list, rotation(planned.groups))), "pmc_group_interval": 1}
            input_file.write_text(jobs_text([job], input_file.suffix))
        else:
            input_file.write_text(input_text(planned.groups, input_file.suffix))
        arguments = ["-i", str(input_file), *self.options.filters.arguments()]
        if set(self.plan.accumulators) & set(planned.counters) and (
            extra := self.plan.extra_definitions(old_layout=rocm.has_old_layout())
        ):
            extra_file = output.with_name("extra_counters.yaml")
            extra_file.write_text(extra)
            arguments += ["-E", str(extra_file)]
        return arguments

    def extra_arguments(self, planned: Pass) -> Iterator[str]:
        """Yield the user's arguments for a pass. Only a sampling pass gets PC sampling options."""
        is_wanted = True
        for word in self.options.extra_arguments:
            if word.startswith("-"):
                is_tuning = self.options.pc_sampling and word.startswith("--pc-sampling")
                is_wanted = not is_tuning or planned.pc_sampling is not None
            if is_wanted:
                yield word
