"""Groups the files of an inbox into deliveries, without opening any of them."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from stat import S_ISDIR

from roclake.collect.assemble.grouping.processes import PASS_FOLDER
from roclake.collect.sources.description_files import DESCRIPTION_FILE
from roclake.collect.sources.file_names import (
    ROCPROFV3_CSV_NAME,
    WORKLOAD_FILE_NAME,
    WORKLOAD_SUBFOLDER,
)
from roclake.collect.sources.source import normalised_name
from roclake.errors import UsageError
from roclake.lake.storage import Entry, Storage, open_storage
from roclake.lake.storage.folder import entry_of

_PROCESS_FILE = re.compile(
    r"(?is)(.*?)(_results|_config|_(kernel|domain|[a-z]+_api|[a-z]*_?memory[_a-z]*)_stats|"
    r"\.[a-z_]*stats)?\.(csv|json|db)(\.gz)?"
)
_RANK = re.compile(r"(?is)(?<![a-z])rank[-_.]?\d+")
RECORDING_SUFFIX = re.compile(r"(?is).*\.(csv|json|db|tar|tgz|tbz2?|txz|zip)(\.(gz|bz2|xz|zst))?")
_PASSES, _WORKLOAD = "*passes", "*workload"
_HIDDEN = re.compile(r"[._].*|lost\+found")


@dataclass(frozen=True)
class Delivery:
    """The input of one import: a folder, an archive, or a process's files."""

    inbox: str
    key: str
    """Identifies the delivery, and stays the same while its files arrive."""
    paths: tuple[str, ...]
    files: Mapping[str, Entry]
    """Its files by key in the inbox. A local folder is listed too, with a trailing slash."""
    is_folder: bool
    lake: str
    """The lake's URL. Its files are left out if it lies inside the delivery."""

    @property
    def url(self) -> str:
        return f"{self.inbox}/{self.paths[0]}".rstrip("/")

    @property
    def urls(self) -> list[str]:
        return [f"{self.inbox}/{path}".rstrip("/") for path in self.paths]

    @cached_property
    def fingerprint(self) -> str:
        tags = [f"{key} {entry.tag}" for key, entry in self.files.items() if key[-1:] != "/"]
        return hashlib.sha256(os.fsencode("\n".join(sorted(tags)))).hexdigest()[:24]

    @property
    def looks_like_a_recording(self) -> bool:
        return any(RECORDING_SUFFIX.fullmatch(key) for key in self.files)

    def has_changed(self) -> bool:
        storage = open_storage(self.inbox)
        files = {k: e for path in self.paths for k, e in _files(storage, path, self.lake).items()}
        return replace(self, files=files).fingerprint != self.fingerprint


def deliveries(inbox: Storage, depth: int, lake: str) -> list[Delivery]:
    root = inbox.url()
    if inbox.is_local and not (Path(root).is_dir() and os.access(root, os.R_OK | os.X_OK)):
        state = "cannot be read" if Path(root).exists() else "does not exist"
        raise UsageError(f"the inbox {inbox.label()} {state}")
    if root == lake:
        raise UsageError(f"the inbox {inbox.label()} is the lake: give each a place of its own")
    return list(_split(Delivery(root, "", ("",), _files(inbox, "", lake), True, lake), depth))


def _files(inbox: Storage, path: str, lake: str) -> dict[str, Entry]:
    root = inbox.url()
    if inbox.is_local:
        return dict(_local_files(root, path, lake))
    found = {key: entry for key, entry in inbox.walk("", path).items() if _is_in(key, path)}
    if not _is_in(lake, root):
        return found
    return {key: entry for key, entry in found.items() if not _is_in(f"{root}/{key}", lake)}


def _split(whole: Delivery, depth: int) -> Iterator[Delivery]:
    folder, files = whole.key, whole.files
    inner: dict[str, dict[str, Entry]] = {}
    loose: dict[str, dict[str, Entry]] = {}
    for key, entry in files.items():
        name, slash, _ = key.removeprefix(folder).partition("/")
        if name and not (depth and name == DESCRIPTION_FILE):
            is_pass = slash and PASS_FOLDER.fullmatch(name)
            if slash and not is_pass:
                inner.setdefault(name, {})[key] = entry
            else:
                loose.setdefault(_PASSES if is_pass else _group_key(name), {})[key] = entry
    jobs = (n for n in inner if not (_WORKLOAD in loose and WORKLOAD_SUBFOLDER.fullmatch(n)))
    has_jobs = any(RECORDING_SUFFIX.fullmatch(key) for name in jobs for key in inner[name])
    if not depth or ({_PASSES, _WORKLOAD} & set(loose) and not has_jobs):
        yield whole
        return
    for group_key, own in sorted(loose.items()):
        paths = sorted({folder + key.removeprefix(folder).partition("/")[0] for key in own})
        if not _HIDDEN.fullmatch(paths[0].removeprefix(folder)):
            yield replace(
                whole, key=folder + group_key, paths=(*paths,), files=own, is_folder=False
            )
    for name, own in sorted(inner.items()):
        if not _HIDDEN.fullmatch(name):
            job = replace(whole, key=f"{folder}{name}/", paths=(folder + name,), files=own)
            yield from _split(job, depth - 1)


def _group_key(name: str) -> str:
    """Return a key shared by the files of one process, and by those that differ only in rank."""
    if WORKLOAD_FILE_NAME.fullmatch(normalised_name(name)):
        return _WORKLOAD
    found = ROCPROFV3_CSV_NAME.fullmatch(name) or _PROCESS_FILE.fullmatch(name)
    return f"{_RANK.sub('rank', found[1])}*" if found else name


def _is_in(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def _local_files(root: str, top: str, skip: str) -> Iterator[tuple[str, Entry]]:
    """List local files. An unreadable one is listed as empty, so that its import says why."""
    skipped = Path(skip).stat() if Path(skip).is_dir() else None
    waiting: list[tuple[str, tuple[tuple[int, int], ...]]] = [
        (top, ((skipped.st_dev, skipped.st_ino),) if skipped else ())
    ]
    while waiting:
        key, above = waiting.pop()
        path = f"{root}/{key}"
        try:
            stat = os.stat(path)  # noqa: PTH116 (a Path for each file doubles an idle round)
            if not S_ISDIR(stat.st_mode):
                yield key, entry_of(stat)
            elif (identity := (stat.st_dev, stat.st_ino)) not in above:
                folder = f"{key}/".lstrip("/")
                yield folder or "/", entry_of(stat)
                names = os.listdir(path)  # noqa: PTH208
                waiting += [(folder + name, (*above, identity)) for name in names]
        except FileNotFoundError:
            if os.path.lexists(path):
                yield key, Entry(0, 0, "dangling")
        except OSError:
            yield f"{key}/unreadable.db", Entry(0, 0, "unreadable")
