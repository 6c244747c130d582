"""Chooses, among the variables and names that claim to be a rank, the one that is."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from roclake.collect.assemble.grouping.processes import RecordedProcess


class Worker(NamedTuple):
    host: str | None
    claims: Mapping[str, int]
    """What each source says the rank is, with the likeliest first."""


def assign_ranks(group: Sequence[RecordedProcess]) -> None:
    """Give the processes that ran together their ranks."""
    workers = [each for each in group if each.first.dispatches.height] or group
    if not any(each.rank_claims for each in workers):
        return
    best = choose_rank_source([Worker(each.first.host, each.rank_claims) for each in workers])
    for each in group:
        for capture in each.captures:
            capture.rank = each.rank_claims.get(best) if best else None


def choose_rank_source(workers: Sequence[Worker]) -> str | None:
    """Return the source that best tells the workers apart, or None if they inherited them all.

    A worker inherits its launcher's variables, so under `srun torchrun` all the workers of a host
    have one SLURM_PROCID, and only RANK is their own.
    """
    names = dict.fromkeys(name for each in workers for name in each.claims)
    usable = [name for name in names if not _is_inherited(name, workers)]
    return max(usable, key=lambda name: len(_values(name, workers)), default=None)


def _values(name: str, workers: Sequence[Worker]) -> set[int]:
    return {each.claims[name] for each in workers if name in each.claims}


def _is_inherited(name: str, workers: Sequence[Worker]) -> bool:
    """Return whether workers share a value, and no two workers of one host differ in it."""
    by_host: dict[str | None, list[Worker]] = {}
    for each in workers:
        if name in each.claims:
            by_host.setdefault(each.host, []).append(each)
    is_shared = len(_values(name, workers)) < sum(map(len, by_host.values()))
    return is_shared and all(len(_values(name, own)) == 1 for own in by_host.values())
