"""Chooses, among the variables and names that claim to be a rank, the one that is."""

from collections.abc import Sequence

from roclake.collect.assemble.processes import RecordedProcess


def assign_ranks(group: Sequence[RecordedProcess]) -> None:
    """Give the processes that ran together their ranks, from what best tells the workers apart.

    A worker inherits its launcher's variables, so under `srun torchrun` all the workers of a host
    have one SLURM_PROCID, and only RANK is their own.
    """
    workers = [each for each in group if each.first.dispatches.height] or group
    names = dict.fromkeys(name for each in workers for name in each.rank_claims)
    if not names:
        return
    usable = [name for name in names if not _is_inherited(name, workers)]
    best = max(usable, key=lambda name: len(_values(name, workers)), default=None)
    for each in group:
        for capture in each.captures:
            capture.rank = each.rank_claims.get(best) if best else None


def _values(name: str, workers: Sequence[RecordedProcess]) -> set[int]:
    return {each.rank_claims[name] for each in workers if name in each.rank_claims}


def _is_inherited(name: str, workers: Sequence[RecordedProcess]) -> bool:
    """Return whether workers share a value, and no two workers of one host differ in it."""
    by_host: dict[str | None, list[RecordedProcess]] = {}
    for each in workers:
        if name in each.rank_claims:
            by_host.setdefault(each.first.host, []).append(each)
    is_shared = len(_values(name, workers)) < sum(map(len, by_host.values()))
    return is_shared and all(len(_values(name, own)) == 1 for own in by_host.values())
