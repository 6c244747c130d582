"""Turn the values of some panels into a table, for CSV, JSON and Python."""

from collections.abc import Sequence
from dataclasses import asdict

import polars as pl

from roclake.report.kernel.data import KernelData
from roclake.report.kernel.view import Panel

_SCHEMA = {
    "topic": pl.String,
    "metric": pl.String,
    "value": pl.Float64,
    "unit": pl.String,
    "basis": pl.String,
    "min": pl.Float64,
    "max": pl.Float64,
    "out_of_range": pl.Boolean,
    "note": pl.String,
}


def panel_rows(panels: Sequence[Panel], kernel: KernelData) -> pl.DataFrame:
    """Return each value once: under its own topic if that is shown, or else under its panel's."""
    topics = {panel.topic for panel in panels}
    rows: dict[tuple[str, str | None], dict[str, object]] = {}
    for panel in panels:
        for each in panel.measurements():
            topic = each.topic if each.topic in topics else panel.topic or each.topic
            rows.setdefault((each.metric, each.note), asdict(each) | {"topic": topic})
    names = {key: kernel.summary[key] for key in ("kernel_name", "agent")}
    labels = {key: pl.lit(v, pl.String) for key, v in ({"run_id": kernel.run_id} | names).items()}
    return pl.DataFrame(list(rows.values()), _SCHEMA).with_columns(**labels)
