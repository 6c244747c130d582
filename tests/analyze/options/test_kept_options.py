"""A new analysis keeps the earlier one's options, and says what it drops.

Each of a synthetic job's two dispatches has 32 waves.
"""

import os
import shutil

import polars as pl
import pytest

import roclake
from conftest import ROOT
from roclake.errors import RoclakeWarning
from support.batches import job, plain_rows

pytestmark = pytest.mark.usefixtures("made_up_counts")

DEFINITIONS = "Lanes: {expression: 64 * Waves}\nWaves: {expression: 'reduce(SQ_WAVES, sum)'}\n"
RULES = "wide: {limiter: many lanes, when: [Lanes > 2000], next: Use fewer., priority: 1}\n"


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text(DEFINITIONS)
    (tmp_path / "rules.yaml").write_text(RULES)
    roclake.import_recordings(job(tmp_path / "inbox", "a", 1), run="a")
    return tmp_path / "inbox/a"


def values(metric, run="a"):
    return roclake.read_table("kernel_metrics", runs=run).filter(metric=metric)["value"].to_list()


def as_stored_by_release_0_2(lake):
    for file in lake.glob("analyses/*/*"):
        row = pl.read_parquet(file.read_bytes())
        row.drop("files", "definitions", "rule_texts").write_parquet(file)


def test_each_run_keeps_its_own_metrics(cli, tmp_path):
    cli("analyze", "-m", "Twice=2 * SQ_WAVES_sum")
    cli("analyze", job(tmp_path, "b", 2), "--run", "b", "-m", "Half=SQ_WAVES_sum / 2", "--only")
    done = cli("analyze")
    assert (values("Twice"), values("Half")) == ([64], [])
    assert roclake.read_table("kernel_metrics", runs="b")["metric", "value"].rows() == [
        ("Half", 32)
    ]
    assert "-m 'Half=SQ_WAVES_sum / 2', --only" in done.err


def test_a_new_option_replaces_only_its_own_kind_and_names_what_it_drops(cli):
    cli("analyze", "-m", "Old=cu_count", "--property", "cu_count=7", "--only")
    done = cli("analyze", "-m", "New=2 * cu_count", "--only")
    assert (values("Old"), values("New")) == ([], [14])
    assert "dropped from the earlier analysis: -m Old=cu_count." in done.err
    with pytest.warns(RoclakeWarning, match="drops -m 'New=2 . cu_count', --property cu_count=7"):
        roclake.analyze_runs(reset=True)
    assert (values("New"), values("SQ_WAVES")) == ([], [32])
    assert "that --only leaves out" in cli("analyze", "-m", "One=1", "--only").err


def test_definitions_and_rules_outlive_their_files(cli, tmp_path):
    cli("analyze", "--definitions", "mine.yaml", "--rules", "rules.yaml", "-m", "Lanes", "--only")
    (tmp_path / "rules.yaml").unlink()
    (tmp_path / "mine.yaml").write_text(DEFINITIONS.replace("64", "32"))
    assert "mine.yaml has changed" in cli("analyze").err
    assert values("Lanes") == [2048]
    assert "wide" in roclake.read_table("findings")["rule"]
    assert "has changed" not in cli("analyze", "--definitions", "mine.yaml").err
    assert values("Lanes") == [1024]


def test_a_file_whose_name_is_not_utf_8_is_stored_too(tmp_path):
    file = (tmp_path / "mine.yaml").rename(os.fsdecode(b"caf\xe9.yaml"))
    roclake.analyze_runs(definitions=file, metrics="Lanes", only=True)
    roclake.analyze_runs()
    assert values("Lanes") == [2048]


def test_new_definitions_drop_the_metrics_that_needed_the_old_ones(cli, tmp_path):
    cli("analyze", "--definitions", "mine.yaml", "-m", "Half=Lanes / 2", "-m", "One=1", "--only")
    (tmp_path / "other.yaml").write_text("Two: {expression: '2'}")
    done = cli("analyze", "--definitions", "other.yaml")
    assert (done.status, values("Half"), values("One")) == (0, [], [1])
    assert "-m 'Half=Lanes / 2', --definitions mine.yaml, the definitions of Lanes" in done.err


@pytest.mark.parametrize("is_older", [False, True])
def test_definitions_from_python_are_kept(lake, is_older):
    mine = roclake.Definitions()
    mine.add("Lanes", "64 * SQ_WAVES_sum", unit="lanes")
    roclake.analyze_runs(definitions=mine, metrics="Lanes", only=True)
    if is_older:
        as_stored_by_release_0_2(lake)
    roclake.analyze_runs()
    assert (values("Lanes"), roclake.read_table("metric_status")["unit"][0]) == ([2048], "lanes")


def test_a_lake_of_release_0_2_keeps_its_metrics(tmp_path):
    old = shutil.copytree(ROOT / "tests/release_0_2_lake", tmp_path / "old")
    query = "select run_id, metric, value from kernel_metrics order by 1, 2, 3"
    before = roclake.sql(query, lake=old)
    roclake.analyze_runs(lake=old)
    assert "Hits" in before["metric"]
    assert roclake.sql(query, lake=old).rows() == before.rows()


def test_an_older_analysis_loses_nothing_of_amds_file(cli, lake, amd_2025):
    roclake.analyze_runs(definitions=amd_2025, metrics="SQ_WAVES", only=True)
    as_stored_by_release_0_2(lake)
    done = cli("analyze")
    assert ("kept from" in done.err, "dropped" in done.err) == (True, False)


def test_an_older_analysis_keeps_the_formulas_of_a_file_that_has_changed(lake, tmp_path):
    roclake.analyze_runs(definitions="mine.yaml")
    as_stored_by_release_0_2(lake)
    (tmp_path / "mine.yaml").write_text(DEFINITIONS.replace("64", "32"))
    roclake.analyze_runs()
    assert values("Lanes") == [2048]


@pytest.mark.parametrize("file", ["mine.yaml", "rules.yaml"])
def test_an_older_analysis_that_cannot_be_repeated_is_not_replaced(cli, lake, tmp_path, file):
    cli("analyze", "--definitions", "mine.yaml", "--rules", "rules.yaml", "-m", "Lanes", "--only")
    as_stored_by_release_0_2(lake)
    before = plain_rows(lake)
    (tmp_path / file).rename("moved.yaml")
    done = cli("analyze")
    assert (done.status, file in done.err, "--reset" in done.err) == (2, True, True)
    assert plain_rows(lake) == before
    (tmp_path / "moved.yaml").rename(file)
    assert (cli("analyze").status, values("Lanes")) == (0, [2048])


def test_describing_a_run_again_keeps_its_metrics_but_not_the_old_description(lake, recording):
    roclake.analyze_runs(metrics="Units=cu_count", only=True, properties={"cu_count": 7})
    roclake.import_recordings(recording, run="a", properties={"cu_count": 9})
    roclake.analyze_runs()
    assert (values("Units"), list(lake.glob("_options/*"))) == ([9], [])


def test_a_batch_keeps_the_metrics_of_a_run_and_of_the_one_that_it_replaces(tmp_path):
    inbox = tmp_path / "other"
    job(inbox, "b", 2)
    roclake.run_batch(inbox, settle=0, metrics="One=1", only=True)
    job(inbox, "b", 2, launches=3)
    outcomes = roclake.run_batch(inbox, settle=0)
    assert "replaced" in outcomes["status"]
    assert roclake.read_table("kernel_metrics")["metric"].to_list() == ["One", "One"]
    outcomes = roclake.run_batch(inbox, settle=0, metrics="Two=2", only=True)
    assert all("drops -m One=1" in each for each in outcomes.filter(status="analysed")["message"])
    assert (values("One"), values("Two")) == ([], [2])
