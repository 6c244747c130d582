"""The panel of theoretical and achieved occupancy, with what limits each."""

from collections.abc import Iterator

from roclake.report.kernel.values import Values
from roclake.report.kernel.view import Block, Measurement, Panel, Row, Table, Text

OCCUPANCY = "occupancy"
_LIMITS = {
    "OccupancyAllowedByVGPRs": "vector registers",
    "OccupancyAllowedBySGPRs": "scalar registers",
    "OccupancyAllowedByLDS": "LDS",
    "OccupancyAllowedByWorkgroup": "workgroup size",
}
_GRID = "OccupancyAllowedByGrid"
_LAUNCH_STALLS = {
    "LaunchStallWaveSlotsPercent": "wave slots",
    "LaunchStallVGPRsPercent": "vector registers",
    "LaunchStallSGPRsPercent": "scalar registers",
    "LaunchStallLDSPercent": "LDS",
    "LaunchStallBarriersPercent": "barriers",
    "LaunchStallScratchPercent": "scratch memory",
}
_NEAR_LIMIT_SHARE = 0.75
_NOTABLE_STALL_PERCENT = 5


def occupancy(values: Values, is_brief: bool) -> Iterator[Panel]:
    rows: list[Row] = []
    if theoretical := values.get("TheoreticalOccupancy"):
        rows.append(values.bar("Theoretical", theoretical, _theoretical(values, theoretical)))
    if achieved := values.get("OccupancyPercent"):
        rows.append(values.bar("Achieved", achieved, _achieved(values)))
    blocks: list[Block] = [Table(rows)] if rows else []
    labels = _LIMITS | {_GRID: "the grid"}
    if limits := values.each(labels):
        allowed = (f"{labels[each.metric]} {values.span(each, '%')}" for each in limits)
        blocks.append(Text(f"Each alone allows: {', '.join(allowed).replace('.0%', '%')}."))
    stalls = [r for r in values.each(_LAUNCH_STALLS) if _is_notable(values.number(r.metric))]
    if stalls:
        lacking = (f"{_LAUNCH_STALLS[each.metric]} ({values.words(each)})" for each in stalls)
        blocks.append(Text(f"New waves were held back for lack of {', '.join(lacking)}."))
    if blocks:
        yield Panel(OCCUPANCY, "Occupancy", blocks, [*limits, *stalls])


def _is_notable(percent: float | None) -> bool:
    return (percent or 0) >= _NOTABLE_STALL_PERCENT


def _causes(values: Values) -> str:
    """Name the tightest limits, or none if one is missing, as it may be after `analyze --only`."""
    limits = values.each(_LIMITS)
    if len(limits) < len(_LIMITS):
        return ""
    lowest = min(each.value or 0 for each in limits)
    return " and ".join(label for name, label in _LIMITS.items() if values.number(name) == lowest)


def _theoretical(values: Values, measurement: Measurement) -> str:
    percent, parts = measurement.value or 0, []
    if measurement.min != measurement.max:
        parts.append(f"{values.span(measurement, '%')} by launch")
    elif slots := values.number("WaveSlotsPerSIMD"):
        parts.append(f"{percent * slots / 100:.3g} of {slots:.0f} waves a SIMD")
    if percent < 100 and (cause := _causes(values)):
        parts.append(f"limited by {cause}")
    return ", ".join(parts)


def _achieved(values: Values) -> str:
    achieved, theoretical, grid = map(
        values.number, ("OccupancyPercent", "TheoreticalOccupancy", _GRID)
    )
    if achieved is None or theoretical is None or not (cause := _causes(values)):
        return ""
    ceiling = theoretical
    if grid is not None and grid < theoretical:
        ceiling, cause = grid, "the grid"
    if achieved >= _NEAR_LIMIT_SHARE * ceiling:
        return f"limited by {cause}" if ceiling < 100 else "near the most there can be"
    allowed = f"{values.text(ceiling, '%')} is the limit of {cause}; " * (ceiling < 100)
    return f"{allowed}the gap may be start-up, a tail, or short or uneven waves"
