"""Truncated files, --salvage, gzip and archives."""

import gzip
import tarfile

import pytest

import roclake
from support.readers import (
    CLEAN,
    CLEAN_VALUES,
    codes,
    column,
    one,
    refused,
    save,
    tar_of,
    values,
    waves,
    zip_of,
)
from support.synthetic import Process, write_json
from support.synthetic_rocpd import write_rocpd

NAME = "r_counter_collection.csv"
WIDE = "Index,KernelName,gpu-id,SQ_WAVES\n0,k,0,64.000000\n1,k,0,131072.000000\n"


def salvaged(path, match):
    refused(path, f"{match}.*truncated.*--salvage")
    assert roclake.import_recordings(path, salvage=True)["complete"].to_list() == [False]
    assert "truncated" in codes(severity="warning")


@pytest.mark.parametrize("lost", [2, 17, 18, 45])
def test_a_truncated_csv_keeps_its_complete_rows(tmp_path, lost):
    salvaged(save(tmp_path, CLEAN[:-lost]), "line 4")
    assert values() == CLEAN_VALUES[:2]


@pytest.mark.parametrize("end", ["131", "131072.", ""])
def test_truncation_within_the_last_counter_is_noticed(tmp_path, end):
    salvaged(save(tmp_path, WIDE.replace("131072.000000\n", end), "results.csv"), "line 3")
    assert column("counter_samples", "value") == [64]


def test_truncation_before_the_only_rows_end_time_is_noticed(tmp_path):
    refused(save(tmp_path, CLEAN[: CLEAN.index("9007199254741193")]), "line 2: .* is cut short")


def test_truncation_within_the_header_is_refused(tmp_path):
    refused(save(tmp_path, CLEAN[:70]), "line 1: the file is truncated")


def test_a_truncated_gzip_keeps_its_complete_rows(tmp_path):
    stored = gzip.compress(CLEAN.encode(), compresslevel=0)
    salvaged(save(tmp_path, stored[:-20], f"{NAME}.gz"), f"byte {len(CLEAN) - 12}")
    assert values() == CLEAN_VALUES[:2]


def test_a_truncated_json_keeps_its_complete_dispatches(tmp_path):
    path = write_json(tmp_path, Process([waves(1), waves(2), waves(3)]))
    text = path.read_text()
    path.write_text(text[: text.rindex('"value"')])
    salvaged(path, r"line 1, column \d+")
    assert column("counter_samples", "value", position=0) == [1, 2]
    assert len(column("counter_samples", "value")) == 64


def test_a_process_that_wrote_nothing_makes_its_run_incomplete(tmp_path):
    write_json(tmp_path, one())
    save(tmp_path, "", "101_results.json")
    refused(tmp_path, "101_results.json: the file is empty")
    assert roclake.import_recordings(tmp_path, salvage=True)["complete"].to_list() == [False]


def test_a_truncated_database_is_refused_even_with_salvage(tmp_path, recordings):
    path = write_rocpd(tmp_path, one(), recordings=recordings)
    path.write_bytes(path.read_bytes()[:50_000])
    refused(path, "byte 50,000: the file is truncated", salvage=True)


def test_a_gzipped_database(tmp_path, recordings):
    path = write_rocpd(tmp_path, one(5), recordings=recordings)
    roclake.import_recordings(save(tmp_path, gzip.compress(path.read_bytes()), "x.db.gz"))
    assert column("counter_samples", "value", position=0) == [5]


PASSES = {f"run/pmc_{n}/{NAME}": CLEAN.replace("64", str(n)) for n in (1, 2)}
ARCHIVES = {
    "a.tar": tar_of(PASSES),
    "a.tgz": tar_of(PASSES, "w:gz"),
    "a.tar.bz2": tar_of(PASSES, "w:bz2"),
    "a.tar.xz": tar_of(PASSES, "w:xz"),
    "a.zip": zip_of(PASSES | {f"__MACOSX/run/._{NAME}": "fork"}),
    "nested.zip": zip_of({"inner.tar": tar_of(PASSES)}),
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_is_read_as_its_folder(tmp_path, name):
    roclake.import_recordings(save(tmp_path, ARCHIVES[name], name))
    assert column("passes", "name") == ["pmc_1", "pmc_2"]
    assert [row[-1] for row in values() if row[0] == "scale"] == [1, 2]
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("pack", [tar_of, zip_of])
@pytest.mark.parametrize("member", ["../out.csv", "a/../../out.csv", "..\\out.csv"])
def test_a_member_that_points_outside_is_refused(tmp_path, pack, member):
    refused(
        save(tmp_path, pack({NAME: CLEAN, member: "x"}), "a.pack"), "points outside the archive"
    )


def test_an_absolute_member_stays_in_the_scratch_folder(tmp_path):
    target = tmp_path / "elsewhere" / NAME
    roclake.import_recordings(save(tmp_path, zip_of({str(target): CLEAN}), "a.zip"))
    assert values() == CLEAN_VALUES
    assert not target.parent.exists()


def test_links_are_not_followed_and_are_listed(tmp_path):
    outside = save(tmp_path / "outside", CLEAN.replace("64", "65"))
    members = {"link": (tarfile.SYMTYPE, "../" * 9 + tmp_path.name), f"link/{NAME}": CLEAN}
    roclake.import_recordings(save(tmp_path, tar_of(members), "a.tar"))
    assert values() == CLEAN_VALUES
    assert "65" in outside.read_text()
    (message,) = column("diagnostics", "message", code="file_passed_over")
    assert message.endswith("a.tar: skipped link, which is a link or a device")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        (f"{NAME}.gz", gzip.compress((CLEAN + "\n" * 2000).encode())),
        ("a.tgz", tar_of({NAME: CLEAN, "pad": "x" * 2000}, "w:gz")),
        ("a.zip", zip_of({NAME: CLEAN, **{f"{n}.zip": zip_of({"p": "x" * 700}) for n in "abc"}})),
    ],
    ids=["gzip", "tar", "zips within a zip"],
)
def test_the_limit_on_unpacked_size(tmp_path, name, data):
    refused(save(tmp_path, data, name), "unpacks to more than .*--max-unpacked", max_unpacked=1500)
    assert roclake.import_recordings(tmp_path, max_unpacked="1MiB").height == 1


def test_the_limit_on_nested_archives(tmp_path):
    data = zip_of({NAME: CLEAN})
    for _ in range(3):
        data = zip_of({"inner.zip": data})
    refused(save(tmp_path, data, "a.zip"), "nested deeper than the limit of 3")


@pytest.mark.parametrize(("size", "place"), [(1024, "after"), (1100, "after"), (1600, "in")])
def test_a_truncated_tar_keeps_its_complete_members(tmp_path, size, place):
    salvaged(save(tmp_path, ARCHIVES["a.tar"][:size], "a.tar"), f"{place} its member run/pmc_")
    assert column("passes", "name") == ["pmc_1"]


def test_a_truncated_zip_is_refused(tmp_path):
    refused(save(tmp_path, ARCHIVES["a.zip"][:-30], "a.zip"), "damaged or truncated", salvage=True)


def test_a_compressed_log_beside_a_recording_is_skipped(tmp_path):
    save(tmp_path, CLEAN)
    save(tmp_path, b"\xfd7zXZ\0 some log", "log.xz")
    roclake.import_recordings(tmp_path)
    assert column("diagnostics", "message") == ["skipped 1 file: log.xz"]
