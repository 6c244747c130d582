"""Each diagnostic of an import, beside a healthy twin that raises none."""

import re
from pathlib import Path

import pytest

import roclake
from support.readers import CLEAN, HEADER, codes, column, rows, save, waves
from support.synthetic import Gpu, Launch, Process, write_csv, write_json, write_passes

RDNA = Gpu("gfx1201", dies=1, engines=4, cus=64)
LAST_ROW = CLEAN.splitlines(keepends=True)[-1]


def text(faulty, healthy=CLEAN):
    return lambda folder, is_faulty: save(folder, faulty if is_faulty else healthy)


def counters(faulty, healthy, write=write_json, **process):
    def make(folder, is_faulty):
        listed = faulty if is_faulty else healthy
        write(folder, Process([Launch(counters=c, duration=10**6) for c in listed], **process))

    return make


def stray_file(folder, is_faulty):
    save(folder, CLEAN)
    if is_faulty:
        save(folder, "hello", "notes.txt")


def no_launch(folder, is_faulty):
    write_json(folder, Process([] if is_faulty else [Launch()]))


def extra_launch(folder, is_faulty):
    write_passes(folder, write_json, [waves(1)], [waves(1)] * (1 + is_faulty))


def input_file(folder, is_faulty):
    write_passes(folder, write_csv, [waves(1)])
    save(folder, "pmc: SQ_WAVES" + " SQ_WAVSE" * is_faulty, "input.txt")


GAUGE, SUMMED = "SQ_LEVEL_WAVES", "SQ_LEVEL_WAVES_ACCUM"
READS = "TCC_EA0_RDREQ_sum", "TCC_EA0_RDREQ_32B_sum"
CASES = [
    ("truncated", text(CLEAN[:-20])),
    ("no_final_newline", text(CLEAN.rstrip())),
    ("invalid_bytes", text(CLEAN.encode().replace(b"scale", b"sc\xffle"))),
    ("ignored_text", text(CLEAN + "[rocprofv3] tool finalization\n")),
    ("file_passed_over", stray_file),
    ("missing_values", text(CLEAN.replace("12.5", "N/A"))),
    ("rounded_values", text(CLEAN.replace("131072", "1.23457E+11"))),
    ("duplicate_records", text(CLEAN + LAST_ROW)),
    ("conflicting_records", text(CLEAN + LAST_ROW.replace(",64,", ",65,"))),
    ("empty_capture", no_launch),
    ("no_kernels", text("Domain,Function,Start_Timestamp\nHIP_RUNTIME_API,hipInit,5\n")),
    ("unmatched_dispatches", extra_launch),
    ("bad_times", text(f"{HEADER}\n1,2,k,SQ_WAVES,1,500,500\n")),
    ("no_duration", text(f"{HEADER}\n1,2,k,SQ_WAVES,1,,\n")),
    ("counter_absent", input_file),
    ("dead_counters", counters([{"GRBM_COUNT": 0}], [{"SQ_LDS_BANK_CONFLICT": 0}], write_csv)),
    (
        "dead_counters",
        counters(
            [{"GL2C_HIT_sum": 0, "GL2C_MISS_sum": 0}],
            [{"GL2C_HIT_sum": 0, "GL2C_MISS_sum": 9}],
            write_csv,
            gpus=(RDNA,),
        ),
    ),
    (
        "record_count",
        counters([{"SQ_WAVES": [1] * n} for n in (32, 32, 31)], [{"SQ_WAVES": [1] * 32}]),
    ),
    ("extents_do_not_fit", counters([{"SQ_WAVES": [1] * 64}], [{"SQ_WAVES": [1] * 32}])),
    ("level_spoilt", counters([{GAUGE: 9, SUMMED: 9}], [{GAUGE: 0, SUMMED: 9}], write_csv)),
    (
        "implausible_counts",
        counters([{READS[0]: 100, READS[1]: 900}], [{READS[0]: 900, READS[1]: 100}], write_csv),
    ),
]
IN_OTHER_READER_TESTS = {
    "impossible_times",
    *("times_not_measured", "passes_unknown", "channels_mislabelled", "definition_ignored"),
    *("names_mangled", "names_may_differ", "replay_rows", "records_passed_over"),
}


@pytest.mark.parametrize(("code", "make"), CASES, ids=[code for code, _ in CASES])
def test_the_fault_raises_it_and_the_twin_does_not(tmp_path, code, make):
    for run, expected in (("healthy", set()), ("faulty", {code})):
        make(tmp_path / run, run == "faulty")
        roclake.import_recordings(tmp_path / run, run=run, salvage=True)
        assert codes(run_id=run) == expected


def test_every_code_that_an_import_raises_has_a_test():
    collect = Path(roclake.__file__).parent / "collect"
    sources = [path for path in collect.rglob("*.py") if collect / "live" not in path.parents]
    raised = {name for path in sources for name in re.findall(r"Code\.(\w+)", path.read_text())}
    assert {name.lower() for name in raised} == {code for code, _ in CASES} | IN_OTHER_READER_TESTS


def test_a_counter_cut_short_by_the_old_record_limit_is_unavailable(tmp_path):
    write_json(tmp_path, Process([Launch(counters={"TCP_TOTAL_READ": [1] * 256})]))
    roclake.analyze_runs(tmp_path, metrics="n=reduce(TCP_TOTAL_READ, sum)", only=True)
    assert "only 256 of the 352 values" in column("diagnostics", "message", code="record_count")[0]
    assert column("metric_status", "available", metric="n") == [False]


def test_no_metric_uses_doubtful_values(tmp_path):
    save(tmp_path, CLEAN + LAST_ROW.replace(",64,", ",65,") + CLEAN.splitlines()[1] + "\n")
    roclake.analyze_runs(tmp_path, metrics="n=reduce(SQ_WAVES, sum)", only=True, arch="gfx942")
    assert [row for row in rows("dispatch_metrics", "dispatch", "value") if row[1]] == [(0, 131072)]


@pytest.mark.parametrize(("content", "status"), [(CLEAN + LAST_ROW, 1), (CLEAN.rstrip(), 0)])
def test_strict_fails_on_a_warning_and_not_on_a_quirk(tmp_path, cli, content, status):
    save(
        tmp_path,
        "Node_Id,Logical_Node_Id,Agent_Type,Name,Cu_Count,Simd_Count,Num_Xcc\n"
        "2,2,GPU,gfx942,304,1216,8\n",
        "r_agent_info.csv",
    )
    done = cli("import", save(tmp_path, content), "--strict")
    assert done.status == status, done.err
    assert ("1 repeated row counted once" in done.err) == bool(status)
    assert len(column("diagnostics", "remedy")) == 1
