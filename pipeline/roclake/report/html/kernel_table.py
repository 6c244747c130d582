"""The sortable kernel table. Its rows are embedded compressed, and page.js draws them."""

import base64
import json
import zlib
from collections.abc import Iterator, Sequence

from roclake.lake.tables.summaries import FINDINGS
from roclake.report.html.kernel_views import kernel_views
from roclake.report.html.kernels import Kernel, Kernels
from roclake.report.html.markup import Html, note, tag
from roclake.report.html.values import Value, number_text, qualifiers_of

_TIMES = {"total_ns": "Total", "mean_ns": "Mean", "percent": "Share"}
_HEADLINES = {
    "OccupancyPercent": "Occupancy",
    "VALUBusy": "VALU busy",
    "MfmaUtil": "Matrix busy",
    "L2CacheHit": "L2 hit",
    "MemoryBandwidth": "Memory",
}
_MAX_REQUESTED = 6
_MAX_NAME_BYTES = 1_500_000

_Cell = tuple[float | str, str, str] | None
"""A cell's sort key, text and qualifier symbols, or None if its value is missing."""


def kernel_table(kernels: Kernels) -> Iterator[Html]:
    listed = kernels.listed
    requested = kernels.status.filter("requested", "available")["metric"]
    wanted = {m: m for m in requested.unique(maintain_order=True)[:_MAX_REQUESTED]} | _HEADLINES
    values = kernels.values(listed, wanted)
    available = {metric for _, metric in values}
    metrics = {metric: heading for metric, heading in wanted.items() if metric in available}
    limiters = _limiters(kernels)

    def cells(kernel: Kernel) -> list[_Cell]:
        return [
            (kernel.number, str(kernel.number), ""),
            (kernel.label, kernel.label, ""),
            *[(kernel.agent, kernel.agent, "")] * kernels.several_agents,
            *[limiters.get(kernel.number)] * bool(limiters),
            _cell(Value(kernel.row["calls"], None)),
            *(_cell(kernel.time(column)) for column in _TIMES),
            *(_cell(values.get((kernel.number, metric))) for metric in metrics),
        ]

    text_headings = ["Kernel", *["GPU"] * kernels.several_agents, *["Limiter"] * bool(limiters)]
    headings = [
        tag("th.number", tag("button", "#")),
        *(tag("th", tag("button", text)) for text in text_headings),
        *(tag("th.number", tag("button", text)) for text in ("Calls", *_TIMES.values())),
        *(tag("th.number", tag("button", text, title=name)) for name, text in metrics.items()),
    ]
    names, name_count = _names(listed)
    yield note("Click a heading to sort, and a kernel to see it in depth, with all its metrics.")
    yield tag("input", id="filter", type="search", placeholder="Filter by name")
    yield tag("div.scroll", tag("table", tag("thead", tag("tr", *headings)), tag("tbody")))
    yield note(tag("span", id="count"), " ", tag("button", "Show more", id="more"))
    yield _embedded("rows", zlib.compress(json.dumps([cells(each) for each in listed]).encode()))
    yield _embedded("names", names)
    views = kernel_views(kernels.run, kernels.summary.with_row_index("number", 1))
    yield _embedded("views", views.compressed)
    if views.count < len(listed):
        yield note(
            f"Only the first {views.count:,} kernels are here in depth. For the Nth, run ",
            tag("code", f"roclake kernel N --run {kernels.run.id}"),
        )
    if name_count < kernels.summary.height:
        yield note(
            f"To keep this file small, it lists {len(listed):,} of {kernels.summary.height:,} "
            f"kernels and has the full names of the first {name_count:,}. For all of them, run ",
            tag("code", f"roclake export kernel_summary --run {kernels.run.id}"),
        )


def _cell(value: Value | None) -> _Cell:
    return (value.number, number_text(value.number, value.unit), value.symbols) if value else None


def _limiters(kernels: Kernels) -> dict[int, _Cell]:
    rows = kernels.scan(FINDINGS, kernels.listed).filter(rank=1).drop_nulls("limiter").collect()
    return {
        number: (limiter, limiter, Value(0, None, qualifiers_of(basis)).symbols)
        for number, limiter, basis in rows["kernel_number", "limiter", "basis"].iter_rows()
    }


def _names(kernels: Sequence[Kernel]) -> tuple[bytes, int]:
    """Return a compressed JSON list of as many full names as fit, and the number of names in it."""
    compressor = zlib.compressobj()
    compressed, count = bytearray(compressor.compress(b"[")), 0
    for kernel in kernels:
        if len(compressed) > _MAX_NAME_BYTES:
            break
        compressed += compressor.compress(("," * bool(count) + json.dumps(kernel.name)).encode())
        count += 1
    return bytes(compressed + compressor.compress(b"]") + compressor.flush()), count


def _embedded(name: str, data: bytes) -> Html:
    return tag("script", Html(base64.b64encode(data).decode()), id=name, type="text/plain")
