"""Lays out a roofline for each GPU, with a table of the ceiling that applies to each kernel."""

import json
from collections.abc import Iterator, Sequence

from roclake.report.html.kernels import Kernel, Kernels
from roclake.report.html.markup import Absent, Html, absent, note, table, tag
from roclake.report.html.roofline.ceilings import LEVELS, Roof, ceiling_label, roof_of
from roclake.report.html.roofline.figure import figure
from roclake.report.html.roofline.points import Point, has_long_l1_lines, points_of
from roclake.report.html.values import Value, joint_qualifiers, number_text
from roclake.text import counted, natural_order

_TOP = 20
_HEADINGS = ("Kernel", "Ceiling that applies", "Share of it", "Rate", "Most operations")


def roofline(kernels: Kernels) -> Iterator[Html]:
    top = kernels.listed[:_TOP]
    charts = {
        agent: list(_on_gpu(kernels, [kernel for kernel in top if kernel.agent == agent]))
        for agent in sorted({kernel.agent for kernel in top}, key=natural_order)
    }
    drawn = {agent: parts for agent, parts in charts.items() if not isinstance(parts[0], Absent)}
    if not drawn:
        yield from next(iter(charts.values()))
        return
    for agent, parts in (drawn | charts).items():
        if kernels.several_agents:
            yield tag("h3", kernels.colours.label(agent))
        yield from parts if agent in drawn else parts[:1]


def _on_gpu(kernels: Kernels, on_gpu: Sequence[Kernel]) -> Iterator[Html]:
    roof, agent = roof_of(kernels, on_gpu), on_gpu[0].agent
    rated = list(points_of(kernels, on_gpu, roof))
    points = [point for point in rated if point.rate.number > 0 and point.intensities]
    if not points:
        yield _why_no_points(kernels, rated, len(on_gpu))
        if roof.is_complete and (rated or roof.is_measured):
            yield from (note(roof.source), tag("div.roofline", figure(roof, (), None)))
        return
    if not roof.is_complete:
        yield kernels.why_missing("ceilings", ["VectorFlopRatePeak", "MemoryBandwidthPeak"])
        return
    yield note(*_caption(kernels, roof, rated, points, len(on_gpu)))
    colour = kernels.colours[agent] if kernels.colours.several else None
    rows = (_row(point, roof, points[0]) for point in points)
    parts = _level_choice(points), figure(roof, points, colour), table(_HEADINGS, rows, 2)
    yield tag("div.roofline", *parts)
    if "Memory" not in roof.bandwidths:
        yield kernels.why_missing("memory ceiling", ["MemoryBandwidthPeak"])
    elif not any("Memory" in point.intensities for point in points):
        yield kernels.why_missing("points for memory", ["MemoryBytes"])


def _why_no_points(kernels: Kernels, rated: Sequence[Point], count: int) -> Html:
    if not rated:
        return kernels.why_missing("points", ["FlopRate", "IntensityMemory"])
    if any(point.rate.number > 0 for point in rated):
        return kernels.why_missing("points", ["IntensityMemory"])
    which = "the longest kernels" if len(rated) == count else "the kernels with a known FLOP rate"
    if kinds := _uncounted(rated):
        unless = f"unless in {kinds}, which was not recorded"
        return absent(f"No points: {which} did no floating-point work, {unless}.")
    return absent(f"No points: {which} did no floating-point work.")


def _uncounted(points: Sequence[Point]) -> str:
    return ", ".join(
        dict.fromkeys(ceiling_label(kind) for each in points for kind in each.uncounted)
    )


def _caption(
    kernels: Kernels, roof: Roof, rated: Sequence[Point], points: Sequence[Point], count: int
) -> Iterator[str]:
    yield f"{roof.source} Choose a kernel in the table, and its ceilings are drawn bold. "
    if len(kernels.listed) > _TOP:
        yield f"Only the run's {_TOP} longest kernels are considered. "
    if idle := sum(point.rate.number == 0 for point in rated):
        yield f"{counted(idle, 'kernel')} did no floating-point work. "
    if unknown := count - idle - len(points):
        yield f"The FLOP rate or the traffic of {counted(unknown, 'kernel')} is unknown. "
    if kinds := _uncounted(rated):
        yield f"The rates leave out {kinds} operations, which were not recorded. "
    if roof.is_measured and has_long_l1_lines(kernels, points[0].kernel.agent):
        yield "L1 points count 64 bytes an access, as the benchmark does, and not a whole line. "
    yield "A hollow point is inexact or out of range."


def _level_choice(points: Sequence[Point]) -> Html:
    levels = [level for level in LEVELS if any(level in point.intensities for point in points)]
    name = f"level-{points[0].kernel.number}"
    choices = (tag("label", _radio(name, level, level == levels[0]), level) for level in levels)
    title = "Intensity by the bytes of"
    return tag(
        "div.levels", tag("span.quiet", title), *choices, role="radiogroup", **{"aria-label": title}
    )


def _row(point: Point, roof: Roof, first: Point) -> list[str]:
    kernel, limits, compute_ceiling = point.kernel, point.limits(roof), point.compute_ceiling(roof)
    lowest = min(limits, key=limits.__getitem__, default=None)
    level = "Memory" if lowest == "MALL" else lowest if lowest in LEVELS else ""
    data = {"data-ceilings": json.dumps([compute_ceiling, lowest]), "data-level": level}
    choice = _radio(f"kernel-{first.kernel.number}", str(kernel.number), point is first, **data)
    name = tag("span.kernel", kernel.label, title=kernel.name or "")
    ceiling, share = "No ceiling for its operations", number_text(None)
    # Without its compute ceiling, the lowest of the others may not be the kernel's limit.
    if lowest and compute_ceiling:
        ceiling = f"{ceiling_label(lowest)}: {roof.ceilings[lowest].text}"
        qualifiers = joint_qualifiers(point.rate, point.intensities.get(level, point.rate))
        share = Value(100 * point.rate.number / limits[lowest], "%", qualifiers).html
    return [
        tag("label", choice, tag("span.kernel-number", str(kernel.number)), name),
        ceiling,
        share,
        point.rate.html,
        ceiling_label(point.kind) if point.kind else number_text(None),
    ]


def _radio(name: str, value: str, is_checked: bool, **attributes: str) -> Html:
    attributes |= {"checked": ""} if is_checked else {}
    return tag("input", type="radio", name=name, value=value, autocomplete="off", **attributes)
