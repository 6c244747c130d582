"""The dispatches and counter values of rocprofv3's JSON."""

from array import array
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import polars as pl
import pyarrow as pa

from roclake.agents import AgentType
from roclake.collect.model import Capture
from roclake.collect.readers import dispatch_frames
from roclake.collect.readers.rocprofv3_json import schema as json_model
from roclake.collect.readers.rocprofv3_json.events import event_columns, handle_of
from roclake.collect.samples.batches import Numbered, batches, numbering
from roclake.collect.samples.normalise import normalise
from roclake.collect.samples.spill import Samples, spill_rows, spread
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code
from roclake.lake.tables.raw import DISPATCHES
from roclake.text import counted


def launch_rows(records: Sequence[json_model.Dispatch]) -> pl.DataFrame:
    """What the records say by themselves, as the lists that they refer to may come later."""
    launches = [record.dispatch_info for record in records]
    whole: dict[str, Sequence[int | None]] = {
        "dispatch_id": [launch.dispatch_id for launch in launches],
        "kernel_id": [launch.kernel_id for launch in launches],
        "queue_id": [handle_of(launch.queue_id) for launch in launches],
        "stream_id": [handle_of(record.stream_id) for record in records],
        **{f"grid_{a}": [getattr(launch.grid_size, a) for launch in launches] for a in "xyz"},
        **{
            f"workgroup_{a}": [getattr(launch.workgroup_size, a) for launch in launches]
            for a in "xyz"
        },
        "lds_bytes": [launch.group_segment_size for launch in launches],
        "scratch_bytes": [launch.private_segment_size for launch in launches],
    }
    agents = pl.Series([str(launch.agent_id.handle) for launch in launches], dtype=pl.String)
    return dispatch_frames.compact(event_columns(records, **whole).with_columns(agent=agents))


def dispatch_rows(
    launches: pl.DataFrame, capture: Capture, process: json_model.Process
) -> pl.DataFrame:
    """Launches with their kernels looked up, numbered by row."""
    symbols = {symbol.kernel_id: symbol for symbol in process.kernel_symbols}
    first = launches.select("agent", "kernel_id", "dispatch_id").unique(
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
    rows = launches.drop("kernel_id").hstack(kernels[ids.search_sorted(launches["kernel_id"])])
    return DISPATCHES.conform(
        rows.with_columns(dispatch=pl.int_range(pl.len()), timing=pl.lit("measured"))
    )


def _kernel_name(symbol: json_model.Symbol) -> str:
    """The formatted name is what the CSV has, but --truncate-kernels cuts it to one word."""
    formatted, demangled = symbol.formatted_kernel_name, symbol.demangled_kernel_name
    is_truncated = "(" not in formatted and "(" in demangled.removesuffix(" (.kd)")
    name = demangled if is_truncated else formatted
    return name or demangled or symbol.kernel_name or f"kernel {symbol.kernel_id}"


class CounterRecords:
    """One process's records. Until its counters are known, values are stored by their handles."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._launches: list[pl.DataFrame] = []
        self._values: list[Samples] = []
        self._count = 0

    def add(self, records: list[json_model.CounterRecord]) -> None:
        for record in records:
            launch = record.dispatch_data
            launch.thread_id, launch.stream_id = record.thread_id, record.stream_id
        launches = launch_rows([record.dispatch_data for record in records])
        self._values.append(self._spilt(records, launches["agent"]))
        replays = pl.Series([record.replay_pass for record in records], dtype=pl.Int32)
        self._launches.append(launches.with_columns(replay=replays))
        self._count += len(records)

    def _spilt(self, records: list[json_model.CounterRecord], agents: pl.Series) -> Samples:
        """Each counter is named by its agent's handle and its own."""
        try:
            listed = array("Q", [v.counter_id.handle for each in records for v in each.records])
        except OverflowError:
            raise self._source.error("a counter's handle is no 64-bit number") from None
        handles = pa.Array.from_buffers(pa.uint64(), len(listed), [None, pa.py_buffer(listed)])
        handles, owners = handles.dictionary_encode(), agents.to_arrow().dictionary_encode()
        lengths = [len(record.records) for record in records]
        values = pl.Series([v.value for each in records for v in each.records], dtype=pl.Float64)
        codes = pl.Series(handles.indices).cast(pl.UInt32)
        if len(owners.dictionary) > 1:
            codes += spread(owners.indices.to_pylist(), lengths) * len(handles.dictionary)
        rows = {
            "dispatch": spread(range(self._count, self._count + len(records)), lengths),
            "counter": codes,
            "value": values if values.is_finite().all() else values.set(~values.is_finite(), None),
        }
        names = product(owners.dictionary.to_pylist(), handles.dictionary.to_pylist())
        labels = [f"{agent} {handle}" for agent, handle in names]
        return spill_rows(self._source.context.scratch, pl.DataFrame(rows), labels)

    def by_replay(self, capture: Capture, process: json_model.Process) -> dict[int, Capture]:
        if not self._count:
            return {}
        records = pl.concat(self._launches).with_row_index("record")
        values = Samples.concat(self._values)
        groups = sorted(records.partition_by("replay", as_dict=True).items())
        distinct = [self._distinct(own, values) for _, own in groups]
        frames = [dispatch_rows(own.drop("record", "replay"), capture, process) for own in distinct]
        old = pl.concat(own["record"] for own in distinct)
        named = self._named(values, process, records["dispatch_id"])
        listed = Numbered(named, numbering(old, pl.int_range(old.len(), eager=True)))
        settled = normalise([listed], [f.height for f in frames], self._source, are_totals=False)
        return {
            replay: replace(capture, dispatches=dispatches, samples=samples)
            for ((replay,), _), dispatches, samples in zip(groups, frames, settled, strict=True)
        }

    def _distinct(self, records: pl.DataFrame, values: Samples) -> pl.DataFrame:
        repeats = records.height - records["dispatch_id"].n_unique()
        if not repeats:
            return records
        twins = records.filter(pl.col("dispatch_id").is_duplicated())
        twins = twins.join(_fingerprints(values, twins["record"]), on="record", how="left")
        variants = twins.sort("record").drop("record").unique(maintain_order=True)
        if (later := variants.filter(~pl.col("dispatch_id").is_first_distinct())).height:
            place = f"dispatch {later['dispatch_id'][0]}"
            raise self._source.error("two counter records disagree", place)
        message = f"{counted(repeats, 'repeated counter record')} counted once"
        self._source.note(Code.DUPLICATE_RECORDS, message, repeats)
        return records.filter(pl.col("dispatch_id").is_first_distinct())

    def _named(self, values: Samples, process: json_model.Process, ids: pl.Series) -> Samples:
        known: dict[int | None, dict[int, str]] = {}
        for info in process.counters:
            known.setdefault(handle_of(info.agent_id), {})[info.id.handle] = info.name
            known.setdefault(None, {}).setdefault(info.id.handle, info.name)
        pieces = []
        for piece in values.pieces:
            agent, handle = map(int, piece.counter.split())
            if (name := (known.get(agent) or known.get(None, {})).get(handle)) is None:
                message = f"counters[] has no counter with the handle {handle}"
                raise self._source.error(message, f"dispatch {ids[piece.low]}")
            pieces.append(piece._replace(counter=name))
        return Samples(tuple(pieces))


def _fingerprints(values: Samples, records: pl.Series) -> pl.DataFrame:
    """A number for each record, which differs where its values do."""
    parts = [pl.DataFrame(schema={"dispatch": pl.UInt32, "values": pl.UInt64})]
    for batch in batches([Numbered(values, numbering(records, records))]):
        value = pl.struct(
            pl.lit(pl.Series(batch.counters)).gather("counter"),
            pl.int_range(pl.len()).over("counter", "dispatch").alias("position"),
            "value",
        )
        hashes = batch.load().select("dispatch", values=value.hash())
        parts.append(hashes.group_by("dispatch").sum())
    return pl.concat(parts).group_by(record="dispatch").agg(pl.sum("values"))
