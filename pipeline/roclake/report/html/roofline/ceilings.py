"""The ceilings of a GPU's roofline: the measured ones if there are any, or else its peaks."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from roclake.lake.tables.events import CEILINGS
from roclake.lake.tables.raw import AGENTS
from roclake.report.html.kernels import Kernel, Kernels
from roclake.report.html.values import Value

LEVELS = ("Memory", "L2", "L1", "LDS")
MATRIX_KINDS = tuple(f"Matrix{each}" for each in ("F64", "F32", "F16", "BF16", "F8", "F6F4"))
_PEAKS = {
    **{f"{level}BandwidthPeak": level for level in LEVELS},
    "VectorFlopRatePeak": "Vector",
    **{f"{kind}RatePeak": kind for kind in MATRIX_KINDS},
}
_MAX_SIMILAR_RATIO = 1.1


@dataclass(frozen=True)
class Roof:
    ceilings: dict[str, Value]
    is_measured: bool
    source: str
    """A sentence that says where the ceilings come from."""

    @property
    def bandwidths(self) -> dict[str, Value]:
        return {name: value for name, value in self.ceilings.items() if value.unit == "GB/s"}

    @property
    def compute_rates(self) -> dict[str, Value]:
        return {name: value for name, value in self.ceilings.items() if value.unit != "GB/s"}

    @property
    def is_complete(self) -> bool:
        return bool(self.bandwidths and self.compute_rates)


def roof_of(kernels: Kernels, on_gpu: Sequence[Kernel]) -> Roof:
    """Return the roof of the one GPU that ran these kernels."""
    gpu_id = kernels.run.read(AGENTS).filter(agent=on_gpu[0].agent)["gpu_id"].first()
    measured = _measured(kernels.run.read(CEILINGS), gpu_id)
    if measured.is_complete:
        return measured
    values, peaks = kernels.values(on_gpu, _PEAKS), {}
    for metric, name in _PEAKS.items():
        if known := [v for (_, each), v in values.items() if each == metric and v.number > 0]:
            peaks[name] = max(known, key=lambda value: value.number)
    source = "The ceilings are theoretical peaks: the recording has no measured ones."
    return Roof(peaks, False, source)


def _measured(rows: pl.DataFrame, gpu_id: object) -> Roof:
    rows = rows.filter(pl.col("ceiling").is_in([*LEVELS, "MALL"]) | (pl.col("unit") == "GFLOP/s"))
    # A node number is never 0, because the CPUs come first.
    is_own = pl.col("device") == 0 if gpu_id == 0 else pl.col("gpu_id") == pl.lit(gpu_id, pl.Int64)
    if (own := rows.filter(is_own)).height:
        rows = own
    value = pl.col("value")
    is_similar = value.max() <= _MAX_SIMILAR_RATIO * value.min()
    rates = rows.group_by("ceiling", "unit", maintain_order=True).agg(
        pl.when(is_similar).then(value.median()).otherwise(value.max())
    )
    devices = rows["device"].unique()
    source = (
        f"The ceilings were measured on this GPU, device {devices[0]} in roofline.csv."
        if devices.len() == 1
        else f"The ceilings are measured. The recording does not say which of the {devices.len()} "
        "devices in roofline.csv ran the kernels, so each ceiling is their median, or their "
        "highest where they differ by over 10%."
    )
    return Roof({name: Value(rate, unit) for name, unit, rate in rates.iter_rows()}, True, source)


def ceiling_label(name: str) -> str:
    if name == "MALL":
        return "Infinity Cache"
    return name.replace("Matrix", "Matrix ").replace("Vector", "Vector ").strip()
