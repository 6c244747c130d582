"""The sortable table. Its rows travel compressed, and the page draws a screenful at a time."""

import base64
import json
import zlib
from collections.abc import Iterator, Sequence

from roclake.lake.tables.summaries import FINDINGS
from roclake.report.html.kernels import Kernel, Kernels, no_kernels
from roclake.report.html.markup import Html, note, tag
from roclake.report.html.values import Value, doubts_of, shown

_TIMES = {"total_ns": "Total", "mean_ns": "Mean", "percent": "Share"}
_HEADLINES = {
    "OccupancyPercent": "Occupancy",
    "VALUBusy": "VALU busy",
    "MfmaUtil": "Matrix busy",
    "L2CacheHit": "L2 hit",
    "MemoryBandwidth": "Memory",
}
_MOST_REQUESTED = 6
_ROOM_FOR_NAMES = 1_500_000

_Cell = tuple[float | str, str, str] | None
"""What it sorts by, its text and its marks."""


def kernel_table(kernels: Kernels) -> Iterator[Html]:
    listed = kernels.listed
    if not listed:
        yield no_kernels()
        return
    requested = kernels.status.filter("requested", "available")["metric"]
    wanted = {m: m for m in requested.unique(maintain_order=True)[:_MOST_REQUESTED]} | _HEADLINES
    values = kernels.values(listed, wanted)
    answered = {metric for _, metric in values}
    metrics = {metric: heading for metric, heading in wanted.items() if metric in answered}
    limiters = _limiters(kernels)

    def cells(kernel: Kernel) -> list[_Cell]:
        return [
            (kernel.place, str(kernel.place), ""),
            (kernel.label, kernel.label, ""),
            *[(kernel.agent, kernel.agent, "")] * kernels.several_agents,
            *[limiters.get(kernel.place)] * bool(limiters),
            _cell(Value(kernel.row["calls"], None)),
            *(_cell(kernel.time(column)) for column in _TIMES),
            *(_cell(values.get((kernel.place, metric))) for metric in metrics),
        ]

    words = ["Kernel", *["GPU"] * kernels.several_agents, *["Limiter"] * bool(limiters)]
    headings = [
        tag("th.number", tag("button", "#")),
        *(tag("th", tag("button", word)) for word in words),
        *(tag("th.number", tag("button", word)) for word in ("Calls", *_TIMES.values())),
        *(tag("th.number", tag("button", word, title=name)) for name, word in metrics.items()),
    ]
    names, named = _names(listed)
    yield note("Click a heading to sort, and a kernel for its full name.")
    yield tag("input", id="filter", type="search", placeholder="Filter by name")
    yield tag("div.scroll", tag("table", tag("thead", tag("tr", *headings)), tag("tbody")))
    yield note(tag("span", id="count"), " ", tag("button", "Show more", id="more"))
    yield _packed("rows", zlib.compress(json.dumps([cells(each) for each in listed]).encode()))
    yield _packed("names", names)
    if named < kernels.summary.height:
        yield note(
            f"To keep this file small, it lists {len(listed):,} of {kernels.summary.height:,} "
            f"kernels and has the full names of the first {named:,}. For all of them, run ",
            tag("code", f"roclake export kernel_summary --run {kernels.run.id}"),
        )


def _cell(value: Value | None) -> _Cell:
    return (value.number, shown(value.number, value.unit), value.symbols) if value else None


def _limiters(kernels: Kernels) -> dict[int, _Cell]:
    first = kernels.run.scan(FINDINGS).filter(rank=1).drop_nulls("limiter")
    rows = first.join(kernels.keys(kernels.listed), on=["kernel_name", "agent"])
    return {
        place: (limiter, limiter, Value(0, None, doubts_of(basis)).symbols)
        for place, limiter, basis in rows.select("place", "limiter", "basis").collect().iter_rows()
    }


def _names(kernels: Sequence[Kernel]) -> tuple[bytes, int]:
    """A JSON list of as many full names as there is room for, and how many that is."""
    packer = zlib.compressobj()
    packed, count = bytearray(packer.compress(b"[")), 0
    for kernel in kernels:
        if len(packed) > _ROOM_FOR_NAMES:
            break
        packed += packer.compress(("," * bool(count) + json.dumps(kernel.name)).encode())
        count += 1
    return bytes(packed + packer.compress(b"]") + packer.flush()), count


def _packed(name: str, data: bytes) -> Html:
    return tag("script", Html(base64.b64encode(data).decode()), id=name, type="text/plain")
