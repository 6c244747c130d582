"""Analyses the selected dispatches of a run into a scratch folder, and not into the lake."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import polars as pl

from roclake.analyze.execute import analysed_tables
from roclake.analyze.plan.compilation import Compiled
from roclake.lake.parquet import write_file
from roclake.lake.selected_runs import SelectedRun
from roclake.lake.storage.scratch import scratch_folder
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import ANALYSES, DIAGNOSTICS
from roclake.lake.tables.summaries import FINDINGS

_ID, _FILE = "selection", "selection.parquet"


@contextmanager
def analyse_selected(compiled: Compiled, options: Mapping[str, Any]) -> Iterator[SelectedRun]:
    """Yield a view of the run with new analysed tables. `options` are columns of `analyses`."""
    run = compiled.metadata.run
    view = run if isinstance(run, SelectedRun) else SelectedRun(run, None, "")
    label = pl.lit(_ID).alias("analysis_id")
    with scratch_folder() as folder:
        store, scans = Store.scratch(folder), {}
        with analysed_tables(_on_used_agents(compiled)) as frames:
            for table, batches in frames.items():
                write_file(store, table, _ID, _FILE, (b.with_columns(label) for b in batches))
                scans[table] = store.scan(table.name, _ID, [_FILE], schema=table.schema)
        # What the import and the read/write tracer found does not depend on the selection.
        imported = view.whole.scan(DIAGNOSTICS).filter(pl.col("analysis_id").is_null())
        scans[DIAGNOSTICS] = pl.concat([imported, scans[DIAGNOSTICS]])
        if options["dataflow"]:
            traced = view.whole.scan(FINDINGS).filter(pl.col("rank").is_null())
            scans[FINDINGS] = pl.concat([scans[FINDINGS], traced])
        row = {**options, "analysis_id": _ID, "content_hash": run.row["content_hash"]}
        scans[ANALYSES] = (analysis := ANALYSES.from_rows([row])).lazy()
        view.replace_analysis(analysis.row(0, named=True), scans)
        yield view


def _on_used_agents(compiled: Compiled) -> Compiled:
    used = set(compiled.metadata.dispatch_index["agent"].unique())
    groups = (
        replace(g, agents=tuple(filter(used.__contains__, g.agents))) for g in compiled.groups
    )
    return replace(compiled, groups=[group for group in groups if group.agents])
