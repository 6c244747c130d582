"""Encode events as a Perfetto protobuf trace, which unlike JSON keeps whole nanoseconds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, count, repeat
from typing import Any, BinaryIO

import polars as pl
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracePacket, TrackEvent

from roclake.report.perfetto.slices import TABLES, Slices

_PACKETS_PER_WRITE = 1000
_COLUMNS = ("group", "track", "name", "start_ns", "end_ns", "outgoing_flows", "incoming_flow")
_BEGIN, _END = TrackEvent.TYPE_SLICE_BEGIN, TrackEvent.TYPE_SLICE_END
_NEEDS_STATE = TracePacket.SEQ_NEEDS_INCREMENTAL_STATE


def write_trace(slices: Slices, readings: pl.DataFrame, file: BinaryIO) -> None:
    writer = _Writer(file)
    for kind in TABLES:
        writer.add_slices(slices.batches(kind), may_nest=kind in ("calls", "markers"))
    writer.add_readings(readings)
    writer.flush()


def _rows(rows: pl.DataFrame) -> Iterator[tuple[list[str], tuple[Any, ...]]]:
    """Return each row, with the names of the annotations at its end."""
    keys = [name for name in rows.columns if name not in _COLUMNS]
    return zip(repeat(keys), rows.select(*_COLUMNS, *keys).iter_rows())


@dataclass
class _Track:
    uuid: int
    open_ends: list[int] = field(default_factory=list)
    """The end times of the slices that have begun and not yet ended, innermost last."""


class _Writer:
    """Writes packets in batches. Serialised `Trace` messages, put end to end, form one trace."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._batch = file, Trace()
        self._uuids = count(1)
        self._groups: dict[str, int] = {}
        self._name_ids: dict[str, int] = {}
        self._add_packet(sequence_flags=TracePacket.SEQ_INCREMENTAL_STATE_CLEARED)

    def flush(self) -> None:
        self._file.write(self._batch.SerializeToString())
        self._batch = Trace()

    def add_slices(self, batches: Iterable[pl.DataFrame], may_nest: bool) -> None:
        """Put each slice on the first track of its name that has room, or else on a new one.

        Perfetto requires that the slices of one track either nest or do not overlap.
        """
        tracks: dict[tuple[str, str], list[_Track]] = defaultdict(list)
        for keys, row in chain.from_iterable(map(_rows, batches)):
            group, track_name, name, start, end, outgoing, incoming, *annotations = row
            for track in tracks[group, track_name]:
                self._end_slices(track, start)
                if not track.open_ends or (may_nest and end <= track.open_ends[-1]):
                    break
            else:
                track = _Track(self._add_track(group, track_name))
                tracks[group, track_name].append(track)
            name_id = self._intern(name)
            kind = _BEGIN if end > start else TrackEvent.TYPE_INSTANT
            event = self._add_event(start, kind, track.uuid)
            event.name_iid = name_id
            annotate = event.debug_annotations.add
            for key, value in zip(keys, annotations, strict=True):
                if isinstance(value, str):
                    annotate(name=key, string_value=value)
                elif value is not None:
                    annotate(name=key, int_value=value)
            if outgoing:
                event.flow_ids.extend(outgoing)
            if incoming:
                event.terminating_flow_ids.append(incoming)
            if end > start:
                track.open_ends.append(end)
        for track in chain(*tracks.values()):
            self._end_slices(track, 2**63)

    def add_readings(self, readings: pl.DataFrame) -> None:
        uuids: dict[tuple[str, str], int] = {}
        for gpu, sensor, unit, time, value in readings.iter_rows():
            if (gpu, sensor) not in uuids:
                counter = {"unit_name": unit or None}
                uuids[gpu, sensor] = self._add_track(gpu, sensor, counter=counter)
            event = self._add_event(time, TrackEvent.TYPE_COUNTER, uuids[gpu, sensor])
            event.double_counter_value = value

    def _end_slices(self, track: _Track, until: int) -> None:
        while track.open_ends and track.open_ends[-1] <= until:
            self._add_event(track.open_ends.pop(), _END, track.uuid)

    def _add_track(self, group: str, name: str, **fields: object) -> int:
        if group not in self._groups:
            self._groups[group] = self._add_descriptor(name=group)
        return self._add_descriptor(name=name, parent_uuid=self._groups[group], **fields)

    def _add_descriptor(self, **fields: object) -> int:
        uuid = next(self._uuids)
        self._add_packet(track_descriptor={"uuid": uuid, **fields})
        return uuid

    def _intern(self, name: str) -> int:
        """Return the id of an event name. The name itself is written only the first time."""
        if name not in self._name_ids:
            self._name_ids[name] = len(self._name_ids) + 1
            packet = self._add_packet(sequence_flags=_NEEDS_STATE)
            packet.interned_data.event_names.add(iid=self._name_ids[name], name=name)
        return self._name_ids[name]

    def _add_event(self, time: int, kind: int, track_uuid: int) -> Any:
        event = self._add_packet(timestamp=time, sequence_flags=_NEEDS_STATE).track_event
        event.type, event.track_uuid = kind, track_uuid
        return event

    def _add_packet(self, **fields: object) -> Any:
        """Return a new packet. Fill it in before adding another, which may write out the batch."""
        if len(self._batch.packet) >= _PACKETS_PER_WRITE:
            self.flush()
        return self._batch.packet.add(trusted_packet_sequence_id=1, **fields)
