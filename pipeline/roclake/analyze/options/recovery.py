"""Finding the definitions and rules of an analysis from a release that stored only their paths."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from roclake.analyze.findings.rules import read_rule_file
from roclake.analyze.options.definitions import PYTHON, is_from, read_again
from roclake.analyze.plan.compilation import Compiled
from roclake.errors import DefinitionError
from roclake.lake.commit.analysis_options import AnalysisOptions, UsedFormula
from roclake.metrics.definitions.definition import ANY_ARCH, Definition, Layer
from roclake.metrics.hardware.naming import block_of
from roclake.text import listing


def recover_definitions(
    options: AnalysisOptions, archs: Mapping[str, str | None]
) -> tuple[list[Definition], bool]:
    """Return the definitions, and whether some may be missing. `archs` is keyed by agent.

    A file is read again if it still has the formulas that were used. Otherwise they come from
    `metric_status`, which lists all of them unless the analysis had `--only`.
    """
    found: list[Definition] = []
    is_partial = False
    for file in (*options.definition_files, PYTHON):
        used = [each for each in options.formulas or () if is_from(each.source, file)]
        in_file = [] if file == PYTHON else read_again(file)
        formulas = {(each.name, each.expression or each.name) for each in in_file}
        if in_file and all((each.metric, each.expression) in formulas for each in used):
            found += in_file
        elif used or file != PYTHON:
            found += _as_definitions(used, archs)
            is_partial = options.only or options.formulas is None
    return found, is_partial


def _as_definitions(
    used: Sequence[UsedFormula], archs: Mapping[str, str | None]
) -> list[Definition]:
    """Rebuild definitions from stored formulas, each for the architectures that used it."""
    users: dict[Definition, set[str | None]] = {}
    for each in used:
        bounds = each.range_min, each.range_max
        is_counter = each.expression == each.metric
        definition = Definition(
            name=each.metric,
            expression=None if is_counter else each.expression,
            layer=Layer.INLINE if is_from(each.source, PYTHON) else Layer.FILE,
            source=each.source,
            block=block_of(each.metric) if is_counter else None,
            description=each.description,
            unit=each.unit,
            range=None if bounds == (None, None) else bounds,
        )
        users.setdefault(definition, set()).add(archs.get(each.agent))
    definitions = []
    for definition, using_archs in users.items():
        only_for = (
            () if using_archs == set(archs.values()) else tuple(sorted(filter(None, using_archs)))
        )
        definitions.append(replace(definition, architectures=only_for or ANY_ARCH))
    return definitions


def check_recovered(earlier: AnalysisOptions, compiled: Compiled) -> None:
    """Raise DefinitionError if a definition that is missing would change a metric's values."""
    hashes = {
        (plan.name, agent): plan.hash
        for group in compiled.groups
        for agent in group.agents
        for plan in group.plans
    }
    if earlier.formulas is None or any(
        each.available and hashes.get((each.metric, each.agent)) not in (None, each.definition_hash)
        for each in earlier.formulas
    ):
        where = listing(earlier.definition_files or ["a Python program"])
        raise DefinitionError(
            f"the definitions from {where} were not stored, and cannot be read again: give them "
            "with --definitions"
        )


def read_rules_again(file: str) -> str:
    with suppress(OSError):
        if Path(file).is_file():  # A pipe would block.
            return read_rule_file(file)
    raise DefinitionError(
        f"the rules in {file} were not stored, and that file is gone: give them with --rules"
    )
