"""The Perfetto trace. Expected values come from the recordings, never from the writer."""

import gzip
import json
import sqlite3
from collections import Counter, defaultdict, namedtuple
from contextlib import closing

import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

import roclake
from roclake.errors import RoclakeWarning, UsageError
from roclake.lake import windows
from support.lake_rows import power, replace_rows
from support.synthetic import Gpu, Launch, Process, write_json, write_passes

Slice = namedtuple("Slice", "group track name start end depth starts ends details")


class Timeline:
    """A trace as Perfetto's trace processor reads it: sorted by time, with a stack per track."""

    def __init__(self, **options):
        trace = Trace.FromString(roclake.write_report(format="perfetto", **options).read_bytes())
        known = trace.ByteSize()
        trace.DiscardUnknownFields()
        assert trace.ByteSize() == known
        assert trace.packet[0].sequence_flags == trace.packet[0].SEQ_INCREMENTAL_STATE_CLEARED
        tracks, names, events = {}, {}, []
        for packet in trace.packet:
            assert packet.trusted_packet_sequence_id == 1
            names |= {each.iid: each.name for each in packet.interned_data.event_names}
            if packet.HasField("track_descriptor"):
                assert packet.track_descriptor.uuid not in tracks
                tracks[packet.track_descriptor.uuid] = packet.track_descriptor
            elif packet.HasField("track_event"):
                event = packet.track_event
                name = names[event.name_iid] if event.name_iid else None
                events.append((packet.timestamp, tracks[event.track_uuid], name, event))
        self.slices, self.readings, stacks = [], [], defaultdict(list)
        for time, track, name, event in sorted(events, key=lambda each: each[0]):
            stack, group = stacks[track.uuid], tracks[track.parent_uuid].name
            if event.type == TrackEvent.TYPE_COUNTER:
                unit = track.counter.unit_name
                self.readings.append((group, track.name, unit, time, event.double_counter_value))
                continue
            if event.type != TrackEvent.TYPE_SLICE_END:
                details = {
                    a.name: getattr(a, a.WhichOneof("value")) for a in event.debug_annotations
                }
                flows = list(event.flow_ids), list(event.terminating_flow_ids)
                stack.append(
                    Slice(group, track.name, name, time, None, len(stack), *flows, details)
                )
            if event.type != TrackEvent.TYPE_SLICE_BEGIN:
                self.slices.append(stack.pop()._replace(end=time))
        assert not any(stacks.values())

    def times(self, *tracks):
        return sorted((s.start, s.end) for s in self.slices if s.track.startswith(tracks))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_sample_is_its_traced_pass_with_a_flow_to_each_kernel(sample):
    roclake.import_recordings(sample)
    timeline = Timeline()
    (index,) = {s.details["pass_index"] for s in timeline.slices if "pass_index" in s.details}
    (file,) = sample.glob(f"pmc_{index + 1}/*/*.json.gz")
    (document,) = json.loads(gzip.decompress(file.read_bytes()))["rocprofiler-sdk-tool"]
    raw = document["buffer_records"]

    def times(*kinds):
        return sorted((r["start_timestamp"], r["end_timestamp"]) for k in kinds for r in raw[k])

    assert timeline.times("Stream", "Queue") == times("kernel_dispatch")
    assert timeline.times("Copies") == times("memory_copy")
    assert timeline.times("Thread") == times("hip_api", "marker_api")
    called = {r["correlation_id"]["internal"]: r["start_timestamp"] for r in raw["hip_api"]}
    expected = {
        (called[r["correlation_id"]["internal"]], r["start_timestamp"])
        for r in raw["kernel_dispatch"] + raw["memory_copy"]
    }
    sources = {flow: each.start for each in timeline.slices for flow in each.starts}
    assert {(sources[f], each.start) for each in timeline.slices for f in each.ends} == expected


def test_overlapping_kernels_keep_their_names_and_nanoseconds(tmp_path):
    late, long = 2**60 + 1, 'k<"</script>", é>' * 300
    spans = {long: (0, 100), "inside": (10, 20), "across": (51, 100), "next": (100, 7)}
    launches = [Launch(name, start=late + at, duration=d) for name, (at, d) in spans.items()]
    launches.append(Launch("other", start=late, duration=3, gpu=1))
    roclake.import_recordings(write_json(tmp_path / "in", Process(launches, (Gpu(), Gpu()))))
    slices = Timeline().slices
    assert {s.name: (s.start - late, s.end - s.start) for s in slices} == spans | {"other": (0, 3)}
    assert Counter((s.group, s.track, s.depth) for s in slices) == {
        ("node/gpu0", "Queue 1", 0): 4,
        ("node/gpu1", "Queue 1", 0): 1,
    }
    assert {s.details["grid_size"] for s in slices} == {4096}


def test_a_trace_that_is_written_in_several_batches_is_complete(tmp_path):
    launches = [Launch(f"k{n % 700}", start=1000 + 10 * n, duration=7) for n in range(1500)]
    roclake.import_recordings(write_json(tmp_path / "in", Process(launches)))
    expected = [(each.kernel, each.start, each.start + 7) for each in launches]
    assert [(s.name, s.start, s.end) for s in Timeline().slices] == expected


def test_ranges_nest_and_crossing_ones_are_kept(tmp_path, lake):
    roclake.import_recordings(write_json(tmp_path / "in", Process([Launch()])))
    spans = {"outer": (10, 50), "inner": (10, 20), "crossing": (40, 60), "mark": (30, 30)}
    where = {"pass_index": 0, "process": 0, "thread_id": 7}
    rows = [where | {"name": n, "start_ns": a, "end_ns": b} for n, (a, b) in spans.items()]
    replace_rows(lake, "markers", rows)
    found = {s.name: s for s in Timeline().slices if s.track == "Thread 7 markers"}
    assert {name: (s.start, s.end) for name, s in found.items()} == spans
    assert [found[name].depth for name in spans] == [0, 1, 0, 1]


def test_the_pass_without_counters_is_chosen_unless_another_is_named(tmp_path):
    passes = [Launch("k", {"SQ_WAVES": [1] * 32}, duration=400)], [Launch("k", duration=500)]
    roclake.import_recordings(write_passes(tmp_path / "in", write_json, *passes))
    for wanted, duration in ((None, 500), (0, 400), ("pmc_1", 400), ("1", 500)):
        assert [s.end - s.start for s in Timeline(timeline_pass=wanted).slices] == [duration]
    with pytest.raises(UsageError, match=r"its passes are 0 \(pmc_1\), 1 \(pmc_2\)"):
        Timeline(timeline_pass=2)


def test_the_pass_with_api_calls_comes_first(tmp_path, lake):
    passes = [Launch("k", {"SQ_WAVES": [1] * 32}, duration=900)], [Launch("k", duration=500)]
    roclake.import_recordings(write_passes(tmp_path / "in", write_json, *passes))
    call = {"call": 0, "function": "hipInit", "pass_index": 0, "start_ns": 5, "end_ns": 9}
    replace_rows(lake, "api_calls", [call | {"domain": "HIP", "process": 0}])
    assert [(s.name, s.end - s.start) for s in Timeline().slices] == [("hipInit", 4), ("k", 900)]


def test_telemetry_of_the_pass_on_the_boot_clock_becomes_counters(tmp_path, lake):
    passes = [[Launch("k", {name: [1] * 128})] for name in ("TCC_HIT", "TCC_MISS")]
    roclake.import_recordings(write_passes(tmp_path / "in", write_json, *passes))
    start = 2 * 10**12
    readings = [power(10**12, 1.0), power(start - 5, 2.0), power(start + 5, 3.5)]
    readings.append(power(start + 4, 65535.0))  # This is the code for no reading.
    replace_rows(lake, "telemetry", [*readings, power(start + 6, 4.0, "epoch")])
    with pytest.warns(RoclakeWarning, match="1 reading not on the boot clock"):
        drawn = Timeline(timeline_pass=1).readings
    series = ("node/gpu0", "socket_power", "W")
    assert drawn == [(*series, start - 5, 2.0), (*series, start + 5, 3.5)]


def test_real_copies_match_the_database(recordings):
    file = recordings / "rocpd-gfx1031-copies/14234_results.db"
    roclake.import_recordings(file)
    with closing(sqlite3.connect(f"file:{file}?immutable=1", uri=True)) as database:
        copies = database.execute("SELECT start, end FROM rocpd_memory_copy").fetchall()
    assert Timeline().times("Copies") == sorted(copies) != []


def test_a_run_with_no_times_has_no_timeline(cli, recordings, tmp_path):
    roclake.import_recordings(recordings / "json-gfx950-att-empty")
    done = cli("report", "--format", "perfetto")
    assert (done.status, "has no timeline" in done.err, list(tmp_path.iterdir())) == (2, True, [])


def test_a_timeline_that_is_written_in_windows_is_the_same(shared, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    roclake.import_recordings(shared / "more-recordings/torch-vllm-graph")
    whole = Timeline().slices
    monkeypatch.setattr(windows, "SAMPLE_STEP", 1)
    monkeypatch.setattr(windows, "WINDOW_ROWS", 30)
    assert Timeline().slices == whole
    (graph,) = (each for each in whole if each.name == "hipGraphLaunch")
    assert sum(bool(set(each.ends) & set(graph.starts)) for each in whole) == 421
