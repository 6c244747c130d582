"""Hashes a recording, and writes its tables to the staging lake."""

import hashlib

from roclake.agents import AgentOverrides
from roclake.collect.assemble.grouping import Recording
from roclake.collect.assemble.run_tables import RunTables
from roclake.collect.sources.file_notes import file_notes, with_archives
from roclake.collect.sources.source import Source
from roclake.lake.commit.runs import write_run
from roclake.lake.storage.store import Store


def content_hash(recording: Recording) -> str:
    """Hash the files' contents and their grouping. Paths are left out, so a folder may be moved."""
    parts = sorted(
        f"{index} {capture.pid} {capture.rank} {capture.span} "
        f"{sorted(source.digest for source in capture.sources)}"
        for index, each in enumerate(recording.passes)
        for capture in each.processes
    )
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def store_recording(
    recording: Recording,
    staging: Store,
    run_id: str,
    digest: str,
    overrides: AgentOverrides,
    gaps_only: bool,
    unused: list[Source],
) -> None:
    sources = recording.sources
    notes = file_notes(sources, unused)
    run = RunTables(recording, overrides, gaps_only, notes)
    row = run.summary() | {
        "complete": not any(source.is_truncated for source in with_archives([*sources, *unused])),
        "sources": [source.label for source in sources],
        "content_hash": digest,
    }
    write_run(staging, run_id, run.tables(), run.samples(), row)
