"""The panels that show how near each unit came to its peak, and how well it was used."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from roclake.report.kernel.values import Values
from roclake.report.kernel.view import Cell, Measurement, Panel, Row, Table

SPEED_OF_LIGHT = "speed_of_light"
_MATRIX_RATES = "Matrix*RatePercent"
_PEAK_LABELS = {
    "MemoryBandwidthPercent": "Memory bandwidth",
    "MemoryArbiterBusyPercent": "Memory arbiter busy",
    "L2BandwidthPercent": "L2 bandwidth",
    "L2BusyPercent": "L2 busy",
    "GL1BusyPercent": "GL1 busy",
    "L1BandwidthPercent": "L1 bandwidth",
    "L0BandwidthPercent": "L0 bandwidth",
    "L0BusyPercent": "L0 busy",
    "AddressBusyPercent": "Address unit busy",
    "LDSBandwidthPercent": "LDS bandwidth",
    "LDSBusyPercent": "LDS busy",
    "VALUBusy": "Vector ALU busy",
    "VectorIssuePercent": "Vector issue",
    "VectorFlopRatePercent": "Vector FLOPs",
    "MfmaUtil": "Matrix unit busy",
    _MATRIX_RATES: "",
    "SALUBusy": "Scalar ALU busy",
    "ActiveCUsPercent": "Active CUs",
}
_CONTRADICTED = "too few for the achieved occupancy, so their passes must differ"
_TOLERANCE = 1.2
EFFICIENCY = "efficiency"
_RATIOS = {
    "L0HitPercent": "L0 hits",
    "GL1HitPercent": "GL1 hits",
    "L1CacheHit": "L1 hits",
    "L2CacheHit": "L2 hits",
    "CoalescingPercent": "Coalescing of L1 lookups",
    "VALUUtilization": "Active lanes",
    "LDSConflictPercent": "LDS cycles lost to conflicts",
    "LDSUnalignedPercent": "LDS cycles lost to misalignment",
    "WaveWaitPercent": "Waves waiting for a result",
}


def efficiency(values: Values, is_brief: bool) -> Iterator[Panel]:
    if rows := [values.bar(_RATIOS[each.metric], each) for each in values.each(_RATIOS)]:
        yield Panel(EFFICIENCY, "Efficiency", [Table(rows)])


def speed_of_light(values: Values, is_brief: bool) -> Iterator[Panel]:
    labels = dict(_labels(values))
    if not is_brief:  # Add every other metric of the catalogue that has a peak.
        peaks = (name.removesuffix("Peak") for name in values.known if name.endswith("Peak"))
        used = (name for name in sorted(peaks) if values.number(name))
        labels |= {f"{name}Percent": name for name in used if f"{name}Percent" not in labels}
    rows: list[Row] = []
    in_words: list[Measurement] = []
    if (rate := values.get("MemoryBandwidth")) and not values.get("MemoryBandwidthPercent"):
        remark = f"{values.words(rate)}; this GPU's peak is unknown"
        if rated := values.get("RatedMemoryBandwidth"):
            remark += f", but at most {values.words(rated)} without a cache's help"
        rows.append(Row(_PEAK_LABELS["MemoryBandwidthPercent"], [Cell("-")], remark))
        in_words.append(rate)
    for share in values.each(labels):
        stem = share.metric.removesuffix("Percent")
        pair = values.each([stem, f"{stem}Peak"]) if f"{stem}Peak" in values.known else []
        remark = _CONTRADICTED if _is_contradicted(values, share) else _of_peak(values, pair)
        rows.append(values.bar(labels[share.metric], share, remark))
        in_words += pair
    if rows:
        yield Panel(SPEED_OF_LIGHT, "Speed of light: share of each peak", [Table(rows)], in_words)


def _is_contradicted(values: Values, share: Measurement) -> bool:
    """Return whether occupancy exceeds the share of active CUs, which one pass cannot give."""
    occupancy = values.number("OccupancyPercent") or 0
    return share.metric == "ActiveCUsPercent" and occupancy > _TOLERANCE * (share.value or 0)


def _labels(values: Values) -> Iterator[tuple[str, str]]:
    for name, label in _PEAK_LABELS.items():
        if name != _MATRIX_RATES:
            yield name, label
            continue
        for rate in sorted(each for each in values.known if fnmatchcase(each, name)):
            if values.known[rate].value:  # A precision that is not used would only add a zero.
                yield rate, f"Matrix {rate.removeprefix('Matrix').removesuffix('RatePercent')}"


def _of_peak(values: Values, pair: list[Measurement]) -> str:
    if len(pair) < 2:
        return ""
    achieved, peak = map(values.words, pair)
    return f"{achieved.removesuffix(' ' + peak.partition(' ')[2])} of {peak}"
