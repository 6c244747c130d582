"""The commands and programs that the README and the manual show."""

import doctest
import re
import shlex
import subprocess
import sys

import duckdb
import polars as pl
import pytest

import roclake
from conftest import ROOT
from roclake.batch.settings import settings_from

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("roclake ")]


@pytest.fixture(autouse=True)
def beside_the_samples(tmp_path, monkeypatch):
    (tmp_path / "sample_traces").symlink_to(ROOT / "sample_traces")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda p: p.name)
def test_the_commands_run_without_a_warning(cli, page):
    for arguments in commands(page):
        done = cli(*arguments)
        assert (done.status, "warning" in done.err) == (0, False), (arguments, done.err)


def test_the_readme_shows_what_the_demo_prints(cli):
    summary, kernel = blocks(ROOT / "README.md", "text")
    assert summary.strip() in cli("analyze", "sample_traces/synthetic-mi300x").out
    assert kernel.strip() in cli("kernel", "gemm").out


def follow(cli, page):
    """Run a page's commands, each of which must print the lines that are shown below it."""
    for step in re.split(r"(?m)^\$ ", "".join(blocks(ROOT / "docs" / page, "console")))[1:]:
        command, *shown = step.splitlines()
        program, *arguments = shlex.split(command)
        if program == "python":
            subprocess.run([sys.executable, *arguments], check=True)
            continue
        done = cli(*arguments)
        assert (done.status, "warning" in done.err) == (int("--fail-on" in command), False), command
        assert set(shown) <= set(done.out.splitlines()), done.out


def test_the_nightly_example_prints_what_it_shows(cli):
    follow(cli, "nightly.md")


def test_the_tutorial_prints_what_it_shows(cli, shared, tmp_path):
    for name, recording in (("padded", "padded"), ("unpadded", "before")):
        (tmp_path / name).symlink_to(shared / f"more-recordings/workload-mi300x-bmm-{recording}")
    follow(cli, "tutorial.md")


def test_the_python_examples_run(capsys):
    for block in blocks(ROOT / "docs/python.md", "python"):
        exec(block, {})
    printed = capsys.readouterr().out
    assert "PerWave" in printed and "grid_size" in printed


def test_the_docstring_examples_run():
    def failures(name):
        test = doctest.DocTestParser().get_doctest(
            getattr(roclake, name).__doc__, {"roclake": roclake, "pl": pl}, name, None, None
        )
        assert test.examples, name
        return doctest.DocTestRunner().run(test).failed

    assert failures("import_recordings") == 0
    for name in ("main", "patch"):
        roclake.analyze_runs("sample_traces/synthetic-mi300x", runs=name)
    # The first two need a GPU or its runtime, and the removal must come last.
    untested = ["collect_run", "record", "import_recordings", "RoclakeError", "remove_runs"]
    names = [*(name for name in roclake.__all__ if name not in untested), "remove_runs"]
    names.sort(key=lambda name: name not in ("compare_runs", "metric_history"))
    assert [name for name in names if failures(name)] == []


def test_the_batch_settings_example_is_valid(tmp_path):
    (file := tmp_path / "batch.toml").write_text(blocks(ROOT / "docs/batch.md", "toml")[0])
    assert settings_from(file, {}).settle == 300


def test_the_queries_for_other_tools_leave_out_an_uncommitted_analysis(tmp_path):
    roclake.analyze_runs(
        "sample_traces/synthetic-mi300x", lake="lake", metrics="L2CacheHit", only=True
    )
    every, committed = (blocks(ROOT / "docs" / page, "sql")[0] for page in ("tables.md", "lake.md"))
    (file,) = tmp_path.glob("lake/kernel_metrics/*/*")
    later = pl.read_parquet(file).with_columns(analysis_id=pl.lit("000002"))
    later.write_parquet(file.with_name("analysis-000002.parquet"))
    assert [len(duckdb.sql(query).fetchall()) for query in (every, committed)] == [12, 6]


def test_the_definitions_example_is_valid(tmp_path):
    (file := tmp_path / "mine.yaml").write_text(blocks(ROOT / "docs/language.md", "yaml")[0])
    assert roclake.Definitions(file).required_counters("L2Misses", "gfx1101") == ["GL2C_MISS"]


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
