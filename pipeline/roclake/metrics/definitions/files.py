"""Reading definitions from both YAML layouts of rocprofiler-sdk."""

import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from roclake.agents import PROPERTIES
from roclake.errors import DefinitionError, did_you_mean, warn
from roclake.metrics.definitions.definition import (
    ANY_ARCH,
    Definition,
    Layer,
    Range,
    is_installed_file,
)
from roclake.metrics.definitions.yaml_tree import Item, read_documents
from roclake.metrics.language import limits
from roclake.metrics.language.nodes import FACTS, RESOURCES
from roclake.rocm import installation
from roclake.text import clipped, listing, name_as_text

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
CHANNEL_NAME = re.compile(rf"({NAME.pattern})\s*\[\s*(\d{{1,5}})\s*\]")
_KEYS = {
    "name",
    "description",
    "properties",
    "definitions",
    "architectures",
    "expression",
    "block",
    "event",
    "unit",
    "range",
    "detail",
}
_SDK_PERCENT = re.compile(r"Value range: 0% [^.]*to 100%")


def read_definition_file(path: str | os.PathLike[str]) -> list[Definition]:
    """Read a user's file of definitions. The name `rocm` means the installed ROCm's file."""
    file = _installed() if os.fspath(path) == "rocm" and not Path(path).is_file() else Path(path)
    source = name_as_text(str(file))
    report = warn if is_installed_file(source) else None
    definitions = read_definitions(file_contents(file), source, Layer.FILE, report)
    if not definitions:
        raise DefinitionError(f"{file}: the file holds no definitions")
    return definitions


def file_contents(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            data = stream.read(limits.YAML_BYTES + 1)
    except OSError as error:
        raise DefinitionError(f"{file}: cannot read definitions: {error.strerror}") from None
    if len(data) > limits.YAML_BYTES:
        raise DefinitionError(f"{file}: larger than the limit of {limits.YAML_BYTES >> 20} MiB")
    return data


def _installed() -> Path:
    if file := installation.definitions_file():
        return file
    names, root = " or ".join(installation.DEFINITION_FILES), installation.rocm_root()
    cause = f"the ROCm at {root} has no {names}" if root else "ROCm is not installed"
    raise DefinitionError(f"--definitions rocm: {cause}; set ROCM_PATH, or name the file")


def read_definitions(
    data: bytes, source: str, layer: Layer, report: Callable[[str], None] | None = None
) -> list[Definition]:
    """Parse a file of definitions. With `report`, faulty entries are skipped and reported to it.

    That is for a file that came with ROCm, which the user did not write and may be unable to edit.
    """
    reader = _Reader(source, layer, None if report is None else [])
    read = [d for document in read_documents(data, source) for d in reader.read(document)]
    definitions = list(reader.without_duplicates(read))
    if report and reader.faults:
        others = len(reader.faults) - 1
        more = f" (and {others} more)" if others else ""
        report(f"passed over in ROCm's definitions: {reader.faults[0]}{more}")
    return definitions


@dataclass(frozen=True)
class _Reader:
    source: str
    layer: Layer
    faults: list[DefinitionError] | None
    """The errors of the skipped entries, or None if the first one is to be raised."""

    def read(self, document: Item) -> Iterator[Definition]:
        if document.kind == "text" and not document.text:
            return
        pairs = self._expect(document, "mapping", "a file of definitions").pairs()
        sections = [value for key, value in pairs if key.text.lower() == "rocprofiler-sdk"]
        for section in sections:
            counters = self._fields(section, "rocprofiler-sdk").get("counters")
            if counters is None:
                raise self._error(section, "rocprofiler-sdk has no list of counters")
            for entry in self._expect(counters, "list", "counters").children:
                with self._recoverable():
                    fields = self._fields(entry, "a counter")
                    if "name" not in fields:
                        raise self._error(entry, "this counter has no name")
                    yield from self._entry(fields["name"], fields)
        for name, entry in [] if sections else pairs:
            if not name.text.lower().endswith("schema-version"):
                with self._recoverable():
                    fields = self._fields(entry, f"metric {clipped(name.text)}")
                    yield from self._entry(name, fields)

    def without_duplicates(self, definitions: list[Definition]) -> Iterator[Definition]:
        """Refuse duplicates or, if faults are skipped, keep the first for each architecture."""
        first: dict[tuple[str, str], Definition] = {}
        for definition in definitions:
            first_for = []
            for arch in definition.architectures:
                earlier = first.setdefault((definition.name, arch), definition)
                is_same = (earlier.expression, earlier.block) == (
                    definition.expression,
                    definition.block,
                )
                if earlier is definition:
                    first_for.append(arch)
                elif self.faults is None or not is_same:
                    scope = "" if arch == "*" else f" for {arch}"
                    with self._recoverable():
                        raise DefinitionError(
                            f"{definition.place(None)}: duplicate: it is already defined{scope} "
                            f"at {earlier.source.rpartition(', ')[2]}"
                        )
            if len(first_for) == len(definition.architectures):
                yield definition
            elif first_for:
                yield replace(definition, architectures=tuple(first_for))

    @contextmanager
    def _recoverable(self) -> Iterator[None]:
        try:
            yield
        except DefinitionError as error:
            if self.faults is None:
                raise
            self.faults.append(error)

    def _entry(self, name_item: Item, fields: dict[str, Item]) -> Iterator[Definition]:
        name = self._expect(name_item, "text", "a name").text.strip()
        if not (NAME.fullmatch(name) or CHANNEL_NAME.fullmatch(name)):
            raise self._error(
                name_item, f"{clipped(name)!r} is not a name of letters, digits and _"
            )
        subject = f"metric {name}"
        if self.faults is not None and (name in PROPERTIES or name in FACTS.keys() - RESOURCES):
            raise self._error(name_item, f"{subject}: this name is built in")
        variants: list[tuple[Item | None, dict[str, Item]]]
        if "definitions" in fields:
            listed = self._expect(fields["definitions"], "list", f"{subject}: definitions").children
            bodies = [self._fields(item, f"{subject}: a definition") for item in listed]
            variants = [(body.get("architectures"), body) for body in bodies]
        elif "architectures" in fields and fields["architectures"].kind == "mapping":
            pairs = fields["architectures"].pairs()
            variants = [
                (archs, self._fields(body, f"{subject}: {archs.text}")) for archs, body in pairs
            ]
        else:
            variants = [(fields.get("architectures"), fields)]
        for archs, body in variants or [(None, {})]:
            with self._recoverable():
                yield self._definition(name, name_item, archs, fields | body)

    def _definition(
        self, name: str, name_item: Item, archs: Item | None, fields: dict[str, Item]
    ) -> Definition:
        subject = f"metric {name}"
        # The SDK adds keys over time, so only a likely misspelling of ours is refused.
        for key in fields.keys() - _KEYS:
            if hint := did_you_mean(key, {"unit", "range"} - fields.keys()):
                raise self._error(fields[key], f"{subject} has an unknown key, {key}{hint}")
        texts = {
            key: self._expect(fields[key], "text", f"{subject}: {key}").text.strip() or None
            for key in ("expression", "block", "description", "unit")
            if key in fields
        }
        main = fields.get("expression") if texts.get("expression") else fields.get("block")
        if main is None or not main.text.strip():
            keys = listing(key for key in fields if key not in ("name", "definitions"))
            raise self._error(
                name_item, f"{subject} has no expression and no block (it has: {keys})"
            )
        is_percent = _SDK_PERCENT.search(texts.get("description") or "") is not None
        value_range = (0.0, 100.0) if is_percent else None
        return Definition(
            name=name,
            expression=main.code().strip() if texts.get("expression") else None,
            layer=self.layer,
            source=f"{self.source}, line {main.line}",
            architectures=self._architectures(archs, subject) if archs else ANY_ARCH,
            block=texts.get("block"),
            description=texts.get("description"),
            unit=texts.get("unit"),
            range=self._range(fields["range"], subject) if "range" in fields else value_range,
            is_detail=self.layer is Layer.CATALOGUE and "detail" in fields,
        )

    def _architectures(self, item: Item, subject: str) -> tuple[str, ...]:
        listed = item.children if item.kind == "list" else [item]
        texts = (self._expect(each, "text", f"{subject}: an architecture").text for each in listed)
        names = re.findall(r"[^/,\s]+", " ".join(texts).lower())
        for name in names or [""]:
            if not re.fullmatch(r"\*|global|gfx[\w*-]+", name):
                message = f"{subject}: {name!r} is not an architecture like gfx942"
                with self._recoverable():
                    raise self._error(item, message)
        return tuple(dict.fromkeys("*" if name == "global" else name for name in names))

    def _range(self, item: Item, subject: str) -> Range:
        if item.kind == "list" and all(end.kind == "text" for end in item.children):
            with suppress(ValueError):
                low, high = (float(end.text) if end.text else None for end in item.children)
                # NaN compares false, so it is refused too.
                if (-math.inf if low is None else low) <= (math.inf if high is None else high):
                    return low, high
        raise self._error(item, f"{subject}: a range is written [0, 100] or [0, null]")

    def _fields(self, item: Item, what: str) -> dict[str, Item]:
        fields: dict[str, Item] = {}
        for key, value in self._expect(item, "mapping", what).pairs():
            if fields.setdefault(key.text.strip().lower(), value) is not value:
                with self._recoverable():
                    raise self._error(key, f"{what} has a duplicate key, {key.text}")
        return fields

    def _expect(self, item: Item, kind: str, what: str) -> Item:
        if item.kind != kind:
            found = repr(clipped(item.text, 30)) if item.kind == "text" else f"a {item.kind}"
            raise self._error(
                item, f"{what} must be {'' if kind == 'text' else 'a '}{kind}, not {found}"
            )
        return item

    def _error(self, item: Item, message: str) -> DefinitionError:
        return DefinitionError(f"{self.source}, line {item.line}: {message}")
