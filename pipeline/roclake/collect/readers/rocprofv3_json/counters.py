"""Reads the dispatches and counter values of rocprofv3's JSON."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import polars as pl
import pyarrow as pa

from roclake.agents import AgentType
from roclake.collect.checks.values import check_values
from roclake.collect.model import Capture
from roclake.collect.readers.dispatch_frames import compact
from roclake.collect.readers.rocprofv3_json import schema
from roclake.collect.readers.rocprofv3_json.events import event_columns, handle_of
from roclake.collect.readers.sdk.replay import replay_numbers
from roclake.collect.sources.source import Source
from roclake.collect.spill.partitions import partitions
from roclake.collect.spill.row_numbers import repeat_indices
from roclake.collect.spill.samples import CounterKey, CounterSlice, SpilledSamples, ValueKind
from roclake.collect.spill.values import SpillSlice, read_slices, spill_rows
from roclake.lake.diagnostics import Code
from roclake.lake.tables.raw import DISPATCHES
from roclake.text import counted


def launch_rows(records: Sequence[schema.Dispatch]) -> pl.DataFrame:
    """Return the records as rows. The agents and kernels that they name may not be read yet."""
    infos = [record.dispatch_info for record in records]
    integers: dict[str, Sequence[int | None]] = {
        "dispatch_id": [info.dispatch_id for info in infos],
        "kernel_id": [info.kernel_id for info in infos],
        "queue_id": [handle_of(info.queue_id) for info in infos],
        "stream_id": [handle_of(record.stream_id) for record in records],
        **{f"grid_{a}": [getattr(info.grid_size, a) for info in infos] for a in "xyz"},
        **{f"workgroup_{a}": [getattr(info.workgroup_size, a) for info in infos] for a in "xyz"},
        "lds_bytes": [info.group_segment_size for info in infos],
        "scratch_bytes": [info.private_segment_size for info in infos],
    }
    agents = pl.Series([str(info.agent_id.handle) for info in infos], dtype=pl.String)
    return compact(event_columns(records, **integers).with_columns(agent=agents))


def dispatch_rows(records: pl.DataFrame, capture: Capture, process: schema.Process) -> pl.DataFrame:
    """Look up the kernels of rows from `launch_rows`, and return dispatches numbered by row."""
    symbols = {symbol.kernel_id: symbol for symbol in process.kernel_symbols}
    first = records.select("agent", "kernel_id", "dispatch_id").unique(
        ["agent", "kernel_id"], keep="first", maintain_order=True
    )
    for handle, kernel, number in first.iter_rows():
        agent = capture.agents.get(handle)
        if agent is None or agent.type is not AgentType.GPU:
            message = f"no GPU in agents[] has its handle, {handle}"
            raise capture.sources[0].error(message, f"dispatch {number}")
        if kernel not in symbols:
            message = f"kernel_symbols[] has no kernel {kernel}"
            raise capture.sources[0].error(message, f"dispatch {number}")
    ids = first["kernel_id"].unique().sort()
    kernels = pl.DataFrame(
        [
            (_kernel_name(s), s.arch_vgpr_count, s.accum_vgpr_count, s.sgpr_count)
            for s in map(symbols.__getitem__, ids)
        ],
        {
            name: DISPATCHES.schema[name]
            for name in ("kernel_name", "vgprs", "accum_vgprs", "sgprs")
        },
        orient="row",
    )
    rows = records.drop("kernel_id").hstack(kernels[ids.search_sorted(records["kernel_id"])])
    return DISPATCHES.conform(
        rows.with_columns(dispatch=pl.int_range(pl.len()), timing=pl.lit("measured"))
    )


def _kernel_name(symbol: schema.Symbol) -> str:
    """Return the formatted name, which the CSV has too, unless --truncate-kernels shortened it."""
    formatted, demangled = symbol.formatted_kernel_name, symbol.demangled_kernel_name
    is_truncated = "(" not in formatted and "(" in demangled.removesuffix(" (.kd)")
    name = demangled if is_truncated else formatted
    return name or demangled or symbol.kernel_name or f"kernel {symbol.kernel_id}"


class CounterRecords:
    """Collects one process's counter records.

    The names of the counters may come later in the file, so values are spilled under the handles
    of their agent and their counter.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._dispatches: list[pl.DataFrame] = []
        self._spilled: list[tuple[tuple[int, int], SpillSlice]] = []
        self._count = 0

    def add(self, records: list[schema.CounterRecord]) -> None:
        for record in records:
            dispatch = record.dispatch_data
            dispatch.thread_id, dispatch.stream_id = record.thread_id, record.stream_id
        dispatches = launch_rows([record.dispatch_data for record in records])
        self._spill(records, dispatches["agent"])
        replays = pl.Series([record.replay_pass for record in records], dtype=pl.Int32)
        self._dispatches.append(dispatches.with_columns(replay=replays))
        self._count += len(records)

    def _spill(self, records: list[schema.CounterRecord], agents: pl.Series) -> None:
        try:
            listed = array("Q", [v.counter_id.handle for each in records for v in each.records])
        except OverflowError:
            raise self._source.error(
                "a counter's handle is not a 64-bit number", "callback_records.counter_collection"
            ) from None
        handles = pa.Array.from_buffers(pa.uint64(), len(listed), [None, pa.py_buffer(listed)])
        handles, agent_handles = handles.dictionary_encode(), agents.unique(maintain_order=True)
        keys = list(product(map(int, agent_handles), handles.dictionary.to_pylist()))
        lengths = pl.Series([len(record.records) for record in records], dtype=pl.UInt32)
        values = pl.Series([v.value for each in records for v in each.records], dtype=pl.Float64)
        index = repeat_indices(lengths)
        agent = agents.cast(pl.Enum(agent_handles)).to_physical().cast(pl.Int32).gather(index)
        counter = agent * len(handles.dictionary) + pl.Series(handles.indices)
        values = values if values.is_finite().all() else values.set(~values.is_finite(), None)
        rows = pl.DataFrame({"record": index + self._count, "counter": counter, "value": values})
        self._spilled += spill_rows(self._source.context.scratch, rows, keys, are_instances=True)

    def by_replay(self, capture: Capture, process: schema.Process) -> dict[int, Capture]:
        """Return a copy of the capture, with dispatches and samples, for each kernel replay."""
        if not self._count:
            return {}
        records = pl.concat(self._dispatches).with_row_index("record")
        if not records["replay"].max():
            records = records.with_columns(replay=replay_numbers(records))
        slices = self._named_slices(process, records["dispatch_id"])
        values = SpilledSamples.of_file(ValueKind.INSTANCES, slices, records["record"])
        groups = sorted(records.partition_by("replay", as_dict=True).items())
        distinct = [self._without_repeats(rows, values) for _, rows in groups]
        frames = [dispatch_rows(own.drop("record", "replay"), capture, process) for own in distinct]
        kept = pl.concat(own["record"] for own in distinct)
        values = values.renumber(kept, pl.int_range(kept.len(), eager=True))
        checked = check_values(values, [frame.height for frame in frames], self._source)
        return {
            replay: replace(capture, dispatches=dispatches, samples=samples)
            for ((replay,), _), dispatches, samples in zip(groups, frames, checked, strict=True)
        }

    def _named_slices(self, process: schema.Process, ids: pl.Series) -> Iterator[CounterSlice]:
        names: dict[int | None, dict[int, str]] = {}
        for info in process.counters:
            names.setdefault(handle_of(info.agent_id), {})[info.id.handle] = info.name
            names.setdefault(None, {}).setdefault(info.id.handle, info.name)
        for (agent, handle), each in self._spilled:
            if (name := (names.get(agent) or names.get(None, {})).get(handle)) is None:
                place = f"dispatch {ids[read_slices([each])['record'][0]]}"
                raise self._source.error(
                    f"counters[] has no counter with the handle {handle}", place
                )
            yield CounterKey(name), each

    def _without_repeats(self, records: pl.DataFrame, values: SpilledSamples) -> pl.DataFrame:
        """Keep one of the equal records of a dispatch, and refuse records that differ."""
        repeats = records.height - records["dispatch_id"].n_unique()
        if not repeats:
            return records
        repeated = records.filter(pl.col("dispatch_id").is_duplicated())
        hashes = _value_hashes(values.renumber(repeated["record"], repeated["record"]))
        repeated = repeated.join(hashes, on="record", how="left", maintain_order="left")
        variants = repeated.drop("record").unique(maintain_order=True)
        if (later := variants.filter(~pl.col("dispatch_id").is_first_distinct())).height:
            place = f"dispatch {later['dispatch_id'][0]}"
            raise self._source.error("two counter records disagree", place)
        message = f"{counted(repeats, 'repeated counter record')} counted once"
        self._source.note(Code.DUPLICATE_RECORDS, message, repeats)
        return records.filter(pl.col("dispatch_id").is_first_distinct())


def _value_hashes(values: SpilledSamples) -> pl.DataFrame:
    """Return a hash of each record's values and their order."""
    position = pl.int_range(pl.len()).over("counter", "dispatch").alias("position")
    hashed = pl.struct(pl.col("counter").cast(pl.String), position, "value").hash()
    sums = [pl.DataFrame(schema={"dispatch": pl.UInt32, "hash": pl.UInt64})]
    for partition in partitions(values):
        rows = partition.read_recorded(*partition.files)
        sums.append(rows.select("dispatch", hash=hashed).group_by("dispatch").sum())
    return pl.concat(sums).group_by(record="dispatch").agg(pl.sum("hash"))
