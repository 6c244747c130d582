"""From the paths that a user names to captures: walk, tell formats by content, and read."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from roclake.collect.model import Capture
from roclake.collect.readers import amd_smi, rocprofv3_csv
from roclake.collect.readers.interface import Probe, Reader, RecognisedFile
from roclake.collect.readers.rocpd import reader as rocpd
from roclake.collect.readers.rocprofv3_json import reader as rocprofv3_json
from roclake.collect.readers.workload import reader as workload
from roclake.collect.sources import archives, file_names
from roclake.collect.sources.source import ImportContext, Source
from roclake.errors import RecordingError, did_you_mean
from roclake.text import listing, name_as_text

_READERS: tuple[Reader, ...] = (rocpd, rocprofv3_json, rocprofv3_csv, workload, amd_smi)
_NOT_RECORDINGS = re.compile(r"\.git|\.venv|__MACOSX|__pycache__|run_id=.*")
_DEEPEST_ARCHIVE = 3


@dataclass(frozen=True)
class _Place:
    """How the walk came to a file or folder."""

    label: str
    top: Path
    archives: tuple[Source, ...] = ()


@dataclass
class Discovery:
    context: ImportContext
    sources: dict[Path, Source] = field(default_factory=dict)
    """Every file met, by its real path."""
    _claimed: dict[tuple[Path, Reader], list[RecognisedFile]] = field(default_factory=dict)
    _unclaimed: dict[Path, list[Source]] = field(default_factory=dict)
    _walked: set[Path] = field(default_factory=set)
    _archives: set[Source] = field(default_factory=set)

    def captures(self, paths: Sequence[str | os.PathLike[str]]) -> list[Capture]:
        given = [_existing(path) for path in paths]
        for folder in filter(Path.is_dir, given):
            self._add_folder(folder, _Place(str(folder), folder.resolve()))
        for file in filter(Path.is_file, given):
            for each in (file, *file_names.companions(file)):
                self._add_file(each, _Place(str(each), file.parent.resolve()))
        captures = []
        for (folder, reader), files in self._claimed.items():
            folders = (folder, folder / "perfmon", folder.parent)
            nearby = [source for each in folders for source in self._unclaimed.get(each, [])]
            captures += reader.read(_without_copies(files), nearby)
        self._refuse_fruitless(given, {s for capture in captures for s in capture.sources})
        return captures

    def unused_sources(self, used: Collection[Source]) -> list[Source]:
        return [s for s in self.sources.values() if s not in used and s not in self._archives]

    passed_over = unused_sources

    def _add_folder(self, folder: Path, place: _Place) -> None:
        if folder.resolve() in self._walked:
            return
        self._walked.add(folder.resolve())
        try:
            entries = sorted(folder.iterdir())
        except OSError as error:
            raise RecordingError(f"{place.label}: cannot be read: {error.strerror}") from None
        for entry in entries:
            inner = replace(place, label=str(Path(place.label, entry.name)))
            if entry.is_dir() and not _NOT_RECORDINGS.fullmatch(entry.name):
                self._add_folder(entry, inner)
            elif entry.is_file() and not entry.name.startswith("._"):
                self._add_file(entry, inner)
            elif entry.is_symlink() and file_names.has_recording_name(entry.name):
                raise RecordingError(f"{inner.label}: a link to a file that does not exist")

    def _add_file(self, path: Path, place: _Place) -> None:
        if path.resolve() in self.sources:
            return
        # The folder is resolved and the name is not, so that a link stays beside its siblings.
        label = name_as_text(place.label)
        source = Source(path.parent.resolve() / path.name, label, place.top, self.context)
        source.archive = place.archives[-1] if place.archives else None
        self.sources[path.resolve()] = source
        try:
            probe = Probe(source, source.head())
        except RecordingError:
            if source.name.endswith((".csv", ".json", ".db")):
                raise
            return
        if archives.is_archive(source, probe.head):
            self._add_archive(source, place)
        else:
            self._offer(probe)

    def _add_archive(self, source: Source, place: _Place) -> None:
        if len(place.archives) >= _DEEPEST_ARCHIVE:
            raise source.error(f"archives are nested deeper than the limit of {_DEEPEST_ARCHIVE}")
        self._archives.add(source)
        folder = archives.unpack(source)
        self._add_folder(folder, _Place(place.label, folder, (*place.archives, source)))

    def _offer(self, probe: Probe) -> None:
        source = probe.source
        for reader in _READERS:
            if found := reader.recognise(probe):
                self._claimed.setdefault((source.path.parent, reader), []).append(found)
                return
        if file_names.is_broken_recording(probe):
            if source.is_gzip and not self.context.salvage:
                source.verify()
            if not self.context.salvage or b"\n" in probe.text.strip():
                raise file_names.refusal(probe)
            source.cut("its first line", "it ends before its first record")
        self._unclaimed.setdefault(source.path.parent, []).append(source)

    def _refuse_fruitless(self, given: list[Path], used: set[Source]) -> None:
        """Each path must give something. A file may be passed over when a sibling is read."""
        labels = {each for s in used for each in (Path(s.label), *Path(s.label).parents)}
        folders = {folder for source in used for folder in source.path.parents}
        for path in given:
            if Path(name_as_text(str(path))) in labels or path.resolve() in folders:
                continue
            met = [s for s in self.unused_sources(used) if Path(s.label).is_relative_to(path)]
            source = self.sources.get(path.resolve())
            if source and source not in self._archives:
                if len(given) == 1 or all(s.path.parent != source.path.parent for s in used):
                    raise file_names.refusal(Probe(source, source.head()))
            elif len(met) == 1 and met[0].name.endswith(".csv"):
                raise file_names.refusal(Probe(met[0], met[0].head()))
            else:
                raise RecordingError(
                    f"{path}: no recording here (files: {listing(s.path.name for s in met)}); "
                    f"roclake reads {file_names.FORMATS}"
                )


def _existing(given: str | os.PathLike[str]) -> Path:
    if not os.fspath(given):
        raise RecordingError("'': no such file or folder")
    path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path's raises on an unknown user)
    try:
        if path.is_dir() or path.is_file():
            return path
        if path.exists():
            raise RecordingError(f"{path}: not a regular file or a folder")
        siblings = [each.name for each in path.parent.iterdir()] if path.parent.is_dir() else []
    except OSError as error:
        raise RecordingError(f"{path}: cannot be read: {error.strerror}") from None
    hint = did_you_mean(path.name, siblings)
    raise RecordingError(f"{os.fspath(given)}: no such file or folder{hint}")


def _without_copies(files: list[RecognisedFile]) -> list[RecognisedFile]:
    """x.csv and x.csv.gz side by side are one file."""
    first: dict[str, RecognisedFile] = {}
    kept = []
    for found in files:
        twin = first.setdefault(found.source.name, found)
        if twin is found or twin.source.digest != found.source.digest:
            kept.append(found)
    return kept
