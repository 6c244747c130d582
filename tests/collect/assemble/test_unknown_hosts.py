"""Processes whose host is unknown share neither a GPU nor a clock."""

import pytest

import roclake
from roclake.collect.assemble.tables import run_agents
from roclake.errors import RoclakeWarning
from support.readers import T0, column, one, records, rows, waves
from support.synthetic import Gpu, Launch, Process, write_csv, write_rows

pytestmark = pytest.mark.usefixtures("made_up_counts")

HOUR = 3600 * 10**9


def write_ranks(folder):
    """Two ranks whose kernels run for 3 of every 4 µs, on clocks that are an hour apart."""
    for rank in (0, 1):
        start = T0 + rank * HOUR
        launches = [waves(16 * (rank + 1), duration=1500, start=start + at) for at in (0, 2500)]
        write_csv(folder, Process(launches, pid=10 + rank), f"rank{rank}")
    return folder


def give_gpu_ids(folder, prefix, gpu_id):
    path = folder / f"{prefix}_agent_info.csv"
    write_rows(path, [row | {"Gpu_Id": gpu_id} for row in records(path)])


def test_case_32_each_ranks_gpu_is_busy(shared):
    roclake.analyze_runs(shared / "cases/two-hosts")
    busy = rows("agent_summary", "agent", "busy_percent")
    assert busy == [(f"rank{n}/gpu0", pytest.approx(100 * 950 / 995)) for n in (0, 1)]
    assert set(column("agents", "host")) == {None}


@pytest.mark.parametrize("is_stored_as_one_gpu", [False, True])
def test_every_table_has_each_ranks_own_gpu(tmp_path, monkeypatch, cli, is_stored_as_one_gpu):
    if is_stored_as_one_gpu:
        monkeypatch.setattr(run_agents, "key_prefixes", lambda *_: {})
    assert cli("analyze", write_ranks(tmp_path / "job")).status == 0
    keys = ["rank0/gpu0", "rank1/gpu0"]
    assert column("agents", "agent", type="GPU") == (["gpu0"] if is_stored_as_one_gpu else keys)
    assert rows("agent_summary", "agent", "busy_percent") == [(key, 75) for key in keys]
    assert rows("kernel_summary", "agent", "calls") == [(key, 2) for key in keys]
    found = rows("kernel_metrics", "agent", "value", "dispatches", metric="SQ_WAVES")
    assert sorted(found) == [(keys[0], 16, 2), (keys[1], 32, 2)]
    assert set(roclake.read_table("dispatch_metrics", wide=True)["agent"]) == set(keys)
    assert "2 GPUs" in roclake.write_report(tmp_path / "report.html").read_text()
    with pytest.warns(RoclakeWarning, match="hosts are unknown"):
        timeline = roclake.write_report(tmp_path / "timeline.pftrace").read_bytes()
    assert all(key.encode() in timeline for key in keys)


def test_processes_without_ranks_are_numbered(tmp_path):
    for pid in (10, 11):
        write_csv(tmp_path, one(pid=pid))
    roclake.import_recordings(tmp_path)
    assert rows("dispatches", "pid", "agent") == [(10, "process0/gpu0"), (11, "process1/gpu0")]


def test_processes_on_different_gpus_keep_plain_keys_and_their_own_descriptions(tmp_path):
    for rank in (0, 1):
        write_csv(tmp_path, Process([Launch(gpu=rank)], (Gpu(), Gpu()), pid=10), f"rank{rank}")
        give_gpu_ids(tmp_path, f"rank{rank}", 700 + rank)
    roclake.import_recordings(tmp_path)
    assert rows("agents", "agent", "gpu_id", type="GPU") == [("gpu0", 700), ("gpu1", 701)]


@pytest.mark.parametrize(
    ("other_id", "agents"), [(700, {"out/gpu0"}), (701, {"process0/gpu0", "process1/gpu0"})]
)
def test_a_folder_that_two_machines_wrote_to_is_no_host(tmp_path, other_id, agents):
    for pid, gpu_id in ((10, 700), (11, other_id)):
        write_csv(tmp_path / "out", one(pid=pid))
        give_gpu_ids(tmp_path / "out", pid, gpu_id)
    roclake.import_recordings(tmp_path)
    assert set(column("dispatches", "agent")) == agents


def test_times_that_overlap_on_different_machines_do_not_make_one_run(tmp_path):
    for pid, folder in enumerate(("gemm", "conv"), 10):
        write_csv(tmp_path / folder, one(pid=pid), "out")
        give_gpu_ids(tmp_path / folder, "out", 700 + pid)
    assert roclake.import_recordings(tmp_path)["processes"].to_list() == [1, 1]
