"""The formulas in AMD's files that are known to be wrong."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FaultyFormula:
    names: tuple[str, ...]
    arch_prefix: str
    signature: str
    """This part of a formula, with its spaces removed, identifies the faulty one."""
    fault: str

    def may_be(self, name: str, arch: str | None) -> bool:
        return name in self.names and (arch or "").startswith(self.arch_prefix)


_FETCH = ("FETCH_SIZE", "FetchSize")
_FAULTY = (
    FaultyFormula(
        _FETCH, "gfx950", "TCC_BUBBLE_sum*128", "counts a 128-byte read as 64 bytes on gfx950"
    ),
    FaultyFormula(
        _FETCH,
        "gfx120",
        "GL2C_EA_RDREQ_128B_sum*128)/1024",
        "leaves out the 256-byte reads of gfx12, which are nearly all of a stream",
    ),
    FaultyFormula(
        ("BANDWIDTH_EA",),
        "gfx9",
        "(TCC_BUBBLE_sum-TCC_EA0_RDREQ_sum)",
        "subtracts the 64-byte reads where it should add them",
    ),
)


def fault_of(name: str, arch: str | None, formula: str | None) -> str | None:
    """Say what is wrong with this formula of a metric, if it is a faulty one."""
    text = "".join((formula or "").split())
    return next((f.fault for f in _FAULTY if f.may_be(name, arch) and f.signature in text), None)


def possible_fault_of(name: str, arch: str | None) -> str | None:
    """Say what is wrong with the formula that some releases of ROCm have for a metric."""
    return next((each.fault for each in _FAULTY if each.may_be(name, arch)), None)
