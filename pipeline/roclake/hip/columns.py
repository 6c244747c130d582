"""Fills the typed columns of `api_calls` from the text of each call's arguments.

`args` holds the prototype's parameters in order. Extra entries follow them, with a star in their
names: `*ptr` is what the call stored through `ptr`, and `p.*` is every field of the struct `p`.
"""

from collections.abc import Iterator
from functools import cache

import polars as pl

from roclake.hip.argument_text import count, direction, member, pointer, product, triple
from roclake.hip.roles import ROLES, Roles
from roclake.hip.statuses import STATUS_NAMES
from roclake.lake.tables.events import API_CALLS

_HANDLE_TYPES = {
    "stream": ["hipStream_t", "ihipStream_t*", "P12ihipStream_t"],
    "event": ["hipEvent_t", "ihipEvent_t*", "P11ihipEvent_t"],
}
_XYZ, _SIDES = ("x", "y", "z"), ("width", "height", "depth")


def with_typed_columns(calls: pl.DataFrame) -> pl.DataFrame:
    """Return the calls with every column that `function`, `args` and `status` determine."""
    calls = API_CALLS.conform(calls).rechunk()
    if calls.is_empty():
        return calls
    numbered = calls.select("function", "status", "args").with_row_index("row")
    entries = numbered.select("row", "args").filter(pl.col("args").list.len() > 0)
    entries = entries.explode("args").unnest("args").rechunk()
    filled: dict[str, pl.Series] = {}
    for part in (*_handles(entries), *_by_role(numbered, entries)):
        for column in part.drop("row"):
            if column.name not in filled:
                filled[column.name] = calls[column.name].clone()
            filled[column.name].scatter(part["row"], column)
    name = pl.col("status").replace_strict(STATUS_NAMES, default=None, return_dtype=pl.String)
    return calls.with_columns(
        **filled, status_name=pl.when(pl.col("domain").str.starts_with("HIP")).then(name)
    )


def _handles(entries: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Yield each call's stream and event. A call with two, like hipEventElapsedTime, gets none."""
    type, value, row = pl.col("type"), pl.col("value"), pl.col("row")
    for handle, types in _HANDLE_TYPES.items():
        labelled = type.is_null() & value.str.starts_with(f"{handle}:")
        found = entries.select(row, value, found=type.is_in(types) | labelled).filter("found")
        found = found.filter(row.ne_missing(row.shift(1)), row.ne_missing(row.shift(-1)))
        yield found.select(row, pointer(value).alias(handle))


def _by_role(calls: pl.DataFrame, entries: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Yield the typed columns one function at a time, parsing each argument by its role."""
    name, row = pl.col("name"), pl.col("row")
    starred = entries.filter(name.str.contains("*", literal=True))
    extras = starred["row"].rle().struct.unnest()

    def first(condition: pl.Expr) -> pl.Series:
        found = starred.filter(condition).filter(row.ne_missing(row.shift(1)))
        return found["value"].clear(calls.height).scatter(found["row"], found["value"])

    length = pl.col("args").list.len().fill_null(0).cast(pl.Int64)
    zeros = pl.zeros(calls.height, pl.Int64, eager=True)
    layout = calls.select(
        "row",
        "function",
        "status",
        offset=length.cum_sum() - length,
        parameters=length - zeros.scatter(extras["value"], extras["len"]),
        stored=first(~name.str.ends_with(".*")),
        whole=first(name.str.ends_with(".*")),
    ).filter(pl.col("function").is_in(list(ROLES)))
    for (function,), part in layout.partition_by("function", as_dict=True).items():
        roles = ROLES[str(function)]
        names = roles.arguments.split()
        # If the number of arguments differs from the prototype's, no position can be trusted.
        part = part.filter(pl.col("parameters") == len(names))
        texts = {
            role: entries["value"].gather(part["offset"] + position)
            for position, role in enumerate(names)
            if role != "_"
        }
        if part.height:
            yield part.with_columns(**texts).lazy().select("row", **_expressions(roles)).collect()


@cache
def _expressions(roles: Roles) -> dict[str, pl.Expr]:
    names = set(roles.arguments.split())
    return _addresses(names) | _size(names, roles) | _direction(names, roles) | _shape(names)


def _addresses(names: set[str]) -> dict[str, pl.Expr]:
    columns = {
        f"{role}_address": pointer(pl.col(role)) for role in names & {"source", "destination"}
    }
    pitched = pointer(member(pl.col("whole"), "ptr"))
    if "extent" in names:
        columns["destination_address"] = columns["destination_address"].fill_null(pitched)
    if "freed" in names:
        columns["address"] = pointer(pl.col("freed"))
    if "allocated" in names:
        # The argument only points to where the address is stored, so use the stored value.
        stored = pl.col("stored")
        is_known = (pl.col("status") == 0) & stored.is_not_null()
        columns["address"] = pl.when(is_known).then(pointer(stored).fill_null(pitched))
    return columns


def _size(names: set[str], roles: Roles) -> dict[str, pl.Expr]:
    if "count" in names:
        factors = [pl.lit(roles.element_bytes)] if roles.element_bytes > 1 else []
        return {"bytes": product(count(pl.col("count")), *factors)}
    if "width" in names:
        return {"bytes": product(count(pl.col("width")), count(pl.col("height")))}
    if "extent" in names:
        return {"bytes": product(*triple(pl.col("extent"), _SIDES))}
    if "copy3d" in names:
        # If either end is an array, the width is in elements of a size that the call does not give.
        linear = pl.col("copy3d").str.contains(r"dstArray=0,.*srcArray=0\}$")
        extent = pl.col("whole").str.split_exact("extent=", 1).struct.field("field_1")
        sides = (count(member(extent, side)) for side in _SIDES)
        return {"bytes": pl.when(linear).then(product(*sides))}
    return {}


def _direction(names: set[str], roles: Roles) -> dict[str, pl.Expr]:
    if "kind" in names:
        return {"direction": direction(pl.col("kind"))}
    if "copy3d" in names:
        return {"direction": direction(member(pl.col("copy3d"), "kind"))}
    return {"direction": pl.lit(roles.direction)} if roles.direction else {}


def _shape(names: set[str]) -> dict[str, pl.Expr]:
    def axes(role: str) -> list[pl.Expr]:
        if role in names:
            return triple(pl.col(role), _XYZ)
        return [count(pl.col(f"{role}_{axis}")) for axis in _XYZ]

    if "shared" not in names:
        return {}
    workgroup = axes("workgroup")
    grid = axes("grid") if "grid_x" in names else list(map(product, axes("blocks"), workgroup))
    return {
        "shared_bytes": count(pl.col("shared")),
        **{f"grid_{axis}": size for axis, size in zip(_XYZ, grid, strict=True)},
        **{f"workgroup_{axis}": size for axis, size in zip(_XYZ, workgroup, strict=True)},
    }
