"""Lists how rocprofv3 differs between ROCm releases. Each entry holds until the next one."""

import re
from dataclasses import dataclass, replace
from typing import Literal


@dataclass(frozen=True)
class Release:
    name: str
    input_format: Literal["txt", "json"]
    """The kind of file that `rocprofv3 -i` is given, which is also the file's extension."""
    deprecates_txt: bool
    """Whether a `.txt` input file causes a warning on every pass."""
    pass_folder: str
    """The folder in which rocprofv3 puts the results of the input file's first pass."""
    record_limit: int | None
    """The most counter values that are kept for a dispatch, over all its counters together."""
    definitions_file: str | None
    """The counter definitions in `share/rocprofiler-sdk`, or None if they are not YAML."""
    old_layout: bool
    """Whether definitions, and so a `-E` file, map names to counters instead of listing them."""
    keeps_status: bool
    """Whether a failing program's exit status survives a pass that reads counters."""
    period_limits_counters: bool
    """Whether `--collection-period` stops the reading of counters, and not just the traces."""
    options: frozenset[str]
    """The flags, input keys and abilities that some releases lack, and that this one has."""
    other_flags: frozenset[str] = frozenset()
    """More such flags, which roclake only passes through and does not recognise a release by."""

    def next_release(self, name: str, *new_options: str, other_flags: str = "") -> "Release":
        options, others = self.options.union(new_options), other_flags.split()
        return replace(self, name=name, options=options, other_flags=self.other_flags.union(others))

    def has(self, option: str) -> bool:
        return option in self.options or option in self.other_flags


_6_2 = Release(
    "6.2",
    input_format="txt",
    deprecates_txt=False,
    pass_folder="pmc_1",
    record_limit=256,
    definitions_file=None,
    old_layout=True,
    keeps_status=False,
    period_limits_counters=True,
    options=frozenset(),
)
_6_3 = replace(
    _6_2.next_release(
        "6.3",
        "--kernel-include-regex",
        "--kernel-exclude-regex",
        "--kernel-iteration-range",
        other_flags="""
            --kernel-rename --kokkos-trace --rccl-trace --runtime-trace --perfetto-backend
            --perfetto-buffer-fill-policy --perfetto-buffer-size --perfetto-shmem-size-hint
            --summary --summary-groups --summary-output-file --summary-per-domain --summary-units
        """,
    ),
    input_format="json",
    pass_folder="pass_1",
    record_limit=512,
    definitions_file="counter_defs.yaml",
    keeps_status=True,
)
_6_4 = replace(
    _6_3.next_release(
        "6.4",
        "--extra-counters",
        "--memory-allocation-trace",
        "--collection-period",
        "--pc-sampling-method",
        other_flags="""
            --collection-period-unit --rocdecode-trace
            --pc-sampling-beta-enabled --pc-sampling-interval --pc-sampling-unit
        """,
    ),
    record_limit=None,
)
_7_0 = replace(
    _6_4.next_release(
        "7.0",
        "--version",
        "pmc_groups",
        "stochastic sampling",
        other_flags="""
            --agent-index --rocjpeg-trace --advanced-thread-trace --att --att-activity
            --att-buffer-size --att-library-path --att-perfcounter-ctrl --att-perfcounters
            --att-serialize-all --att-shader-engine-mask --att-simd-select --att-target-cu
        """,
    ),
    old_layout=False,
    period_limits_counters=False,
)
_7_13 = replace(
    _7_0.next_release(
        "7.13",
        "--kfd-trace",
        other_flags="""
            --kfd-dropped-events-trace --kfd-page-mapping-trace --kfd-page-migration-trace
            --kfd-queue-trace
        """,
    ),
    deprecates_txt=True,
    definitions_file="config.yaml",
)
_10_0 = _7_13.next_release("10.0", "--replay-mode")
RELEASES = (_6_2, _6_3, _6_4, _7_0, _7_13, _10_0)
OLDEST, NEWEST = RELEASES[0], RELEASES[-1]
FIRST_WITHOUT_RECORD_LIMIT = next(each for each in RELEASES if each.record_limit is None)


def version_numbers(version: str) -> tuple[int, ...]:
    """Return the major and minor number of a version such as 6.4.1-83, or () if it has none."""
    match = re.match(r"(\d{1,9})\.(\d{1,9})", version)
    return tuple(map(int, match.groups())) if match else ()


def release_of(version: str | None) -> Release | None:
    """Return the entry that holds for a ROCm version, or None if it is unreadable or too old."""
    numbers = version_numbers(version or "")
    return next((each for each in RELEASES[::-1] if version_numbers(each.name) <= numbers), None)


def release_with_help(text: str) -> Release:
    """Return the newest release whose flags all appear in the text of `rocprofv3 --help`."""
    flags = set(re.findall(r"--[\w-]+", text))
    return next(
        each
        for each in RELEASES[::-1]
        if all(option in flags for option in each.options if option.startswith("--"))
    )


def first_release_with(option: str) -> Release:
    return next(each for each in RELEASES if each.has(option))
