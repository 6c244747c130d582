"""The options with which one run is analysed, and what they keep and drop of its earlier ones."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec

from roclake.analyze.options.definitions import changed_files, encode_definitions
from roclake.analyze.options.merging import describe_dropped, describe_kept, merge_options
from roclake.analyze.options.recovery import read_rules_again, recover_definitions
from roclake.analyze.plan.request import Request
from roclake.errors import DefinitionError
from roclake.lake.commit.analysis_options import AnalysisOptions
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.version import VERSION


@dataclass(frozen=True)
class RunOptions:
    merged: AnalysisOptions
    given: frozenset[str]
    """The fields of `merged` that are not kept from `earlier`."""
    earlier: AnalysisOptions
    may_lack_definitions: bool = False

    @classmethod
    def of(
        cls,
        new: AnalysisOptions,
        given: frozenset[str],
        earlier: AnalysisOptions,
        archs: Mapping[str, str | None],
    ) -> "RunOptions":
        """Merge the options, and read again the files that an older release did not store."""
        merged, is_partial = merge_options(new, given, earlier), False
        if merged.definitions is None:
            found, is_partial = recover_definitions(earlier, archs)
            if is_partial and "metrics" in given:
                # The new metrics may need the missing definitions, so drop the partial file.
                found, is_partial = [], False
                merged = msgspec.structs.replace(merged, definition_files=())
            merged = msgspec.structs.replace(merged, definitions=encode_definitions(found))
        if len(merged.rule_texts) < len(merged.rule_files):
            texts = tuple(map(read_rules_again, merged.rule_files))
            merged = msgspec.structs.replace(merged, rule_texts=texts)
        return cls(merged, given, earlier, is_partial)

    @cached_property
    def kept(self) -> str:
        return ", ".join(describe_kept(self.merged, self.given))

    @cached_property
    def dropped(self) -> str:
        return ", ".join(describe_dropped(self.merged, self.earlier))

    @cached_property
    def notes(self) -> Diagnostics:
        notes = Diagnostics()
        if self.kept:
            notes.add(Code.OPTIONS_KEPT, f"kept from the earlier analysis: {self.kept}")
        if self.dropped:
            notes.add(Code.OPTIONS_DROPPED, f"dropped from the earlier analysis: {self.dropped}")
        for file in self._changed_files():
            message = f"{file} has changed, and the analysis keeps what it held before"
            notes.add(Code.KEPT_FILE_CHANGED, message)
        return notes

    def _changed_files(self) -> list[str]:
        changed = [] if "definitions" in self.given else changed_files(self.merged)
        rules = zip(self.merged.rule_files, self.merged.rule_texts, strict=True)
        for file, text in () if "rule_files" in self.given else rules:
            with suppress(DefinitionError):
                if read_rules_again(file) != text:
                    changed.append(file)
        return changed


def request_hash(request: Request) -> str:
    """Hash a request and this release, but not the paths or comments of the files."""
    asked = (
        VERSION,
        [replace(each, source="") for each in request.library.in_force(None)],
        [replace(rule, source="") for rule in request.rules],
        *(sorted(request.metrics), request.only, request.prefer_pass, request.categories),
        *(request.overrides.arch, sorted(request.overrides.properties.items())),
    )
    return hashlib.sha256(ascii(asked).encode()).hexdigest()
