"""Writes to a run while it is being recorded. Several writers may share one run."""

import itertools
import os
import secrets
import socket
import threading
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from roclake.agents import Agent, AgentType
from roclake.collect.assemble.grouping.job import MAX_RANKS, Job
from roclake.collect.live.system import kfd
from roclake.collect.live.worker_ranks import own_job
from roclake.errors import LakeError
from roclake.lake.commit.descriptions import write_tags
from roclake.lake.commit.leases import lock_files
from roclake.lake.commit.run_files import has_lost_row, list_run_files
from roclake.lake.commit.writer_manifests import (
    LIVE_FORMAT,
    WriterManifest,
    merge_agents,
    publish_manifest,
    read_manifests,
    withdraw_manifest,
)
from roclake.lake.description import Description
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.lake.maintenance.garbage_collection import wait_for_writers
from roclake.lake.parquet import write_file
from roclake.lake.reading import FIRST_PART, Run, find_run
from roclake.lake.run_ids import checked_run_id, run_id_stem
from roclake.lake.storage.store import WRITER_MANIFESTS, Store
from roclake.lake.tables import raw
from roclake.lake.tables.agent_rows import agent_key
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.lake.tables.events import API_CALLS
from roclake.lake.tables.registry import RAW_TABLES
from roclake.lake.tables.schema import Table
from roclake.rocm import installation


class LiveRun:
    """One writer of a live run.

    Each writer has a slot: its MPI rank, or else the lowest number that is free. Every method may
    be called from any thread, and raises LakeError if it cannot write.
    """

    def __init__(
        self,
        store: Store,
        *,
        name: str | None,
        stem: str,
        command: str | None,
        requested: Sequence[Sequence[str]] = ((),),
        pass_names: Sequence[str] = (),
        own_passes: Sequence[int] | None = None,
        sysfs: Path | None = None,
        description: Description | None = None,
    ) -> None:
        """Start a run, or join the existing run called `name`.

        `requested` lists the counters of every pass, and `own_passes` the passes that this writer
        will run. Without a name, the run's id is made from `stem` and the time.
        """
        self.store, self.id = store, _new_run_id(stem) if name is None else checked_run_id(name)
        self.job, self.host = own_job(), socket.gethostname()
        self.diagnostics = Diagnostics()
        self._writer = secrets.token_hex(6)
        self._lock = threading.RLock()
        self.passes = range(len(requested)) if own_passes is None else own_passes
        self._processes: dict[tuple[int, object], int] = {}
        self._call_counts: Counter[tuple[int, int]] = Counter()
        passes = raw.PASSES.from_rows(
            {
                "pass_index": index,
                "name": pass_names[index] if pass_names else f"pass_{index}",
                "requested": list(names) or None,
                "merged": False,
            }
            for index, names in enumerate(requested)
        )
        is_new = self._is_new_run(passes)
        if not is_new:
            self._resolve_earlier_attempts(is_partial=len(self.passes) < len(requested))
        description = Description({}, datetime.now(UTC), "recording").updated(
            description or Description()
        )
        self.manifest = WriterManifest(
            recorded_at=description.recorded_at,
            time_source=description.time_source,
            slot=self._claim_slot(),
            own_passes=list(self.passes),
            passes=len(requested),
            # Without a name, each rank makes a run of its own.
            ranks=self.job.ranks if name else None,
            command=command,
            rocm_version=installation.rocm_version(),
        )
        self._file_prefix = f"slot-{self.manifest.slot}-"
        self.add_agents(kfd.read_agents(kfd.sysfs_root(sysfs), os.environ))
        for table in RAW_TABLES if is_new else ():
            if table not in (raw.AGENTS, raw.COUNTERS):
                write_file(
                    store, table, self.id, FIRST_PART, [passes] if table is raw.PASSES else []
                )
        self._add_tags(description.tags)
        self.publish()

    def _add_tags(self, tags: Mapping[str, str]) -> None:
        """Add tags to the run. Writers that start together race, so they should give equal tags."""
        has_file = FIRST_PART in self.store.files(raw.RUN_TAGS.name, self.id)
        if tags or not has_file:
            run = find_run(self.store, self.id) if has_file else None
            write_tags(self.store, self.id, {**(run.tags if run else {}), **tags})

    def _is_new_run(self, passes: pl.DataFrame) -> bool:
        """Return whether the run is new. Raise if it exists and this writer cannot join it."""
        run = find_run(self.store, self.id)
        if run and (
            run.row["source_format"] != LIVE_FORMAT or not run.read(raw.PASSES).equals(passes)
        ):
            raise LakeError(
                f"the lake {self.store} already has a different run named {self.id}: choose "
                "another name with --run"
            )
        if run is None:
            self._check_name_is_free()
        return run is None

    def _check_name_is_free(self) -> None:
        store = self.store
        # Files left by a killed import of the same name would be read as part of this run.
        wait_for_writers(store, [lock for lock in lock_files(store) if lock.run_id == self.id])
        files = list_run_files(store, self.id)
        # Another rank claims its slot before it writes anything else.
        is_foreign = any(files.values()) and not store.files(WRITER_MANIFESTS, self.id, "")
        if is_foreign or has_lost_row(store, self.id, files):
            raise LakeError(
                f"the lake {store} has files of another run named {self.id}: choose another name "
                "with --run, or see `roclake runs --verify`"
            )

    def _resolve_earlier_attempts(self, is_partial: bool) -> None:
        """Replace this writer's earlier failed attempt, and refuse to add to any other."""
        rank, own = self.job.rank, set(self.passes)
        earlier = {
            writer: manifest
            for writer, manifest in read_manifests(self.store, self.id).items()
            if rank in (None, manifest.slot) and own & set(manifest.own_passes)
        }
        if not earlier or any(manifest.state == "running" for manifest in earlier.values()):
            return
        failed = [
            writer
            for writer, each in earlier.items()
            if each.program_failed or each.state != "whole"
        ]
        is_same_writer = (rank is not None or is_partial) and len(earlier) == 1
        if failed and is_same_writer and own >= set(earlier[failed[0]].own_passes):
            withdraw_manifest(self.store, self.id, failed[0])
            self.diagnostics.add(
                Code.ATTEMPT_REPLACED, f"an earlier attempt at {self.id} failed, and is replaced"
            )
        elif failed:
            raise LakeError(
                f"the run {self.id} holds an attempt that failed: choose another name with --run"
            )
        elif rank is None:
            self.diagnostics.add(
                Code.RUN_EXTENDED,
                f"the run {self.id} was already recorded: this joins it as a further process",
            )

    def _claim_slot(self) -> int:
        """Claim the slot of this process's rank, or the first free slot if it has no rank."""
        rank = self.job.rank
        for slot in itertools.count() if rank is None else [rank]:
            if all(self.claim(f"slot-{slot}-pass-{index}") for index in self.passes):
                return slot
        raise LakeError(
            f"rank {rank} has already recorded into the run {self.id}: choose another name with "
            f"--run, or if several workers inherit this ${next(iter(self.job.rank_variables))}, "
            "give each its own RANK and WORLD_SIZE"
        )

    def claim(self, what: str, owner: str | None = None) -> bool:
        """Claim a name within the run, and return False if another owner already has it."""
        return self.store.claim(WRITER_MANIFESTS, self.id, what, owner or self._writer)

    def add_agents(self, agents: Iterable[Agent]) -> list[str]:
        """Add the agents that one process saw on its host, and return their keys in the run."""
        listed, keys = list(agents), []
        cpus = sum(agent.type is AgentType.CPU for agent in listed)
        with self._lock:
            for agent in listed:
                # Under cgroups each rank sees its own GPU as the first, but node ids still agree.
                before = cpus if agent.type is AgentType.GPU else 0
                index = agent.device_index if agent.node_id is None else agent.node_id - before
                agent = replace(agent, host=agent.host or self.host, device_index=index)
                keys.append(key := agent_key(agent))
                known = self.manifest.agents.get(key, agent)
                self.manifest.agents[key] = merge_agents(known, agent)
        return keys

    def number_hip_devices(self, ordinals: Mapping[tuple[int, ...], int]) -> None:
        """Set each GPU's HIP device number from `ordinals`, unless its PCI address is shared."""
        with self._lock:
            agents = self.manifest.agents
            by_address: dict[tuple[int, ...], list[str]] = {}
            for key, agent in agents.items():
                if agent.type is AgentType.GPU and (location := agent.recorded.get("location_id")):
                    domain = agent.recorded.get("domain", 0)
                    bus, device = location >> 8 & 0xFF, location >> 3 & 0x1F
                    by_address.setdefault((domain, bus, device), []).append(key)
            for address, (key, *partitions) in by_address.items():
                if address in ordinals and not partitions:
                    agents[key] = replace(agents[key], hip_device=ordinals[address])

    def process(
        self,
        pass_index: int,
        pid: int | None,
        host: str | None = None,
        identity: object = None,
        job: Job | None = None,
    ) -> int:
        """Return a process's number in the run, and register the process if it is new.

        The writer's first process has the number of its slot. Later ones claim a free number.
        `identity` tells processes apart where the pid cannot. `job` defaults to the writer's.
        """
        with self._lock:
            key = pass_index, pid if identity is None else identity
            if key not in self._processes:
                ordinal = sum(index == pass_index for index, _ in self._processes)
                owner = f"{self.manifest.slot}/{ordinal}"
                free = (n for n in itertools.count(MAX_RANKS) if self.claim(f"process-{n}", owner))
                self._processes[key] = number = next(free) if ordinal else self.manifest.slot
                self.manifest.dispatches.setdefault(number, 0)
                job = job or self.job
                row = {
                    "pass_index": pass_index,
                    "process": number,
                    "host": host or self.host,
                    "pid": pid,
                    "command": self.manifest.command,
                    "rank": job.rank,
                    "job_id": job.job_id,
                    "visible_devices": job.visible_devices,
                }
                self.append(raw.PROCESSES, [raw.PROCESSES.from_rows([row])])
            return self._processes[key]

    def add_calls(self, pass_index: int, pid: int, calls: pl.DataFrame) -> None:
        """Append a batch of API calls, in which `parent` is another call's correlation id."""
        process = self.process(pass_index, pid)
        with self._lock:
            used = self._call_counts[pass_index, process]
            self._call_counts[pass_index, process] += calls.height
        first = pass_index * raw.PASS_STRIDE + process * raw.PROCESS_STRIDE + used
        keys = pl.int_range(first, first + calls.height, eager=True)
        parent = pl.col("parent").replace_strict(
            calls["correlation_id"], keys, default=None, return_dtype=pl.Int64
        )
        numbered = calls.with_columns(parent if calls["parent"].count() else "parent", call=keys)
        self.add_events(API_CALLS, pass_index, pid, numbered)

    def add_events(self, table: Table, pass_index: int, pid: int, rows: pl.DataFrame) -> None:
        if rows.height:
            process = self.process(pass_index, pid)
            self.append(table, [rows.with_columns(pass_index=pass_index, process=process)])

    def stored_dispatches(self) -> pl.DataFrame:
        """Return the dispatches that this slot has stored, including those of earlier writers."""
        run = Run(self.store, self.id)
        own = [
            file for file in run.files(raw.DISPATCHES) if file.name.startswith(self._file_prefix)
        ]
        return run.scan_files(raw.DISPATCHES, own).collect()

    def append(self, table: Table, groups: Iterable[pl.DataFrame]) -> None:
        """Write the frames as a new file of the table."""
        with self._lock:
            self.manifest.files += 1
            name = f"{self._file_prefix}{self._writer}-{self.manifest.files:06}.parquet"
        write_file(self.store, table, self.id, name, groups)

    def publish(self) -> None:
        """Write this writer's diagnostics and manifest, and rebuild the run's summary tables."""
        with self._lock:
            if self.diagnostics.counts:
                name = f"{self._file_prefix}{self._writer}.parquet"
                write_file(self.store, DIAGNOSTICS, self.id, name, [self.diagnostics.frame()])
            publish_manifest(self.store, self.id, self._writer, self.manifest)

    def close(self, complete: bool = True, program_failed: bool = False) -> None:
        """Publish the final state. `complete` means that every own pass was run and stored."""
        with self._lock:
            self.manifest.state = "whole" if complete else "cut short"
            self.manifest.program_failed = program_failed
            self.publish()


def _new_run_id(stem: str) -> str:
    return f"{run_id_stem(stem)}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
