"""What `collect` does on each ROCm release, and how it tells which one is installed."""

import re

import pytest

import roclake
from support.collecting_machine import codes, one
from support.stand_in_rocprofv3 import VERSIONS, release_of

pytestmark = pytest.mark.usefixtures("made_up_counts")

CHANNELS = ["TCC_HIT", "TCC_MISS", "TCC_READ", "TCC_WRITE"]
COUNTERS = [*CHANNELS, "SQ_WAVES", "SQ_LEVEL_WAVES"]
PIP_ROOT = "env/lib/python3.12/site-packages/_rocm_sdk_core"
every_release = pytest.mark.parametrize("version", VERSIONS)


def release_row(machine):
    with machine.entered():
        return roclake.check_machine().filter(check="release").row(0, named=True)


@pytest.fixture(autouse=True)
def no_hip_python(monkeypatch):
    monkeypatch.setattr("roclake.collect.live.system.tools.hip_python_version", lambda: None)


@pytest.mark.parametrize("version", [*VERSIONS, "11.2.0"])
def test_every_value_arrives_with_no_warning(bare, version):
    machine = bare.add_gpus().add_profiler(version).add_definitions(version, COUNTERS)
    metrics = [word for name in (*CHANNELS, "SQ_WAVES") for word in ("-m", name)]
    done = machine.collect(*metrics, "--hip-api", "--", "true")
    assert (done.returncode, "warning" in done.stderr.lower()) == (0, False), done.stderr
    # 544 values a dispatch are more than 6.2 and 6.3 keep.
    assert roclake.sql("select complete, passes, samples, rocm_version from runs").rows() == [
        (True, {"6.2.2": 3, "6.3.3": 2}.get(version, 1), 3 * 544, version)
    ]
    assert one("select count(*) from api_calls") == 3
    suffixes = {call[1].rpartition(".")[2] for call in machine.profiler_calls}
    assert suffixes == {"txt" if version == "6.2.2" else "json"}


@every_release
def test_a_failing_programs_status(bare, version):
    machine = bare.add_gpus().add_profiler(version)
    done = machine.collect("-m", "SQ_WAVES", "--", "sh", "-c", "exit 7")
    status, text = (1, "every status into 1") if version == "6.2.2" else (7, "with status 7")
    assert (done.returncode, text in " ".join(done.stderr.split())) == (status, True)
    assert one("select dispatches from runs") == 3


@pytest.mark.parametrize(
    ("arguments", "before", "since"),
    [
        (["--kernel", "copy"], "6.2.2", "6.3"),
        (["--exclude-kernel", "gemm"], "6.2.2", "6.3"),
        (["--dispatch", "1"], "6.2.2", "6.3"),
        (["-m", "SQ_LEVEL_WAVES_ACCUM"], "6.3.3", "6.4"),
        (["--delay", "1"], "6.3.3", "6.4"),
        (["--duration", "1"], "6.2.2", "6.4"),
        (["--pc-sampling"], "6.3.3", "6.4"),
        (["--pc-sampling-method", "stochastic"], "6.4.1", "7.0"),
        (["--multiplex"], "6.4.1", "7.0"),
        (["--profiler-arg=--kernel-rename"], "6.2.2", "6.3"),
        (["--profiler-arg=--agent-index=relative"], "6.4.1", "7.0"),
        (["--profiler-arg=--kfd-trace"], "7.0.0", "7.13"),
    ],
)
def test_an_option_is_refused_until_the_release_that_has_it(bare, lake, arguments, before, since):
    command = ["-m", "SQ_WAVES", *arguments, "--", "echo", "ran"]
    done = bare.add_gpus().add_profiler(before).collect(*command)
    assert (done.returncode, done.stdout, lake.exists()) == (2, "", False)
    assert re.search(rf"ROCm {before[:3]}\S* lacks: it came with {since}$", done.stderr)
    assert bare.add_profiler(f"{since}.0").collect(*command).returncode == 0
    assert one("select count(*) from counter_samples") > 0


@every_release
def test_the_release_is_asked_of_rocprofv3_where_no_file_gives_it(bare, version):
    # The ROCm of $ROCM_PATH is not the one whose rocprofv3 runs.
    bare.add_profiler("6.4.1").add_profiler(version, root="tools", has_version_file=False)
    bare.environment["PATH"] = str(bare.folder / "tools/bin")
    assert "as in ROCm {}.{},".format(*release_of(version)) in release_row(bare)["detail"]


@pytest.mark.parametrize(
    ("version", "status", "text"),
    [
        ("6.3.0", "warning", "at most 512 counter values"),
        ("6.4.3", "ok", "no --multiplex"),
        ("7.2.4", "ok", "as in ROCm 7.0: json input"),
        ("12.0.0", "ok", "as in ROCm 10.0, the newest release that roclake knows"),
    ],
)
def test_doctor_shows_the_release(bare, version, status, text):
    row = release_row(bare.add_profiler(version))
    assert (row["status"], text in row["detail"]) == (status, True), row


@pytest.mark.parametrize("has_version_file", [True, False])
def test_a_rocm_from_pip_is_found_by_its_script(bare, has_version_file):
    bare.add_gpus().add_profiler("6.2.2").add_profiler("7.13.0", PIP_ROOT, has_version_file)
    bare.add_definitions("7.13.0", COUNTERS, PIP_ROOT, Twice="2 * reduce(SQ_WAVES, max)")
    bare.write(f"{PIP_ROOT}/../rocm_sdk_core-7.13.0a20260501.dist-info/METADATA", "")
    bare.write("env/bin/rocprofv3", f'#!/bin/sh\nexec {bare.folder / PIP_ROOT}/bin/rocprofv3 "$@"')
    bare.environment["PATH"] = f"{bare.folder / 'env/bin'}:/usr/bin:/bin"
    done = bare.collect("-m", "Twice", "--definitions", "rocm", "--", "true")
    assert (done.returncode, "deprecated" in done.stderr, codes()) == (0, False, set())
    assert one("select rocm_version from runs") == "7.13.0"
    assert roclake.evaluate("Twice")["value"].to_list() == [262, 262, 462]


@pytest.mark.parametrize("version", VERSIONS[1:])
def test_rocm_names_the_releases_own_definitions(bare, version):
    left_over = "7.0.0" if release_of(version) >= (7, 13) else "7.13.0"
    bare.add_profiler(version).add_definitions(left_over, COUNTERS, Answer="1")
    with bare.add_definitions(version, COUNTERS, Answer="2").entered():
        assert roclake.Definitions("rocm").expand("Answer", "gfx942") == "2"
