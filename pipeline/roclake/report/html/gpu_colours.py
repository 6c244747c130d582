"""Gives each GPU of a run the one colour that it has in every chart."""

import polars as pl

from roclake.analyze.checks.telemetry import GPU
from roclake.lake.reading import Run
from roclake.lake.tables.analysed import KERNEL_SUMMARY
from roclake.lake.tables.events import TELEMETRY
from roclake.lake.tables.summaries import AGENT_SUMMARY
from roclake.report.html.markup import Html, tag
from roclake.text import natural_order

# These stand out on both the light and the dark background.
_PALETTE = ("#3b82f6", "#d97706", "#0d9488", "#a855f7", "#ef4444", "#7c8aa0", "#65a30d", "#ec4899")
_GOLDEN_ANGLE = 137.5


class GpuColours:
    def __init__(self, run: Run) -> None:
        named = [run.scan(table).select("agent") for table in (KERNEL_SUMMARY, AGENT_SUMMARY)]
        sensed = run.scan(TELEMETRY).select(agent=GPU)
        gpus = pl.concat([*named, sensed]).unique().drop_nulls().collect(engine="streaming")
        ordered: list[str] = sorted(gpus["agent"], key=natural_order)
        self._colours = {gpu: _colour(place) for place, gpu in enumerate(ordered)}
        self.several = len(self._colours) > 1

    def __getitem__(self, gpu: str) -> str:
        return self._colours[gpu]

    def style(self, gpu: str | None) -> str:
        """Return the CSS that gives the GPU's colour to the bars inside an element."""
        return f"--gpu:{self[gpu]}" if self.several and gpu in self._colours else ""

    def label(self, gpu: str) -> Html:
        return tag("span.gpu", gpu, style=self.style(gpu))


def _colour(place: int) -> str:
    if place < len(_PALETTE):
        return _PALETTE[place]
    return f"hsl({place * _GOLDEN_ANGLE % 360:.0f},60%,{42 + 16 * (place % 2)}%)"
