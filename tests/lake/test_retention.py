import pytest

import roclake
from roclake.errors import LakeError, RoclakeWarning
from support.batches import QUICK, job, plain_rows, statuses, waves


@pytest.fixture
def nights(tmp_path):
    for day, branch in enumerate(("main", "main", "dev", "main", None), 1):
        options = {"tags": branch and {"branch": branch}, "recorded_at": f"2026-03-0{day}"}
        roclake.import_recordings(job(tmp_path, str(day), day), run=f"day{day}", **options)


def test_what_each_rule_would_remove(nights, cli, lake):
    def days(*options):
        rows = cli("prune", *options, "--dry-run", "--format", "json").rows
        return "".join(row["run_id"][-1] for row in rows)

    before = plain_rows(lake)
    assert days("--older-than", "2026-03-03") == "12" and days("--keep-last", 2) == "123"
    assert days("--keep-last", 1, "--per", "branch") == "12"
    assert days("--keep-last", 4, "--older-than", "2026-03-04") == "1"
    assert days("--keep-last", 1, "--run", "branch=main", "--since", "2026-03-02") == "2"
    for options in (
        [],
        ["--keep-last", 0],
        ["--keep-last", 1, "--per", "brnach"],
        ["--older-than", 30],
    ):
        assert cli("prune", *options).status == 2
    assert plain_rows(lake) == before
    size = sum(file.stat().st_size for file in lake.glob("[a-z]*/run_id=day1/*"))
    assert roclake.prune_runs(keep_last=4).select("run_id", "bytes").rows() == [("day1", size)]
    assert not list(lake.glob("*/run_id=day1")) and roclake.list_runs().height == 4


def test_a_run_without_its_raw_tables_says_what_it_cannot_answer(tmp_path, lake, cli):
    inbox = tmp_path / "inbox"
    job(inbox, "a", 1)
    roclake.run_batch(inbox, **QUICK)
    roclake.import_recordings(job(tmp_path, "b", 2))
    with pytest.warns(RoclakeWarning, match="kept the raw tables of b-"):
        (run,) = roclake.prune_runs(older_than="2100-01-01", raw_only=True)["run_id"]
    assert not list(lake.glob(f"counter_samples/run_id={run}"))
    assert roclake.metric_history("duration", kernel="kernel", runs=run)["value"].item() == 1000
    assert set(roclake.verify_lake()["state"]) == {"ok"}
    assert "dropped its samples" in cli("eval", "SQ_WAVES", "--run", run).err
    assert "no counter_samples any more" in cli("export", "counter_samples").err
    with pytest.raises(LakeError, match="cannot be analysed again"):
        roclake.analyze_runs(runs=run)
    other = QUICK | {"metrics": "Waves=1"}
    assert statuses(roclake.run_batch(inbox, **other)) == {"analysed": 1, "unchanged": 1}
    assert waves() == [1, 1, 32, 32]
    roclake.tag_runs(run, {"a": "b"})
    roclake.import_recordings(inbox / "a")
    assert roclake.evaluate("reduce(SQ_WAVES, sum)", runs="a=b")["value"].to_list() == [32, 32]
