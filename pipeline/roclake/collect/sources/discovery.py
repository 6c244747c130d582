"""Walks the paths that the user gives, and hands each file to the reader of its format."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from roclake import progress
from roclake.collect.model import Capture
from roclake.collect.readers import registry
from roclake.collect.readers.interface import Probe, Reader, RecognisedFile
from roclake.collect.sources import archives, file_names
from roclake.collect.sources.description_files import DESCRIPTION_FILE
from roclake.collect.sources.source import ImportContext, Source, UnknownFormat
from roclake.errors import RecordingError, did_you_mean
from roclake.text import listing, name_as_text

_SKIPPED_FOLDERS = re.compile(r"\.git|\.venv|__MACOSX|__pycache__|run_id=.*")
_MAX_ARCHIVE_DEPTH = 3


@dataclass(frozen=True)
class _Origin:
    """How a file or folder was reached: its label, the folder given, and the archives opened."""

    label: str
    top: Path
    archives: tuple[Source, ...] = ()


@dataclass
class Discovery:
    context: ImportContext
    sources: dict[Path, Source] = field(default_factory=dict)
    """Every file that was seen, by its resolved path."""
    _recognised: dict[tuple[Path, Reader], list[RecognisedFile]] = field(default_factory=dict)
    _unrecognised: dict[Path, list[Source]] = field(default_factory=dict)
    _refusals: dict[Source, RecordingError] = field(default_factory=dict)
    """The error of each skipped file. It is raised only if the same path has no other records."""
    _walked: set[Path] = field(default_factory=set)
    _archives: set[Source] = field(default_factory=set)

    def captures(self, paths: Sequence[str | os.PathLike[str]]) -> list[Capture]:
        """Read every recording at or below the paths."""
        given = [_existing_path(path) for path in paths]
        for folder in filter(Path.is_dir, given):
            self._add_folder(folder, _Origin(str(folder), folder.resolve()))
        for file in filter(Path.is_file, given):
            for each in (file, *file_names.companions(file)):
                self._add_file(each, _Origin(str(each), file.parent.resolve()))
        captures = []
        for (folder, reader), files in self._recognised.items():
            folders = (folder, folder / "perfmon", folder.parent)
            nearby = [source for each in folders for source in self._unrecognised.get(each, [])]
            more = f" and {len(files) - 1} more" * (len(files) > 1)
            with progress.step(f"reading {files[0].source.path.name}{more}"):
                captures += self._read(reader, _without_copies(files), nearby)
        if any(capture.record_count for capture in captures):
            # A log that quotes a table's header is not an empty capture.
            captures = [
                each
                for each in captures
                if each.record_count or file_names.has_data_suffix(each.sources[0])
            ]
        self._raise_if_only_skipped_files(given, captures)
        self._refuse_unused_paths(given, {s for capture in captures for s in capture.sources})
        return captures

    def unused_sources(self, used: Collection[Source]) -> list[Source]:
        return [s for s in self.sources.values() if s not in used and s not in self._archives]

    @property
    def recognised(self) -> set[Source]:
        """The files that a reader accepted, whether or not it then needed them."""
        files = (file for files in self._recognised.values() for file in files)
        return {file.source for file in files} - self._refusals.keys()

    def _read(
        self, reader: Reader, files: list[RecognisedFile], nearby: list[Source]
    ) -> list[Capture]:
        """Read a folder's files, and skip any that only resembles a recording, such as a script."""
        while files:
            try:
                return reader.read(files, nearby)
            except RecordingError as error:
                file = next((each for each in files if _is_about(error, each.source)), None)
                if not file or not _is_lookalike(file, error):
                    raise
                self._refusals[file.source] = error
                if file_names.is_named_as_recording(file.source):
                    self._pass_over(file.source, error)
                files = [each for each in files if each is not file]
        return []

    def _pass_over(self, source: Source, error: RecordingError) -> None:
        """Skip a file that may hold records. The run gets a warning with the error's cause."""
        self._refusals[source] = error
        source.unread = (
            f"that may hold records ({str(error).removeprefix(source.label).lstrip(':, ')})"
        )

    def _add_folder(self, folder: Path, origin: _Origin) -> None:
        if folder.resolve() in self._walked:
            return
        self._walked.add(folder.resolve())
        try:
            entries = sorted(folder.iterdir())
        except OSError as error:
            source = self._new_source(folder, origin)
            self._pass_over(source, source.error(f"cannot be read: {error.strerror}"))
            return
        for entry in entries:
            inner = replace(origin, label=str(Path(origin.label, entry.name)))
            if entry.is_dir() and not _SKIPPED_FOLDERS.fullmatch(entry.name):
                self._add_folder(entry, inner)
            elif entry.is_file() and not entry.name.startswith("._"):
                self._add_file(entry, inner)
            elif entry.is_symlink() and file_names.has_recording_name(entry.name):
                raise RecordingError(f"{inner.label}: a link to a file that does not exist")

    def _new_source(self, path: Path, origin: _Origin) -> Source:
        # Only the folder is resolved, so that a symbolic link is read with the files beside it.
        label = name_as_text(origin.label)
        archive = origin.archives[-1] if origin.archives else None
        source = Source(path.parent.resolve() / path.name, label, origin.top, self.context, archive)
        self.sources[path.resolve()] = source
        return source

    def _add_file(self, path: Path, origin: _Origin) -> None:
        if path.resolve() in self.sources or path.name == DESCRIPTION_FILE:
            return
        source = self._new_source(path, origin)
        try:
            probe = Probe(source, source.head())
        except RecordingError as error:
            if file_names.is_named_as_recording(source):
                raise
            if file_names.has_data_suffix(source):
                self._pass_over(source, error)
            return
        if archives.is_archive(source, probe.head):
            self._add_archive(probe, origin)
        else:
            self._recognise(probe)

    def _add_archive(self, probe: Probe, origin: _Origin) -> None:
        source, context, unpacked = probe.source, self.context, self.context.unpacked
        try:
            if len(origin.archives) >= _MAX_ARCHIVE_DEPTH:
                message = f"archives are nested deeper than the limit of {_MAX_ARCHIVE_DEPTH}"
                raise source.error(message)
            with progress.step(f"unpacking {source.path.name}"):
                folder = archives.unpack(source)
        except RecordingError as error:
            exceeds_outer_limit = origin.archives and context.unpacked > context.max_unpacked
            if exceeds_outer_limit or file_names.lists_recordings(probe):
                raise
            context.unpacked = unpacked
            self._pass_over(source, error)
            return
        self._archives.add(source)
        self._add_folder(folder, _Origin(origin.label, folder, (*origin.archives, source)))

    def _recognise(self, probe: Probe) -> None:
        source = probe.source
        if match := registry.recognise(probe):
            reader, file = match
            self._recognised.setdefault((source.path.parent, reader), []).append(file)
            return
        is_truncated = file_names.is_truncated_at_start(probe)
        is_named = file_names.is_named_as_recording(source)
        if (is_truncated or is_named) and source.is_gzip and not self.context.salvage:
            source.verify()
        if is_truncated and not self.context.salvage:
            raise file_names.refusal_error(probe)
        if is_truncated:
            source.report_truncation("its first line", "it ends before its first record")
        elif is_named:
            self._pass_over(source, file_names.refusal_error(probe))
        self._unrecognised.setdefault(source.path.parent, []).append(source)

    def _raise_if_only_skipped_files(self, given: list[Path], captures: list[Capture]) -> None:
        """Raise the error of a skipped file if the path that led to it has no other records."""
        with_records = [
            Path(capture.sources[0].label) for capture in captures if capture.record_count
        ]
        has_empty_run = bool(captures)
        for source, error in self._refusals.items():
            paths = [path for path in given if Path(source.label).is_relative_to(path)]
            near = [path.parent if path.is_file() and len(given) > 1 else path for path in paths]
            has_records = any(each.is_relative_to(path) for each in with_records for path in near)
            if paths and not has_records and (source.unread or not has_empty_run):
                raise error

    def _refuse_unused_paths(self, given: list[Path], used: set[Source]) -> None:
        """Raise if a path gave no recording, unless another given file of its folder gave one."""
        labels = {each for s in used for each in (Path(s.label), *Path(s.label).parents)}
        folders = {folder for source in used for folder in source.path.parents}
        for path in given:
            if Path(name_as_text(str(path))) in labels or path.resolve() in folders:
                continue
            unused = [s for s in self.unused_sources(used) if Path(s.label).is_relative_to(path)]
            source = self.sources.get(path.resolve())
            if source and source not in self._archives and path.is_file():
                if len(given) == 1 or all(s.path.parent != source.path.parent for s in used):
                    raise file_names.refusal_error(Probe(source, source.head()))
            elif len(unused) == 1 and unused[0].name.endswith(".csv"):
                raise file_names.refusal_error(Probe(unused[0], unused[0].head()))
            else:
                raise RecordingError(
                    f"{path}: no recording here (files: {listing(s.path.name for s in unused)}); "
                    f"roclake reads {file_names.FORMATS}"
                )


def _is_about(error: RecordingError, source: Source) -> bool:
    return str(error).startswith((f"{source.label}:", f"{source.label},"))


def _is_lookalike(file: RecognisedFile, error: RecordingError) -> bool:
    """Return whether a file that its reader refused is something else, rather than damaged."""
    source, header, message = file.source, file.header, str(error)
    if isinstance(error, UnknownFormat) or not file_names.has_data_suffix(source):
        return True
    if not header or file_names.is_named_as_recording(source) or "--salvage" in message:
        return False
    # A table whose very first row does not fit only shares some headings with the format.
    return message.startswith(f"{source.label}, line {header.line + 1}:")


def _existing_path(given: str | os.PathLike[str]) -> Path:
    if not os.fspath(given):
        raise RecordingError("'': no such file or folder")
    path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path.expanduser can raise)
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
    """Keep only one of x.csv and x.csv.gz if they have the same content."""
    first: dict[str, RecognisedFile] = {}
    kept = []
    for file in files:
        original = first.setdefault(file.source.name, file)
        if original is file or original.source.digest != file.source.digest:
            kept.append(file)
    return kept
