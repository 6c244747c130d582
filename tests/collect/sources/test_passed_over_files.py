"""An unknown file never refuses its folder, and one that holds measurements is a warning."""

import bz2
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import roclake
from support.readers import (
    CLEAN,
    CLEAN_VALUES,
    HEADER,
    codes,
    column,
    one,
    refused,
    rows,
    save,
    tar_of,
    values,
    zip_of,
)
from support.synthetic import write_json

NAME = "r_counter_collection.csv"


def database(table):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE TABLE {table} (id INTEGER)")
        return db.serialize()


HARMLESS = {
    "results.db": database("scores"),
    "eval_results.json": '{"accuracy": 0.9}',
    "test_results.json": "",
    "tools.json": '{"tool": "rocprofiler-sdk-tool", "pids": [1]}',
    "parse.py": 'tool = {"rocprofiler-sdk-tool": [load()]}\n',
    "plot.py": 'COLUMNS = [\n  "Agent_Id", "Kernel_Name", "Start_Timestamp",\n]\n',
    "README.md": "| Agent_Id | Kernel_Name | Counter_Name |\n|---|---|---|\n| GPU | name | X |\n",
    "prices.csv": "gpu,power_usage\nMI300X,750\n",
    "job.log": f"{HEADER}\nKilled\n",
    "core": bytes(range(256)),
    "r_results.pftrace": b"\n\x06second copy",
}
WITH_RECORDS = {
    "means.csv": "Agent_Id,Kernel_Name,Counter_Name,Counter_Value\n2,scale,SQ_WAVES,64\n",
    "other.tsv": "step\tTCC_HIT_sum\n1\t5\n",
    "calls.csv": "Name,Start_Timestamp,End_Timestamp\nhipInit,5,9\n",
    "r_pc_sampling_host_trap.csv": "Sample_Timestamp,Instruction\n5,s_nop 0\n",
    "trace.json": json.dumps({"traceEvents": [{"ph": "X", "ts": 1, "dur": 1}]}),
    "other_results.pftrace": b"\n\x06a timeline",
    "trace.rpd": database("rocpd_op"),
    "7-7-counter_values.dat": b"\0\1\2",
}
DOUBTFUL = {
    "1_results.json": '{"accuracy": 0.9}',
    "1_results.db": database("scores"),
    "sysinfo.csv": "cpu,memory\n8,64\n",
    "r_new_api_trace.csv": "What,When\na,1\n",
    "r_kernel_trace.csv.bz2": bz2.compress(b"rows"),
    "sources.zip": zip_of({"main.c": "int main;"})[:-30],
    "logs.tar": tar_of({"../job.log": "done"}),
}
ALL = HARMLESS | WITH_RECORDS | DOUBTFUL


@pytest.mark.parametrize("name", ALL)
def test_an_unknown_file_is_passed_over(tmp_path, name):
    save(tmp_path, CLEAN)
    save(tmp_path, ALL[name], name)
    assert roclake.import_recordings(tmp_path).height == 1
    assert values() == CLEAN_VALUES
    ((severity, message),) = rows("diagnostics", "severity", "message")
    assert (severity, message.endswith(name)) == ("info" if name in HARMLESS else "warning", True)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("results.db", "not rocpd"), ("means.csv", "no dispatchid"), ("sources.zip", "damaged")],
)
def test_by_itself_it_is_refused_with_its_cause(tmp_path, name, cause):
    path = save(tmp_path, ALL[name], name)
    refused(path, cause)
    refused(tmp_path, cause)


def test_a_large_unrelated_archive_is_passed_over(tmp_path):
    save(tmp_path, zip_of({"weights": "x" * 5000}), "data.zip")
    save(tmp_path, zip_of({NAME: CLEAN}), "run.zip")
    roclake.import_recordings(tmp_path, max_unpacked=1000)
    assert (values(), codes()) == (CLEAN_VALUES, {"records_passed_over"})


def test_a_folder_that_cannot_be_listed_is_a_warning(tmp_path, monkeypatch):
    def iterdir(folder, usual=Path.iterdir):
        if folder.name == "private":
            raise PermissionError(13, "Permission denied")
        return usual(folder)

    save(tmp_path, CLEAN)
    (tmp_path / "private").mkdir()
    monkeypatch.setattr(Path, "iterdir", iterdir)
    refused(tmp_path / "private", "private: cannot be read: Permission denied")
    roclake.import_recordings(tmp_path)
    assert "Permission denied" in column("diagnostics", "message", severity="warning")[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [("renamed.csv", CLEAN[:-20]), ("pmc_2.tar", tar_of({NAME: CLEAN})[:600])],
    ids=["csv", "tar"],
)
def test_a_damaged_recording_still_refuses_the_folder(tmp_path, name, content):
    write_json(tmp_path, one())
    save(tmp_path, content, name)
    refused(tmp_path, f"{name}.*truncated")


def test_a_second_table_in_a_workload_is_a_warning(tmp_path):
    header = HEADER.replace("Agent_Id", "GPU_ID")
    save(tmp_path, f"{header}\n0,2,k,SQ_WAVES,1,100,200\n", "pmc_perf.csv")
    save(tmp_path, f"{header}\n0,2,k,SQ_WAVES,1,300,400\n", "yesterday.csv")
    roclake.import_recordings(tmp_path)
    assert column("diagnostics", "message", code="records_passed_over") == [
        "skipped 1 file with counters: yesterday.csv"
    ]


def test_a_second_format_with_events_of_its_own_is_a_warning(tmp_path):
    write_json(tmp_path, one())
    calls = "Domain,Function,Process_Id,Start_Timestamp,End_Timestamp\n"
    save(tmp_path, f"{calls}HIP_RUNTIME_API,hipInit,100,5,{10**13}\n", "100_hip_api_trace.csv")
    roclake.import_recordings(tmp_path)
    assert column("diagnostics", "message", code="records_passed_over") == [
        "skipped 1 file with api_calls that 100_results.json lacks: 100_hip_api_trace.csv"
    ]


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("more-recordings/pcs-gfx1201-hosttrap", 0),
        ("more-recordings/workload-mi300x-torch-markers", 0),
        ("more-recordings/v1-laplacian", 0),
        ("more-recordings/workload-optiq-csv", 0),
        ("recordings/dat-gfx1201-instances", 7),
    ],
)
def test_only_real_files_with_unread_records_are_warnings(shared, name, files):
    roclake.import_recordings(shared / name)
    warnings = set(rows("diagnostics", "message", "count", code="records_passed_over"))
    assert sum(count for _, count in warnings) == files
