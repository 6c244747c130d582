"""Each counter is read once and each shared reduction is done once, counted as the plan runs."""

import polars as pl
import pyarrow.parquet as pq
import pytest

import roclake
from roclake.analyze.engine import pieces
from roclake.analyze.engine.row_groups import RowGroups
from roclake.metrics.lower.arrays import REDUCTIONS
from support.compiler_harness import SMALL, analyse, launches, lay_out
from support.synthetic import Process, write_json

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


@pytest.fixture(params=["one piece", "many pieces"])
def stored(request, tmp_path, monkeypatch, lake):
    """A row group for each counter."""
    if request.param == "many pieces":
        monkeypatch.setattr(pieces, "PIECE_VALUES", 1)
    counters = COUNTERS | {"SQ_INSTS_LDS": [0] * 4}
    roclake.import_recordings(write_json(tmp_path, Process(launches(counters, counters), (SMALL,))))
    return lay_out(lake, lambda rows: [rows.partition_by("counter")])[0]


def test_each_counter_is_read_once(stored, monkeypatch):
    read, decode = [], RowGroups.decode

    def noting(groups, group):
        decoded = decode(groups, group)
        read.extend(counter for counter, _ in decoded)
        return decoded

    monkeypatch.setattr(RowGroups, "decode", noting)
    assert analyse(None, METRICS)["peak_rate"].values == [16 / 19] * 2
    assert sorted(read) == sorted(COUNTERS)


def test_a_metric_touches_no_byte_of_other_counters(stored):
    data, metadata = bytearray(stored.read_bytes()), pq.read_metadata(stored)
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        chunks = {chunk.path_in_schema: chunk for chunk in map(group.column, range(11))}
        if chunks["counter"].statistics.min != "SQ_WAVES":
            for chunk in chunks.values():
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
        reduced.extend(values.reshape((-1,)))
        return values

    def counting_max(values):
        return maximum(values.map_batches(noted, pl.self_dtype()))

    monkeypatch.setitem(REDUCTIONS, "max", counting_max)
    # Plans are remembered, so this one needs a formula that no other test has.
    peak = f"reduce(SQ_WAVES * SQ_WAVES + {pieces.PIECE_VALUES}, max)"
    found = analyse(None, {"a": f"{peak} / GRBM_COUNT_sum", "b": f"SQ_WAVES / {peak}"})
    assert found["b"].values == [10 / (16 + pieces.PIECE_VALUES)] * 2
    assert sorted(value - pieces.PIECE_VALUES for value in reduced) == [1, 1, 4, 4, 9, 9, 16, 16]
