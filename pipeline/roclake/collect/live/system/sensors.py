"""Reads a GPU's power, clocks, temperatures, memory use and load from the driver's files."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from roclake.agents import Agent
from roclake.collect.live.hip.clock import boot_ns
from roclake.collect.live.system.kfd import device_folder, read_text

# Each sensor has its files in order of preference, the divisor that converts a reading, and its
# unit. The names match those of an imported amd-smi log.
_SENSORS: dict[str, tuple[tuple[str, ...], int, str]] = {
    "socket_power": (("hwmon/*/power1_average", "hwmon/*/power1_input"), 10**6, "W"),
    "gfx_0_clk": (("hwmon/*/freq1_input",), 1, "Hz"),
    "mem_0_clk": (("hwmon/*/freq2_input",), 1, "Hz"),
    "used_vram": (("mem_info_vram_used",), 1, "B"),
    "total_vram": (("mem_info_vram_total",), 1, "B"),
    "gfx_activity": (("gpu_busy_percent",), 1, "%"),
    "umc_activity": (("mem_busy_percent",), 1, "%"),
}
_TEMPERATURES = {
    "edge": "temperature_edge",
    "junction": "temperature_junction",
    "mem": "temperature_memory",
}

_Sensor = tuple[str, list[Path], int, str]


class Sensors:
    """The sensors of some GPUs. Their files are located once, so that each reading is cheap."""

    def __init__(self, root: Path, gpus: Mapping[str, Agent]) -> None:
        self._gpus = gpus
        self._sensors = {key: _find_sensors(device_folder(root, gpu)) for key, gpu in gpus.items()}

    def read(self) -> list[dict[str, Any]]:
        """Return a `telemetry` row for each GPU and sensor. A GPU's rows share one timestamp."""
        rows: list[dict[str, Any]] = []
        for key, gpu in self._gpus.items():
            common = {"host": gpu.host, "agent": key, "device": gpu.logical_node_type_id}
            common |= {"clock": "boot", "time_ns": boot_ns()}
            for name, files, divisor, unit in self._sensors[key]:
                value = _read_value(files, divisor)
                rows.append(common | {"sensor": name, "value": value, "unit": unit})
        return rows


def _find_sensors(device: Path | None) -> list[_Sensor]:
    def matching(*patterns: str) -> list[Path]:
        return [file for each in patterns for file in sorted(device.glob(each))] if device else []

    sensors: list[_Sensor] = [
        (name, matching(*patterns), divisor, unit)
        for name, (patterns, divisor, unit) in _SENSORS.items()
    ]
    # Some cards lack a sensor, so only the label tells which temperature a file holds.
    labelled = {
        read_text(file): [Path(str(file).removesuffix("label") + "input")]
        for file in matching("hwmon/*/temp*_label")
    }
    return sensors + [
        (name, labelled.get(label, []), 1000, "°C") for label, name in _TEMPERATURES.items()
    ]


def _read_value(files: Sequence[Path], divisor: int) -> float | None:
    for file in files:
        with suppress(OSError, ValueError), file.open("rb", buffering=0) as reading:
            return int(reading.read(64)) / divisor
    return None
