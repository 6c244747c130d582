import csv
import io
import json
import re
import subprocess
import sys

import polars as pl
import pytest

import roclake
from support.synthetic import Gpu, Launch, Process, write_csv, write_json

AWKWARD = '=cmd|"[bold]x[/bold]", \x1b[31m<b>'


@pytest.fixture
def path(tmp_path):
    def launch(kernel, hit, duration):
        counters = {
            "TCC_HIT": [hit] * 128,
            "TCC_MISS": [1] * 128,
            "TCC_EA0_WRREQ": [256] * 128,
            "TCC_EA0_WRREQ_64B": [256] * 128,
        }
        return Launch(kernel, counters, duration)

    return write_json(
        tmp_path / "app", Process([launch("small", 1, 500), launch("big", 3, 2_500_000)])
    )


@pytest.fixture
def analysed(path):
    return roclake.analyze_runs(path)["run_id"].item()


def test_the_summary_has_the_longest_kernel_first(cli, path):
    done = cli("analyze", path)
    assert re.search(r"big +1 +2.5 ms +2.5 ms +100.0% +unknown\nsmall +1 +500 ns", done.out)
    assert re.search(r"big +75.0% +2 MiB\n", done.out)
    assert (done.status, done.err) == (0, "")


def test_the_summary_follows_the_unit_options(cli, path):
    out = cli("analyze", path, "--time-unit", "usec", "--memory-unit", "kb", "--top", "1").out
    assert re.search(r"big +1 +2,500 us", out)
    assert "2,097 KB" in out
    assert "and 1 more" in out


def test_the_summary_shows_what_was_asked_for(cli, path):
    done = cli("analyze", path, "-m", "Hits=TCC_HIT_sum", "-m", "VALUBusy", "--only")
    assert re.search(r"Hits\nbig +384\nsmall +128", done.out)
    assert "VALUBusy is unavailable" in done.err
    assert set(roclake.read_table("metric_status")["metric"]) == {"Hits", "VALUBusy"}
    assert (done.status, cli("analyze", "-m", "VALUBusy", "--strict").status) == (0, 1)


def test_the_demo_fits_one_screen_and_raises_no_warning(cli, sample):
    done = cli("analyze", sample, "--strict")
    lines = done.out.splitlines()
    assert (done.status, done.err) == (0, "")
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert re.search(r"stream_triad.* 1 GiB +512 MiB", done.out)


def test_long_names_are_shortened_and_stay_apart(cli, tmp_path):
    names = [f"void ns::kernel<{'T, ' * 1700}{n}>(float*)" for n in (1, 2)]
    out = cli("analyze", write_csv(tmp_path, Process([Launch(name) for name in names]))).out
    assert max(map(len, out.splitlines())) <= 80
    assert len(set(re.findall(r"(?m)^kernel<T, T.* #[0-9a-f]{3} ", out))) == 2


def test_a_kernel_name_stays_text(cli, tmp_path):
    done = cli("analyze", write_json(tmp_path, Process([Launch(AWKWARD)])))
    assert "[bold]x[/bold]" in done.out
    assert "\x1b" not in done.out
    assert cli("export", "kernel_summary", "--format", "json").rows[0]["kernel_name"] == AWKWARD
    (row,) = csv.DictReader(io.StringIO(cli("export", "kernel_summary").out))
    assert row["kernel_name"] == f"'{AWKWARD}"


def test_eval_by_dispatch_kernel_and_instance(cli, analysed):
    def values(*arguments):
        return [row["value"] for row in cli("eval", *arguments, "--format", "json").rows]

    assert values("TCC_HIT") == [128, 384]
    assert values("-TCC_HIT_max", "--kernel", "big") == [-3]
    assert values("L2CacheHit", "--by", "kernel") == [50, 75]
    assert values("reduce(TCC_HIT, sum, [DIMENSION_INSTANCE])", "--dispatch", "1") == [48] * 8
    assert values("TCC_HIT", "--by", "instance", "--limit", "3") == [1] * 3
    assert values("WRITE_SIZE", "--memory-unit", "MiB") == [2, 2]
    assert values("duration_ns", "--time-unit", "ms") == [0.0005, 2.5]


def test_eval_writes_nothing_and_warns_of_what_it_cannot_answer(cli, lake, path):
    cli("import", path)
    before = sorted(lake.rglob("*"))
    done = cli("eval", "VALUBusy")
    assert (done.status, done.out) == (0, "")
    assert "SQ_ACTIVE_INST_VALU, GRBM_GUI_ACTIVE were not recorded" in done.err
    assert cli("eval", "VALUBusy", "--strict").status == 1
    assert sorted(lake.rglob("*")) == before


def test_explain_shows_expansion_inputs_constants_and_plan(cli, analysed):
    out = cli("explain", "reduce(select(TCC_HIT, [DIMENSION_XCC=[1]]), max) / CU_NUM").out
    for part in (
        "CU_NUM = cu_count",
        "cu_count = 304",
        "16 values of TCC_HIT in pass 0",
        "Parquet SCAN",
        'col("position").is_between([16, 31])',
        'col("value").max()',
        'BY [col("dispatch")]',
    ):
        assert part in out


def test_explain_needs_no_run(cli):
    out = cli("explain", "L2CacheHit", "--arch", "gfx1100").out
    assert re.search(r"Counters +GL2C_HIT, GL2C_MISS\n", out)


def test_metrics_lists_definitions_or_a_runs_answers(cli, analysed):
    (row,) = cli("metrics", "l2cachehit", "--arch", "gfx90a", "--format", "json").rows
    assert (row["unit"], row["counters"]) == ("%", ["TCC_HIT", "TCC_MISS"])
    assert re.search(r"(?m)^L2CacheHit +% +Share", cli("metrics").out)
    answers = {
        r["metric"]: r["available"] for r in cli("metrics", "--run", "app", "--format", "json").rows
    }
    assert (answers["L2CacheHit"], answers["VALUBusy"]) == (True, False)


def test_runs_are_picked_by_name(cli, analysed, tmp_path):
    cli(
        "import",
        write_csv(tmp_path / "other", Process([Launch()], gpus=(Gpu("gfx90a"),))),
        "--run",
        "base",
    )
    runs = cli("runs", "--format", "json").rows
    assert [(r["run_id"], r["arch"], r["analysed"]) for r in runs] == [
        (analysed, "gfx942", True),
        ("base", "gfx90a", False),
    ]
    query = "select count(*) as n from dispatches"
    counts = [
        cli("sql", query, *pick, "--format", "json").rows[0]["n"]
        for pick in ([], ["--run", "app"], ["--run", "base"])
    ]
    assert counts == [3, 2, 1]


def test_export_long_and_wide(cli, analysed, tmp_path):
    cli("export", "kernel_metrics", "--wide", "--memory-unit", "MiB", "-o", tmp_path / "wide.csv")
    wide = pl.read_csv(tmp_path / "wide.csv")
    assert wide.select("kernel_name", "L2CacheHit", "WRITE_SIZE").rows() == [
        ("big", 75, 2),
        ("small", 50, 2),
    ]
    cli("export", "counter_samples", "-o", tmp_path / "long.parquet")
    assert pl.read_parquet(tmp_path / "long.parquet").height == 2 * 4 * 128
    assert (
        cli("export", "counter_samples", "--wide", "--format", "json").rows[1]["TCC_HIT[127]"] == 3
    )
    cli("export", "kernel_summary", "--time-unit", "ms", "-o", tmp_path / "times.json")
    assert json.loads((tmp_path / "times.json").read_text())[0]["total_ms"] == 2.5


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_every_table_prints_in_every_format(cli, sample, format):
    roclake.analyze_runs(sample / "pmc_4")
    for table in ("runs", "agents", "counters", "api_calls", "telemetry", "analyses"):
        done = cli("sql", f"select * from {table}", "--format", format)
        assert (done.status, "run_id" in done.out or done.out == "[]\n") == (0, True)


def test_diagnostics_can_be_queried(cli, tmp_path):
    cli("analyze", write_csv(tmp_path, Process([Launch(duration=-5)])))
    assert re.search(r"warning: bad_times\n.*1 dispatch.*\n +Remedy: ", cli("diagnostics").out)
    codes = cli("diagnostics", "--codes", "--format", "json").rows
    assert "bad_times" in [row["code"] for row in codes]
    assert all(row["remedy"] for row in codes)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["import", "{new}", "{tmp}/missing"], "missing: no such file or folder"),
        (["import", "{new}", "{tmp}/notes.txt"], "notes.txt: not a recording"),
        (["import", "{new}", "--run", "../up"], "cannot name a run"),
        (["import", "{new}", "--max-unpacked", "2 parsecs"], "'parsecs' is not a memory unit"),
        (["import", "{new}", "--lake", "{tmp}/notes.txt"], "is a file, not a folder"),
        (["analyze", "{new}", "-m", "A=1 +* 2"], "metric A, column 4: unexpected '*'"),
        (["analyze", "{new}", "-m", "L2CacheHti"], "did you mean L2CacheHit?"),
        (
            ["analyze", "{new}", "-m", "A=select(SQ_WAVES, [DIMENSION_XCC=[8]])"],
            "index 8 is out of range",
        ),
        (["analyze", "{new}", "-m", "1 + 2"], "NAME=EXPRESSION"),
        (["analyze", "{new}", "--only"], "--only needs at least one -m"),
        (["analyze", "{new}", "--definitions", "{tmp}/none.yaml"], "none.yaml: cannot read"),
        (["analyze", "{new}", "--time-unit", "GiB"], "'GiB' is not a time unit"),
        (["analyze", "{new}", "--prefer-pass", "7"], "has no such pass"),
        (["analyze", "{new}", "--arch", "mi3000"], "'mi3000' is not an architecture"),
        (["analyze", "{new}", "--property", "cu_cuont=3"], "did you mean cu_count?"),
        (["analyze", "{new}", "--property", "cu_count=many"], "not a number"),
        (["analyze", "{new}", "--property", "num_xcc=0"], "from 1 to"),
        (["analyze", "{new}", "--property", "cu_count"], "write NAME=VALUE"),
        (["analyze", "--run", "nope"], "has no run 'nope'"),
        (["analyze", "--lake", "{tmp}/empty"], "has no runs"),
        (["eval", "reduce(TCC_HIT, mean)"], "column 17: mean is not a reduction"),
        (["eval", "TCC_HIT", "--kernel", "absent"], "no dispatch fits"),
        (["eval", "L2CacheHit", "--by", "instance"], "one value for each dispatch"),
        (["eval", "TCC_HIT / TCC_MISS", "--by", "dispatch"], "has no total"),
        (["import", "{new}", "--run", "a", "--run", "b"], "give it once"),
        (["sql", "drop table runs"], "only read the lake"),
        (["explain", "Nonsense"], "Nonsense is not a counter"),
        (["sql", "selec 1"], "the query failed"),
        (["sql", "select * from dispatchs"], "did you mean dispatches?"),
        (["sql", "select nope from runs"], "nope"),
        (["export", "kernel_metric"], "did you mean kernel_metrics?"),
        (["export", "runs", "--wide"], "runs has no wide form"),
        (["export", "runs", "-o", "{tmp}/no/such/folder.csv"], "cannot write"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(
    cli, lake, analysed, tmp_path, arguments, expected
):
    new = write_json(tmp_path / "new", Process([Launch(counters={"SQ_WAVES": [1] * 32})]))
    (tmp_path / "notes.txt").write_text("remember the milk\n")
    before = sorted(lake.rglob("*"))
    done = cli(*(argument.format(new=new, tmp=tmp_path) for argument in arguments))
    assert (done.status, done.out, len(re.findall("(?m)^error: ", done.err))) == (2, "", 1)
    assert expected in done.err
    assert sorted(lake.rglob("*")) == before


def test_help_loads_no_dataframe_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "roclake", "--help"],
        capture_output=True,
        text=True,
    )
    assert "analyze" in done.stdout
    assert not re.search(r"\b(polars|pyarrow|lark)\b", done.stderr)


def test_a_wide_export_keeps_what_is_doubtful(cli, tmp_path):
    counters = {"GRBM_GUI_ACTIVE": 880, "GRBM_COUNT": 800, "SQ_WAVES": 1}
    cli("analyze", write_csv(tmp_path, Process([Launch(counters=counters)])))
    (row,) = cli("export", "--wide", "--format", "json").rows
    assert (row["GPU_UTIL"], row["GPU_UTIL.basis"]) == (110, "estimated, out_of_range")
    assert "SQ_WAVES.basis" not in row


def test_replacing_a_name_says_what_else_changes(cli, path):
    assert "WRITE_SIZE, and so changes" in cli("analyze", path, "-m", "WRITE_SIZE=1").err
    assert "the hardware counter TCC_HIT" in cli("analyze", path, "-m", "TCC_HIT=1", "--only").err


def test_the_summarys_hint_explains_the_analysis_just_made(cli, path):
    out = cli("analyze", path, "-m", "Mine=SQ_WAVES_sum", "-m", "Each=TCC_HIT / TCC_MISS").out
    assert "by coordinate: Each" in out
    why = cli(*out.splitlines()[-1].rpartition("roclake ")[2].split()).out
    assert re.search(r"unavailable: SQ_WAVES was not recorded.*\n +Mine", why)
    assert max(map(len, why.splitlines())) <= 80


def test_an_empty_result_is_explained(cli, path):
    assert "has no runs" in cli("runs").err
    cli("import", path)
    assert "run `roclake analyze`" in cli("export").err
    assert "nothing was converted" in cli("eval", "2 * WRITE_SIZE", "--memory-unit", "MB").err


def test_a_warning_is_printed_when_the_command_sets_its_own_exit_status(cli, tmp_path):
    options = "--run", "123", "--hip-api", "--hip-source", "log", "--sysfs", tmp_path
    done = cli("collect", *options, "--", "sh", "-c", "exit 3")
    assert done.status == 3
    assert "read the run name 123 as a number" in done.err
