"""Events are spilled and read back a window at a time. Tiny windows must change nothing."""

import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import roclake
from roclake.api.output import export
from roclake.collect.readers.rocpd import database
from roclake.collect.spill import rows as spilled_rows
from roclake.lake import reading, windows
from support.readers import FORMATS, T0, write_traced
from support.synthetic import Launch, Process
from support.synthetic_rocpd import Call


def use_tiny_batches(monkeypatch, rows):
    monkeypatch.setattr(windows, "SAMPLE_STEP", 1)
    monkeypatch.setattr(windows, "WINDOW_ROWS", rows)
    monkeypatch.setattr(spilled_rows, "SPILL_ROWS", rows)
    monkeypatch.setattr(database, "BATCH_ROWS", rows)


@pytest.mark.parametrize("format", FORMATS)
def test_calls_find_their_parents_and_kernels_across_windows(
    format, request, tmp_path, monkeypatch
):
    use_tiny_batches(monkeypatch, 4)
    calls = []
    for n in range(3):
        start, launch = T0 + 1000 * n, 10 * n + 1
        calls.append(Call("hipLaunchKernel", launch, start, start + 900))
        calls += [
            Call(
                "hsa_signal", launch + k, start + 10 * k, start + 10 * k + 5, "HSA_CORE_API", launch
            )
            for k in range(1, 7)
        ]
    random.Random(0).shuffle(calls)
    process = Process([Launch(start=T0 + 5000 + 2000 * n) for n in range(3)])
    write_traced(format, request, tmp_path, process, calls, {1: 7, 2: 17, 3: 27})
    roclake.import_recordings(tmp_path)
    stored = roclake.read_table("api_calls")
    assert stored["call"].to_list() == list(range(21)) and stored["start_ns"].is_sorted()
    assert stored["parent"].to_list() == [p for n in (0, 7, 14) for p in (None, *[n] * 6)]
    assert roclake.read_table("dispatches")["call"].to_list() == [0, 7, 14]


def test_a_real_database_gives_the_same_tables(recordings, tmp_path, monkeypatch):
    roclake.import_recordings(recordings / "rocpd-mi300x-hipargs", lake=tmp_path)
    use_tiny_batches(monkeypatch, 200)
    roclake.import_recordings(recordings / "rocpd-mi300x-hipargs")
    for table in ("api_calls", "dispatches"):
        assert_frame_equal(roclake.read_table(table), roclake.read_table(table, lake=tmp_path))


@pytest.mark.parametrize("kind", ["csv", "json", "parquet"])
def test_an_export_in_batches_is_the_same_file(recordings, tmp_path, monkeypatch, kind):
    roclake.import_recordings(recordings / "rocpd-mi300x-hipargs")
    whole, streamed = tmp_path / f"whole.{kind}", tmp_path / f"streamed.{kind}"
    roclake.export_table("api_calls", whole)
    monkeypatch.setattr(export, "STREAMED_FROM", 1)
    monkeypatch.setattr(reading, "_STREAMED_ROWS", 100)
    roclake.export_table("api_calls", streamed)
    if kind == "parquet":
        assert_frame_equal(pl.read_parquet(streamed), roclake.read_table("api_calls"))
    else:
        assert streamed.read_text() == whole.read_text()
