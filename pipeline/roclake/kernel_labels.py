"""Make short labels for kernel names, which can be thousands of characters long."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from roclake.text import clipped

_ELLIPSIS = "…"
_MIN_PART_WIDTH, _MAX_PARTS, _HASH_DIGITS = 9, 3, 3
_LONG_WORD, _SEARCHED_LENGTH = 7, 1000


def kernel_labels(names: Iterable[str], width: int) -> dict[str, str]:
    """Return a label for each name. No two are the same.

    Names that begin alike show where they differ, as in `elementwise…FillFunctor<float>`. If that
    is not enough, a label ends in a few digits of the name's hash.
    """
    parts = {name: [_shortened(name, width)] for name in names}
    labels = {name: _joined(own, width) for name, own in parts.items()}
    for _ in range(min(_MAX_PARTS, width // _MIN_PART_WIDTH) - 1):
        for alike in _sharing_labels(labels):
            if len({"".join(parts[name]) for name in alike}) == 1:  # These may be overloads.
                parts |= {name: [_without_namespaces(name).removeprefix("void ")] for name in alike}
            texts = ["".join(parts[name]) for name in alike]
            for name, start in zip(alike, _distinguishing_offsets(texts), strict=True):
                parts[name] = list(_split_at(parts[name], start))
                labels[name] = name if len(name) <= width else _joined(parts[name], width)
    digits = _HASH_DIGITS
    while shared := [name for alike in _sharing_labels(labels) for name in alike]:
        for name in shared:
            suffix = f" #{_hash(name)[:digits]}"
            labels[name] = _joined(parts[name], max(1, width - len(suffix))) + suffix
        digits += 1
    return labels


def names_matching(text: str, names: Sequence[str]) -> list[str]:
    """Return the names that `text` refers to: as a whole name, a part of one, or a label."""
    body, digits = text, ""
    if match := re.fullmatch(r"(.*) #([0-9a-f]{3,})", text, re.DOTALL):
        body, digits = match.groups()
    fragments = [fragment.casefold() for fragment in re.split(rf"{_ELLIPSIS}|\.\.\.", body)]

    def fits_label(name: str) -> bool:
        forms = (name, _bare(name), _without_namespaces(_bare(name)), _without_namespaces(name))
        return _hash(name).startswith(digits) and any(_has_in_order(f, fragments) for f in forms)

    def is_whole_function(name: str) -> bool:
        return text in name and text in (_bare(name), _without_namespaces(_bare(name)))

    tests = (text.__eq__, is_whole_function, lambda name: text in name, fits_label)
    return next(filter(None, (list(filter(test, names)) for test in tests)), [])


def _has_in_order(text: str, fragments: Iterable[str]) -> bool:
    rest = text.casefold()
    for fragment in filter(None, fragments):
        _, found, rest = rest.partition(fragment)
        if not found:
            return False
    return True


def _sharing_labels(labels: dict[str, str]) -> list[list[str]]:
    """Return each group of names that have the same label."""
    groups: dict[str, list[str]] = {}
    for name, label in labels.items():
        groups.setdefault(label, []).append(name)
    return [names for names in groups.values() if len(names) > 1]


def _distinguishing_offsets(texts: Sequence[str]) -> list[int]:
    """Return the start of a word that sets each text apart, or 0 if it has none."""
    words = [_word_starts(text) for text in texts]
    counts = Counter(word for own in words for word in own)

    def rank(word: str) -> tuple[bool, int]:
        # A long word, such as FillFunctor, says more than a rarer `4` or `float`.
        return len(word) < _LONG_WORD, max(counts[word], len(texts) // 3)

    rare = ([word for word in own if counts[word] < len(texts)] for own in words)
    best = (min(each, key=rank, default="") for each in rare)
    return [own.get(word, 0) for own, word in zip(words, best, strict=True)]


def _word_starts(text: str) -> dict[str, int]:
    """Return where each word first occurs. Without template arguments, `_` also ends a word."""
    starts: dict[str, int] = {}
    for match in re.finditer(r"\w+" if "<" in text else r"[^\W_]+", text[:_SEARCHED_LENGTH]):
        starts.setdefault(match[0], match.start())
    return starts


def _split_at(parts: Iterable[str], start: int) -> Iterator[str]:
    for part in parts:
        yield from (part[:start], part[start:]) if 0 < start < len(part) else (part,)
        start -= len(part)


def _joined(parts: Sequence[str], width: int) -> str:
    """Join the parts, each clipped to an equal share of the width. Short parts pass theirs on."""
    widths, room = {}, width
    by_length = sorted(range(len(parts)), key=lambda index: len(parts[index]))
    for done, index in enumerate(by_length):
        widths[index] = min(len(parts[index]), max(1, room // (len(parts) - done)))
        room -= widths[index]
    return "".join(clipped(part, widths[index]) for index, part in enumerate(parts))


def _hash(name: str) -> str:
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()


def _shortened(name: str, width: int) -> str:
    """Drop the least informative parts first: parameters, and then namespaces."""
    if len(name) <= width:
        return name
    return bare if len(bare := _bare(name)) <= width else _without_namespaces(bare)


def function_name(name: str) -> str:
    """Return a kernel's name without its return type, template arguments and parameters."""
    return re.split(r"[<(]", _bare(name), maxsplit=1)[0].strip()


def _without_namespaces(name: str) -> str:
    return re.sub(r"\b\w+::|\(anonymous namespace\)::", "", name)


def _bare(name: str) -> str:
    """Return a function's name without its parameters and its return type."""
    name, depth = name.replace("(anonymous namespace)::", "").removeprefix("void "), 0
    for index in range(len(name) - 1, 0, -1) if name.endswith(")") else ():
        depth += (name[index] == ")") - (name[index] == "(")
        if depth == 0:
            return name[:index]
    return name
