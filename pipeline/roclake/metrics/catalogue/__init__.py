"""The built-in metrics, and the names of the hardware counters that they and users may refer to."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files

from roclake.metrics.definitions.definition import Definition, Layer
from roclake.metrics.definitions.files import read_definitions

_HARDWARE = "hardware_counters.txt"
_ALIKE = {
    r"gfx9(0[02c])?": "gfx900",
    r"gfx94[012]": "gfx942",
    r"gfx10([13]\d)?": "gfx1030",
    r"gfx11(0\d)?": "gfx1100",
    r"gfx115[012]": "gfx1151",
    r"gfx12(0\d)?": "gfx1201",
}


@cache
def catalogue() -> tuple[Definition, ...]:
    topics = sorted((f for f in files(__package__).iterdir() if f.name.endswith(".yaml")), key=str)
    return tuple(
        replace(definition, source=f"catalogue/{topic.name.removesuffix('.yaml')}")
        for topic in topics
        for definition in read_definitions(topic.read_bytes(), topic.name, Layer.CATALOGUE)
    )


@cache
def hardware_counters() -> frozenset[str]:
    return frozenset(name for counters in _counters_by_arch().values() for name in counters)


def counters_of(arch: str) -> Mapping[str, str] | None:
    """Return an architecture's hardware counters, or None if it is not known.

    Each has the first ROCm release that can read it, or "" if all can.
    """
    like = next((each for pattern, each in _ALIKE.items() if re.fullmatch(pattern, arch)), arch)
    return _counters_by_arch().get(like)


@cache
def _counters_by_arch() -> dict[str, dict[str, str]]:
    text = re.sub(r"#.*", "", files(__package__).joinpath(_HARDWARE).read_text("utf-8"))
    counters: dict[str, dict[str, str]] = {}
    for archs, names in re.findall(r"\[([^]]*)]([^[]*)", text):
        for arch, _, since in (each.partition(">=") for each in archs.split()):
            counters.setdefault(arch, {}).update(dict.fromkeys(names.split(), since))
    return counters
