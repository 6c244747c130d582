"""Wherever the chunks of a file end, an import gives the same tables, or the same error."""

import gzip
import json
import random
from itertools import count

import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest
from test_saved_files import SAME_AS_CLEAN
from test_wide_formats import WORKLOAD

import roclake
from support.readers import CLEAN, CLEAN_VALUES, HEADER, save, values, waves
from support.synthetic import Gpu, Launch, Process, json_document, write_json
from support.synthetic_rocpd import write_rocpd

CSV, JSON = "r_counter_collection.csv", "100_results.json"


@pytest.fixture
def shrink(monkeypatch):
    def to(size, rows=3):
        for name, value in {
            "collect.sources.source.CHUNK_BYTES": size,
            "collect.readers.json_cursor._MIN_BATCH": size,
            "collect.readers.rocpd.counters.ROWS_AT_ONCE": rows,
            "collect.readers.dispatch_frames._FEW_ROWS": 1,
            "collect.spill.partitions.MAX_VALUES": rows,
            "collect.spill.partitions.MIN_VALUES": min(rows, 5),
            "lake.samples._MIN_FILE_ROWS": min(rows, 5),
        }.items():
            monkeypatch.setattr(f"roclake.{name}", value)

    return to


@pytest.fixture
def outcome(tmp_path_factory):
    def of(path, **options):
        lake = tmp_path_factory.mktemp("lake")
        try:
            runs = roclake.import_recordings(path, lake=lake, **options)
        except roclake.RoclakeError as error:
            return str(error)
        tables = ("counter_samples", "counters", "dispatches", "diagnostics", "api_calls")
        found = {name: sorted(pl.read_parquet(lake / name).rows(), key=str) for name in tables}
        return found | {"runs": runs.select("run_id", "complete", "samples").rows()}

    return of


@pytest.mark.parametrize(("size", "form"), list(zip(count(4), SAME_AS_CLEAN)))
def test_a_saved_csv_is_read_in_tiny_chunks(tmp_path, shrink, size, form):
    shrink(size)
    roclake.import_recordings(save(tmp_path, SAME_AS_CLEAN[form]))
    assert values() == CLEAN_VALUES


def row(number, counter="SQ_WAVES", value=1, name="k", times=None):
    return f"{number},2,{name},{counter},{value},{times or f'{number}000,{number}900'}\n"


FILLER = "".join(row(number) for number in range(10, 14))
WIDE = "Index,KernelName,gpu-id,pid,TCC_HIT[1],TCC_HIT[0],Mine\n" + "".join(
    f"{n % 3},k,0,{7 + n // 3},{n or ''},{n + 10},{'5' * (n > 3)}\n" for n in (0, 1, 2, 3, 4, 4)
)
PROCESS = Process([waves(n, f'ké"}},{{"thread_id": {n}') for n in (1, 2, 3)])
DOCUMENT = json.dumps(json_document(PROCESS), ensure_ascii=False)


def with_records(change):
    document = json_document(PROCESS)
    change(document["rocprofiler-sdk-tool"][0]["callback_records"]["counter_collection"])
    return json.dumps(document)


def set_a_text_value(records):
    records[2]["records"][7]["value"] = "x"


# The name, the content, and what the diagnostics or the error must say.
CASES = {
    "characters": (
        CSV,
        CLEAN.replace("scale", "é€😀" * 3).encode() + b"3,2,\xe2\x82,SQ_WAVES,1,5,9\n",
        "replaced 1 byte",
    ),
    "UTF-16": (CSV, (CLEAN.replace("scale", "😀" * 5) + "x\n").encode("utf-16"), "line 5: the row"),
    "lines in a field": (CSV, CLEAN + row(3, name='"a\n\nb,\nc"') + row(4, value="x"), "line 9: "),
    "open quote": (CSV, CLEAN + row(3, name='"a') + FILLER, "line 5: the row has unbalanced"),
    "CRLF": (
        CSV,
        (CLEAN + "\n" + FILLER + "1,2\n").replace("\n", "\r\n"),
        "line 10: the row has 2",
    ),
    "log line": (CSV, CLEAN + FILLER + "W2025 done\n", "line 9 is not a row"),
    "repeat": (CSV, f"{HEADER}\n{row(1)}{FILLER}{row(1)}", "1 repeated row"),
    "conflict": (CSV, f"{HEADER}\n{row(1)}{FILLER}{row(1, value=2)}", "several values of SQ_WAVES"),
    "missing": (
        CSV,
        HEADER + "\n" + row(1, "TCC_HIT[1]", "") + FILLER + row(2, value="N/A"),
        "2 values missing, of SQ_WAVES, TCC_HIT[1]",
    ),
    "rounded values": (
        CSV,
        HEADER + "\n" + row(1, value="1.2E+11") + FILLER + row(2, value="1.3E+11"),
        "2 values rounded",
    ),
    "rounded times": (
        CSV,
        HEADER
        + "\n"
        + "".join(row(n // 2, f"SQ_C{n}", times=f"8.{9 - n // 2}E+14,9") for n in range(6)),
        "rounded, as in 8.7E+14",
    ),
    "late decimal mark": (
        CSV,
        (f"{HEADER}\n{row(1, value='1.234')}{FILLER}").replace(",", ";")
        + "2;2;k;SQ_WAVES;0,5;5;9\n",
        "1234.0",
    ),
    "late comma": (
        CSV,
        f"{HEADER}\n{row(1, value='1.234')}{FILLER}" + row(2, value='"0,5"'),
        "1234.0",
    ),
    "lost pid": (CSV, f"Pid,{HEADER}\n7,{row(1)},{row(2)}8,{row(3)}", "line 3: Pid is missing"),
    "cut time": (CSV, (CLEAN + FILLER)[:-3], "line 8: the file is truncated"),
    "cut decimals": (
        "results.csv",
        "Index,KernelName,gpu-id,SQ_WAVES\n0,k,0,1.00\n1,k,0,2.00\n2,k,0,3.0",
        "line 4: the file is truncated",
    ),
    "cut gzip": (f"{CSV}.gz", gzip.compress((CLEAN + FILLER).encode(), 0)[:-20], "ends early"),
    "damaged gzip": (
        f"{CSV}.gz",
        gzip.compress((CLEAN + FILLER).encode(), 0).replace(b"12.5", b"1,.5"),
        "the gzip stream is damaged",
    ),
    "wide": ("results.csv", WIDE, "1 repeated dispatch"),
    "JSON": (JSON, DOCUMENT, 'ké"},{"thread_id": 3'),
    "JSON sorted": (JSON, json.dumps(json_document(PROCESS), indent=1, sort_keys=True), "SQ_WAVES"),
    "JSON NaN": (JSON, DOCUMENT.replace('"value": 2', '"value": NaN'), "1 value missing"),
    "JSON twice": (
        JSON,
        with_records(lambda records: records.append(records[0])),
        "1 repeated counter record",
    ),
    "JSON records that disagree": (
        JSON,
        with_records(lambda r: r.append(r[0] | {"records": r[0]["records"][::-1]})),
        "dispatch 1: two counter records disagree",
    ),
    "JSON type": (JSON, with_records(set_a_text_value), "counter_collection[2].records[7].value`"),
    "JSON syntax": (
        JSON,
        DOCUMENT.replace('"value": 3', '"value":\n\n  3;'),
        "line 3, column 4: not valid JSON",
    ),
    "JSON cut": (
        JSON,
        DOCUMENT[: DOCUMENT.rindex('"value"')],
        f"line 1, column {DOCUMENT.rindex(chr(34) + 'value') + 1}: the file is truncated",
    ),
    "JSON and more": (JSON, f"{DOCUMENT}\n{DOCUMENT}", "a second JSON document"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_chunk_size_changes_nothing(tmp_path, shrink, outcome, case):
    name, content, expected = CASES[case]
    path, draw = save(tmp_path, content, name), random.Random(case)
    modes = (False, True) if "cut" in case else (False,)
    whole = [outcome(path, salvage=salvage) for salvage in modes]
    assert expected in str(whole[0])
    for size in (draw.randint(4, 9), draw.randint(30, 70) * (40 if name == JSON else 1)):
        shrink(size, rows=40 if name == JSON else 2)
        assert [outcome(path, salvage=salvage) for salvage in modes] == whole, size


def test_a_workload_is_the_same_in_chunks(tmp_path, shrink, outcome):
    for name, text in WORKLOAD.items():
        save(tmp_path, text, name)
    whole = outcome(tmp_path)
    shrink(16, rows=2)
    assert outcome(tmp_path) == whole


def test_a_real_long_workload_is_the_same_in_chunks(recordings, shrink, outcome):
    whole = outcome(recordings / "workload-mi300x-long")
    shrink(100_000, rows=300)
    assert outcome(recordings / "workload-mi300x-long") == whole


def test_a_dispatch_that_spans_several_queries_keeps_its_positions(tmp_path, recordings, shrink):
    written = [[0.1 + 0.2, 2**53, 1e300, -4, None, 1 / 3, 7, 8], [1, 2, 3, 4, 5, 6, 7, 8]]
    launches = [Launch(counters={"GRBM_COUNT": own}) for own in written]
    shrink(64, rows=3)
    roclake.import_recordings(write_rocpd(tmp_path, Process(launches), recordings=recordings))
    assert roclake.read_table("counter_samples").select("dispatch", "xcc", "value").rows() == [
        (dispatch, die, value)
        for dispatch, own in enumerate(written)
        for die, value in enumerate(own)
        if value is not None
    ]


def test_files_hold_one_counter_in_order_and_any_reader_agrees(tmp_path, lake, shrink):
    """The second pass has its launches in another order, and the two GPUs differ in shape."""
    gpus, names, expected = (Gpu(), Gpu("gfx942", 4, 16, 152)), ("GRBM_COUNT", "GRBM_SPI_BUSY"), []
    for index, order in enumerate((range(40), random.Random(1).sample(range(40), 40))):
        launches = []
        for n in order:
            dies = range(gpus[n % 2].dies)
            counters = {
                name: [index + 100 * n + 10 * d + len(name) for d in dies] for name in names
            }
            launches.append(Launch(f"k{n}", counters, gpu=n % 2))
            expected += [(index, name, n, d, d, counters[name][d]) for name in names for d in dies]
        write_json(tmp_path / f"pmc_{index + 1}", Process(launches, gpus))
    shrink(2000, rows=50)
    roclake.import_recordings(tmp_path)
    paths = sorted((lake / "counter_samples").glob("*/*.parquet"))
    columns = ["pass_index", "counter", "dispatch", "position", "xcc", "value"]
    assert pl.read_parquet(paths, columns=columns).rows() == sorted(expected)
    assert pl.DataFrame(pq.read_table(paths, columns=columns)).rows() == sorted(expected)
    picked = duckdb.read_parquet(list(map(str, paths))).select(*columns)
    assert picked.filter("counter = 'GRBM_COUNT' AND dispatch > 30").fetchall() == sorted(
        each for each in expected if each[1] == "GRBM_COUNT" and each[2] > 30
    )
    assert len(paths) >= len(expected) / 60
    assert {pl.read_parquet(path).n_unique(["pass_index", "counter"]) for path in paths} == {1}
