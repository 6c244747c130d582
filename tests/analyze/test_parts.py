"""A run that is reduced in parts gives the tables that it gives whole, to the last bit."""

import os
import random
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import roclake
from roclake.analyze.engine.row_groups import RowGroups
from roclake.analyze.execute import analyse
from roclake.analyze.findings.rules import load_rules
from roclake.analyze.parts import count_parts, reduce_part
from roclake.analyze.plan.compilation import compile_runs
from roclake.analyze.plan.request import Request, read_metric_options
from roclake.errors import LakeError
from roclake.lake.reading import open_runs
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.metrics.library import Library
from support.compiler_harness import random_workload

METRICS = [
    "dies=reduce(TCC_HIT, avr, [DIMENSION_INSTANCE]) / 49",
    "worst=reduce(TCC_HIT / (TCC_HIT + TCC_MISS), min)",
    "rate=reduce(TCC_MISS * SQ_WAVES_sum / duration_ns, max)",
]
TABLES = ("dispatch_metrics", "instance_metrics", "kernel_metrics", "metric_status", "findings")


def compiled(metrics=METRICS):
    names, inline = read_metric_options(metrics)
    request = Request(Library(inline), tuple(names), rules=load_rules([]))
    return compile_runs(open_runs(Store()), request)[0]


def store_part(folder, index, count, metrics=METRICS):
    file = Path(folder) / f"{index}.parquet"
    pl.concat(reduce_part(compiled(metrics), index, count)).write_parquet(file)
    return pl.scan_parquet(file)


def tables():
    return {name: roclake.read_table(name).drop("analysis_id").rows() for name in TABLES}


@pytest.fixture(autouse=True)
def run(tmp_path, lake):
    rng, tcc = random.Random(5), {"XCC": 2, "INSTANCE": 16}
    extents = {"TCC_HIT": tcc, "TCC_MISS": tcc, "SQ_WAVES": {"XCC": 2, "SHADER_ENGINE": 2}}
    workload = random_workload(rng, extents, lambda: rng.uniform(1, 99), "aababbacaa")
    del workload.passes[0][3].counters["TCC_MISS"]
    roclake.import_recordings(workload.write(tmp_path / "run"))


@pytest.mark.parametrize("samples", [1, 250, 10**9])
def test_parts_give_the_same_bits_and_the_samples_are_not_read_again(
    tmp_path, monkeypatch, samples
):
    analyse(compiled(), Store(), {})
    whole, count = tables(), count_parts(compiled(), samples)
    assert count == {250: 3, 10**9: 1}.get(samples, count) and all(whole.values())
    parts = [store_part(tmp_path, index, count) for index in range(count)]

    monkeypatch.setattr(RowGroups, "decode", None)
    analyse(compiled(), Store(), {}, parts)

    assert tables() == whole


def test_another_process_makes_the_same_part(tmp_path):
    ours = store_part(tmp_path, 1, 3).collect()
    program = f"import test_parts; test_parts.store_part({str(tmp_path)!r}, 1, 3)"
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": os.pathsep.join(sys.path)}
    (tmp_path / "1.parquet").unlink()
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
    assert ours.height and pl.read_parquet(tmp_path / "1.parquet").equals(ours)


def test_parts_that_do_not_fit_are_refused_before_anything_is_written(tmp_path, lake):
    a, b, c = (store_part(tmp_path, index, 3).collect().lazy() for index in range(3))
    other = [text.replace("min", "max") for text in METRICS]
    foreign = [store_part(tmp_path, index, 3, other) for index in range(3)]
    for parts in ([a, b], [a, b, b, c], [c, b, a], foreign):
        with pytest.raises(LakeError, match=r"parts of run .* do not fit"):
            analyse(compiled(), Store(), {}, parts)
    assert not (lake / "dispatch_metrics").exists()


def test_extra_rows_follow_the_analysis_own():
    note = DIAGNOSTICS.from_rows([{"code": "further", "severity": "info"}])
    done = analyse(compiled(["SQ_INSTS_LDS"]), Store(), {"only": False}, extra={DIAGNOSTICS: note})
    written = roclake.read_table("diagnostics").filter(analysis_id=done["analysis_id"])
    assert written["code"].to_list()[0] == "metric_unavailable"
    assert written["code"].to_list()[-1] == "further"
