"""Each counter is read once and each shared reduction is done once, counted as the plan runs."""

from collections import Counter

import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.io.plugins import register_io_source

import roclake
from roclake.analyze.inputs import queries, running
from roclake.lake.samples import SampleScan, scan_samples
from roclake.metrics.lower.dimensions import REDUCTIONS
from support.compiler_harness import SMALL, analyse, launches, lay_out
from support.synthetic import Process, write_json

pytestmark = pytest.mark.usefixtures("made_up_counts")

COUNTERS = {"SQ_WAVES": [1, 2, 3, 4], "SQ_INSTS_VALU": [5, 6, 7, 8], "GRBM_COUNT": [9, 10]}
METRICS = {
    "total": "SQ_WAVES_sum + SQ_INSTS_VALU_sum",
    "rate": "SQ_WAVES_avr / GRBM_COUNT_max",
    "skew": "SQ_INSTS_VALU_max / SQ_INSTS_VALU_min / GRBM_COUNT_max",
    "first": "select(SQ_WAVES, [DIMENSION_XCC=[0]])",
    "peak": "reduce(SQ_WAVES * SQ_WAVES, max)",
    "peak_rate": "peak / GRBM_COUNT_sum",
    "relative": "SQ_WAVES / peak",
}


@pytest.fixture(params=["one scan", "a scan for each counter and dispatch"])
def stored(request, tmp_path, monkeypatch, lake):
    """A row group for each counter."""
    if request.param != "one scan":
        monkeypatch.setattr(running, "SMALL_QUERY_SAMPLES", 0)
        monkeypatch.setattr(queries, "INSTANCE_QUERY_SAMPLES", 1)
    counters = COUNTERS | {"SQ_INSTS_LDS": [0] * 4}
    roclake.import_recordings(write_json(tmp_path, Process(launches(counters, counters), (SMALL,))))
    return lay_out(lake, lambda rows: [rows.partition_by("counter")])[0]


@pytest.fixture
def scanned(stored, monkeypatch):
    """The counter of each row that a scan hands on. The scan applies the plan's filter."""
    read = []

    def noting(run, counters):
        rows = scan_samples(run, counters).rows.collect()

        def source(columns, predicate, *_):
            kept = rows if predicate is None else rows.filter(predicate)
            read.extend(kept["counter"])
            yield kept.select(columns or pl.all())

        return SampleScan(register_io_source(source, schema=rows.schema), is_ordered=False)

    for module in (queries, running):
        monkeypatch.setattr(module, "scan_samples", noting)
    return read


def test_each_counter_is_read_once(scanned):
    assert analyse(None, METRICS)["peak_rate"].values == [16 / 19] * 2
    assert Counter(scanned) == {name: 2 * len(values) for name, values in COUNTERS.items()}


@pytest.mark.parametrize("by", ["dispatch", "kernel"])
def test_a_lazy_plan_reads_each_counter_once(scanned, by):
    text = "reduce(SQ_WAVES / (SQ_WAVES + SQ_INSTS_VALU), max) * SQ_WAVES_sum / SQ_WAVES_min"
    assert set(roclake.evaluate(text, by=by)["value"]) == {4 / 12 * 10}
    assert Counter(scanned) == {"SQ_WAVES": 8, "SQ_INSTS_VALU": 8}


def test_a_select_is_a_filter_of_the_scan(scanned):
    rows = roclake.evaluate("reduce(select(SQ_WAVES, [DIMENSION_XCC=[1]]), sum)")
    assert rows["value"].to_list() == [3 + 4] * 2
    assert scanned == ["SQ_WAVES"] * 4


def test_a_metric_reads_no_sample_of_other_counters(stored):
    data, metadata = bytearray(stored.read_bytes()), pq.read_metadata(stored)
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        chunks = {chunk.path_in_schema: chunk for chunk in map(group.column, range(11))}
        if chunks["counter"].statistics.min != "SQ_WAVES":
            # The labels of every row group are verified, since the scan skips by their statistics.
            for chunk in (chunks[name] for name in chunks.keys() - {"counter", "pass_index"}):
                start = chunk.dictionary_page_offset or chunk.data_page_offset
                data[start : start + chunk.total_compressed_size] = (
                    b"\xff" * chunk.total_compressed_size
                )
    stored.write_bytes(data)

    assert analyse(None, ["SQ_WAVES_max"])["SQ_WAVES_max"].values == [4, 4]
    with pytest.raises(roclake.RoclakeError, match=f"{stored.name} is damaged"):
        analyse(None, ["SQ_INSTS_VALU_max"])


def test_a_shared_reduction_is_done_once(stored, monkeypatch):
    reduced, maximum = [], REDUCTIONS["max"]

    def noted(values):
        reduced.extend(values)
        return values

    def counting_max(values):
        return maximum(values.map_batches(noted, pl.self_dtype(), is_elementwise=True))

    monkeypatch.setitem(REDUCTIONS, "max", counting_max)
    peak = "reduce(SQ_WAVES * SQ_WAVES, max)"
    found = analyse(None, {"a": f"{peak} / GRBM_COUNT_sum", "b": f"SQ_WAVES / {peak}"})
    assert found["b"].values == [10 / 16] * 2
    assert sorted(reduced) == [1, 1, 4, 4, 9, 9, 16, 16]
