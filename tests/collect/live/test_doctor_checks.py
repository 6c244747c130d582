"""`roclake doctor` on a bare, a healthy and several broken machines."""

import os
from pathlib import Path

import pytest

import roclake
from roclake.collect.live.system import tools
from roclake.rocm import installation
from support.machine_parts import CPU, bare, install  # noqa: F401
from support.sysfs_tree import write_devices, write_tree


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Make a healthy machine. Only the HIP runtime's answer is faked."""

    def make(*archs, **options):
        root = write_tree(tmp_path / "sys", [CPU, *({"name": a} for a in archs)], **options)
        write_devices(root)
        install(installation.DEFAULT_ROOT)
        monkeypatch.setattr(tools, "hip_python_version", lambda: "7.0")
        monkeypatch.setattr(tools, "load_hip", lambda: ("7.0.1", len(archs)))
        return root

    return make


def faults():
    rows = roclake.check_machine().rows_by_key("check", named=True, unique=True)
    assert all((row["status"] == "ok") == (row["remedy"] is None) for row in rows.values())
    return {name: " | ".join(row.values()) for name, row in rows.items() if row["status"] != "ok"}


def closing(done):
    return " ".join(done.out.rpartition("\n\n")[2].split())


def test_a_bare_machine(cli, monkeypatch):
    monkeypatch.setattr(tools, "hip_python_version", lambda: None)
    assert list(faults()) == ["driver", "devices", "ROCm", "rocprofv3", "hip-python"]
    done = cli("doctor")
    assert (done.status, cli("doctor", "--strict").status) == (0, 1)
    assert closing(done).startswith("Nothing can be collected here")


def test_a_healthy_machine(cli, machine, monkeypatch):
    root = machine("gfx942", "gfx942")
    monkeypatch.setenv("ROCLAKE_SYSFS", "elsewhere")
    done = cli("doctor", "--strict", "--sysfs", root)
    assert done.status == 0, done.out
    assert closing(done) == "Can be collected here: counters, kernel times, HIP calls, telemetry."
    details = {
        r["check"]: r["detail"] for r in cli("doctor", "--sysfs", root, "--format=json").rows
    }
    assert details["devices"] == "2 x gfx942"
    assert details["rocprofv3"].endswith("version 1.0.0")


def test_rdna_needs_its_performance_level(cli, machine):
    level = machine("gfx1100") / "class/drm/renderD128/device/power_dpm_force_performance_level"
    assert f"sudo tee {level}" in faults()["performance level"]
    assert "counters (once the performance level is set)" in closing(cli("doctor"))
    level.write_text("profile_standard\n")
    assert faults() == {}


def test_a_forbidden_device_leaves_no_counters(cli, machine, monkeypatch):
    machine("gfx942")
    # File modes do not stop root, and the tests may run as root.
    access = os.access
    monkeypatch.setattr(
        os, "access", lambda f, mode: access(f, mode) and not (mode and Path(f).name == "kfd")
    )
    assert "usermod" in faults()["permissions"]
    assert closing(cli("doctor")).endswith("Cannot: counters, kernel times.")


@pytest.mark.parametrize(("gone", "status"), [([129], "warning"), ([128, 129], "missing")])
def test_render_nodes_that_a_container_lacks(machine, tmp_path, gone, status):
    machine("gfx942", "gfx942")
    for minor in gone:
        (tmp_path / f"dev/dri/renderD{minor}").unlink()
    assert faults()["permissions"].startswith(f"{status} | not there")


@pytest.mark.parametrize(
    ("name", "value", "check", "text"),
    [
        ("HIP_VISIBLE_DEVICES", "5", "devices", "all hidden by HIP_VISIBLE_DEVICES=5"),
        ("ROCR_VISIBLE_DEVICES", "", "devices", "is empty"),
        ("ROCM_PATH", "nowhere", "ROCm", "does not exist"),
    ],
)
def test_a_wrong_variable_is_named(machine, monkeypatch, name, value, check, text):
    machine("gfx942")
    monkeypatch.setenv(name, value)
    assert text in faults()[check]


@pytest.mark.parametrize(
    ("options", "check", "text"),
    [
        ({"script": "echo no python >&2; exit 127"}, "rocprofv3", "does not run: no python"),
        ({"script": "kill -9 $$"}, "rocprofv3", "died of signal 9"),
        ({"definitions": "a: ["}, "definitions", "counter_defs.yaml"),
        ({"definitions": "A: {architectures: gfx90a, block: SQ}"}, "definitions", "for gfx942"),
        ({"version": "6.2.4", "script": '[ "$1" = --help ]'}, "release", "accumulate"),
        ({"version": "6.1.2"}, "release", "older than 6.2"),
    ],
)
def test_a_faulty_rocm(machine, options, check, text):
    machine("gfx942")
    install(installation.DEFAULT_ROOT, **options)
    found = faults()
    assert (list(found), text in found[check]) == ([check], True)


def test_a_tool_that_hangs_times_out(machine, monkeypatch):
    machine("gfx942")
    install(installation.DEFAULT_ROOT, script="exec /bin/sleep 60")
    monkeypatch.setattr(tools, "TIMEOUT_SECONDS", 0.2)
    assert "no answer in 0.2 s" in faults()["rocprofv3"]


def test_an_unknown_gpu_with_no_sensors(cli, machine):
    machine("gfx803", sensors=False)
    assert list(faults()) == ["architecture", "sensors", "definitions"]
    assert closing(cli("doctor")).endswith("Cannot: counters, telemetry.")


def test_the_real_runtime_loads(hip_runtime, monkeypatch, tmp_path):
    (tmp_path / "hip.py").write_text("raise SystemExit('the wrong hip')")
    for name, value in (hip_runtime | {"HIP_VISIBLE_DEVICES": "-1"}).items():
        monkeypatch.setenv(name, value)
    (row,) = roclake.check_machine().filter(check="HIP runtime").rows(named=True)
    assert (row["status"], row["detail"].endswith("sees 0 GPUs")) == ("ok", True)


def test_a_runtime_that_fails_to_load_gives_its_cause(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/hip.py").write_text("raise RuntimeError('failed to dlopen')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    monkeypatch.setattr(tools, "hip_python_version", lambda: "7.0")
    assert "RuntimeError: failed to dlopen" in faults()["HIP runtime"]
