"""The section that shows how close the longest kernels come to each of the GPU's peak rates."""

from collections.abc import Iterator

from roclake.report.html.kernels import Kernels
from roclake.report.html.markup import Html, bar, note, tag
from roclake.report.html.values import Value, number_text

_TOP = 9
_MATRIX = {
    f"Matrix{precision}RatePercent": f"Matrix {precision}"
    for precision in ("F64", "F32", "F16", "BF16", "F8", "I8")
}
_PERCENTAGES = {
    "MemoryBandwidthPercent": "Memory bandwidth",
    "L2BandwidthPercent": "L2 bandwidth",
    "L1BandwidthPercent": "L1 bandwidth",
    "LDSBandwidthPercent": "LDS bandwidth",
    "VectorFlopRatePercent": "Vector FLOP/s",
    **_MATRIX,
    "VALUBusy": "VALU busy",
    "MfmaUtil": "Matrix busy",
    "OccupancyPercent": "Occupancy",
}


def peaks(kernels: Kernels) -> Iterator[Html]:
    top = kernels.listed[:_TOP]
    values = kernels.values(top, _PERCENTAGES)
    # A precision that no kernel uses would only add rows of zeros.
    present = {name for (_, name), value in values.items() if value.number or name not in _MATRIX}
    if not present:
        yield kernels.why_missing("percentages of peak", ["MemoryBandwidthPercent", "VALUBusy"])
        return
    names = [name for name in _PERCENTAGES if name in present]
    cards = []
    for kernel in top:
        rows = (_row(name, values.get((kernel.number, name))) for name in names)
        style = kernels.colours.style(kernel.agent)
        cards.append(tag("div.card", tag("h3", kernels.heading(kernel)), *rows, style=style))
    yield note("100% is the GPU's theoretical peak. A hatched bar shows an inexact value.")
    yield tag("div.cards", *cards)
    missing = [name for name in _PERCENTAGES if name not in present and name not in _MATRIX]
    for alike in kernels.by_cause(missing):
        yield kernels.why_missing(", ".join(_PERCENTAGES[name] for name in alike), alike)


def _row(metric: str, value: Value | None) -> Html:
    drawn = bar(None, number_text(None))
    if value:
        kind = "out-of-range" if "out_of_range" in value.qualifiers else "inexact"
        drawn = bar(value.number, value.html, kind if value.qualifiers else "")
    return tag("div.share", tag("span", _PERCENTAGES[metric], title=metric), drawn)
