"""Kinds of fault that users of other ROCm tools reported, each with its right result."""

import pytest

import roclake
from support.synthetic import Gpu, Launch, Process, write_csv, write_json, write_passes

pytestmark = pytest.mark.usefixtures("made_up_counts")

both_formats = pytest.mark.parametrize("write", [write_json, write_csv])
ONE_DIE = Gpu("gfx90a", dies=1, engines=8, cus=104)


def spread(total, count):
    return [total] + [0] * (count - 1)


def rows(table, metric, *columns):
    order = "dispatch" if table == "dispatch_metrics" else "agent"
    found = roclake.read_table(table).filter(metric=metric)
    return found.sort(order).select(columns).rows()


@both_formats
def test_a_kernels_rate_is_a_ratio_of_totals(tmp_path, write):
    launches = [Launch(counters={"TCC_READ": spread(1000, 128)}, duration=ns) for ns in (1, 99)]
    rates = ["Reduced=reduce(TCC_READ, sum) / duration_ns", "Spread=TCC_READ / duration_ns"]
    roclake.analyze_runs(write(tmp_path, Process(launches)), metrics=rates)
    assert rows("kernel_metrics", "Reduced", "value", "max", "dispatches") == [(20, 1000, 2)]
    assert rows("kernel_metrics", "Spread", "value") == [(20,)]


@pytest.mark.parametrize(
    "expression",
    [
        "L2CacheHit",
        "100 * TCC_HIT_sum / (TCC_HIT_sum + TCC_MISS_sum)",
        "100 * reduce(TCC_HIT, sum) / reduce(TCC_HIT + TCC_MISS, sum)",
        "select(100 * TCC_HIT / (TCC_HIT + TCC_MISS), [DIMENSION_XCC=[0], DIMENSION_INSTANCE=[0]])",
        "reduce(100 * TCC_HIT / (TCC_HIT + TCC_MISS), max)",
    ],
)
@pytest.mark.parametrize("chosen", [{"kernel": "pair"}, {"dispatches": [0, 2]}])
def test_a_hit_rate_is_weighted_however_it_is_selected(tmp_path, expression, chosen):
    counts = [("pair", 9, 1), ("other", 5, 5), ("pair", 100, 900)]
    launches = [
        Launch(k, {"TCC_HIT": spread(h, 128), "TCC_MISS": spread(m, 128)}) for k, h, m in counts
    ]
    roclake.import_recordings(write_json(tmp_path, Process(launches)))
    assert roclake.evaluate(expression, **chosen)["value"].to_list() == [90, 10]
    assert roclake.evaluate(expression, by="kernel", **chosen)["value"].item() == pytest.approx(
        10900 / 1010
    )


@pytest.mark.parametrize(("write", "basis"), [(write_json, "exact"), (write_csv, "estimated")])
def test_cycles_are_not_added_up_over_dies(tmp_path, write, basis):
    counters = {"GRBM_GUI_ACTIVE": [1000] * 8, "SQ_VALU_MFMA_BUSY_CYCLES": [19_000] * 32}
    roclake.analyze_runs(write(tmp_path, Process([Launch(counters=counters)])))
    assert rows("dispatch_metrics", "MfmaUtil", "value", "basis") == [(50, basis)]
    assert rows("kernel_metrics", "MfmaUtil", "value", "basis") == [(50, basis)]


def test_a_corrected_formula_needs_no_new_collection(tmp_path):
    path = write_csv(tmp_path, Process([Launch(counters={"SQ_WAVES": 6})]))
    roclake.import_recordings(path)
    path.unlink()
    results = []
    for factor in ("32", "64", "64 // the same formula"):
        roclake.analyze_runs(metrics=["Items=Lanes * SQ_WAVES_sum", f"Lanes={factor}"])
        ((value, named),) = rows("dispatch_metrics", "Items", "value", "definition_hash")
        assert rows("metric_status", "Items", "definition_hash") == [(named,)]
        assert rows("kernel_metrics", "Items", "definition_hash") == [(named,)]
        results.append((value, named))
    assert [value for value, _ in results] == [192, 384, 384]
    assert results[0][1] != results[1][1] == results[2][1]


@both_formats
def test_a_plain_level_counter_is_not_its_accumulator(cli, tmp_path, write):
    path = write(tmp_path, Process([Launch(counters={"SQ_LEVEL_WAVES": [3] * 32})]))
    done = cli("analyze", path, "-m", "Held=reduce(accumulate(SQ_LEVEL_WAVES, HIGH_RES), sum)")
    ((available, reason),) = rows("metric_status", "Held", "available", "reason")
    assert (done.status, available, rows("dispatch_metrics", "Held", "value")) == (0, False, [])
    assert "accumulate(SQ_LEVEL_WAVES, HIGH_RES) was not recorded: collect it" in reason
    assert reason in done.err
    assert rows("dispatch_metrics", "SQ_LEVEL_WAVES", "value") == [(96,)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "A:\n  expression: 2 * SQ_WAVEZ\n",
            ["line 2: metric A, column 5", "did you mean SQ_WAVES?"],
        ),
        (
            "A:\n  expression: B + 1\nB:\n  expression: 2 * A\n",
            ["line 4: metric B, column 5", "A -> B -> A"],
        ),
        ("A:\n  expression: 1\nA:\n  expression: 2\n", ["line 4: metric A", "duplicate", "line 2"]),
        ("A:\n  expression: [1\nB: 2\n", ["line 3, column 2", "not valid YAML"]),
    ],
)
def test_bad_definitions_stop_everything(cli, tmp_path, lake, sample, text, expected):
    (file := tmp_path / "mine.yaml").write_text(text)
    done = cli("analyze", sample / "pmc_4", "--definitions", file)
    assert (done.status, done.out, lake.exists()) == (2, "", False)
    for part in (str(file), *expected):
        assert part in done.err


@both_formats
def test_dispatches_are_matched_by_identity(tmp_path, write):
    first = [Launch(k, {"SQ_WAVES": spread(n, 32)}) for k, n in [("A", 1), ("B", 2), ("A", 3)]]
    second = [
        Launch(k, {"SQ_INSTS_VALU": spread(n, 32)})
        for k, n in [("A", 10), ("A", 60), ("A", 500), ("B", 8000)]
    ]
    write_passes(tmp_path, write, first, second)
    roclake.analyze_runs(tmp_path, metrics="PerWave=SQ_INSTS_VALU_sum / SQ_WAVES_sum")
    wide = roclake.read_table("dispatch_metrics", wide=True)
    assert wide.select("kernel_name", "SQ_INSTS_VALU", "PerWave").rows() == [
        ("A", 10, 10),
        ("B", 8000, 4000),
        ("A", 60, 20),
        ("A", 500, None),
    ]
    assert sorted(rows("kernel_metrics", "PerWave", "value", "basis", "dispatches")) == [
        (17.5, "cross_pass", 2),
        (4000, "cross_pass", 1),
    ]
    assert (
        roclake.sql("select count from diagnostics where code = 'unmatched_dispatches'").item() == 1
    )
    assert roclake.sql("select calls from kernel_summary where kernel_name = 'A'").item() == 3


def test_a_part_above_its_total_is_kept_and_flagged(tmp_path):
    write_passes(
        tmp_path,
        write_csv,
        [Launch(counters={"TCC_REQ": 100})],
        [Launch(counters={"TCC_HIT": 103})],
    )
    roclake.analyze_runs(tmp_path, metrics="Rest=TCC_REQ_sum - TCC_HIT_sum")
    for table in ("dispatch_metrics", "kernel_metrics"):
        assert rows(table, "Rest", "value", "basis", "out_of_range") == [(-3, "cross_pass", True)]
    assert (
        "Rest" in roclake.sql("select message from diagnostics where code = 'out_of_range'").item()
    )


def test_one_agent_has_every_numbering(tmp_path):
    launches = [Launch(counters={"SQ_WAVES": 1}), Launch(counters={"SQ_WAVES": 2})]
    path = write_csv(tmp_path, Process(launches, gpus=(Gpu(node=5),), cpus=2))
    path.write_text(path.read_text().replace('"Agent 2"', "2", 1))
    roclake.import_recordings(tmp_path)
    gpus = roclake.sql(
        "select agent, node_id, logical_node_id, hip_device from agents where type = 'GPU'"
    )
    assert gpus.rows() == [("gpu0", 5, 2, 0)]
    assert roclake.read_table("dispatches")["agent"].to_list() == ["gpu0", "gpu0"]


@both_formats
def test_each_partition_is_normalised_by_its_own_cus(tmp_path, write):
    launches = [
        Launch(counters={"GRBM_GUI_ACTIVE": [100], "SQ_ACTIVE_INST_VALU": spread(38 * n, 4)}, gpu=n)
        for n in range(64)
    ]
    roclake.analyze_runs(
        write(tmp_path, Process(launches, gpus=(Gpu(dies=1, engines=4, cus=38),) * 64, cpus=2))
    )
    assert roclake.sql("select count(*) from agents where type = 'GPU'").item() == 64
    assert rows("dispatch_metrics", "VALUBusy", "value", "basis") == [
        (n, "exact") for n in range(64)
    ]


@both_formats
def test_each_agent_uses_its_own_architecture_and_properties(tmp_path, write):
    launches = [
        Launch(counters={"TCC_EA0_WRREQ": spread(64, 128), "TCC_EA0_WRREQ_64B": spread(32, 128)}),
        Launch(counters={"TCC_EA_WRREQ": spread(32, 32), "TCC_EA_WRREQ_64B": spread(0, 32)}, gpu=1),
    ]
    roclake.analyze_runs(write(tmp_path, Process(launches, gpus=(Gpu(), ONE_DIE))))
    assert rows("kernel_metrics", "WRITE_SIZE", "value") == [(3,), (1,)]
    assert rows("kernel_metrics", "CU_NUM", "value") == [(304,), (104,)]
