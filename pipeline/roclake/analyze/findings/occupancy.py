"""Name what keeps a kernel's occupancy low."""

from typing import NamedTuple

from roclake.analyze.findings.readings import Readings

# A cap above this share of the wave slots leaves enough waves to hide latency.
_LOW_CAP = 50


class Cap(NamedTuple):
    cause: str
    metric: str
    fact: str
    next_step: str


_CAPS = (
    Cap(
        "the grid",
        "OccupancyAllowedByGrid",
        "grid_size",
        "The grid is too small for this GPU. Split the work more finely, or batch launches.",
    ),
    Cap(
        "the vector registers",
        "OccupancyAllowedByVGPRs",
        "total_vgprs",
        "Use fewer vector registers, with smaller tiles, less unrolling or __launch_bounds__.",
    ),
    Cap(
        "the scalar registers",
        "OccupancyAllowedBySGPRs",
        "sgprs",
        "Use fewer scalar registers, with fewer kernel arguments and less unrolling.",
    ),
    Cap(
        "the LDS",
        "OccupancyAllowedByLDS",
        "lds_bytes",
        "Allocate less LDS for each workgroup, or let more waves share it.",
    ),
    Cap(
        "the workgroup size",
        "OccupancyAllowedByWorkgroup",
        "workgroup_size",
        "Choose a workgroup size that fills the wave slots, such as 256.",
    ),
)
METRICS = tuple(name for cap in _CAPS for name in (cap.metric, cap.fact))
UNCAPPED_STEP = "Waves end faster than they start, or a few run long. Give each more, even work."


def lowest_caps(readings: Readings) -> list[Cap]:
    """Return the caps that allow the fewest waves, if those are few."""
    caps = [cap for cap in _CAPS if cap.metric in readings and readings[cap.metric] <= _LOW_CAP]
    lowest = min((readings[cap.metric] for cap in caps), default=None)
    return [cap for cap in caps if readings[cap.metric] == lowest]


def knows_every_cap(readings: Readings) -> bool:
    # The scalar registers alone never cap the occupancy at a half.
    return all(cap.metric in readings for cap in _CAPS if cap.fact != "sgprs")


def caps_text(caps: list[Cap], readings: Readings) -> str:
    causes = (
        cap.cause + (f" ({readings.text(cap.fact)})" if cap.fact in readings else "")
        for cap in caps
    )
    return f"occupancy is capped at {readings.amount(caps[0].metric)} by {' and '.join(causes)}"
