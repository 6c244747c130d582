"""The gfx120x counters that ROCm 6.4's definitions read with the event numbers of gfx11."""

import json

import pytest
import yaml

import roclake
from roclake.metrics.hardware.faulty_events import wrong_events
from support.collecting_machine import codes
from support.synthetic import Gpu, Launch, Process, json_document

pytestmark = pytest.mark.usefixtures("made_up_counts")

OLD, NEW = "counter_defs-6.4.yaml", "config-2026.yaml"
NAVI = Gpu("gfx1201", 1, 4, 64)


def test_the_suspects_are_the_counters_that_amd_changed_or_withdrew(shared):
    old, new = (
        yaml.load((shared / "vendor" / name).read_text(), yaml.CSafeLoader) for name in (OLD, NEW)
    )
    del old["schema-version"]
    before = {
        name: each["event"]
        for name, counter in old.items()
        for archs, each in counter["architectures"].items()
        if "gfx1201" in archs and "event" in each
    }
    after = {
        counter["name"]: each.get("event")
        for counter in new["rocprofiler-sdk"]["counters"]
        for each in counter["definitions"]
        if "gfx1201" in each["architectures"]
    }
    suspects = {name for name in before if wrong_events([name], "gfx1201", None, before)}
    assert suspects == {name for name in before if before[name] != after.get(name)} > {"GL2C_HIT"}
    assert wrong_events(before, "gfx1201", "6.4.3", after) is None


@pytest.mark.parametrize(
    ("version", "file", "text"),
    [("6.4.1", OLD, "6.4 reads"), ("6.4.1", None, "6.4 may read"), ("7.0.0", None, None)],
)
def test_plan_and_analysis_warn_of_the_metrics_that_read_them(
    bare, shared, cli, version, file, text
):
    bare.add_gpus(NAVI).add_profiler(version)
    if file:
        definitions = (shared / "vendor" / file).read_text()
        bare.write("rocm/share/rocprofiler-sdk/counter_defs.yaml", definitions)
    launch = Launch("copy", {"SQ_INSTS_VALU": 640, "SQ_WAVES": 64})
    results = json.dumps(json_document(Process([launch], gpus=(NAVI,))))
    # The stand-in only has an MI300X, so this one copies prepared results to the folder of -d.
    bare.write("1_results.json", results)
    script = 'until [ "$1" = -d ]; do shift; done; mkdir "$2"; cp 1_results.json "$2"'
    bare.write("rocm/bin/rocprofv3", f"#!/bin/sh\n{script}\n")
    assert bare.collect("-m", "VALUInsts", "--", "true").returncode == 0
    with bare.entered():
        said = [cli("plan", "-m", "VALUInsts").err]
    said += [cli("eval", "VALUInsts").err, cli("analyze").err]
    for each in (" ".join(each.split()) for each in said):
        assert f"{text} SQ_INSTS_VALU with" in each if text else "event numbers" not in each
    assert "event numbers" not in cli("eval", "SQ_WAVES").err


@pytest.mark.parametrize(
    ("arch", "other", "is_wrong"),
    [
        ("gfx1201", "GL2C_EA_RDREQ_96B_sum", True),
        ("gfx1201", "GL2C_EA_RDREQ_sum", False),
        ("gfx1201", "GL2C_EA_RDREQ_64B_sum", False),
        ("gfx1100", "GL2C_EA_RDREQ_96B_sum", False),
    ],
)
def test_an_import_is_judged_by_the_names_that_it_holds(tmp_path, arch, other, is_wrong):
    formulas = {name: f"reduce({name[:-4]}, sum)" for name in ("GL2C_HIT_sum", other)}
    launches = [Launch("copy", dict.fromkeys(formulas, 5))]
    process = Process(launches, gpus=(Gpu(arch, 1, 4, 64),), expressions=formulas)
    (file := tmp_path / "1_results.json").write_text(json.dumps(json_document(process)))
    roclake.import_recordings(file)
    roclake.analyze_runs()
    assert ("wrong_events" in codes()) is is_wrong
