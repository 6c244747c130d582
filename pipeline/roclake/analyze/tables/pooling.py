"""Chooses the launches that a kernel's value of a metric is taken over.

Where a kernel's grids differ between passes, a launch that matches in all of them has one key, and
one that does not has a key for each pass. A mean over all keys would give the latter more weight.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.launches import is_counted, place_in, timing_order
from roclake.metrics.compiler.plan import MetricPlan
from roclake.metrics.language import nodes

_KERNEL = ("kernel_name", "agent")


class Pooling:
    def __init__(self, compiled: Compiled) -> None:
        self._rows = _of_differing_kernels(compiled)
        self.is_selective = not self._rows.is_empty()
        """This is false if each kernel has a pass with all of its launches, as is usual."""
        self._order = timing_order(compiled.metadata, compiled.order) if self.is_selective else []

    def launches(self, plan: MetricPlan, dispatches: pl.DataFrame) -> pl.DataFrame:
        """Return the rows of `dispatches` that count towards the metric's kernel values."""
        own = _own_passes(plan)
        if not self.is_selective or own is None:
            return dispatches
        place = place_in(list(dict.fromkeys([*own, *self._order])))
        kept = self._rows.with_columns(place=place).filter(is_counted(*_KERNEL))
        repeated = self._rows.join(kept, on="dispatch", how="anti")
        return dispatches.join(repeated, on="dispatch", how="anti", maintain_order="left")

    def groups(
        self, plans: Sequence[MetricPlan], dispatches: pl.DataFrame
    ) -> Iterator[tuple[Sequence[MetricPlan], pl.DataFrame]]:
        """Yield the metrics that are taken over the same launches, with those launches."""
        alike: dict[tuple[int, ...] | None, list[MetricPlan]] = {}
        for plan in plans:
            alike.setdefault(_own_passes(plan) if self.is_selective else None, []).append(plan)
        for own in alike.values():
            yield own, self.launches(own[0], dispatches)


def _of_differing_kernels(compiled: Compiled) -> pl.DataFrame:
    """Return the dispatches, in each pass, of the kernels whose launches no one pass has all of."""
    metadata = compiled.metadata
    if len(compiled.order.ranking) < 2:
        return pl.DataFrame()
    rows, index = metadata.times.select("dispatch", "pass_index"), metadata.dispatch_index
    if index.height in rows["pass_index"].unique_counts():
        return pl.DataFrame()
    rows = rows.join(index, on="dispatch").with_columns(own=pl.len().over(*_KERNEL, "pass_index"))
    return rows.filter((pl.max("own") < pl.n_unique("dispatch")).over(_KERNEL))


def _own_passes(plan: MetricPlan) -> tuple[int, ...] | None:
    """Return the passes that have all of the metric's counters, best first.

    A metric without counters has none. One that mixes passes gives None: it needs matching launches
    or those of several passes, so none is left out.
    """
    choices = plan.per_dispatch.choices if plan.per_dispatch else ()
    duration = nodes.Fact(nodes.DURATION)
    used = [{s.pass_index for need, s in c.sources.items() if need != duration} for c in choices]
    if used and len(used[0]) > 1:
        return None
    return tuple(index for passes in used if len(passes) == 1 for index in passes)
