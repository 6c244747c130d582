"""Sharing one run's queries among several processes.

Reducing `counter_samples` to the metrics' inputs is most of an analysis. To share that work:

    count = count_parts(compiled, samples_per_part)
    frames = reduce_part(compiled, index, count)     # for each index, in any process
    analyse(compiled, store, options, parts=[each part's frames, by index])

Each process compiles the same run and request itself, and takes the queries of some counters.
`analyse` then reads no samples. It refuses parts that are missing, repeated, out of order or of
another request, before it writes anything.
"""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import polars as pl

from roclake.analyze.inputs.queries import Query, plan_queries
from roclake.analyze.inputs.running import Result, run_queries
from roclake.analyze.plan.compilation import Compiled
from roclake.errors import LakeError
from roclake.metrics.lower.inputs import column_name
from roclake.metrics.lower.tables import inputs_of

Part = Iterable[pl.DataFrame]
"""A frame with the part's fingerprint, and then frames whose last column names their input."""


def queries_of(compiled: Compiled) -> list[Query]:
    plans = [plan for group in compiled.groups for plan in group.plans]
    return plan_queries(compiled.metadata, inputs_of(plans))


def count_parts(compiled: Compiled, samples_per_part: int) -> int:
    """Return how many parts give each about this many samples. A counter is never split."""
    sizes = [query.samples for query in queries_of(compiled) if query.counters]
    return max(1, min(math.ceil(sum(sizes) / samples_per_part), len(sizes)))


def reduce_part(compiled: Compiled, index: int, count: int) -> Iterator[pl.DataFrame]:
    if not 0 <= index < count:
        raise ValueError(f"there is no part {index} of {count}")
    queries = queries_of(compiled)
    yield pl.DataFrame({"fingerprint": [_fingerprint(queries, index, count)]})
    *starts, total = accumulate((query.samples for query in queries), initial=0)
    own = [q for q, at in zip(queries, starts, strict=True) if at * count // (total + 1) == index]
    for name, rows in run_queries(compiled.metadata, own):
        yield rows.rename({"value": name})


def results_of(compiled: Compiled, parts: Sequence[Part]) -> Iterator[Result]:
    queries = queries_of(compiled)
    for index, part in enumerate(parts):
        frames = iter(part)
        if next(frames).item() != _fingerprint(queries, index, len(parts)):
            run = compiled.metadata.run
            raise LakeError(f"the parts of run {run.id} do not fit its analysis: analyse it again")
        for rows in frames:
            yield rows.columns[-1], rows.rename({rows.columns[-1]: "value"})


def _fingerprint(queries: Sequence[Query], index: int, count: int) -> str:
    work = [(sorted(map(column_name, query.inputs)), query.bounds) for query in queries]
    return hashlib.sha256(ascii((work, index, count)).encode()).hexdigest()
