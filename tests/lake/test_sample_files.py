"""The layout of counter_samples in files, and what the writer records about their order."""

import polars as pl
import pytest

from roclake.lake import samples
from roclake.lake.commit.runs import write_run
from roclake.lake.reading import DamagedFile, Run
from roclake.lake.samples import scan_samples
from roclake.lake.storage.store import Store
from support.lake_rows import forget_file_list

SCHEMA = {"dispatch": pl.Int64, "position": pl.Int32, "value": pl.Float64}
GOOD = [(0, 0, 1.0), (0, 1, 2.0), (5, 0, 3.0), (5, 1, 4.0)]


@pytest.fixture(autouse=True)
def small_files(monkeypatch):
    monkeypatch.setattr(samples, "_MIN_FILE_ROWS", 4)


def frame(counter, rows, pass_index=0):
    return pl.DataFrame(rows, SCHEMA, orient="row").with_columns(
        counter=pl.lit(counter, pl.Enum([counter])), pass_index=pl.lit(pass_index, pl.Int32)
    )


def stored(lake, *frames):
    write_run(Store(lake), "run", {}, frames, {})
    return Run(Store(lake), "run")


@pytest.mark.parametrize(
    ("frames", "is_ordered"),
    [
        pytest.param([GOOD], True, id="one frame"),
        pytest.param([GOOD[:2], GOOD[2:]], True, id="two frames in a file"),
        pytest.param([GOOD, [(6, 0, 1.0)]], True, id="two files, fewer positions"),
        pytest.param([GOOD[2:] + GOOD[:2]], False, id="descending"),
        pytest.param([GOOD, [(4, 0, 1.0)]], False, id="descending over files"),
        pytest.param([GOOD, [(5, 0, 1.0)]], False, id="a dispatch repeated over files"),
        pytest.param([GOOD[:2] * 2], False, id="a repeated dispatch"),
        pytest.param([[*GOOD, (5, 1, 4.0)]], False, id="a repeated position"),
        pytest.param([[*GOOD, (5, 3, 4.0)]], False, id="a gap"),
        pytest.param([GOOD[1:]], False, id="no first position"),
        pytest.param([[*GOOD[:2], GOOD[3]]], False, id="no first position later"),
        pytest.param([[*GOOD, (5, 2, None)]], False, id="a null value"),
        pytest.param([[*GOOD, (5, None, 1.0)]], False, id="a null position"),
        pytest.param([[(None, 0, 1.0)]], False, id="a null dispatch"),
    ],
)
@pytest.mark.parametrize("writer", ["roclake", "another"])
def test_order_is_found_only_where_it_holds(lake, frames, is_ordered, writer):
    run = stored(lake, *(frame("A", rows) for rows in frames))
    if writer == "another":
        forget_file_list(lake)
        for file in lake.glob("counter_samples/*/*"):
            pl.read_parquet(file.read_bytes()).write_parquet(file)
        run = Run(Store(lake), "run")
    scan = scan_samples(run, [("A", 0)])
    assert scan.is_ordered is is_ordered
    assert scan.rows.select(*SCHEMA).collect().rows() == [row for rows in frames for row in rows]


def test_counters_and_passes_in_one_file_are_judged_apart(lake):
    run = stored(lake, frame("A", GOOD[:1]), frame("A", GOOD[1:2], 1), frame("B", GOOD[:2], 1))
    keys = [("A", 0), ("A", 1), ("B", 1)]
    assert [scan_samples(run, [key]).is_ordered for key in keys] == [True, False, True]
    assert not scan_samples(run, keys).is_ordered


def test_a_counter_that_resumes_out_of_order_is_noticed(lake):
    run = stored(lake, frame("A", GOOD[2:3]), frame("B", GOOD[:1]), frame("A", GOOD[:2]))
    assert not scan_samples(run, [("A", 0)]).is_ordered


def test_a_scan_touches_only_its_own_counters_files(lake):
    run = stored(lake, frame("A", GOOD), frame("B", GOOD), frame("B", GOOD, 1))
    first, _, third = sorted(lake.glob("counter_samples/*/*"))
    first.unlink(), third.write_bytes(b"damaged")
    assert scan_samples(run, [("B", 0)]).rows.collect()["value"].to_list() == [1, 2, 3, 4]
    assert scan_samples(run, [("C", 0)]).rows.collect().is_empty()
    for key in (("A", 0), ("B", 1)):
        with pytest.raises(DamagedFile):
            scan_samples(run, [key])


def test_a_run_without_samples_has_an_empty_first_file(lake):
    stored(lake)
    assert pl.read_parquet(lake / "counter_samples/run_id=run/part-00000.parquet").is_empty()
