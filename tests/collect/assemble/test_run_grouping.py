"""Which files are one run, and which are its passes and processes."""

import gzip
import shutil

import pytest

import roclake
from support.readers import (
    FORMATS,
    T0,
    codes,
    column,
    one,
    records,
    refused,
    rows,
    save,
    save_json,
    tool_of,
    waves,
    writer,
)
from support.synthetic import (
    Launch,
    Process,
    json_document,
    write_csv,
    write_json,
    write_passes,
    write_rows,
)
from support.synthetic_rocpd import write_rocpd

LATER = 9 * T0


def shapes(path, **options):
    """(passes, processes, dispatches) of each run."""
    runs = roclake.import_recordings(path, **options)
    return sorted(runs.select("passes", "processes", "dispatches").rows())


def counted():
    return [value for value in column("counter_samples", "value") if value]


@pytest.mark.parametrize("format", FORMATS)
def test_case_14_sixteen_processes_on_two_hosts_with_the_same_pids(tmp_path, request, format):
    for rank in range(16):
        process = one(rank + 1, host=f"host{rank // 8}", pid=500 + rank % 8)
        environment = {"environment": {"PMI_RANK": rank}} if format == "rocpd" else {}
        writer(format, request)(tmp_path / process.host, process, **environment)
    assert shapes(tmp_path) == [(1, 16, 16)]
    who = {key: rest for key, *rest in rows("dispatches", "dispatch", "host", "pid", "rank")}
    assert {
        value: who[key] for key, value in rows("counter_samples", "dispatch", "value") if value
    } == {
        n + 1: [f"host{n // 8}", 500 + n % 8, n if format == "rocpd" else None] for n in range(16)
    }


@pytest.mark.parametrize(
    ("prefixes", "ranks"),
    [
        (("out-0", "out-1"), [0, 1]),
        (("rank3_app", "rank4_app"), [3, 4]),
        (("rank_0/out", "rank_1/out"), [0, 1]),
        (("run_1", "run_2"), None),
        (("before", "after"), None),
    ],
)
def test_ranks_are_one_run_even_when_they_ran_apart(tmp_path, prefixes, ranks):
    for number, prefix in enumerate(prefixes):
        write_csv(tmp_path, one(pid=100 + number, start=T0 + number * LATER), prefix)
    assert shapes(tmp_path) == ([(1, 2, 2)] if ranks else [(1, 1, 1)] * 2)
    assert column("processes", "rank") == (ranks or [None, None])


def test_a_job_that_was_run_twice_into_one_folder_is_two_runs(tmp_path):
    for pid, rank, start in ((10, 0, T0), (11, 1, T0), (20, 0, LATER), (21, 1, LATER)):
        write_json(tmp_path, one(pid=pid, start=start), f"rank{rank}_{pid}")
    assert shapes(tmp_path) == [(1, 2, 2)] * 2


@pytest.mark.parametrize(
    ("job", "start", "expected"), [("7", LATER, [(1, 2, 2)]), ("8", T0, [(1, 1, 1)] * 2)]
)
def test_job_ids_count_for_more_than_times(tmp_path, recordings, job, start, expected):
    for process, job_id in ((one(), "7"), (one(pid=200, start=start), job)):
        write_rocpd(tmp_path, process, recordings=recordings, environment={"PBS_JOBID": job_id})
    assert shapes(tmp_path) == expected


@pytest.mark.parametrize(("host", "expected"), [("b", [(1, 2, 2)]), ("a", [(1, 1, 1)] * 2)])
def test_hosts_have_clocks_of_their_own(tmp_path, host, expected):
    write_json(tmp_path / "a", one(host="a"))
    write_json(tmp_path / host, one(host=host, pid=200, start=LATER))
    assert shapes(tmp_path) == expected


@pytest.mark.parametrize("word", ["pmc", "pass"])
def test_pass_folders_are_ordered_by_number(tmp_path, word):
    for number in (10, 2, 1):
        write_csv(
            tmp_path / f"{word}_{number}/node", one(number, pid=9 + number, start=number * T0)
        )
    assert shapes(tmp_path) == [(3, 1, 1)]
    assert column("passes", "name") == [f"{word}_1", f"{word}_2", f"{word}_10"]
    assert sorted(rows("counter_samples", "pass_index", "value")) == [(0, 1), (1, 2), (2, 10)]


def test_a_rank_is_the_same_process_in_each_pass_whoever_starts_first(tmp_path):
    for number, order in enumerate(([0, 1], [1, 0]), 1):
        for place, rank in enumerate(order):
            process = one(rank + 1, pid=100 * number + place, start=number * T0 + place)
            write_json(tmp_path / f"pmc_{number}", process, f"rank{rank}")
    assert shapes(tmp_path) == [(2, 2, 2)]
    found = rows("counter_samples", "dispatch", "value", position=0)
    assert sorted(found) == [(0, 1), (0, 1), (2**32, 2), (2**32, 2)]


def test_two_runs_in_the_same_pass_folders_pair_up_by_name(tmp_path):
    for number, order in enumerate((["fast", "slow"], ["slow", "fast"]), 1):
        for place, name in enumerate(order):
            launched = Process([waves(1, name)], pid=place + 10, start=(2 * number + place) * T0)
            write_json(tmp_path / f"pmc_{number}", launched, name)
    assert shapes(tmp_path) == [(2, 1, 1)] * 2


@pytest.mark.parametrize(("second", "expected"), [("SQ_WAVES", (1, 2, 2)), ("SQ_INSTS", (2, 1, 1))])
def test_a_name_makes_one_run_of_processes_or_of_passes(tmp_path, second, expected):
    write_csv(tmp_path, one())
    write_csv(tmp_path, Process([Launch(counters={second: 3})], pid=200, start=LATER))
    assert shapes(tmp_path, run="mine") == [expected]
    assert column("runs", "run_id") == ["mine"]


def test_importing_twice_or_from_a_copy_stores_once(tmp_path):
    write_json(tmp_path / "a", one())
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert [roclake.import_recordings(tmp_path / n)["new"].item() for n in "ab"] == [True, False]
    assert counted() == [1]


@pytest.mark.parametrize("is_apart", [False, True], ids=["one folder", "a folder each"])
@pytest.mark.parametrize("prefix", [None, "out"])
@pytest.mark.parametrize(
    ("worse", "better", "name"), [("csv", "json", "rocprofv3 JSON"), ("csv", "rocpd", "rocpd")]
)
def test_two_formats_are_read_once(tmp_path, request, worse, better, name, prefix, is_apart):
    paths = [
        writer(format, request)(tmp_path / (format if is_apart else ""), one(5), prefix)
        for format in (worse, better)
    ]
    assert shapes(tmp_path) == [(1, 1, 1)]
    assert (column("runs", "source_format"), counted()) == ([name], [5])
    assert paths[0].name in column("diagnostics", "message", code="file_passed_over")[0]


def test_json_keeps_the_rank_that_only_its_rocpd_twin_knows(tmp_path, recordings):
    write_json(tmp_path, one())
    write_rocpd(tmp_path, one(), recordings=recordings, environment={"RANK": "6"})
    assert shapes(tmp_path) == [(1, 1, 1)]
    assert (column("runs", "source_format"), column("dispatches", "rank")) == (
        ["rocprofv3 JSON"],
        [6],
    )


def test_a_file_and_its_gzip_are_read_once(tmp_path):
    path = write_csv(tmp_path, one(5))
    save(tmp_path, gzip.compress(path.read_bytes()), f"{path.name}.gz")
    assert (shapes(tmp_path), counted()) == ([(1, 1, 1)], [5])


def test_each_run_lists_only_the_unread_files_that_concern_it(tmp_path):
    for number, prefix in enumerate(("gemm", "gemm_big", "other/conv"), 1):
        write_csv(tmp_path, one(pid=100 * number, start=number * T0), prefix)
    for name in ("gemm_stats.csv", "gemm_big_stats.csv", "other/deep/down/log.txt", "notes.md"):
        save(tmp_path, "text\n", name)
    roclake.import_recordings(tmp_path)
    pids = dict(rows("processes", "run_id", "pid"))
    assert {pids[run]: text for run, text in rows("diagnostics", "run_id", "message")} == {
        100: "skipped 2 files: gemm_stats.csv, notes.md",
        200: "skipped 2 files: gemm_big_stats.csv, notes.md",
        300: "skipped 2 files: notes.md, log.txt",
    }


@pytest.mark.parametrize("format", ["json", "csv"])
def test_each_kernel_replay_is_a_pass(tmp_path, format):
    replays = [Process([Launch(counters={name: 7})]) for name in ("GRBM_COUNT", "SQ_WAVES")]
    if format == "csv":
        listed = [records(write_csv(tmp_path, each))[0] for each in replays]
        listed = [row | {"Replay_Pass": number} for number, row in enumerate(listed)]
        write_rows(tmp_path / "100_counter_collection.csv", listed)
    else:
        document = json_document(Process([Launch(counters={"GRBM_COUNT": 7, "SQ_WAVES": 7})]))
        collected = tool_of(document)["callback_records"]["counter_collection"]
        collected[:] = [
            collected[0] | {"records": [value], "replay_pass": number}
            for number, value in enumerate(collected[0]["records"])
        ]
        save_json(tmp_path, document)
    assert shapes(tmp_path) == [(2, 1, 1)]
    assert rows("counter_samples", "pass_index", "counter") == [(0, "GRBM_COUNT"), (1, "SQ_WAVES")]


def test_a_single_file_brings_its_agents_and_not_its_neighbours(tmp_path):
    write_csv(tmp_path, one(9, pid=200))
    assert shapes(write_csv(tmp_path, one(5))) == [(1, 1, 1)]
    assert (column("agents", "cu_count", type="GPU"), counted()) == ([304], [5])


def test_dispatches_are_matched_by_kernel_and_occurrence(tmp_path):
    first = [waves(n, name) for n, name in enumerate("ABA", 1)]
    second = [waves(10 * n, name) for n, name in ((1, "A"), (3, "A"), (4, "A"), (2, "B"))]
    assert shapes(write_passes(tmp_path, write_csv, first, second)) == [(2, 1, 4)]
    assert sorted(rows("counter_samples", "dispatch", "value")) == [
        *((0, 1), (0, 10), (1, 2), (1, 20), (2, 3), (2, 30), (3, 40))
    ]
    assert column("diagnostics", "count", code="unmatched_dispatches") == [1]


@pytest.mark.parametrize("format", ["json", "rocpd"])
def test_case_16_a_program_with_no_kernels(tmp_path, request, format, cli):
    writer(format, request)(tmp_path, Process([]))
    done = cli("analyze", tmp_path)
    assert (done.status, "no kernel was recorded" in done.err) == (0, True)
    for table, name, type in [
        ("dispatches", "start_ns", "Int64"),
        ("kernel_metrics", "value", "Float64"),
    ]:
        frame = roclake.read_table(table)
        assert (frame.height, str(frame[name].dtype)) == (0, type)


@pytest.mark.parametrize("format", ["json", "rocpd"])
def test_case_16_a_parent_whose_child_launches_the_kernels(tmp_path, request, format):
    writer(format, request)(tmp_path, Process([]))
    writer(format, request)(tmp_path, one(5, pid=101))
    assert shapes(tmp_path) == [(1, 2, 1)]
    assert (rows("dispatches", "pid", "process"), counted(), codes()) == ([(101, 0)], [5], set())


@pytest.mark.parametrize(
    ("name", "content", "match"),
    [
        ("notes.txt", "hello\n", r"no recording here \(files: notes.txt\)"),
        ("rank1_results.json", "", "rank1_results.json: the file is empty"),
        ("7_kernel_trace.csv", "a,b\n1,2\n", "line 1: its headings"),
    ],
)
def test_a_file_that_is_not_a_recording_is_refused(tmp_path, name, content, match):
    refused(save(tmp_path, content, name).parent, match)


def test_one_bad_file_keeps_every_run_out(tmp_path):
    write_json(tmp_path / "a", one())
    bad = write_json(tmp_path / "b", one(start=LATER))
    bad.write_bytes(bad.read_bytes()[:-9])
    refused(tmp_path, "truncated")
