"""`release_0_2_lake/` is synthetic: an imported and a collected run, as release 0.2.0 wrote them.

Never regenerate it. Its commits list no files, and only Parquet's page checksums protect it.
Dispatch n of the imported run has these values for instance i:

    TCC_HIT = n % 3 + i % 4    TCC_MISS = i % 2 + 1    SQ_WAVES = n % 5 + i
"""

import shutil

import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import roclake
from conftest import ROOT
from roclake.errors import LakeError
from roclake.lake.integrity import page_checks
from roclake.lake.reading import DamagedFile, Run
from roclake.lake.samples import scan_samples
from roclake.lake.storage.store import Store
from support.lake_rows import flip_bit

pytestmark = pytest.mark.usefixtures("made_up_counts")

STORED = ROOT / "tests/release_0_2_lake"
TABLES = sorted(folder.name for folder in STORED.iterdir() if not folder.name.startswith("_"))
IMPORTED = "synthetic-imported"
SAMPLES = f"counter_samples/run_id={IMPORTED}/part-00000.parquet"


@pytest.fixture(autouse=True)
def old_lake(lake):
    shutil.copytree(STORED, lake)


def column_chunk(file, counter, column):
    metadata = pq.read_metadata(file)
    names = metadata.schema.names
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    (group,) = (g for g in groups if g.column(names.index("counter")).statistics.min == counter)
    return group.column(names.index(column))


def test_every_stored_value_is_read():
    for table in TABLES:
        stored = pl.read_parquet(STORED / table, hive_partitioning=True)
        read = roclake.read_table(table).select(stored.columns)
        assert sorted(map(repr, read.rows())) == sorted(map(repr, stored.rows())), table


@pytest.mark.parametrize("batch_rows", [100, 10_000])
def test_it_verifies(monkeypatch, batch_rows):
    monkeypatch.setattr(page_checks, "_BATCH_ROWS", batch_rows)
    for old in (STORED, ROOT / "tests/format_1_lake"):
        assert roclake.verify_lake(lake=old)["state"].to_list() == ["ok", "ok"]


@pytest.mark.parametrize("run", [IMPORTED, "synthetic-live"])
def test_analysing_again_gives_the_stored_values(run):
    metrics = roclake.read_table("analyses", runs=run)["metrics"].item().to_list()
    roclake.analyze_runs(runs=run, metrics=metrics, only=True)
    for table in ("dispatch_metrics", "instance_metrics", "kernel_metrics", "kernel_summary"):
        stored = pl.read_parquet(STORED / table / f"run_id={run}").drop("analysis_id")
        again = roclake.read_table(table, runs=run).select(stored.columns)
        assert stored.height
        assert_frame_equal(again, stored, check_row_order=False, rel_tol=1e-12, abs_tol=0)


@pytest.mark.parametrize("column", ["dispatch", "counter", "position", "xcc", "value"])
def test_a_flipped_bit_in_the_samples_is_an_error(lake, column):
    chunk = column_chunk(lake / SAMPLES, "TCC_HIT", column)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    flip_bit(lake / SAMPLES, start + chunk.total_compressed_size - 1)
    with pytest.raises(LakeError, match=f"{SAMPLES} is damaged"):
        roclake.evaluate("reduce(TCC_HIT, sum)", runs=IMPORTED)
    assert roclake.verify_lake(runs=IMPORTED)["state"].to_list() == ["damaged"]


@pytest.mark.parametrize("text", [b"TCC_HIT", b"value"], ids=["statistics", "column name"])
def test_a_flipped_bit_in_the_footer_is_an_error(lake, text):
    data = (lake / SAMPLES).read_bytes()
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    # The first "TCC_HIT" is the greatest name in its row group. A scan would skip a lesser one.
    flip_bit(lake / SAMPLES, data.index(text, footer) + 1)
    with pytest.raises(LakeError, match=f"{SAMPLES} is damaged"):
        roclake.evaluate("reduce(TCC_HIT, sum)", runs=IMPORTED)


def test_only_the_row_groups_of_the_wanted_counters_are_verified(lake):
    flip_bit(lake / SAMPLES, column_chunk(lake / SAMPLES, "TCC_MISS", "value").data_page_offset - 1)
    run = Run(Store(lake), IMPORTED)
    scan = scan_samples(run, [("TCC_HIT", 0)])
    total = scan.rows.filter(counter="TCC_HIT").select(pl.sum("value")).collect().item()
    assert total == sum(n % 3 + i % 4 for n in range(260) for i in range(128))
    assert scan.is_ordered and not scan.is_as_written
    with pytest.raises(DamagedFile):
        scan_samples(run, [("TCC_MISS", 0)])


@pytest.mark.parametrize("table", ["counter_samples", "ceilings", "buffers", "diagnostics"])
def test_a_missing_file_is_noticed(lake, table):
    min(lake.glob(f"{table}/run_id={IMPORTED}/*")).unlink()
    with pytest.raises(LakeError, match="it is missing"):
        roclake.read_table(table)


@pytest.mark.parametrize(
    ("table", "offset", "mask"),
    [
        pytest.param("counters", 837, 32, id="a page header that only Polars misreads"),
        pytest.param("counter_samples", 7740, 4, id="a chunk's type"),
        pytest.param("counter_samples", 7794, 64, id="whether a column has nulls"),
        pytest.param("counter_samples", 8091, 64, id="a chunk's length"),
    ],
)
def test_damage_that_page_checksums_miss_is_an_error(lake, table, offset, mask):
    flip_bit(lake / table / f"run_id={IMPORTED}/part-00000.parquet", offset, mask)
    with pytest.raises(LakeError, match="is damaged"):
        roclake.read_table(table)
