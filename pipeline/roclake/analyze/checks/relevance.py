"""Choosing the warnings of a run that are relevant to one query."""

import re

import polars as pl

from roclake.analyze.plan.compilation import Compiled
from roclake.lake.diagnostics import Code
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.metrics.compiler.inventory import Basis
from roclake.metrics.language import nodes

_OF_NAMED_COUNTERS = (Code.DEAD_COUNTERS, Code.IMPLAUSIBLE_COUNTS, Code.COUNTER_ABSENT)
_OF_PASSES = (Code.PASSES_DIFFER, Code.UNMATCHED_DISPATCHES)
# Where these matter, the metric is unavailable and its reason repeats them.
_IN_THE_REASON = (Code.TOPOLOGY_CONTRADICTED, Code.CHANNELS_MISLABELLED, Code.AGENT_UNDESCRIBED)


def relevant_warnings(compiled: Compiled) -> pl.DataFrame:
    """Return the relevant warnings, both those of the import and those of this query."""
    imported = compiled.metadata.run.read(DIAGNOSTICS).filter(pl.col("analysis_id").is_null())
    diagnostics, groups = pl.concat([compiled.notes.frame(), imported]), compiled.groups
    answers = [a for g in groups for p in g.plans for a in (p.per_dispatch, p.per_instance) if a]
    candidates = [listed for answer in answers for listed in answer.candidates.values()]
    leaves = [
        leaf for listed in candidates for source in listed for leaf in nodes.walk(source.node)
    ]
    read = {leaf.counter for leaf in leaves if isinstance(leaf, nodes.Samples)}
    spans_passes = any(len(listed) > 1 for listed in candidates) or any(
        choice.basis is Basis.CROSS_PASS for answer in answers for choice in answer.choices
    )

    def is_relevant(code: Code, message: str) -> bool:
        if code in _OF_NAMED_COUNTERS:
            return bool(read & set(re.findall(r"\w+", message))) or (
                bool(read) and " more" in message
            )
        if code in (Code.BAD_TIMES, Code.IMPOSSIBLE_TIMES):
            return not answers or any(isinstance(leaf, nodes.Duration) for leaf in leaves)
        return spans_passes if code in _OF_PASSES else code not in _IN_THE_REASON

    warnings = diagnostics.filter(severity="warning")
    kept = [
        is_relevant(Code[code.upper()], text)
        for code, text in warnings.select("code", "message").rows()
    ]
    return warnings.filter(pl.Series(kept, dtype=pl.Boolean))
