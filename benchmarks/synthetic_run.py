"""A synthetic MI300X run of any size, written straight into a lake in the product's layout."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from roclake.agents import Agent, AgentType
from roclake.lake.commit.runs import write_run
from roclake.lake.storage.store import Store
from roclake.lake.tables import raw
from roclake.lake.tables.agent_rows import agents_frame

Counters = Mapping[str, float]
"""Each counter's usual value for one instance in a dispatch of 50 µs."""

_EXTENTS = {
    "GRBM": {"xcc": 8, "instance": 1},
    "SQ": {"xcc": 8, "instance": 1, "shader_engine": 4},
    "TCC": {"xcc": 8, "instance": 16},
    "TCP": {"xcc": 8, "instance": 11, "shader_engine": 4},
}
_MI300X = Agent(
    type=AgentType.GPU,
    arch="gfx942",
    name="Synthetic MI300X",
    recorded={
        **{"num_xcc": 8, "cu_count": 304, "simd_count": 1216, "simd_per_cu": 4},
        **{"array_count": 32, "num_shader_banks": 32, "simd_arrays_per_engine": 1},
        **{"wave_front_size": 64, "max_waves_per_cu": 32, "max_engine_clk_fcompute": 2100},
        **{"mem_clk_max": 1300, "mem_bus_width": 8192},
    },
)
_ROWS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class SyntheticRun:
    passes: Sequence[Counters]
    dispatches: int
    kernels: int = 50
    per_instance: bool = True
    """Else each counter is its total, as in a CSV."""
    seed: int = 8

    def write(self, lake: Path, run_id: str = "synthetic") -> None:
        """Each kernel does its own amount of work; each dispatch and instance varies around it."""
        random = np.random.default_rng(self.seed)
        kernel = random.permutation(np.arange(self.dispatches) % self.kernels)
        work = 2 ** random.uniform(-1.5, 1.5, self.kernels)[kernel]
        passes = range(len(self.passes))
        counters = raw.COUNTERS.from_rows(self._counters())
        frames = {
            raw.AGENTS: agents_frame({"gpu0": _MI300X}),
            raw.PASSES: raw.PASSES.from_rows(
                {"pass_index": n, "name": f"pmc_{n + 1}", "merged": False} for n in passes
            ),
            raw.DISPATCHES: pl.concat(_launches(n, kernel, work, random) for n in passes),
            raw.COUNTERS: counters,
        }
        row = {
            "complete": True,
            "source_format": "synthetic",
            "content_hash": hashlib.sha256(repr(self).encode()).hexdigest(),
            "command": "synthetic-app",
            "arch": "gfx942",
            "passes": len(self.passes),
            "processes": 1,
            "dispatches": self.dispatches,
            "samples": counters["samples"].sum(),
        }
        write_run(Store(lake), run_id, frames, self._samples(kernel, work, random), row)

    def _extents(self, counter: str) -> dict[str, int]:
        return _EXTENTS[counter.partition("_")[0]] if self.per_instance else {}

    def _counters(self) -> Iterator[dict[str, object]]:
        for index, counters in enumerate(self.passes):
            for name in sorted(counters):
                extents = self._extents(name)
                count = math.prod(extents.values())
                yield {
                    "counter": name,
                    "agent": "gpu0",
                    "pass_index": index,
                    "kind": "instances" if extents else "total",
                    "extents": [{"dimension": d, "extent": n} for d, n in extents.items()] or None,
                    "has_coordinates": bool(extents),
                    "values_per_dispatch": count,
                    "dispatches": self.dispatches,
                    "samples": count * self.dispatches,
                    "dead": False,
                }

    def _samples(
        self, kernel: np.ndarray, work: np.ndarray, random: np.random.Generator
    ) -> Iterator[pl.DataFrame]:
        for index, counters in enumerate(self.passes):
            for name, level in sorted(counters.items()):
                extents = self._extents(name)
                count = math.prod(extents.values())
                instances = math.prod(_EXTENTS[name.partition("_")[0]].values()) / count
                # Cycles follow the duration. Other events are more common in some kernels.
                liking = random.uniform(1 if name.startswith("GRBM") else 0.3, 1, self.kernels)
                usual = level * instances * work * liking[kernel]
                usual *= random.normal(1, 0.02, self.dispatches)
                if name == "SQ_WAVES":  # A count that does not fit the grid would be left out.
                    usual = _grid_size(work) / 64 / count
                places = np.indices(tuple(extents.values()), np.int16).reshape(len(extents), count)
                for start in range(0, self.dispatches, _ROWS_AT_ONCE // count):
                    own = usual[start : start + _ROWS_AT_ONCE // count]
                    noise = random.normal(1, 0.03, (len(own), count))
                    columns = {
                        "dispatch": np.repeat(np.arange(start, start + len(own)), count),
                        "position": np.tile(np.arange(count, dtype=np.int32), len(own)),
                        **{d: np.tile(at, len(own)) for d, at in zip(extents, places, strict=True)},
                        "value": np.rint(own[:, None] * noise).ravel(),
                    }
                    yield pl.DataFrame(columns).with_columns(
                        pass_index=pl.lit(index, pl.Int32), counter=pl.lit(name, pl.Enum([name]))
                    )


def _grid_size(work: np.ndarray) -> np.ndarray:
    return 256 * (4096 * work).astype(np.int64)


def _launches(
    pass_index: int, kernel: np.ndarray, work: np.ndarray, random: np.random.Generator
) -> pl.DataFrame:
    duration = (50_000 * work * random.normal(1, 0.03, len(work))).astype(np.int64)
    end = 10**14 + np.cumsum(duration + random.integers(5_000, 30_000, len(work)))
    columns = {"kernel": kernel, "start_ns": end - duration, "end_ns": end, "duration_ns": duration}
    return (
        pl.DataFrame(columns | {"grid_size": _grid_size(work)})
        .with_columns(
            dispatch=pl.int_range(pl.len()),
            dispatch_id=pl.int_range(pl.len()) + 1,
            pass_index=pass_index,
            kernel_name=pl.format("void stage_{}<double>(double*, double*, int, int)", "kernel"),
            agent=pl.lit("gpu0"),
            timing=pl.lit("measured"),
            process=0,
            workgroup_size=256,
        )
        .drop("kernel")
    )
