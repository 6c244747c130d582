"""Sorts kernels into categories, such as GEMM and communication, by their names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import polars as pl

from roclake.errors import DefinitionError, did_you_mean
from roclake.metrics.definitions.yaml_tree import Item, read_documents
from roclake.text import clipped

COMMUNICATION, COPY_OR_FILL, OTHER = "communication", "copy or fill", "other"
_KEYS = ("category", "kernels")


@dataclass(frozen=True)
class CategoryRule:
    category: str
    pattern: str


def is_category_rule(body: Item) -> bool:
    """Return whether an entry of a rules file gives a category, rather than a finding."""
    return body.kind == "mapping" and any(k.text.strip().lower() in _KEYS for k, _ in body.pairs())


def load_categories(paths: Sequence[str], texts: Sequence[str]) -> tuple[CategoryRule, ...]:
    """Return the category rules in the user's rules files, starting with those of the last file."""
    pairs = reversed(list(zip(paths, texts, strict=True)))
    return tuple(rule for path, text in pairs for rule in _parse(text.encode(), path))


@cache
def _built_in() -> list[CategoryRule]:
    return _parse(files(__package__).joinpath("categories.yaml").read_bytes(), "categories.yaml")


def categories_of(names: pl.Series, own: Sequence[CategoryRule]) -> dict[str, str]:
    """Return the category of each kernel name. The user's own rules are tried first."""
    name = pl.col("name")
    plain = name.str.replace_all("(anonymous namespace)::", "", literal=True)
    rows = pl.DataFrame({"name": names.drop_nulls().unique().cast(pl.String)}).with_columns(
        function=plain.str.strip_prefix("void ").str.extract(r"^([^<(]*)")
    )
    attempts = ((own, name), (_built_in(), pl.col("function")), (_built_in(), name))
    fitting = (
        pl.when(text.str.contains(rule.pattern)).then(pl.lit(rule.category))
        for rules, text in attempts
        for rule in rules
    )
    return dict(rows.select(name, category=pl.coalesce(*fitting, pl.lit(OTHER))).iter_rows())


def _parse(data: bytes, source: str) -> list[CategoryRule]:
    return [
        _parse_rule(name, body, source)
        for document in read_documents(data, source)
        for name, body in (document.pairs() if document.kind == "mapping" else ())
        if is_category_rule(body)
    ]


def _parse_rule(name: Item, body: Item, source: str) -> CategoryRule:
    def error(item: Item, message: str) -> DefinitionError:
        return DefinitionError(f"{source}, line {item.line}: rule {clipped(name.text)}: {message}")

    fields: dict[str, Item] = {}
    for key, value in body.pairs():
        if (word := key.text.strip().lower()) not in _KEYS:
            raise error(key, f"{clipped(key.text)} is not a key here{did_you_mean(word, _KEYS)}")
        if fields.setdefault(word, value) is not value:
            raise error(key, f"{clipped(key.text)} is given twice")
    category, kernels = (fields.get(key, Item(name.line, "list")) for key in _KEYS)
    patterns = kernels.children if kernels.kind == "list" else [kernels]
    if not (category.text.strip() and patterns and all(each.text for each in patterns)):
        raise error(name, "it needs a category, and kernels: a quoted pattern, or a list of them")
    for each in patterns:
        try:
            pl.Series([""]).str.contains(each.text)
        except pl.exceptions.PolarsError:
            raise error(each, f"{clipped(each.text)!r} is not a regular expression") from None
    pattern = "|".join(f"(?:{each.text})" for each in patterns)
    # `gemm` means the built-in category, and not a second one beside GEMM.
    known = (
        {} if source == "categories.yaml" else {r.category.lower(): r.category for r in _built_in()}
    )
    text = category.text.strip()
    return CategoryRule(known.get(text.lower(), text), f"(?i){pattern}")
