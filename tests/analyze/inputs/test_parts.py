"""A run that is reduced in parts gives the tables that it gives whole."""

import os
import random
import subprocess
import sys

import pytest

import roclake
from roclake.analyze.execute import analyse
from roclake.analyze.findings.rules import load_rules
from roclake.analyze.inputs import queries, running
from roclake.analyze.inputs.parts import count_parts, reduce_part
from roclake.analyze.plan.compilation import compile_runs
from roclake.analyze.plan.request import Request, read_metric_options
from roclake.errors import LakeError
from roclake.lake.run_choice import open_runs
from roclake.lake.storage.store import Store
from roclake.lake.storage.work_files import read_part, write_part
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.metrics.definitions.library import Library
from support.compiler_harness import random_workload

pytestmark = pytest.mark.usefixtures("made_up_counts")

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


def stored_part(index, count, metrics=METRICS):
    run = compiled(metrics)
    write_part(run.metadata.run, f"{index}", reduce_part(run, index, count))
    return list(read_part(run.metadata.run, f"{index}"))


def tables():
    return {name: roclake.read_table(name).drop("analysis_id").rows() for name in TABLES}


@pytest.fixture(autouse=True)
def run(tmp_path, lake):
    rng, tcc, sq = random.Random(5), {"XCC": 2, "INSTANCE": 16}, {"XCC": 2, "SHADER_ENGINE": 2}
    extents = {
        "TCC_HIT": tcc,
        "TCC_MISS": tcc,
        "SQ_WAVES": sq,
        "SQ_INSTS_VALU": sq,
        "SQ_INSTS_LDS": sq,
    }
    workload = random_workload(rng, extents, lambda: rng.uniform(1, 99), "aababbacaa")
    del workload.passes[0][3].counters["TCC_MISS"]
    roclake.import_recordings(workload.write(tmp_path / "run"))


@pytest.mark.parametrize(("samples", "expected"), [(1, 3), (500, 2), (10**9, 1)])
def test_parts_give_the_same_bits_and_the_samples_are_not_read_again(
    monkeypatch, samples, expected
):
    analyse(compiled(), Store(), {})
    whole, count = tables(), count_parts(compiled(), samples)
    assert count == expected and all(whole.values())
    parts = [stored_part(index, count) for index in range(count)]

    for module in (queries, running):
        monkeypatch.setattr(module, "scan_samples", None)
    analyse(compiled(), Store(), {}, parts)

    assert tables() == whole


def test_a_part_from_another_process_fits():
    analyse(compiled(), Store(), {})
    whole, run = tables(), compiled().metadata.run
    program = (
        "import test_parts; from roclake.analyze.plan import compilation; "
        "compilation.check_values = lambda *_: False; test_parts.stored_part(0, 2)"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)

    analyse(compiled(), Store(), {}, [read_part(run, "0"), stored_part(1, 2)])

    assert tables() == whole


def test_a_damaged_part_is_refused(lake):
    stored_part(0, 1)
    (file,) = (lake / "_work").rglob("*.zip")
    data = bytearray(file.read_bytes())
    data[data.index(b"ARROW1", len(data) // 2)] ^= 1
    file.write_bytes(data)
    with pytest.raises(LakeError, match=r"0.zip is damaged"):
        analyse(compiled(), Store(), {}, [read_part(compiled().metadata.run, "0")])


def test_parts_that_do_not_fit_are_refused_before_anything_is_written(lake):
    a, b, c = (stored_part(index, 3) for index in range(3))
    other = [text.replace("min", "max") for text in METRICS]
    foreign = [stored_part(index, 3, other) for index in range(3)]
    for parts in ([a, b], [a, b, b, c], [c, b, a], foreign):
        with pytest.raises(LakeError, match=r"parts of run .* do not fit"):
            analyse(compiled(), Store(), {}, parts)
    assert not (lake / "dispatch_metrics").exists()


def test_extra_rows_follow_the_analysis_own():
    note = DIAGNOSTICS.from_rows([{"code": "further", "severity": "info"}])
    done = analyse(compiled(["SQ_INSTS_SALU"]), Store(), {"only": False}, extra={DIAGNOSTICS: note})
    written = roclake.read_table("diagnostics").filter(analysis_id=done["analysis_id"])
    assert written["code"].to_list()[0] == "metric_unavailable"
    assert written["code"].to_list()[-1] == "further"
