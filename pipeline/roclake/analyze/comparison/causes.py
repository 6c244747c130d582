"""Explain why a kernel is slower, by the launch facts and the metrics that changed most."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from roclake.lake.reading import Run
from roclake.lake.tables.analysed import KERNEL_METRICS, KERNEL_SUMMARY, METRIC_STATUS
from roclake.lake.tables.raw import DISPATCHES
from roclake.lake.tables.summaries import FINDINGS

# Each column of dispatches is listed with its unit.
_LAUNCH_FACTS = {
    **dict.fromkeys(("grid_size", "workgroup_size", "vgprs", "accum_vgprs", "sgprs")),
    **dict.fromkeys(("lds_bytes", "scratch_bytes"), "B"),
}
_MAX_EVIDENCE, _MAX_PERCENTAGES, _MAX_AMOUNTS = 2, 5, 3
_MIN_POINTS, _MIN_RELATIVE_CHANGE = 3, 0.1
# A few stray requests can multiply a tiny count, but do not explain a slowdown.
_MIN_AMOUNT = 1000
_AMOUNT_UNITS = ("instructions", "B", "KiB", "FLOP", "waves")


@dataclass(frozen=True)
class Difference:
    name: str
    unit: str | None
    base: float
    new: float


@dataclass(frozen=True)
class Explanation:
    verdicts: tuple[str | None, str | None]
    """The kernel's limiter in the base run and in the new one."""
    metrics: Sequence[Difference]
    launch: Sequence[Difference]


class _Kernel:
    """A kernel of an analysed run, on the GPU where it took the most time."""

    def __init__(self, run: Run, name: str) -> None:
        rows = run.read(KERNEL_SUMMARY).filter(kernel_name=name)
        agent = rows.sort("total_ns", "agent", nulls_last=False)["agent"].last()
        self._run, self._key = run, {"kernel_name": name, "agent": agent}
        verdicts = run.read(FINDINGS).filter(**self._key, rank=1).to_dicts()
        self.verdict: dict[str, Any] = verdicts[0] if verdicts else {}

    def metrics(self) -> pl.DataFrame:
        units = self._run.read(METRIC_STATUS).filter(agent=self._key["agent"])
        rows = self._run.scan(KERNEL_METRICS).filter(~pl.col("out_of_range"), **self._key).collect()
        rows = rows.filter(
            pl.col("value").is_finite(), ~pl.col("metric").is_in(list(_LAUNCH_FACTS))
        )
        return rows.join(units.select("metric", "unit"), "metric")

    def launch(self) -> dict[str, Any]:
        facts = self._run.scan(DISPATCHES).filter(**self._key).select(*_LAUNCH_FACTS)
        return (
            facts.select(pl.all().drop_nulls().quantile(0.5, "lower")).collect().row(0, named=True)
        )


def explain(base_run: Run, base_name: str, new_run: Run, new_name: str) -> Explanation:
    base, new = _Kernel(base_run, base_name), _Kernel(new_run, new_name)
    before, after = base.launch(), new.launch()
    launch = [
        Difference(name, unit, before[name], after[name])
        for name, unit in _LAUNCH_FACTS.items()
        if None not in (before[name], after[name]) and before[name] != after[name]
    ]
    verdicts = base.verdict.get("limiter"), new.verdict.get("limiter")
    return Explanation(verdicts, list(_changed_metrics(base, new)), launch)


def _changed_metrics(base: _Kernel, new: _Kernel) -> Iterator[Difference]:
    """Yield the evidence for a new verdict, then percentages by points, then amounts of work."""
    value, value_new, metric = pl.col("value"), pl.col("value_new"), pl.col("metric")
    rows = base.metrics().join(new.metrics(), ["metric", "unit"], suffix="_new")
    # A change within the spread of the launches' own values is noise.
    is_apart = ~pl.col("median_new").is_between("min", "max") | ~pl.col("median").is_between(
        "min_new", "max_new"
    )
    is_percent, size = pl.col("unit") == "%", pl.max_horizontal(value.abs(), value_new.abs())
    rows = rows.with_columns(
        change=pl.when(is_percent)
        .then((value_new - value).abs())
        .otherwise((value_new - value).abs() / size)
    ).sort(-pl.col("change"), -size, metric)
    rows = rows.filter(
        pl.col("change") >= pl.when(is_percent).then(_MIN_POINTS).otherwise(_MIN_RELATIVE_CHANGE)
    )
    is_new_verdict = base.verdict.get("limiter") != new.verdict.get("limiter")
    evidence = [each["metric"] for each in new.verdict.get("values") or () if is_new_verdict]
    others = rows.filter(is_apart.fill_null(True), ~metric.is_in(evidence[:_MAX_EVIDENCE]))
    amounts = others.filter(pl.col("unit").is_in(_AMOUNT_UNITS), size >= _MIN_AMOUNT)
    chosen = pl.concat(
        [
            rows.filter(metric.is_in(evidence[:_MAX_EVIDENCE])),
            others.filter(is_percent).head(_MAX_PERCENTAGES),
            # Aliases have equal values, and only one of them is shown.
            amounts.unique(["value", "value_new"], keep="first", maintain_order=True).head(
                _MAX_AMOUNTS
            ),
        ]
    )
    for row in chosen.select("metric", "unit", "value", "value_new").iter_rows():
        yield Difference(*row)
