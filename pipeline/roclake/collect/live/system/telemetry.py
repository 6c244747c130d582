"""Samples the GPUs' sensors into a live run."""

import threading
from pathlib import Path
from typing import Any, Self

from roclake.collect.live.flusher import PeriodicFlusher
from roclake.collect.live.hip.clock import boot_ns
from roclake.collect.live.live_run import LiveRun
from roclake.collect.live.system import kfd
from roclake.collect.live.system.sensors import Sensors
from roclake.lake.sensors import with_codes_as_text
from roclake.lake.tables.agent_rows import agent_key
from roclake.lake.tables.events import TELEMETRY

_BATCH_ROWS = 50_000


class TelemetrySampler:
    """Reads on one thread and writes on another, so that a slow disk does not delay readings."""

    def __init__(
        self,
        live: LiveRun,
        pass_index: int,
        sysfs: Path,
        interval: float,
        window: range | None = None,
    ) -> None:
        """`window` holds the times, in nanoseconds since boot, at which readings are wanted."""
        gpus = {agent_key(gpu): gpu for gpu in kfd.visible_gpus(live.manifest.agents.values())}
        # When ranks share a GPU, the first to claim it samples it.
        claimed = {
            key: gpu
            for key, gpu in gpus.items()
            if live.claim(f"sensors-{key.replace('/', '-')}-pass-{pass_index}")
        }
        self._live, self._pass_index, self._sensors = live, pass_index, Sensors(sysfs, claimed)
        self._window = window
        self._rows: list[dict[str, Any]] = []
        self._lock = threading.Lock()
        self._reader = PeriodicFlusher(self._read, interval)
        self._writer = PeriodicFlusher(self._write)

    @property
    def failure(self) -> Exception | None:
        return self._reader.failure or self._writer.failure

    def __enter__(self) -> Self:
        self._read()
        self._writer.__enter__()
        self._reader.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._reader.__exit__()
        self._writer.__exit__()

    def _read(self) -> None:
        if self._writer.failure is None and (self._window is None or boot_ns() in self._window):
            readings = self._sensors.read()
            with self._lock:
                self._rows += readings
                if len(self._rows) >= _BATCH_ROWS:
                    self._writer.wake()

    def _write(self) -> None:
        with self._lock:
            rows, self._rows = self._rows, []
        if rows:
            readings = TELEMETRY.from_rows(rows).with_columns(pass_index=self._pass_index)
            self._live.append(TELEMETRY, [with_codes_as_text(readings)])
