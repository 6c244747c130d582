"""The commit protocol of a live run, which any number of writers fill at once.

A writer adds files under names of its own. Three tables sum up all writers: runs, agents and
counters. For those, each writer keeps its share in a file of its own and rebuilds the tables from
all shares, until none changed meanwhile. Whoever writes last has therefore seen every share.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import msgspec

from roclake.agents import Agent
from roclake.errors import LakeError
from roclake.lake.commit.protocol import stamp
from roclake.lake.maintenance.garbage_collection import RAW_PARTS, WRITER_MANIFESTS
from roclake.lake.parquet import write_file
from roclake.lake.reading import FIRST_PART
from roclake.lake.storage.store import Store
from roclake.lake.tables.agent_rows import agents_frame
from roclake.lake.tables.raw import AGENTS, COUNTERS, RUNS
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
    """For each of its processes, how many."""
    archs: list[str] = []


def may_be_growing(run_row: Mapping[str, Any]) -> bool:
    return run_row["source_format"] == LIVE_FORMAT and not run_row["complete"]


def publish_manifest(store: Store, run_id: str, writer: str, share: WriterManifest) -> None:
    with store.create(WRITER_MANIFESTS, run_id, writer + _ENDING) as file:
        file.write(msgspec.json.encode(share))
    summed: list[bytes] = []
    while (texts := _read_all(store, run_id)) != summed:
        shares = [_decoded(store, run_id, text) for text in texts]
        row = _run_row(shares) | {"content_hash": hashlib.sha256(b"".join(texts)).hexdigest()}
        write_file(store, AGENTS, run_id, FIRST_PART, [agents_frame(_agents(shares))])
        write_file(store, COUNTERS, run_id, FIRST_PART, [COUNTERS.from_rows(_counters(shares))])
        write_file(store, RUNS, run_id, FIRST_PART, [RUNS.from_rows([row])])
        summed = texts


def read_manifests(store: Store, run_id: str) -> dict[str, WriterManifest]:
    """By writer."""
    names = store.files(WRITER_MANIFESTS, run_id, _ENDING)
    return {
        n.removesuffix(_ENDING): _decoded(
            store, run_id, store.read_bytes(WRITER_MANIFESTS, run_id, n)
        )
        for n in names
    }


def withdraw_manifest(store: Store, run_id: str, writer: str) -> None:
    """Delete all that a writer stored and claimed, so that another attempt can take its place."""
    for table in RAW_PARTS:
        for name in store.files(table.name, run_id):
            if writer in name:
                store.delete(table.name, run_id, name)
    for name in store.files(WRITER_MANIFESTS, run_id, ""):
        if name == writer + _ENDING or (
            not name.endswith(_ENDING)
            and store.read_bytes(WRITER_MANIFESTS, run_id, name) == writer.encode()
        ):
            store.delete(WRITER_MANIFESTS, run_id, name)


def _decoded(store: Store, run_id: str, text: bytes) -> WriterManifest:
    try:
        return msgspec.json.decode(text, type=WriterManifest)
    except msgspec.DecodeError as error:
        raise LakeError(
            f"a file in {store.locate(WRITER_MANIFESTS, run_id)} is damaged: {error}"
        ) from None


def _read_all(store: Store, run_id: str) -> list[bytes]:
    return [
        store.read_bytes(WRITER_MANIFESTS, run_id, name)
        for name in store.files(WRITER_MANIFESTS, run_id, _ENDING)
    ]


def _agents(shares: Sequence[WriterManifest]) -> dict[str, Agent]:
    """The HIP number is a process's own, so it is kept only where all that see the GPU agree."""
    agents: dict[str, Agent] = {}
    numbers: dict[str, set[int | None]] = {}
    for share in shares:
        for key, agent in share.agents.items():
            agents[key] = combined(agents.get(key, agent), agent)
            numbers.setdefault(key, set()).add(agent.hip_device)
    agreed = {key: seen - {None} for key, seen in numbers.items()}
    return {
        key: replace(agent, hip_device=agreed[key].pop() if len(agreed[key]) == 1 else None)
        for key, agent in sorted(
            agents.items(), key=lambda item: (item[1].host or "", item[1].node_id or 0)
        )
    }


def combined(first: Agent, second: Agent) -> Agent:
    """Two descriptions of one agent. The first wins where both speak."""
    gaps = {name: value for name, value in vars(second).items() if getattr(first, name) is None}
    return replace(
        first,
        **gaps,
        recorded={**second.recorded, **first.recorded},
        implied={**second.implied, **first.implied},
    )


def _counters(shares: Sequence[WriterManifest]) -> list[dict[str, Any]]:
    rows: dict[tuple[int, str, str], dict[str, Any]] = {}
    for row in (row for share in shares for row in share.counters):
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


def _run_row(shares: Sequence[WriterManifest]) -> dict[str, Any]:
    finished: dict[int, set[int]] = {}
    dispatches: dict[int, int] = {}
    for share in shares:
        finished.setdefault(share.slot, set()).update(share.own_passes)
        dispatches |= {p: max(n, dispatches.get(p, 0)) for p, n in share.dispatches.items()}
    first = min(shares, key=lambda share: share.slot)
    is_complete = all(
        share.state == "whole" and len(finished) >= (share.ranks or 1) for share in shares
    ) and all(len(passes) == first.passes for passes in finished.values())
    return {
        "format_version": FORMAT_VERSION,
        "complete": is_complete,
        "source_format": LIVE_FORMAT,
        "sources": [],
        "command": first.command,
        "rocm_version": first.rocm_version,
        "arch": ", ".join(sorted({arch for share in shares for arch in share.archs})) or None,
        "passes": first.passes,
        "processes": len(dispatches),
        "dispatches": sum(dispatches.values()),
        "samples": sum(row["samples"] for share in shares for row in share.counters),
        **stamp(),
    }
