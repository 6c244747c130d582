"""The user's definitions, as an analysis stores them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from roclake.errors import DefinitionError
from roclake.lake.commit.analysis_options import AnalysisOptions
from roclake.metrics.definitions.definition import Definition
from roclake.metrics.definitions.files import read_definition_file

PYTHON = "Definitions"
"""This stands in for a file's name where a program made the definition."""


def encode_definitions(definitions: Iterable[Definition]) -> str:
    return msgspec.json.encode(list(definitions), enc_hook=float).decode()


def decode_definitions(text: str | None) -> list[Definition]:
    return msgspec.json.decode(text or "[]", type=list[Definition])


def defined_names(options: AnalysisOptions) -> list[str]:
    """Return the metrics that the user defined in files or in Python."""
    stored = [each.name for each in decode_definitions(options.definitions) if each.expression]
    older = [
        each.metric
        for each in options.formulas or ()
        if each.expression != each.metric  # A counter's expression is its own name.
        and any(is_from(each.source, file) for file in (*options.definition_files, PYTHON))
    ]
    return list(dict.fromkeys([*stored, *older]))


def changed_files(options: AnalysisOptions) -> list[str]:
    """Return the files that still exist, but whose definitions differ from the stored ones."""
    stored = decode_definitions(options.definitions)

    def meaning(definitions: Iterable[Definition]) -> str:
        return encode_definitions(replace(each, source="") for each in definitions)

    return [
        file
        for file in options.definition_files
        if (now := read_again(file))
        and meaning(now) != meaning(each for each in stored if is_from(each.source, file))
    ]


def read_again(file: str) -> Sequence[Definition]:
    """Return what a file defines now, or nothing if it cannot be read."""
    with suppress(DefinitionError, OSError):
        if file == "rocm" or Path(file).is_file():  # A pipe would block.
            return read_definition_file(file)
    return []


def is_from(source: str, file: str) -> bool:
    if file == PYTHON:
        return source in (PYTHON, f"{PYTHON}.add")
    path = Path(source.rpartition(", line ")[0])
    return path == Path(file) or (file == "rocm" and path.parent.name == "rocprofiler-sdk")
