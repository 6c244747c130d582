"""The gfx120x counters to which AMD's definitions of ROCm 6.4 give the event numbers of gfx11."""

from collections.abc import Collection, Iterable

from roclake.rocm.releases import version_numbers
from roclake.text import listing

_RENUMBERED = """
    GL2C_HIT GL2C_MISS GL2C_EA_RDREQ_32B GL2C_EA_RDREQ_64B GL2C_EA_RDREQ_128B GL2C_EA_WRREQ_64B
    GL2C_MC_WRREQ_STALL SQC_LDS_BANK_CONFLICT SQC_LDS_IDX_ACTIVE SQ_INSTS_FLAT SQ_INSTS_LDS
    SQ_INSTS_SALU SQ_INSTS_SMEM SQ_INSTS_TEX_LOAD SQ_INSTS_TEX_STORE SQ_INSTS_VALU SQ_INSTS_WAVE32
    SQ_INSTS_WAVE32_LDS SQ_INSTS_WAVE32_VALU SQ_INST_CYCLES_VMEM SQ_INST_LEVEL_LDS SQ_WAIT_ANY
    SQ_WAVE32_INSTS SQ_WAVE64_INSTS
"""
_WITHDRAWN = """
    GL2C_EA_RDREQ_96B GL2C_MC_RDREQ GL2C_MC_WRREQ SQ_INSTS_GDS SQ_INST_LEVEL_GDS SQ_WAIT_INST_LDS
"""
# AMD's correction withdrew some names and added others, so the names tell the two files apart.
_ONLY_BEFORE = frozenset(_WITHDRAWN.split())
_ONLY_AFTER = frozenset({"GL2C_EA_RDREQ", "GL2C_EA_WRREQ"})
_WRONG = _ONLY_BEFORE.union(_RENUMBERED.split())
_RELEASE = (6, 4)


def wrong_events(
    counters: Iterable[str], arch: str | None, version: str | None, defined: Collection[str]
) -> str | None:
    """Say which of the counters count other events than their names say, if any do.

    `version` is that of ROCm, and `defined` has names that it is known to define for `arch`.
    """
    if not (arch or "").startswith("gfx120") or not (wrong := _WRONG.intersection(counters)):
        return None
    release, names = version_numbers(version or ""), {n.removesuffix("_sum") for n in defined}
    if release > _RELEASE or names & _ONLY_AFTER:
        return None
    if not (is_certain := bool(names & _ONLY_BEFORE)) and release != _RELEASE:
        return None
    reads = "reads" if is_certain else "may read"
    return (
        f"on {arch}, ROCm 6.4 {reads} {listing(sorted(wrong))} with the event numbers of gfx11, "
        "which count other things"
    )
