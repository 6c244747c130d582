"""The commit protocol of a live run, which any number of writers fill at once.

Each writer adds files under names of its own. Three tables combine all writers: runs, agents and
counters. For those, a writer saves its own manifest, and then rebuilds the tables from all the
manifests until none has changed meanwhile. The last writer has therefore seen every manifest.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal

import msgspec

from roclake.agents import Agent
from roclake.lake.description import TimeSource
from roclake.lake.file_names import MANIFEST_FILE, is_own_name
from roclake.lake.parquet import write_file
from roclake.lake.reading import FIRST_PART, DamagedFile
from roclake.lake.storage.store import WRITER_MANIFESTS, Store
from roclake.lake.tables.agent_rows import agents_frame
from roclake.lake.tables.commit_rows import commit_columns
from roclake.lake.tables.raw import AGENTS, COUNTERS, RUNS
from roclake.lake.tables.registry import RAW_TABLES
from roclake.lake.tables.schema import FORMAT_VERSION

LIVE_FORMAT = "roclake collect"
_ENDING = ".json"


class WriterManifest(msgspec.Struct):
    slot: int
    """The writer's rank, or the number that it was given in place of one."""
    passes: int
    ranks: int | None = None
    command: str | None = None
    rocm_version: str | None = None
    own_passes: list[int] = []
    state: Literal["running", "whole", "cut short"] = "running"
    """A writer that was killed stays "running"."""
    program_failed: bool = False
    files: int = 0
    agents: dict[str, Agent] = {}
    counters: list[dict[str, Any]] = []
    dispatches: dict[int, int] = {}
    """The most dispatches that each of its processes has in one pass."""
    archs: list[str] = []
    recorded_at: datetime | None = None
    time_source: TimeSource | None = None


def may_be_growing(run_row: Mapping[str, Any]) -> bool:
    return run_row["source_format"] == LIVE_FORMAT and not run_row["complete"]


def publish_manifest(store: Store, run_id: str, writer: str, manifest: WriterManifest) -> None:
    with store.create(WRITER_MANIFESTS, run_id, writer + _ENDING) as file:
        file.write(msgspec.json.encode(manifest))
    merged: dict[str, bytes] = {}
    while (texts := _read_all(store, run_id)) != merged:
        manifests = [_decode(store, run_id, text) for text in texts.values()]
        content_hash = hashlib.sha256(b"".join(texts.values())).hexdigest()
        row = _run_row(manifests) | {"content_hash": content_hash}
        write_file(store, AGENTS, run_id, FIRST_PART, [agents_frame(_agents(manifests))])
        write_file(store, COUNTERS, run_id, FIRST_PART, [COUNTERS.from_rows(_counters(manifests))])
        write_file(store, RUNS, run_id, FIRST_PART, [RUNS.from_rows([row])])
        merged = texts


def read_manifests(store: Store, run_id: str) -> dict[str, WriterManifest]:
    """Return each writer's manifest, by the writer's name."""
    return {name: _decode(store, run_id, text) for name, text in _read_all(store, run_id).items()}


def withdraw_manifest(store: Store, run_id: str, writer: str) -> None:
    """Delete a writer's files and claims, so that another attempt can take its place."""
    for table in RAW_TABLES:
        for name in store.files(table.name, run_id):
            if writer in name and is_own_name(table.name, name):
                store.delete(table.name, run_id, name)
    for name in store.files(WRITER_MANIFESTS, run_id, ""):
        if name == writer + _ENDING or (
            not name.endswith(_ENDING)
            and store.read_bytes(WRITER_MANIFESTS, run_id, name) == writer.encode()
        ):
            store.delete(WRITER_MANIFESTS, run_id, name)


def _decode(store: Store, run_id: str, text: bytes) -> WriterManifest:
    try:
        return msgspec.json.decode(text, type=WriterManifest)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise DamagedFile(
            f"a file in {store.locate(WRITER_MANIFESTS, run_id)} is damaged: {error}"
        ) from None


def _read_all(store: Store, run_id: str) -> dict[str, bytes]:
    names = filter(MANIFEST_FILE.fullmatch, store.files(WRITER_MANIFESTS, run_id, _ENDING))
    return {n.removesuffix(_ENDING): store.read_bytes(WRITER_MANIFESTS, run_id, n) for n in names}


def _agents(manifests: Sequence[WriterManifest]) -> dict[str, Agent]:
    """Merge the writers' agents. A HIP device number is kept only if all processes agree on it."""
    agents: dict[str, Agent] = {}
    numbers: dict[str, set[int | None]] = {}
    for manifest in manifests:
        for key, agent in manifest.agents.items():
            agents[key] = merge_agents(agents.get(key, agent), agent)
            numbers.setdefault(key, set()).add(agent.hip_device)
    agreed = {key: seen - {None} for key, seen in numbers.items()}
    return {
        key: replace(agent, hip_device=agreed[key].pop() if len(agreed[key]) == 1 else None)
        for key, agent in sorted(
            agents.items(), key=lambda item: (item[1].host or "", item[1].node_id or 0)
        )
    }


def merge_agents(first: Agent, second: Agent) -> Agent:
    """Merge two descriptions of one agent. The first wins where both have a value."""
    gaps = {name: value for name, value in vars(second).items() if getattr(first, name) is None}
    return replace(
        first,
        **gaps,
        recorded={**second.recorded, **first.recorded},
        implied={**second.implied, **first.implied},
    )


def _counters(manifests: Sequence[WriterManifest]) -> list[dict[str, Any]]:
    rows: dict[tuple[int, str, str], dict[str, Any]] = {}
    for row in (row for manifest in manifests for row in manifest.counters):
        total = rows.setdefault(
            (row["pass_index"], row["counter"], row["agent"]), row | {"dispatches": 0, "samples": 0}
        )
        total["samples"] += row["samples"]
        total["dispatches"] += row["dispatches"] * (
            row["values_per_dispatch"] == total["values_per_dispatch"]
        )
        total["dead"] = total["dead"] or row["dead"]
        total["problem"] = total["problem"] or row["problem"]
    return [rows[key] for key in sorted(rows)]


def _run_row(manifests: Sequence[WriterManifest]) -> dict[str, Any]:
    finished: dict[int, set[int]] = {}
    dispatches: dict[int, int] = {}
    for manifest in manifests:
        finished.setdefault(manifest.slot, set()).update(manifest.own_passes)
        dispatches |= {p: max(n, dispatches.get(p, 0)) for p, n in manifest.dispatches.items()}
    first = min(manifests, key=lambda manifest: manifest.slot)
    is_complete = all(
        manifest.state == "whole" and len(finished) >= (manifest.ranks or 1)
        for manifest in manifests
    ) and all(len(passes) == first.passes for passes in finished.values())
    dated = [manifest for manifest in manifests if manifest.recorded_at]
    timed = min(dated, key=lambda m: (m.time_source != "given", m.recorded_at), default=first)
    return {
        "recorded_at": timed.recorded_at,
        "recorded_at_source": timed.time_source,
        "format_version": FORMAT_VERSION,
        "complete": is_complete,
        "source_format": LIVE_FORMAT,
        "sources": [],
        "command": first.command,
        "rocm_version": first.rocm_version,
        "arch": ", ".join(sorted({arch for manifest in manifests for arch in manifest.archs}))
        or None,
        "passes": first.passes,
        "processes": len(dispatches),
        "dispatches": sum(dispatches.values()),
        "samples": sum(row["samples"] for manifest in manifests for row in manifest.counters),
        **commit_columns(None),
    }
