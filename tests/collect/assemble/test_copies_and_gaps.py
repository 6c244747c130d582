"""Copies that people leave beside a recording, and passes that they lose."""

import bz2
import gzip
import json
import shutil

import pytest

import roclake
from roclake.errors import RecordingError
from support.synthetic import Launch, Process, write_csv, write_json, write_passes

LAUNCHES = [Launch(name, {"SQ_WAVES": [n] * 32}) for n, name in enumerate("ABC", 1)]


def stored():
    return roclake.sql("select arch, processes, dispatches from runs").rows()


def codes():
    return set(roclake.read_table("diagnostics")["code"])


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), slice(1)])
def test_a_sorted_or_shortened_copy_is_skipped(tmp_path, rows):
    header, *lines = write_csv(tmp_path, Process(LAUNCHES)).read_text().splitlines(keepends=True)
    (tmp_path / "0 copy.csv").write_text("".join([header, *lines[rows]]))
    roclake.import_recordings(tmp_path)
    assert (stored(), codes()) == ([("gfx942", 1, 3)], {"file_passed_over"})


def test_a_pretty_printed_copy_is_skipped(tmp_path):
    path = write_json(tmp_path, Process(LAUNCHES))
    (tmp_path / "pretty.json").write_text(json.dumps(json.loads(path.read_text()), indent=2))
    roclake.import_recordings(tmp_path)
    assert stored() == [("gfx942", 1, 3)]


def test_a_file_with_other_values_is_not_a_copy(tmp_path):
    write_csv(tmp_path, Process(LAUNCHES), prefix="one")
    write_csv(tmp_path, Process([Launch("A", {"SQ_WAVES": 7})]), prefix="other")
    roclake.import_recordings(tmp_path)
    assert roclake.sql("select count(*) from counter_samples").item() == 4


def test_a_named_run_counts_its_own_backup_once(tmp_path):
    folder = write_passes(tmp_path / "run", write_csv, LAUNCHES, [Launch("A", {"TCC_HIT": 1})])
    shutil.move(shutil.make_archive(str(tmp_path / "backup"), "gztar", folder), folder)
    roclake.import_recordings(folder, run="one")
    assert stored() == [("gfx942", 1, 3)]


@pytest.mark.parametrize(("lost", "has_input_file"), [("pmc_2", False), ("pmc_3", True)])
def test_a_missing_pass_is_reported(tmp_path, lost, has_input_file):
    names = ["SQ_WAVES", "TCC_HIT", "TCC_MISS"]
    write_passes(tmp_path, write_csv, *([Launch(counters={name: 1})] for name in names))
    if has_input_file:
        (tmp_path / "input.txt").write_text("".join(f"pmc: {name}\n" for name in names))
    shutil.rmtree(tmp_path / lost)
    roclake.import_recordings(tmp_path)
    assert roclake.sql("select message from diagnostics").item().endswith(f"no recording of {lost}")


@pytest.mark.parametrize(
    ("ending", "pack", "cause"),
    [
        (".bz2", bz2.compress, "unpack it first"),
        (".gz", lambda data: gzip.compress(data)[:50], "truncated"),
    ],
)
def test_a_compressed_file_that_cannot_be_read_is_refused(tmp_path, ending, pack, cause):
    path = write_csv(tmp_path, Process(LAUNCHES))
    path.with_name(path.name + ending).write_bytes(pack(path.read_bytes()))
    path.unlink()
    with pytest.raises(RecordingError, match=cause):
        roclake.import_recordings(tmp_path)
