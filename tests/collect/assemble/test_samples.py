"""Counter values on their way from a reader, through the spill files, to the lake."""

import errno
import os
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest

import roclake
from roclake.collect.spill import partitions
from roclake.collect.spill import values as spill
from roclake.collect.spill.row_numbers import repeat_indices
from roclake.errors import LakeError
from support.readers import CLEAN, HEADER, column, rows, save
from support.synthetic import Launch, Process, write_json


@pytest.fixture(params=[(2, 1), (1000, 1000)], ids=["tiny partitions", "one partition"])
def any_partitions(request, monkeypatch):
    monkeypatch.setattr(partitions, "MAX_VALUES", request.param[0])
    monkeypatch.setattr(partitions, "MIN_VALUES", request.param[1])


def samples():
    return rows("counter_samples", "counter", "dispatch", "position", "value")


def test_wide_channels_are_stored_by_dispatch_and_position(tmp_path, any_partitions):
    header = "Index,KernelName,gpu-id,TCC_HIT[5],TCC_HIT[0],TCC_HIT,TCC_MISS[3],TCC_MISS[2]\n"
    text = header + "1,b,0,1,2,3,4,5\n0,a,0,6,,8,9,10\n"
    roclake.import_recordings(save(tmp_path, text, "results.csv"))
    assert samples() == [
        ("TCC_HIT", 0, 5, 6),
        ("TCC_HIT", 1, 0, 2),
        ("TCC_HIT", 1, 5, 1),
        ("TCC_HIT_sum", 0, 0, 8),
        ("TCC_HIT_sum", 1, 0, 3),
        ("TCC_MISS", 0, 2, 10),
        ("TCC_MISS", 0, 3, 9),
        ("TCC_MISS", 1, 2, 5),
        ("TCC_MISS", 1, 3, 4),
    ]
    (message,) = column("diagnostics", "message", code="missing_values")
    assert message.endswith("1 value missing, of TCC_HIT[0]")


def test_interleaved_processes_keep_their_own_values_and_faults(tmp_path, any_partitions):
    lines = [(7, 1, 10), (8, 1, 20), (7, 2, ""), (8, 2, 21), (8, 1, 20), (7, 3, 11), (7, 1, 12)]
    text = "".join(f"{pid},{n},2,k,SQ_WAVES,{value},{n}00{pid},{n}900\n" for pid, n, value in lines)
    roclake.import_recordings(save(tmp_path, f"Process_Id,{HEADER}\n{text}"))
    stored = roclake.read_table("counter_samples").join(
        roclake.read_table("dispatches"), on="dispatch", maintain_order="left"
    )
    assert stored.select("pid", "dispatch_id", "position", "value").rows() == [
        (7, 1, 0, 10),
        (7, 1, 1, 12),
        (7, 3, 0, 11),
        (8, 1, 0, 20),
        (8, 2, 0, 21),
    ]
    counts = dict(rows("diagnostics", "code", "count"))
    assert counts == {"missing_values": 1, "duplicate_records": 1, "conflicting_records": 1}


def test_a_missing_instance_leaves_the_others_in_place(tmp_path, any_partitions):
    launches = [Launch(counters={"GRBM_COUNT": own}) for own in ([1, None, 3], [None, 5, 6])]
    write_json(tmp_path, Process(launches, extents={"GRBM_COUNT": {"XCC": 3}}))
    roclake.import_recordings(tmp_path)
    assert rows("counter_samples", "dispatch", "xcc", "value") == [
        (0, 0, 1),
        (0, 2, 3),
        (1, 1, 5),
        (1, 2, 6),
    ]
    assert rows("counters", "values_per_dispatch", "dispatches", "samples") == [(3, 0, 4)]


def test_each_value_is_spilled_once_to_a_plain_arrow_file(tmp_path, monkeypatch):
    spilled, write = [], spill._write

    def write_and_read(*arguments):
        path = write(*arguments)
        spilled.extend(pl.read_ipc_stream(path)["values"].explode())
        return path

    monkeypatch.setattr(spill, "_write", write_and_read)
    roclake.import_recordings(save(tmp_path, CLEAN))
    assert sorted(spilled) == [12.5, 64, 131072]


def test_a_full_scratch_disk_is_explained(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(pa.ipc, "new_stream", full)
    with pytest.raises(LakeError, match="No space left on device; set TMPDIR"):
        roclake.import_recordings(save(tmp_path, CLEAN))


def test_a_truncated_spill_file_is_an_error(tmp_path, monkeypatch):
    write = spill._write

    def write_and_truncate(*arguments):
        path = write(*arguments)
        os.truncate(path, Path(path).stat().st_size - 20)
        return path

    monkeypatch.setattr(spill, "_write", write_and_truncate)
    with pytest.raises(LakeError, match="cannot read back the scratch file"):
        roclake.import_recordings(save(tmp_path, CLEAN))
    assert roclake.list_runs().is_empty()


@pytest.mark.parametrize(("counts", "indices"), [([2, 0, 1], [0, 0, 2]), ([0], []), ([], [])])
def test_repeat_indices(counts, indices):
    assert repeat_indices(pl.Series(counts, dtype=pl.UInt32)).to_list() == indices
