"""Warns of a run that an earlier release is known to have misread.

Analysing such a run again cannot correct it, because its raw tables are wrong.
"""

import re
from collections.abc import Iterator
from pathlib import PurePath

import polars as pl

from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.commit.replacement import is_older
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.lake.reading import Run, readable
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.lake.tables.events import API_CALLS

_PASS_FILE = r"\bresults_(pmc_perf|SQ)\w*\.csv"
_MARKER_FILE = r"_trace_pmc_perf_\w+_marker_api_trace\.csv"


def note_misread_import(metadata: RunMetadata, notes: Diagnostics) -> None:
    row = metadata.run.row
    for mistake in _mistakes(metadata) if is_older(metadata.run) else ():
        message = (
            f"roclake {row['roclake_version']} imported {PurePath(row['sources'][0]).parent}, and "
            f"{mistake}"
        )
        notes.add(Code.IMPORT_OUTDATED, message)


def _mistakes(metadata: RunMetadata) -> Iterator[str]:
    run, source_format = metadata.run, metadata.run.row["source_format"]
    has_kernels = bool(run.row["dispatches"])
    if source_format == "rocprof-compute" and _is_multiplexed(metadata):
        yield "took multiplexed launches for passes, so its calls and total times are too low"
    if _lacks_passes(run):
        yield "read only one of its results_* files, so the other passes are missing"
    if any(re.search(_MARKER_FILE, label) for label in run.row["sources"]) and not has_kernels:
        yield "kept a workload's markers apart from its kernels, so its ranges seem to have none"
    if source_format == "rocpd" and _is_from_rocprofiler_systems(run):
        yield "took rocprofiler-systems' ranges for API calls, so its calls and times are too high"


def _is_multiplexed(metadata: RunMetadata) -> bool:
    """Each execution numbers its dispatches afresh, so true passes repeat the numbers."""
    if metadata.passes.height < 2:
        return False
    launches = metadata.read_dispatches(
        lambda rows: rows.group_by("process", "agent", "dispatch_id").agg(pl.n_unique("pass_index"))
    )
    return launches.height > 1 and launches["pass_index"].max() == 1


def _lacks_passes(run: Run) -> bool:
    if not any(re.match(_PASS_FILE, PurePath(label).name) for label in run.row["sources"]):
        return False
    skipped = run.read(DIAGNOSTICS).filter(pl.col("code").str.ends_with("_passed_over"))
    return skipped["message"].str.contains(_PASS_FILE).any()


def _is_from_rocprofiler_systems(run: Run) -> bool:
    """Its categories start with `rocm_`, which release 0.2 took for the domain of a call."""
    with readable([run], [API_CALLS]):
        return not run.scan(API_CALLS).filter(domain="ROCM").head(1).collect().is_empty()
