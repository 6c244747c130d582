"""Converts between a set of dispatches and Polars."""

import polars as pl

from roclake.metrics.language.dispatch_set import DispatchSet


def dispatch_set(dispatches: pl.Series) -> DispatchSet:
    keys = dispatches.unique().sort()
    return DispatchSet(len(keys), int(keys.hash().sum()), keys)


def is_in(dispatches: DispatchSet) -> pl.Expr:
    """Return an expression that is true for the rows whose `dispatch` is in the set."""
    if dispatches.keys is None:
        return pl.col("dispatch").is_not_null()
    return pl.col("dispatch").is_in(pl.Series(dispatches.keys).implode())
