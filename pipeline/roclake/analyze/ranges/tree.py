"""Computes the range_tree table, which adds up the ranges that have the same path of names."""

import polars as pl

from roclake.analyze.ranges.membership import RangeMembership
from roclake.analyze.timeline.steps import STEP_NAME

AMOUNTS = ("dispatches", "kernel_ns", "copy_ns")
SELF = pl.col(AMOUNTS).name.prefix("self_")
# rocprof-compute names a range by its whole path and then by where each part was called from.
_CALL_SITES = r":#\d+@.*$"


def operator_names(names: pl.Series) -> pl.Series:
    """Return what each range is called in the tree, where all the steps have one name."""
    name = pl.first().cast(pl.String)
    operator = (
        pl.when(name.str.contains(_CALL_SITES))
        .then(name.str.replace(_CALL_SITES, "").str.extract(r"([^/]*)$"))
        .when(name.str.contains(STEP_NAME))
        .then(name.str.replace(r"\d+$", "N"))
        .otherwise(name)
    )
    distinct = names.unique()
    renamed = distinct.to_frame().select(operator.cast(pl.Categorical)).to_series()
    return names.to_physical().replace_strict(distinct.to_physical(), renamed).alias("operator")


def range_instances(membership: RangeMembership, launches: pl.DataFrame) -> pl.DataFrame:
    """Return each range with the `AMOUNTS` of its subtree and of itself, and a hash of its `path`.

    `launches` has each launch's amounts, and its innermost range in `instance`. Each round doubles
    the number of levels that are covered, so even thousands of nested ranges need few.
    """
    self_amounts = launches.group_by("instance").agg(pl.sum(*AMOUNTS))
    ranges = membership.ranges.select("marker", "range").with_row_index("instance")
    rows = ranges.join(self_amounts, "instance", "left", maintain_order="left").fill_null(0)
    rows = rows.with_columns(SELF, operator_names(rows["range"]), parent=membership.parents)
    above, depth, path = pl.col("above"), pl.col("depth"), pl.col("path")
    rows = rows.with_columns(
        above="parent",
        depth=pl.col("parent").is_not_null().cast(pl.Int32),
        path=pl.col("operator").to_physical().hash(),
    )
    while rows["above"].count():
        below = rows.group_by(instance="above").agg(pl.col(AMOUNTS).sum().name.prefix("below_"))
        rows = (
            rows.join(below, "instance", "left", maintain_order="left")
            .with_columns(
                *(pl.col(name) + pl.col(f"below_{name}").fill_null(0) for name in AMOUNTS),
                depth + depth.gather(above).fill_null(0),
                above.gather(above),
                path=pl.when(above.is_null())
                .then(path)
                .otherwise(pl.struct(path, upper=path.gather(above)).hash()),
            )
            .select(rows.columns)
        )
    return rows.with_columns(parent_path=path.gather("parent")).drop("above")


def range_tree(instances: pl.DataFrame) -> pl.DataFrame:
    """Return a node for each path that has selected work. Parents come before their children."""
    used = instances.filter((pl.col("dispatches") > 0) | (pl.col("copy_ns") > 0))
    nodes = used.group_by("path", maintain_order=True).agg(
        pl.first("operator", "depth", "parent_path"),
        pl.sum(*AMOUNTS, "^self_.*$"),
        ranges=pl.len(),
    )
    nodes = nodes.with_row_index("node").with_columns(pl.col("operator").cast(pl.String))
    parent = pl.col("parent_path").replace_strict(nodes["path"], nodes["node"], default=None)
    return nodes.with_columns(parent=parent).drop("path", "parent_path")
