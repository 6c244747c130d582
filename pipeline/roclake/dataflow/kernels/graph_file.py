"""Finds the kernel graph in a YAML or assembly file."""

import re
from typing import Any

import yaml

from roclake.errors import RecordingError, UsageError, did_you_mean
from roclake.text import decode_text, listing

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_METADATA = re.compile(r"^[ \t]*\.(end_)?amdgpu_metadata\b.*", re.MULTILINE)
# The order table lists every pair of operations. It is most of a large file, and is not needed.
_ORDER_TABLE = re.compile(r"^( +)orderTable: *\n(?:\1 +\S.*\n)*+", re.MULTILINE)
_GRAPH = ".kernel_graph"
# A YAML parser's work for each token grows with the depth, so deep items are limited.
_DEEP_LEVEL, _MAX_DEEP_ITEMS = 100, 2_000
_MANY_BRACKETS = re.compile(r"(?:[\[{]\s*+){100}")


class LineError(RecordingError):
    """A fault on a line of the file. Its message starts with that place."""

    def __init__(self, line: int, text: str, column: int | None = None) -> None:
        super().__init__(
            f"line {line}, column {column}: {text}" if column else f"line {line}: {text}"
        )


class YamlMapping(dict[str, Any]):
    """A YAML mapping that remembers its line number. Its scalars are all strings."""

    line = 0


def kernel_graph(data: bytes, kernel: str | None) -> tuple[str | None, YamlMapping]:
    """Return the kernel's name, if the file gives one, and its graph."""
    text = re.sub(r"\r\n?", "\n", decode_text(data))
    documents = [each for part in _yaml_parts(text) for each in _documents(part)]
    graphs = [
        found for each in documents if isinstance(each, YamlMapping) for found in _graphs_in(each)
    ]
    if not graphs:
        raise RecordingError(
            "there is no kernel graph: a mapping with control, coordinates and mapper, alone or as "
            f"a kernel's {_GRAPH}. rocRoller writes it with ROCROLLER_SERIALIZE_KERNEL_GRAPH=1"
        )
    names = [name for name, _ in graphs if name]
    chosen = [each for each in graphs if kernel in (None, each[0])]
    if kernel and not chosen:
        hint = did_you_mean(kernel, names) or f"; those with a graph are: {listing(names)}"
        raise UsageError(f"there is no graph of a kernel {kernel!r}{hint}")
    if len(chosen) > 1:
        hint = f"choose one with --kernel: {listing(names)}" if names else "give each its own file"
        raise UsageError(f"there are {len(chosen)} kernel graphs; {hint}")
    return chosen[0]


def _graphs_in(document: YamlMapping) -> list[tuple[str | None, YamlMapping]]:
    if "control" in document:
        return [(None, document)]
    kernels = document.get("amdhsa.kernels")
    return [
        (name if isinstance(name := each.get(".name"), str) else None, each[_GRAPH])
        for each in (kernels if isinstance(kernels, list) else [document])
        if isinstance(each, YamlMapping)
        and isinstance(each.get(_GRAPH), YamlMapping)
        and "control" in each[_GRAPH]
    ]


def _yaml_parts(text: str) -> list[str]:
    """Return the YAML sections of the file, padded with blank lines to keep their line numbers."""
    text = _ORDER_TABLE.sub(lambda table: "\n" * table[0].count("\n"), text)
    marks = list(_METADATA.finditer(text))
    if not marks:
        is_assembly = re.search(r"^[ \t]*(\.amdgcn_target|\.amdhsa_kernel|s_endpgm)\b", text, re.M)
        return [] if is_assembly else [text]
    parts = []
    for start, end in zip(marks, [*marks[1:], None], strict=True):
        before = text.count("\n", 0, start.end())
        if start[1]:
            continue
        if not (end and end[1]):
            raise LineError(before + 1, ".amdgpu_metadata has no end; is it cut short?")
        parts.append("\n" * before + text[start.end() : end.start()])
    return parts


def _documents(text: str, loader: Any = _LOADER) -> list[Any]:
    """Build the YAML documents from parser events, because PyYAML's own builder recurses."""
    open_items: list[tuple[list[Any], int, str | None]] = [([], 0, None)]
    anchors: dict[str | None, Any] = {}
    deep_items = 0
    try:
        for event in yaml.parse(text, Loader=loader):
            line = event.start_mark.line + 1 if event.start_mark else 0
            if isinstance(event, yaml.ScalarEvent):
                value: Any = event.value
                anchors[event.anchor] = value
            elif isinstance(event, yaml.CollectionStartEvent):
                deep_items += len(open_items) > _DEEP_LEVEL
                if deep_items > _MAX_DEEP_ITEMS:
                    limit = f"{_MAX_DEEP_ITEMS:,} lists and mappings below level {_DEEP_LEVEL}"
                    raise LineError(line, f"nested too deeply: the limit is {limit}")
                open_items.append(([], line, event.anchor))
                continue
            elif isinstance(event, yaml.CollectionEndEvent):
                value, line, anchor = open_items.pop()
                if isinstance(event, yaml.MappingEndEvent):
                    value = _mapping(value, line)
                anchors[anchor] = value
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in anchors:
                    raise LineError(line, f"the alias *{event.anchor} is undefined")
                value = anchors[event.anchor]
            else:
                continue
            open_items[-1][0].append(value)
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem) and loader is not yaml.SafeLoader:
            if brackets := _MANY_BRACKETS.search(text):
                line = text.count("\n", 0, brackets.start()) + 1
                raise LineError(line, "nested too deeply: 100 brackets open in a row") from None
            return _documents(text, yaml.SafeLoader)  # It is slower than libyaml, but has no limit.
        problem, mark = f"not valid YAML: {error.problem}", error.problem_mark
        if not mark:
            raise RecordingError(problem) from None
        if re.search("[\t\xa0]", "".join(text.split("\n")[max(0, mark.line - 1) : mark.line + 1])):
            problem += "; replace tabs and no-break spaces"
        raise LineError(mark.line + 1, problem, mark.column + 1) from None
    except yaml.YAMLError:
        raise RecordingError("it is neither YAML nor assembly text") from None
    return open_items[0][0]


def _mapping(items: list[Any], line: int) -> YamlMapping:
    entry, merged = YamlMapping(), []
    entry.line = line
    for key, value in zip(items[::2], items[1::2], strict=True):
        if key == "<<":
            merged += value if isinstance(value, list) else [value]
        elif not isinstance(key, str):
            raise LineError(line, "a key is not text")
        elif key in entry:
            raise LineError(line, f"the mapping has the key {key} twice")
        else:
            entry[key] = value
    for other in merged:
        if isinstance(other, YamlMapping):
            entry.update({key: value for key, value in other.items() if key not in entry})
    return entry
