"""Agents, sensors and ROCm, read from trees that are laid out as the driver and installer do."""

import csv
import gzip
import json
import time

import pytest

from roclake.agents import PROPERTIES
from roclake.collect.assemble.grouping.job import Job
from roclake.collect.live.system import kfd, rocm
from roclake.collect.live.system.sensors import Sensors
from roclake.lake.tables.events import TELEMETRY
from roclake.metrics.definitions.definition import Layer
from roclake.rocm import installation
from support.machine_parts import CPU, bare, install  # noqa: F401
from support.sysfs_tree import write_tree

NODE_8 = "csv-gfx90a-12pass/rocprof_counters_example/pmc_1/node_name/2761102_agent_info.csv"
GPUS = [CPU, CPU, *({"name": "gfx942", "unique_id": 0xA0 + n << 56} for n in range(4))]


def recorded_agents(file):
    if file.suffix == ".csv":
        rows = csv.DictReader(file.read_text().splitlines())
        return [
            {key.lower(): int(text) if text.isdigit() else text for key, text in row.items()}
            | {"type": row["Agent_Type"]}
            for row in rows
        ]
    data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    return json.loads(data)["rocprofiler-sdk-tool"][0]["agents"]


@pytest.mark.parametrize(
    "name",
    [
        NODE_8,
        "csv-gfx1035-systrace/output_agent_info.csv",
        "csv-gfx1201-zeros/sanity/r_agent_info.csv",
        "csv-gfx950-gemm/lds_conflict_agent_info.csv",
        "json-gfx950-att-empty/big_results.json",
        "json-gfx950-ktrace/908_results.json.gz",
    ],
)
def test_real_agents_read_back_as_the_profiler_recorded_them(recordings, tmp_path, name):
    real = sorted(recorded_agents(recordings / name), key=lambda agent: agent["node_id"])
    agents = kfd.read_agents(write_tree(tmp_path / "sys", real), {})
    for theirs, ours in zip(real, agents, strict=True):
        for key in {"node_id", "logical_node_id", "logical_node_type_id", "gpu_id"} & set(theirs):
            assert getattr(ours, key) == theirs[key], key
        # The family comes from libdrm, and the tree leaves nothing out for it.
        for key in set(PROPERTIES) & set(theirs) - {"family_id"}:
            assert ours.recorded.get(key, 0) == theirs[key], key
        if theirs["simd_count"]:
            assert (ours.arch, ours.name) == (theirs["name"], theirs["product_name"] or ours.arch)
        for bank in theirs.get("mem_banks", []):
            memory = [ours.recorded[key] for key in ("mem_size_in_bytes", "mem_bus_width")]
            assert memory == [bank["size_in_bytes"], bank["width"]]


def test_unreadable_nodes_take_no_logical_number(recordings, tmp_path):
    root = write_tree(tmp_path / "sys", recorded_agents(recordings / NODE_8))
    gpu = kfd.visible_gpus(kfd.read_agents(root, {}))[0]
    assert (gpu.node_id, gpu.logical_node_id, gpu.hip_device, gpu.arch) == (8, 4, 0, "gfx90a")


def test_no_driver_is_no_agents(tmp_path):
    assert kfd.read_agents(tmp_path, {}) == []


def test_the_root_is_given_or_set_or_sys(tmp_path, monkeypatch):
    assert (kfd.sysfs_root("given").name, kfd.sysfs_root()) == ("given", tmp_path / "sys")
    monkeypatch.delenv("ROCLAKE_SYSFS")
    assert str(kfd.sysfs_root()) == "/sys"


def test_what_a_damaged_node_does_not_say_stays_unknown(tmp_path):
    banks = [{"size_in_bytes": 5}, {"size_in_bytes": 7}]
    root = write_tree(tmp_path / "sys", [{"name": "gfx942", "mem_banks": banks}] * 2)
    node = root / kfd.NODES / "1"
    (node / "mem_banks/1/properties").unlink()
    (node / "properties").write_bytes(b"simd_count 8\nmem_banks_count 2\nsimd_per_cu x\n\xff\n")
    whole, damaged = kfd.read_agents(root, {})
    assert whole.recorded["mem_size_in_bytes"] == 12
    assert damaged.arch is None
    assert not {"cu_count", "mem_size_in_bytes", "max_waves_per_cu"} & set(damaged.properties)


@pytest.mark.parametrize(
    ("setting", "nodes"),
    [
        ("", [2, 3, 4, 5]),
        ("ROCR_VISIBLE_DEVICES=3,1", [5, 3]),
        ("HIP_VISIBLE_DEVICES=2,0", [4, 2]),
        ("ROCR_VISIBLE_DEVICES=3,1 HIP_VISIBLE_DEVICES=1", [3]),
        ("ROCR_VISIBLE_DEVICES=3 HIP_VISIBLE_DEVICES=3", []),
        ("ROCR_VISIBLE_DEVICES=GPU-A200000000000000,0", [4, 2]),
        ("ROCR_VISIBLE_DEVICES=GPU-a3", [5]),
        ("ROCR_VISIBLE_DEVICES=GPU-a", []),
        ("ROCR_VISIBLE_DEVICES=1,9,2", [3]),
        ("ROCR_VISIBLE_DEVICES=1,1,2", [3]),
        ("HIP_VISIBLE_DEVICES=-1", []),
        ("CUDA_VISIBLE_DEVICES=1", [3]),
        ("GPU_DEVICE_ORDINAL=2", [4]),
        ("HIP_VISIBLE_DEVICES=0 CUDA_VISIBLE_DEVICES=1", [2]),
        ("CUDA_VISIBLE_DEVICES=1 GPU_DEVICE_ORDINAL=2", [3]),
    ],
)
def test_visibility_sets_the_hip_order_and_no_other_number(tmp_path, setting, nodes):
    environment = dict(pair.split("=") for pair in setting.split())
    agents = kfd.read_agents(write_tree(tmp_path / "sys", GPUS), environment)
    visible = kfd.visible_gpus(agents)
    assert [(gpu.hip_device, gpu.node_id) for gpu in visible] == list(enumerate(nodes))
    assert [agent.logical_node_type_id for agent in agents] == [0, 1, 0, 1, 2, 3]
    assert Job.of(environment | {"HOME": "x"}).visible_devices == (setting or None)


def test_an_empty_variable_is_unset(tmp_path):
    environment = {"HIP_VISIBLE_DEVICES": "", "CUDA_VISIBLE_DEVICES": "1"}
    (gpu,) = kfd.visible_gpus(kfd.read_agents(write_tree(tmp_path / "sys", GPUS), environment))
    assert gpu.node_id == 3


def sensors_of(root):
    gpus = kfd.visible_gpus(kfd.read_agents(root, {}))
    return Sensors(root, {f"gpu{gpu.hip_device}": gpu for gpu in gpus})


def values(sensors, agent="gpu0"):
    return {row["sensor"]: row["value"] for row in sensors.read() if row["agent"] == agent}


def test_sensors_are_in_base_units_on_the_boot_clock(tmp_path):
    sensors = sensors_of(write_tree(tmp_path / "sys", GPUS))
    before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    rows = TELEMETRY.from_rows(sensors.read())
    assert rows["time_ns"].is_between(before, time.clock_gettime_ns(time.CLOCK_BOOTTIME)).all()
    last = rows.filter(agent="gpu3", device=3, clock="boot")
    assert sorted(last.select("sensor", "value", "unit").rows()) == [
        ("gfx_0_clk", 2.1e9, "Hz"),
        ("gfx_activity", 87, "%"),
        ("mem_0_clk", 1.3e9, "Hz"),
        ("socket_power", 142.5, "W"),
        ("temperature_edge", 41, "°C"),
        ("temperature_junction", 55.5, "°C"),
        ("temperature_memory", 47, "°C"),
        ("total_vram", 192 * 2**30, "B"),
        ("umc_activity", 12, "%"),
        ("used_vram", 2**30, "B"),
    ]


def test_temperatures_go_by_label_and_power_by_either_file(tmp_path):
    root = write_tree(tmp_path / "sys", GPUS)
    hwmon = root / "class/drm/renderD128/device/hwmon/hwmon3"
    (hwmon / "temp1_label").write_text("junction\n")
    (hwmon / "temp2_label").unlink()
    (hwmon / "power1_average").write_text("")
    (hwmon / "power1_input").write_text("7000000\n")
    found = values(sensors_of(root))
    assert (found["temperature_edge"], found["temperature_junction"]) == (None, 41)
    assert found["socket_power"] == 7


def test_a_sensor_that_fails_is_null_until_it_recovers(tmp_path):
    root = write_tree(tmp_path / "sys", GPUS)
    sensors, busy = sensors_of(root), root / "class/drm/renderD128/device/gpu_busy_percent"
    busy.unlink()
    assert (values(sensors)["gfx_activity"], values(sensors, "gpu1")["gfx_activity"]) == (None, 87)
    busy.write_text("0\n")
    assert values(sensors)["gfx_activity"] == 0


def test_a_gpu_with_no_sensors_has_null_rows(tmp_path):
    found = values(sensors_of(write_tree(tmp_path / "sys", GPUS, sensors=False)))
    assert list(found.values()) == [None] * 10


def test_no_rocm():
    found = installation.find_rocprofv3(), installation.rocm_root(), installation.rocm_version()
    assert (found, rocm.installed_definitions(pytest.fail)) == ((None, None, None), [])


def test_rocm_is_sought_in_order(tmp_path, monkeypatch):
    install(installation.DEFAULT_ROOT, version="6.2.0")
    assert installation.rocm_version() == "6.2.0"
    for name, version in (("ROCM_HOME", "6.4.1"), ("ROCM_PATH", "7.0.2")):
        monkeypatch.setenv(name, str(install(tmp_path / name, version=f"{version}-56")))
        assert installation.find_rocprofv3() == tmp_path / name / "bin/rocprofv3"
        assert installation.rocm_version() == version


def test_the_definitions_are_those_beside_the_rocprofv3_that_runs(tmp_path, monkeypatch):
    (tmp_path / "path").mkdir()
    (tmp_path / "path/rocprofv3").symlink_to(install(tmp_path / "linked") / "bin/rocprofv3")
    assert installation.rocm_root() == tmp_path / "linked"
    monkeypatch.setenv("ROCM_PATH", str(install(tmp_path / "other", definitions="A: {block: SQ}")))
    last = rocm.installed_definitions(pytest.fail)[-1]
    assert (last.name, last.layer) == ("Twice", Layer.RECORDING)


def test_broken_installed_definitions_are_reported():
    install(installation.DEFAULT_ROOT, definitions="a: [")
    faults = []
    assert rocm.installed_definitions(faults.append) == []
    assert "counter_defs.yaml, line 2" in faults[0]
