"""The architecture and clock of AMD's GPU products, so that a name can stand for them."""

import re

_PRODUCTS = {
    "gfx900": "MI25, Vega 56, Vega 64",
    "gfx906": "MI50, MI60, VII",
    "gfx908": "MI100",
    "gfx90a": "MI200, MI210, MI250, MI250X",
    "gfx942": "MI300, MI300A, MI300X, MI308X, MI325, MI325X",
    "gfx950": "MI350, MI350P, MI350X, MI355, MI355X",
    "gfx1010": "RX 5600 XT, RX 5700, RX 5700 XT, W5700",
    "gfx1012": "RX 5500, RX 5500 XT, W5500",
    "gfx1030": "RX 6800, RX 6800 XT, RX 6900 XT, RX 6950 XT, V620, W6800",
    "gfx1031": "RX 6700, RX 6700 XT, RX 6750 XT",
    "gfx1032": "RX 6600, RX 6600 XT, RX 6650 XT, W6600",
    "gfx1034": "RX 6400, RX 6500 XT",
    "gfx1035": "660M, 680M",
    "gfx1100": "RX 7900 GRE, RX 7900 XT, RX 7900 XTX, W7800, W7900",
    "gfx1101": "RX 7700, RX 7700 XT, RX 7800 XT, V710, W7700",
    "gfx1102": "RX 7600, RX 7600 XT, W7500, W7600",
    "gfx1103": "740M, 760M, 780M",
    "gfx1150": "880M, 890M, Strix Point",
    "gfx1151": "8040S, 8050S, 8060S, Strix Halo",
    "gfx1152": "840M, 860M, Krackan Point",
    "gfx1200": "RX 9060, RX 9060 XT",
    "gfx1201": "RX 9070, RX 9070 GRE, RX 9070 XT, R9700",
    "gfx1250": "MI450, MI455X",
}
PRODUCT_NAMES = {name: arch for arch, names in _PRODUCTS.items() for name in names.split(", ")}
_CLOCKS_BY_NAME = {"MI300A": 2100, "MI300X": 2100, "MI325X": 2100, "MI350X": 2200, "MI355X": 2400}
# MI350X and MI355X have the same size but not the same clock.
_CLOCKS_BY_SIZE: dict[tuple[str | None, int | None], int] = {
    ("gfx908", 120): 1502,
    ("gfx90a", 104): 1700,
    ("gfx90a", 110): 1700,
    ("gfx942", 228): 2100,
    ("gfx942", 304): 2100,
}
_BRANDING = re.compile(r"\((tm|r)\)|[\W_]")
_MODEL = re.compile(r"^(?:amd)?(?:radeon)?(?:instinct|rx|(?:ai)?pro)?(.*?)(?:graphics|oam|vf)?$")


def arch_of_product(name: str) -> str | None:
    """Return the architecture of a name such as "MI300X" or "AMD Radeon RX 7900 XTX"."""
    model = _model(name)
    return next((arch for each, arch in PRODUCT_NAMES.items() if _model(each) == model), None)


def _model(name: str) -> str:
    return _MODEL.sub(r"\1", _BRANDING.sub("", name.lower()))


def rated_clock_mhz(name: str | None, arch: str | None, cu_count: int | None) -> int | None:
    """Return an Instinct GPU's highest clock, by its name or else by its architecture and size."""
    by_name = {_model(each): clock for each, clock in _CLOCKS_BY_NAME.items()}
    return by_name.get(_model(name or "")) or _CLOCKS_BY_SIZE.get((arch, cu_count))
