"""Make short labels for kernel names, which can be thousands of characters long."""

import re
from collections.abc import Iterable

from roclake.text import clipped


def kernel_labels(names: Iterable[str], width: int) -> dict[str, str]:
    """Return a label for each name. Labels that would be identical get a number."""
    by_label: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        by_label.setdefault(_shortened(name, width), []).append(name)
    labels = {}
    for label, members in by_label.items():
        for number, name in enumerate(members, 1):
            suffix = f" #{number}" if len(members) > 1 else ""
            labels[name] = clipped(label, width - len(suffix)) + suffix
    return labels


def _shortened(name: str, width: int) -> str:
    """Drop the least informative parts first: parameters, namespaces, then template arguments."""
    if len(name) <= width:
        return name
    bare = _without_parameters(name.replace("(anonymous namespace)::", "")).removeprefix("void ")
    return clipped(bare if len(bare) <= width else re.sub(r"\b\w+::", "", bare), width)


def _without_parameters(name: str) -> str:
    depth = 0
    for index in range(len(name) - 1, 0, -1) if name.endswith(")") else ():
        depth += (name[index] == ")") - (name[index] == "(")
        if depth == 0:
            return name[:index]
    return name
