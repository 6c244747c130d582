"""Provides Polars expressions that parse argument text. Each gives null for other text."""

from string import ascii_letters

import polars as pl

from roclake.hip.enums import MEMCPY_KINDS

# The runtime's log puts a label before some handles.
_LABEL = r"(?:stream:|event:|context:|pitchPtr:|char array:)?"
_NULL = r"0|<null>|\(null\)|nullptr"
_LABEL_LETTERS = ascii_letters + ": "

# hipMemcpyDefault is omitted, because it leaves the direction to the runtime.
_DIRECTIONS = {
    text: name.removesuffix("NoCU")
    for number, name in MEMCPY_KINDS.items()
    if name != "Default"
    for text in (str(number), name, f"hipMemcpy{name}")
}


def count(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.UInt64, strict=False).cast(pl.Int64, strict=False)


def pointer(text: pl.Expr) -> pl.Expr:
    # Matching and then stripping is several times faster than a capture group.
    digits = text.str.strip_chars_start(_LABEL_LETTERS).str.strip_prefix("0x")
    return (
        pl.when(text.str.contains(rf"^{_LABEL}0x[0-9a-fA-F]+$"))
        .then(digits.str.to_integer(base=16, strict=False))
        .when(text.str.contains(rf"^{_LABEL}(?:{_NULL})$"))
        .then(0)
    )


def direction(text: pl.Expr) -> pl.Expr:
    return text.replace_strict(_DIRECTIONS, default=None, return_dtype=pl.String)


def member(text: pl.Expr, name: str) -> pl.Expr:
    """Return the text of a struct's first scalar field whose name ends with `name`."""
    rest = text.str.split_exact(f"{name}=", 1).struct.field("field_1")
    return rest.str.split_exact(",", 1).struct.field("field_0").str.strip_chars_end("}")


def triple(text: pl.Expr, names: tuple[str, str, str]) -> list[pl.Expr]:
    """Return the fields of a dim3 or an extent, written `{z=1, y=2, x=4}` or `{4,2,1}`."""
    is_named = text.str.starts_with(f"{{{names[2]}=")
    fields = text.str.splitn(",", 3).struct
    first, second, third = (fields.field(f"field_{index}").str for index in range(3))
    numbers = [
        count(first.strip_prefix("{").str.strip_prefix(f"{names[2]}=")),
        count(second.strip_prefix(f" {names[1]}=")),
        count(third.strip_prefix(f" {names[0]}=").str.strip_suffix("}")),
    ]
    return [
        pl.when(is_named).then(numbers[2]).otherwise(numbers[0]),
        numbers[1],
        pl.when(is_named).then(numbers[0]).otherwise(numbers[2]),
    ]


def product(first: pl.Expr, *others: pl.Expr) -> pl.Expr:
    """Return the product, or null if it would overflow."""
    for other in others:
        first = (first.cast(pl.Int128) * other.cast(pl.Int128)).cast(pl.Int64, strict=False)
    return first
