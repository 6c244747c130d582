"""A randomly truncated or damaged file gives the right result or a clear error."""

import gzip
import json
import os
import random
import sqlite3
from contextlib import closing

import polars as pl
import pytest

import roclake
from support.readers import HEADER, refused, rows, save, tar_of, zip_of
from support.synthetic import Gpu, Launch, Process, json_document
from support.synthetic_rocpd import write_rocpd

ROUNDS = int(os.environ.get("ROCLAKE_FUZZ_ROUNDS", "15"))
VALUES = [1001.5, 2002.5, 3003.5, 4004.5, 5005.5]
PROCESS = Process(
    [Launch(f"k<{n}, 1>", {"GRBM_COUNT": [value]}) for n, value in enumerate(VALUES)],
    gpus=(Gpu("gfx90a", 1, 8, 104),),
)
LONG = f"{HEADER}\n" + "".join(
    f'{n},2,"k<{n}, 1>",GRBM_COUNT,{value},{n + 1}000000,{n + 1}000900\n'
    for n, value in enumerate(VALUES)
)
WIDE = "Index,KernelName,gpu-id,GRBM_COUNT,BeginNs,EndNs\n" + "".join(
    f'{n},"k<{n}, 1>",0,{value},{n + 1}000000,{n + 1}000900\n' for n, value in enumerate(VALUES)
)
JSON = json.dumps(json_document(PROCESS))
NAME = "r_counter_collection.csv"
FILES = {
    NAME: LONG.encode(),
    "results.csv": WIDE.encode(),
    "100_results.json": JSON.encode(),
    f"{NAME}.gz": gzip.compress(LONG.encode(), mtime=0),
    "100_results.json.gz": gzip.compress(JSON.encode(), mtime=0),
    "a.tar": tar_of({NAME: LONG})[:2048],
    "a.tar.gz": gzip.compress(tar_of({NAME: LONG}), mtime=0),
    "a.zip": zip_of({NAME: LONG}),
    "100_results.db": None,
}
HAS_CHECKSUM = (".gz", ".zip")
JUNK = (b'"', b",", b"\n", b"\r", b"\0", b"\xff", b" ", b"-", b"9", b"e", b"[", b"}", b"\\", b"")


@pytest.fixture(params=FILES)
def file(request, tmp_path):
    if data := FILES[request.param]:
        return request.param, data
    recordings = request.getfixturevalue("recordings")
    return request.param, write_rocpd(tmp_path, PROCESS, recordings=recordings).read_bytes()


def try_import(folder, name, data, salvage=False):
    """Return the values, whether the run is complete, and its diagnostics, or None if refused."""
    lake = folder / "lake"
    try:
        runs = roclake.import_recordings(save(folder, data, name), lake=lake, salvage=salvage)
    except roclake.RoclakeError as error:
        assert name in str(error)
        assert not any(path.is_file() for path in lake.rglob("*"))
        return None
    samples, notes = (pl.read_parquet(lake / table) for table in ("counter_samples", "diagnostics"))
    return sorted(samples["value"]), runs["complete"].all(), set(notes["code"])


def test_a_truncated_file_is_refused_or_gives_its_first_records(tmp_path, file):
    name, data = file
    assert try_import(tmp_path / "whole", name, data) == (VALUES, True, set())
    rng = random.Random(name)
    for size in rng.sample(range(len(data)), min(ROUNDS, len(data))):
        salvage = rng.random() < 0.5
        if result := try_import(tmp_path / str(size), name, data[:size], salvage):
            stored, is_complete, _ = result
            assert stored == VALUES[: len(stored)], size
            assert is_complete or salvage, size
            if is_complete and stored != VALUES:
                # A CSV that is truncated between two rows is a shorter, valid one.
                assert name.endswith(".csv"), size
                assert b"\n" in data[size - 1 : size + 1], size


def test_a_damaged_byte_is_refused_or_costs_at_most_its_own_value(tmp_path, file):
    name, data = file
    rng = random.Random(name)
    filled = [at for at, byte in enumerate(data) if byte]
    for number in range(ROUNDS):
        at, junk = rng.choice(filled), rng.choice(JUNK)
        damaged = data[:at] + junk + data[at + 1 :]
        if result := try_import(tmp_path / str(number), name, damaged):
            stored, _, notes = result
            lost = set(VALUES) - set(stored)
            assert len(lost) <= (not name.endswith(HAS_CHECKSUM)) or notes, (at, junk)
            assert len(stored) == len(VALUES) or notes, (at, junk)


def test_a_json_key_that_is_lost_or_retyped_never_drops_a_value_silently(tmp_path):
    def keys_of(node):
        for key, child in list(node.items() if isinstance(node, dict) else enumerate(node)):
            if isinstance(node, dict):
                yield node, key
            if isinstance(child, dict | list):
                yield from keys_of(child)

    rng = random.Random(1)
    for number in range(2 * ROUNDS):
        document = json.loads(JSON)
        node, key = rng.choice(list(keys_of(document)))
        node[key] = junk = rng.choice([None, -1, 2**63 - 1, 2**70, 0.5, "", "x", {}, [[]], True])
        if result := try_import(tmp_path / str(number), "1_results.json", json.dumps(document)):
            stored, _, notes = result
            assert len(stored) == len(VALUES) or notes, (key, junk)


def test_a_database_value_that_is_lost_or_retyped_never_drops_a_value_silently(
    tmp_path, recordings
):
    image = write_rocpd(tmp_path, PROCESS, recordings=recordings).read_bytes()
    rng = random.Random(2)
    tables = ("pmc_event", "kernel_dispatch", "info_pmc", "info_agent", "info_process", "event")
    for number in range(2 * ROUNDS):
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
            db.deserialize(image)
            query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB ?"
            (table,) = db.execute(query, [f"rocpd_{rng.choice(tables)}_0*"]).fetchone()
            column = rng.choice(db.execute(f'PRAGMA table_info("{table}")').fetchall()[2:])[1]
            junk = rng.choice([None, -1, 2**63 - 1, 0.5, "", "x", '{"type": []}', b"\xff"])
            last = f'SELECT max(id) FROM "{table}"'
            db.execute(f'UPDATE OR IGNORE "{table}" SET "{column}" = ? WHERE id = ({last})', [junk])
            damaged = db.serialize()
        if result := try_import(tmp_path / str(number), "1_results.db", damaged):
            stored, _, notes = result
            assert len(stored) == len(VALUES) or notes, (table, column, junk)


def test_a_page_of_counter_rows_that_overwrote_another_is_refused(tmp_path, recordings):
    process = Process([Launch(counters={"TCC_HIT": [7.25] * 128}) for _ in range(5)])
    image = write_rocpd(tmp_path, process, recordings=recordings).read_bytes()
    pages = [image[at : at + 4096] for at in range(0, len(image), 4096)]
    full = [n for n, page in enumerate(pages) if page[0] == 13 and page.count(b"\x40\x1d\0\0") > 60]
    pages[full[3]] = pages[full[2]]
    refused(save(tmp_path, b"".join(pages), "100_results.db"), "the database is damaged")


def test_counter_rows_with_gaps_among_their_ids_are_all_read(tmp_path, recordings, monkeypatch):
    monkeypatch.setattr("roclake.collect.readers.rocpd.counters.ROWS_AT_ONCE", 2)
    path = write_rocpd(tmp_path, PROCESS, recordings=recordings)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        query = "SELECT name FROM sqlite_master WHERE name GLOB 'rocpd_pmc_event_0*'"
        db.execute(f'UPDATE "{db.execute(query).fetchone()[0]}" SET id = id * id * id << 50')
    assert try_import(tmp_path / "gaps", path.name, path.read_bytes()) == (VALUES, True, set())


def test_counter_rows_that_were_copied_in_another_order_keep_their_positions(tmp_path, recordings):
    process = Process([Launch(counters={"GRBM_COUNT": list(range(8))})])
    path = write_rocpd(tmp_path, process, recordings=recordings)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        query = "SELECT name FROM sqlite_master WHERE name GLOB 'rocpd_pmc_event_0*'"
        (table,) = db.execute(query).fetchone()
        db.executescript(
            f'CREATE TEMP TABLE copy AS SELECT * FROM "{table}"; DROP TABLE "{table}"; '
            f'CREATE TABLE "{table}" AS SELECT * FROM copy ORDER BY id DESC'
        )
    roclake.import_recordings(path)
    assert rows("counter_samples", "position", "value") == [(n, n) for n in range(8)]
