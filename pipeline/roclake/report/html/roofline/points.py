"""Places kernels on a roofline, and finds the ceiling that applies to each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from roclake.lake.tables.raw import AGENTS
from roclake.report.html.kernels import Kernel, Kernels
from roclake.report.html.roofline.ceilings import LEVELS, MATRIX_KINDS, Roof
from roclake.report.html.values import Value, joint_qualifiers

_KINDS = ("VectorF64", "VectorF32", "VectorF16", *MATRIX_KINDS)
_METRICS = (
    "FlopRate",
    *(kind + what for kind in _KINDS for what in ("Flops", "Rate")),
    *(name for level in LEVELS for name in (f"Intensity{level}", f"{level}Bytes")),
)
# On these GPUs `L1Bytes` counts a line of 128 bytes for an access that moves at most 64.
_LONG_L1_LINES = ("gfx94", "gfx950")


@dataclass(frozen=True)
class Point:
    kernel: Kernel
    rate: Value
    intensities: dict[str, Value]
    """The arithmetic intensity at each memory level."""
    kind: str | None
    """The unit and precision of most of the kernel's operations, if that is known."""
    uncounted: tuple[str, ...]
    """The kinds of operation that were not recorded, and that the rate therefore leaves out."""

    def compute_ceiling(self, roof: Roof) -> str | None:
        """Return the compute ceiling for the kernel's operations, if the roof has it."""
        if self.kind is None:
            return max(roof.compute_rates, key=lambda name: roof.compute_rates[name].number)
        # Without a ceiling for the precision, use that of the unit: "Vector" or "Matrix".
        names = (self.kind, self.kind[:6], *["MatrixF4"] * (self.kind == "MatrixF6F4"))
        return next((name for name in names if name in roof.compute_rates), None)

    def limits(self, roof: Roof) -> dict[str, float]:
        """Return the highest FLOP rate that each ceiling allows the kernel."""
        limits = {
            level: intensity.number * roof.bandwidths[level].number
            for level, intensity in self.intensities.items()
            if level in roof.bandwidths
        }
        # Traffic that leaves L2 can beat the memory's rate only by hitting the Infinity Cache.
        if "MALL" in roof.bandwidths and limits.get("Memory", self.rate.number) < self.rate.number:
            del limits["Memory"]
            limits["MALL"] = self.intensities["Memory"].number * roof.bandwidths["MALL"].number
        if compute_ceiling := self.compute_ceiling(roof):
            limits[compute_ceiling] = roof.compute_rates[compute_ceiling].number
        return limits


def has_long_l1_lines(kernels: Kernels, agent: str) -> bool:
    archs = kernels.run.read(AGENTS).filter(agent=agent)["arch"].drop_nulls()
    return any(arch.startswith(_LONG_L1_LINES) for arch in archs)


def points_of(kernels: Kernels, on_gpu: Sequence[Kernel], roof: Roof) -> Iterator[Point]:
    """Yield a point for each kernel whose FLOP rate is known, even if that is 0."""
    values = kernels.values(on_gpu, _METRICS)
    defined = set(kernels.status.filter(agent=on_gpu[0].agent)["metric"])
    halves_l1_bytes = roof.is_measured and has_long_l1_lines(kernels, on_gpu[0].agent)
    for kernel in on_gpu:
        own = {metric: value for (n, metric), value in values.items() if n == kernel.number}
        rates = {kind: own[f"{kind}Rate"] for kind in _KINDS if f"{kind}Rate" in own}
        uncounted: tuple[str, ...] = ()
        if "FlopRate" not in own:
            if not rates:
                continue
            uncounted = tuple(k for k in _KINDS if k not in rates and f"{k}Rate" in defined)
            own |= _from_recorded_kinds(own, rates)
        found = {
            level: x for level in LEVELS if (x := own.get(f"Intensity{level}")) and x.number > 0
        }
        if halves_l1_bytes and "L1" in found:
            found["L1"] = replace(found["L1"], number=2 * found["L1"].number)
        used = [kind for kind in rates if rates[kind].number > 0]
        kind = max(used, key=lambda each: rates[each].number, default=None)
        yield Point(kernel, own["FlopRate"], found, kind, uncounted)


def _from_recorded_kinds(own: Mapping[str, Value], rates: Mapping[str, Value]) -> dict[str, Value]:
    """Sum the recorded precisions, because the FLOP totals are missing if even one of them is."""
    counts = [own[f"{kind}Flops"] for kind in rates if f"{kind}Flops" in own]
    rate = sum(each.number for each in rates.values())
    totals = {"FlopRate": Value(rate, "GFLOP/s", joint_qualifiers(*rates.values()))}
    for level in LEVELS:
        if (moved := own.get(f"{level}Bytes")) and moved.number > 0:
            intensity = sum(each.number for each in counts) / moved.number
            totals[f"Intensity{level}"] = Value(
                intensity, "FLOP/B", joint_qualifiers(moved, *counts)
            )
    return totals
