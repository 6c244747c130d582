"""YAML as a tree that keeps line numbers, repeated keys, and every scalar as text."""

from dataclasses import dataclass, field
from typing import Any

import yaml

from roclake.errors import DefinitionError
from roclake.metrics.language import limits
from roclake.text import decode_text

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TOO_DEEP = f"{limits.YAML_DEPTH} levels of nesting"


@dataclass(slots=True)
class Item:
    line: int
    kind: str
    """This is "text", "list" or "mapping"."""
    text: str = ""
    children: list["Item"] = field(default_factory=list)
    """A mapping's keys and values alternate."""
    size: int = 1
    """The number of nodes in it, with aliases expanded."""
    depth: int = 1
    """Its levels of nesting, with aliases expanded."""
    written: str | None = None
    """The scalar as written in the file, if it spans lines and contains `//`."""

    def code(self) -> str:
        """Return the text, with each `//` comment still ending where its line does in the file.

        Most styles of YAML fold a line break into a space, which would make the next line part of
        the comment. In all of them, a blank line stands for a line break.
        """
        if self.written is None:
            return self.text
        *lines, last = self.written.splitlines()
        spaced = (f"{x}\n\n" if "//" in x and not x.endswith("\\") else f"{x}\n" for x in lines)
        events = yaml.parse("".join(spaced) + last, Loader=_LOADER)
        return next(event.value for event in events if isinstance(event, yaml.ScalarEvent))

    def pairs(self) -> list[tuple["Item", "Item"]]:
        """Return a mapping's entries, followed by those that `<<` merges in."""
        given = list(zip(self.children[::2], self.children[1::2], strict=True))
        pairs = [(key, value) for key, value in given if key.text != "<<"]
        for merged in (value for key, value in given if key.text == "<<"):
            for other in merged.children if merged.kind == "list" else [merged]:
                taken = {key.text for key, _ in pairs}
                if other.kind == "mapping":
                    pairs += [(key, value) for key, value in other.pairs() if key.text not in taken]
        return pairs


def read_documents(data: bytes, source: str) -> list[Item]:
    """Build the trees from parser events, since PyYAML's own builder recurses without a limit."""
    open_items: list[tuple[Item, str | None]] = [(Item(0, "list"), None)]
    anchors: dict[str | None, Item] = {}
    text = decode_text(data)
    encoded, lines = text.encode(), text.splitlines() if "//" in text else []
    try:
        for event in yaml.parse(encoded, Loader=_LOADER):
            line = event.start_mark.line + 1 if event.start_mark else 0
            anchor = getattr(event, "anchor", None)
            if isinstance(event, yaml.ScalarEvent):
                is_null = not event.style and event.value in ("~", "null", "Null", "NULL")
                item = Item(line, "text", "" if is_null else event.value)
                if "//" in item.text and event.style != "|":
                    item.written = _spanned_lines(lines, event.start_mark, event.end_mark)
            elif isinstance(event, yaml.CollectionStartEvent):
                kind = "list" if isinstance(event, yaml.SequenceStartEvent) else "mapping"
                open_items.append((Item(line, kind), anchor))
                if len(open_items) > limits.YAML_DEPTH:
                    raise _limit_error(source, line, _TOO_DEEP)
                continue
            elif isinstance(event, yaml.CollectionEndEvent):
                item, anchor = open_items.pop()
            elif isinstance(event, yaml.AliasEvent):
                if anchor not in anchors:
                    raise DefinitionError(
                        f"{source}, line {line}: the alias *{anchor} is undefined"
                    )
                item = anchors[anchor]
            else:
                continue
            anchors[anchor] = item
            parent = open_items[-1][0]
            parent.children.append(item)
            parent.size += item.size
            parent.depth = max(parent.depth, item.depth + 1)
            if parent.depth > limits.YAML_DEPTH:
                raise _limit_error(source, line, _TOO_DEEP)
            if parent.size > limits.YAML_NODES:
                raise _limit_error(
                    source, line, f"{limits.YAML_NODES:,} values, with aliases expanded"
                )
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        start = error.context_mark
        context = f" ({error.context} from line {start.line + 1})" if start else ""
        hint = _whitespace_hint(encoded.splitlines()[mark.line :][:1]) if mark else ""
        raise DefinitionError(
            f"{source}{place}: not valid YAML: {error.problem}{context}{hint}"
        ) from None
    except yaml.YAMLError as error:
        place = f", byte {error.position}" if isinstance(error, yaml.reader.ReaderError) else ""
        raise DefinitionError(f"{source}{place}: not a YAML text file") from None
    return open_items[0][0].children


def _spanned_lines(lines: list[str], start: Any, end: Any) -> str | None:
    """Return the text between two marks, or None if they are on one line."""
    if start.line == end.line:
        return None
    last = "".join(lines[end.line : end.line + 1])[: end.column]
    return "\n".join([lines[start.line][start.column :], *lines[start.line + 1 : end.line], last])


def _whitespace_hint(lines: list[bytes]) -> str:
    """Return a hint about a character that looks like a space, but is not one to YAML."""
    for character, name in (("\t", "a tab"), ("\xa0", "a no-break space")):
        if any(character.encode() in line for line in lines):
            return f"; the line has {name}: use plain spaces"
    return ""


def _limit_error(source: str, line: int, limit: str) -> DefinitionError:
    return DefinitionError(f"{source}, line {line}: the file is beyond the limit of {limit}")
