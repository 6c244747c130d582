"""Files as people and spreadsheets save them."""

import csv
import gzip
import io
import json
import re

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
    values,
)
from support.synthetic import json_document

TABLE = list(csv.reader(CLEAN.splitlines()))
BODY = CLEAN.removeprefix(HEADER)


def written(table=TABLE, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(table)
    return text.getvalue()


SEMICOLONS = written(delimiter=";")
SAME_AS_CLEAN = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": written(delimiter="\t").encode("utf-16"),
    "UTF-16, big-endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "UTF-16, no byte-order mark": CLEAN.encode("utf-16-le"),
    "UTF-32": CLEAN.encode("utf-32"),
    "UTF-32, big-endian": f"\ufeff{CLEAN}".encode("utf-32-be"),
    "spaces around quotes": written(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "a delimiter after each row": HEADER + "\n" + BODY.lstrip().replace("\n", ",\n"),
    "CRLF, all quoted": written(quoting=csv.QUOTE_ALL),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "decimal comma": SEMICOLONS.replace("12.5", "12,5"),
    "thousands points": SEMICOLONS.replace("12.5", "12,5").replace("131072", "131.072"),
    "thousands commas": CLEAN.replace("131072", '"131,072"'),
    "column names as words": HEADER.lower().replace("_", " ").replace(",", " , ") + BODY,
    "counters in lower case": CLEAN.replace("SQ_WAVES", "sq_waves"),
    "counters as words": CLEAN.replace("SQ_WAVES", "Sq Waves").replace("CacheHit", " Cache Hit"),
    "columns reversed": written([row[::-1] for row in TABLE]),
    "extra column": written([["Note", *TABLE[0]], *(["see", *row] for row in TABLE[1:])]),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,,\n"),
    "title and log": f"Results, Monday\n\nW2025 [rocprofv3] opened a file\n{CLEAN}",
    "header repeated": CLEAN.replace("\n2,", f"\n{HEADER}\n2,"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "counts with a point": CLEAN.replace("131072", "131072.0").replace("\n2,2,", "\n2.0,2.0,"),
    "exponent": CLEAN.replace("131072", "1.31072E+05"),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_a_saved_csv_gives_the_clean_result(tmp_path, form):
    roclake.import_recordings(save(tmp_path, SAME_AS_CLEAN[form]))
    assert values() == CLEAN_VALUES
    assert codes(severity="warning") == set()


DOCUMENT = json.dumps(json_document(one(131072, start=9007199254740993)), indent=1)
SMALL_NUMBERS = r'(?<=": )(\d{1,12})\b'
SAME_JSON = {
    "byte-order mark and CRLF": DOCUMENT.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": DOCUMENT.encode("utf-16"),
    "log lines": f"[rocprofv3] writing\n{DOCUMENT}\ndone\n",
    "counts with a point": re.sub(SMALL_NUMBERS, r"\1.0", DOCUMENT),
    "numbers as text": re.sub(r'(?<=": )(\d+)', r'"\1"', DOCUMENT),
}


@pytest.mark.parametrize("form", SAME_JSON)
def test_a_saved_json_gives_the_clean_result(tmp_path, form):
    roclake.import_recordings(save(tmp_path, SAME_JSON[form], "saved.txt"))
    assert values()[-1] == ("kernel", 9007199254740993, 1000, "SQ_WAVES", 131072)
    assert rows("agents", "arch", "cu_count", type="GPU") == [("gfx942", 304)]


COPIES = "Kind,Direction,Source_Agent_Id,Start_Timestamp,End_Timestamp\nCOPY,HOST_TO_DEVICE,0,5,9\n"
CALLS = "Domain,Function,Start_Timestamp,End_Timestamp\nHIP_RUNTIME_API,hipFree,5,9\n"
BLOCKS = "Kind,Operation,Agent_Id,Start_Timestamp,End_Timestamp\nMEMORY,ALLOCATE,0,5,9\n"


@pytest.mark.parametrize(
    ("text", "match"),
    [
        (SEMICOLONS.replace("12.5", "1.234"), "line 3: Counter_Value '1.234' is ambiguous"),
        (CLEAN.replace("12.5", "12,5"), "line 3: the row has 8 values, and the header has 7"),
        (CLEAN.replace("12.5", "#DIV/0!"), "line 3: Counter_Value '#DIV/0!' is not a number"),
        (CLEAN.replace("\n2,2,", "\n2.5,2,"), "line 4: Dispatch_Id '2.5' is not a whole number"),
        (CLEAN.replace("\n2,2,", "\n2,two,"), "line 4: 'two' does not name an agent"),
        (CLEAN.replace("End_Timestamp", "Counter_Value"), "two columns are headed Counter_Value"),
        (CLEAN + "Total,,,,131148.5,,\n", "line 5: Counter_Name is missing"),
        (COPIES + "Total,,,5,9\n", "line 3: Direction is missing"),
        (CALLS + "Total,,5,9\n", "line 3: Function is missing"),
        (BLOCKS + "Total,,,5,9\n", "line 3: Operation is missing"),
    ],
    ids=lambda value: value[-30:],
)
def test_what_is_ambiguous_or_wrong_is_refused_with_its_line(tmp_path, text, match):
    refused(save(tmp_path, text), match)


def test_two_stray_quotes_do_not_swallow_the_row_between_them(tmp_path):
    text = f'Note,{HEADER}\n"a,1,2,k,SQ_WAVES,1,5,9\nb",2,2,k,SQ_WAVES,2,15,19\n'
    refused(save(tmp_path, text), "line 2: the row has unbalanced quotes")


def test_case_18_a_short_row_is_named(tmp_path):
    names = ",".join(f"SQ_COUNTER_{letter}" for letter in "ABCDEFGHIJKLMNOPQR")
    lines = [f"Index,KernelName,gpu-id,{names}", *(f"{n},k,0" + ",7" * 18 for n in range(3))]
    lines[2] = lines[2].removesuffix(",7,7")
    path = save(tmp_path, "\n".join(lines) + "\n", "results.csv")
    for salvage in (False, True):
        refused(path, "line 3: the row has 19 of the header's 21 values", salvage=salvage)


@pytest.mark.parametrize("is_escaped", [True, False], ids=["escaped", "as rocprofv3 writes it"])
@pytest.mark.parametrize("name", ['f<"a", 1>(int, char)', "g<a, '\"', b>", 'h(1,"x",2)'])
def test_case_18_a_name_with_commas_and_quotes_round_trips(tmp_path, name, is_escaped):
    field = name.replace('"', '""') if is_escaped else name
    roclake.import_recordings(save(tmp_path, CLEAN.replace("scale", f'"{field}"')))
    assert values() == [*CLEAN_VALUES[:2], (name, *CLEAN_VALUES[2][1:])]


@pytest.mark.parametrize("times", ["8.1097E+14,8.1098E+14", "810970000000000,810980000000000"])
def test_rounded_times_give_no_duration(tmp_path, times):
    roclake.import_recordings(save(tmp_path, f"{HEADER}\n1,2,k,SQ_WAVES,64,{times}\n"))
    assert values() == [("k", None, None, "SQ_WAVES", 64)]
    assert codes() == {"bad_times"}


def test_a_row_without_its_pid_stays_with_its_process(tmp_path):
    text = f"Process_Id,{HEADER}\n70,1,2,k,SQ_WAVES,1,5,9\nN/A,2,2,k,SQ_WAVES,2,15,19\n"
    assert roclake.import_recordings(save(tmp_path, text))["processes"].to_list() == [1]
    assert column("dispatches", "pid") == [70, 70]


@pytest.mark.parametrize("escape", ['"', '""'])
def test_a_name_that_ends_in_a_quote_does_not_swallow_the_next_row(tmp_path, escape):
    text = f'{HEADER}\n1,2,"a{escape}",SQ_WAVES,1,5,9\n2,2,"b",SQ_WAVES,2,15,19\n'
    roclake.import_recordings(save(tmp_path, text))
    assert values() == [('a"', 5, 4, "SQ_WAVES", 1), ("b", 15, 4, "SQ_WAVES", 2)]


def test_a_quote_left_open_in_the_last_field_is_refused(tmp_path):
    text = f'{HEADER},Note\n1,2,k,SQ_WAVES,1,5,9,"a\n'
    refused(save(tmp_path, text), "line 2: the row has unbalanced quotes")


def test_only_invalid_bytes_are_counted_as_replaced(tmp_path):
    data = CLEAN.replace("scale", "\ufffd@é@").encode().replace(b"@", b"\xff")
    roclake.import_recordings(save(tmp_path, data))
    assert column("dispatches", "kernel_name")[-1] == "\ufffd\ufffdé\ufffd"
    assert column("diagnostics", "count", code="invalid_bytes") == [2]


def test_a_very_long_name_is_read_without_changing_the_csv_modules_limit(tmp_path):
    limit = csv.field_size_limit()
    roclake.import_recordings(save(tmp_path, CLEAN.replace("scale", "k" * 200_000) + " \n"))
    assert [len(name) for name in column("dispatches", "kernel_name")] == [9, 200_000]
    assert csv.field_size_limit() == limit < 200_000


def test_the_limit_on_a_line(tmp_path):
    text = CLEAN.replace("scale", "k" * 17 * 2**20)
    refused(save(tmp_path, text), "line 4: longer than the limit of 8 MiB")


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a": ', "}")])
def test_json_may_be_nested_100_levels_deep(tmp_path, opening, closing):
    new = f'"new": {opening * 97}0{closing * 97}, "agents"'
    roclake.import_recordings(save(tmp_path, DOCUMENT.replace('"agents"', new), "1_results.json"))
    assert values()[-1][-1] == 131072


def test_the_limit_on_json_nesting(tmp_path):
    text = '{"rocprofiler-sdk-tool": [{"new": ' + "[" * 10**5 + "]" * 10**5 + "}]}"
    refused(save(tmp_path, text, "1_results.json"), "line 1, column 36: nested too deeply")


@pytest.mark.parametrize("line", ["\n", "\r", " \r\n", ",\n", "# log\n"])
def test_a_small_gzip_of_countless_lines_without_rows_is_refused(tmp_path, line):
    data = gzip.compress((CLEAN + line * (2**24 // len(line))).encode(), 1)
    refused(save(tmp_path, data, "r_counter_collection.csv.gz"), "lines are blank, or are not rows")


def test_a_spreadsheets_empty_rows_are_within_that_limit(tmp_path):
    roclake.import_recordings(save(tmp_path, CLEAN + ",,,,,,\n" * (2**20 - 4)))
    assert values() == CLEAN_VALUES


@pytest.mark.parametrize("start", ["\0log", "l\0og", "\0\0\0\0log", "l\0\0\0og"])
def test_a_zero_at_the_start_of_utf_8_does_not_make_it_utf_16(tmp_path, start):
    roclake.import_recordings(save(tmp_path, f"{start}\n{CLEAN}"))
    assert values() == CLEAN_VALUES
