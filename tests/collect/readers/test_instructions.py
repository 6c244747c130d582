"""PC samples and thread traces, from the files to the hot_instructions table."""

import json
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

import roclake
from support.readers import codes, column, records, refused, rows, save, save_json, tool_of
from support.synthetic import Launch, Process, json_document, write_csv, write_json, write_rows
from support.synthetic_rocpd import write_rocpd

START = 10**12
PROGRAM = Process([Launch("load"), Launch("add"), Launch("load")], start=START)
REASON = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_"
VALU = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_VALU"
CODE = {0x100: ("s_waitcnt vmcnt(0)", "a.hip:7"), 0x108: ("v_add_f32 v0, v0, v1", "a.hip:8")}
CODE[0x200] = ("v_add_f32 v0, v0, v1", "")
# Each synthetic sample is a dispatch id, an address, whether it was issued, and a reason.
SAMPLES = [
    *[(1, 0x100, 0, "WAITCNT")] * 2,
    (1, 0x108, 1, "OTHER_WAIT"),
    (2, 0x200, 1, "OTHER_WAIT"),
    (3, 0x100, 0, "ARBITER_NOT_WIN"),
    (0, 0x999, 0, "WAITCNT"),
]
HOT = [
    ("load", "s_waitcnt vmcnt(0)", "a.hip:7", 3, 0.75, {"waitcnt": 2, "arbiter_not_win": 1}),
    ("load", "v_add_f32 v0, v0, v1", "a.hip:8", 1, 0.25, {}),
    ("add", "v_add_f32 v0, v0, v1", None, 1, 1.0, {}),
    (None, None, None, 1, 1.0, {"waitcnt": 1}),
]
STATS = """"CodeObj","Vaddr","Instruction","Hitcount","Latency","Stall","Idle","Source"
1,256,"; _Z4loadv",0,0,0,0,"load()"
1,256,"s_waitcnt vmcnt(0)",4,300,280,0,"a.hip:7"
1,264,"s_waitcnt vmcnt(0)",4,100,0,12,""
1,272,"s_trap 2",0,0,0,0,""
"""


def hot():
    roclake.analyze_runs()
    found = rows(
        "hot_instructions",
        "kernel_name",
        "instruction",
        "source",
        "samples",
        "share",
        "stall_reasons",
    )
    return [(*row, {r["reason"]: r["samples"] for r in reasons or ()}) for *row, reasons in found]


def sample_csv(folder, prefix=100, start=START, **more):
    unknown = ("", "Unrecognized code object id, physical virtual address of PC:2457")
    lines = [
        {
            "Sample_Timestamp": start + number,
            "Exec_Mask": 2**64 - 1,
            "Dispatch_Id": dispatch,
            "Instruction": CODE.get(address, unknown)[0],
            "Instruction_Comment": CODE.get(address, unknown)[1],
            "Wave_Issued_Instruction": issued,
            "Instruction_Type": VALU,
            "Stall_Reason": REASON + reason,
            **more,
        }
        for number, (dispatch, address, issued, reason) in enumerate(SAMPLES)
    ]
    return write_rows(folder / f"{prefix}_pc_sampling_stochastic.csv", lines)


def sample_document():
    document = json_document(PROGRAM)
    tool = tool_of(document)
    instructions, comments = zip(*CODE.values(), strict=True)
    tool["strings"] = {"pc_sample_instructions": instructions, "pc_sample_comments": comments}
    tool["buffer_records"]["pc_sample_stochastic"] = [
        {
            "record": {
                "pc": {"code_object_id": int(address in CODE), "code_object_offset": address},
                "exec_mask": 2**64 - 1,
                "timestamp": START + number,
                "dispatch_id": dispatch,
                "wave_issued": issued,
                "inst_type": VALU,
                "snapshot": {"stall_reason": REASON + reason},
            },
            "inst_index": list(CODE).index(address) if address in CODE else -1,
        }
        for number, (dispatch, address, issued, reason) in enumerate(SAMPLES)
    ]
    return document


def sample_rocpd(folder, recordings, is_decoded=True):
    path = write_rocpd(folder, PROGRAM, recordings=recordings)
    numbers = {"WAITCNT": 3, "ARBITER_NOT_WIN": 6, "OTHER_WAIT": 8}
    with closing(sqlite3.connect(path)) as db, db:
        query = "SELECT name FROM sqlite_master WHERE name GLOB 'rocpd_info_process_*'"
        suffix = db.execute(query).fetchone()[0].removeprefix("rocpd_info_process")
        samples, texts = (f'"rocpd_{n}{suffix}"' for n in ("gpu_pc_sample", "disassembly_data"))
        place = "id INTEGER PRIMARY KEY, code_object_id, code_object_offset"
        fields = "timestamp, dispatch_id, exec_mask, wave_issued, inst_type, stall_reason"
        db.execute(f"CREATE TABLE {samples} ({place}, {fields})")
        db.execute(f"CREATE TABLE {texts} ({place}, instruction, comment)")
        for number, (dispatch, address, issued, reason) in enumerate(SAMPLES):
            values = (address, START + number, dispatch, issued, numbers[reason])
            db.execute(f"INSERT INTO {samples} VALUES (NULL, 1, ?, ?, ?, -1, ?, 1, ?)", values)
        for address, text in CODE.items() if is_decoded else ():
            db.execute(f"INSERT INTO {texts} VALUES (NULL, 1, ?, ?, ?)", (address, *text))


@pytest.mark.parametrize("formats", ["csv", "json", "rocpd", "csv json", "csv undecoded"])
def test_every_format_gives_the_same_hot_instructions(tmp_path, request, formats):
    if "csv" in formats:
        write_csv(tmp_path, PROGRAM)
        sample_csv(tmp_path)
    if "json" in formats:
        save_json(tmp_path, sample_document())
    if "rocpd" in formats or "undecoded" in formats:
        sample_rocpd(tmp_path, request.getfixturevalue("recordings"), formats == "rocpd")
    assert roclake.import_recordings(tmp_path).height == 1
    assert hot() == HOT
    assert column("pc_samples", "dispatch") == [0, 0, 0, 1, 2, None]
    assert column("pc_samples", "address")[-1] == 0x999
    assert set(
        rows("pc_samples", "exec_mask", "instruction_type", "stall_reason", issued=True)
    ) == {(2**64 - 1, "valu", None)}
    assert codes(severity="warning") == set()


def test_a_file_of_samples_brings_its_kernel_trace(tmp_path):
    write_csv(tmp_path, PROGRAM)
    roclake.import_recordings(sample_csv(tmp_path))
    assert hot() == HOT


def test_samples_do_not_take_the_kernels_of_an_earlier_run_of_the_same_name(tmp_path):
    write_csv(tmp_path, PROGRAM, "out")
    sample_csv(tmp_path, "out", start=START + 60 * 10**9)
    assert roclake.import_recordings(tmp_path).height == 2
    assert column("pc_samples", "kernel_name") == [None] * 6


def test_processes_that_sample_at_once_are_no_copies(tmp_path):
    sample_csv(tmp_path, "server")
    sample_csv(tmp_path, "client", start=START + 2)
    sample_csv(tmp_path, "client-copy", start=START + 2)
    roclake.import_recordings(tmp_path)
    assert Counter(column("pc_samples", "process")) == {0: 6, 1: 6}


def test_json_names_kernels_by_their_addresses_without_a_trace(tmp_path):
    document = sample_document()
    tool = tool_of(document)
    tool["buffer_records"]["kernel_dispatch"] = []
    tool["code_objects"] = [{"code_object_id": 1, "load_delta": 0x7000}]
    for symbol in tool["kernel_symbols"]:
        address = 0x7100 if "load" in symbol["kernel_name"] else 0x7200
        symbol |= {"code_object_id": 1, "kernel_address": {"handle": address}}
    roclake.import_recordings(save_json(tmp_path, document))
    assert hot() == HOT


def test_bad_samples_are_refused_with_their_place(tmp_path):
    path = sample_csv(tmp_path)
    path.write_text(path.read_text().replace(',2,"v_add', ',two,"v_add'))
    refused(path, "line 5: Dispatch_Id 'two' is not a whole number")
    document = sample_document()
    tool_of(document)["strings"]["pc_sample_instructions"] = ["s_nop 0"]
    refused(save_json(tmp_path, document), "instruction 2, which the file does not list")
    refused(save(tmp_path, STATS.replace("300", "-3"), "s.csv"), "line 3: Latency '-3' is negative")


def test_many_batches_of_samples_are_all_counted(tmp_path):
    document = sample_document()
    tool_of(document)["buffer_records"]["pc_sample_stochastic"] *= 1000
    roclake.import_recordings(save_json(tmp_path, document))
    assert [row[3] for row in hot()] == [3000, 1000, 1000, 1000]


def test_a_thread_trace_sums_its_launches_and_keeps_addresses_apart(tmp_path):
    for dispatch in (1, 3):
        save(tmp_path, STATS, f"stats_ui_output_agent_7_dispatch_{dispatch}.csv")
    roclake.import_recordings(tmp_path)
    roclake.analyze_runs()
    assert rows("hot_instructions", "kernel_name", "address", "hits", "stall_cycles", "share") == [
        ("load()", 256, 8, 560, 0.75),
        ("load()", 264, 8, 0, 0.25),
    ]


@pytest.mark.parametrize(("dispatch", "keys"), [(3, {2}), (2, {None}), (9, {None})])
def test_a_thread_trace_joins_the_kernel_trace_that_has_its_kernel(tmp_path, dispatch, keys):
    write_csv(tmp_path / "node", PROGRAM)
    save(tmp_path, STATS, f"stats_ui_output_agent_7_dispatch_{dispatch}.csv")
    assert roclake.import_recordings(tmp_path).height == 1 + (None in keys)
    assert set(column("instruction_stats", "dispatch")) == keys


@pytest.mark.parametrize("is_own", [True, False])
def test_a_thread_trace_joins_the_json_that_has_its_agent(tmp_path, is_own):
    agent = tool_of(json.loads(write_json(tmp_path, PROGRAM).read_text()))["agents"][-1]
    handle = agent["id"]["handle"] + 1000 * (not is_own)
    unlabelled = STATS.replace('1,256,"; _Z4loadv",0,0,0,0,"load()"\n', "")
    save(tmp_path, unlabelled, f"stats_ui_output_agent_{handle}_dispatch_2.csv")
    roclake.import_recordings(tmp_path)
    assert set(column("instruction_stats", "kernel_name")) == {"add" if is_own else None}


@pytest.mark.parametrize("name", ["pcs-gfx1201-hosttrap", "pcs-sdk-docs"])
def test_real_samples_are_counted_as_the_files_have_them(shared, name, cli):
    folder = shared / "more-recordings" / name
    done = cli("analyze", folder)
    assert (done.status, done.out.count("Hottest instruction")) == (0, 3)
    samples = [row for path in folder.rglob("*pc_sampling*") for row in records(path)]
    counted, stalled = Counter(), Counter()
    for _, instruction, source, count, _, reasons in hot():
        counted[instruction, source or ""] += count
        stalled.update(reasons)
    assert counted == Counter((row["Instruction"], row["Instruction_Comment"]) for row in samples)
    assert stalled == Counter(
        row["Stall_Reason"].removeprefix(REASON).lower()
        for row in samples
        if row.get("Wave_Issued_Instruction") == "0"
    )


def test_a_real_json_sample_is_of_its_dispatch(shared):
    roclake.import_recordings(shared / "more-recordings/pcs-gfx942-json")
    kernel = "vecCopy(double*, double*, double*, int, int)"
    assert hot() == [(kernel, "s_waitcnt vmcnt(0)", None, 1, 1.0, {"waitcnt": 1})]
    assert rows("pc_samples", "dispatch", "address", "wave_count") == [(2, 8040, 12)]


def test_real_thread_traces_keep_every_stalled_cycle(shared):
    folder = shared / "more-recordings/att-mi355-gemm"
    assert roclake.import_recordings(folder).height == 1
    roclake.analyze_runs()
    expected = {}
    for first, *others in map(records, folder.iterdir()):
        is_label = first["Instruction"].startswith(";")
        name = (first["Source"] or first["Instruction"][2:]) if is_label else None
        expected[name] = sum(int(row["Stall"]) for row in (first, *others))
    query = "select kernel_name, sum(stall_cycles) from hot_instructions group by 1"
    assert dict(roclake.sql(query).rows()) == expected
