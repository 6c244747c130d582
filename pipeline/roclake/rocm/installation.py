"""Locates the installed ROCm: its folder, version, profiler and counter definitions."""

import os
import re
import shutil
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from roclake.rocm.releases import RELEASES, release_of

DEFAULT_ROOT = Path("/opt/rocm")
ROOT_VARIABLES = ("ROCM_PATH", "ROCM_HOME")
DEFINITION_FILES = tuple(dict.fromkeys(filter(None, (r.definitions_file for r in RELEASES))))
_DEFINITIONS_FOLDER = "share/rocprofiler-sdk"
_VERSION_FILE = ".info/version"
_PIP_PACKAGE = "rocm_sdk_core"


def find_rocprofv3() -> Path | None:
    """Return the rocprofv3 on PATH, in ROCm's folder, or in this Python environment."""
    folders = [root / "bin" for root in (*_env_paths(), DEFAULT_ROOT)]
    folders.append(Path(sysconfig.get_path("scripts")))
    candidates = ("rocprofv3", *(str(folder / "rocprofv3") for folder in folders))
    found = next(filter(None, map(shutil.which, candidates)), None)
    return Path(found).absolute() if found else None


def rocm_root() -> Path | None:
    """Return ROCm's folder. Of several, it is the one that the rocprofv3 in use belongs to."""
    roots = filter(None, (profiler_root(), *_env_paths(), DEFAULT_ROOT))
    return next(filter(os.path.isdir, roots), None)


def profiler_root() -> Path | None:
    """Return the installation that rocprofv3 belongs to, or None if that cannot be told."""
    if (program := find_rocprofv3()) is None:
        return None
    # /usr/bin/rocprofv3 is a link into the installation.
    prefix = program.resolve().parent.parent
    # pip's is a script in the environment's bin folder, which runs the one in a package.
    packages = sorted(prefix.glob(f"lib*/python*/*-packages/_{_PIP_PACKAGE}*/"))
    for root in (prefix, *packages):
        if any(os.access(root / name, os.F_OK) for name in (_VERSION_FILE, _DEFINITIONS_FOLDER)):
            return root
    return next(iter(packages), None)


def rocm_version() -> str | None:
    return version_at(rocm_root())


def version_at(root: Path | None) -> str | None:
    """Return the version in an installation's version file, or in pip's record of it."""
    if root is None:
        return None
    records = root.parent.glob(f"{_PIP_PACKAGE}-*.dist-info") if _PIP_PACKAGE in root.name else ()
    texts = [record.name.partition("-")[2] for record in records]
    with suppress(OSError):
        texts.insert(0, (root / _VERSION_FILE).read_text("utf-8", "replace").strip())
    matches = (re.match(r"\d+(\.\d+)+", text) for text in texts)
    return next((match[0] for match in matches if match), None)


def definitions_file() -> Path | None:
    """Return the definitions file that rocprofv3 loads."""
    root = rocm_root()
    folders = _env_paths(["ROCPROFILER_METRICS_PATH"])
    folders += (each / _DEFINITIONS_FOLDER for each in (root, *_env_paths()) if each)
    # An upgrade in place can leave an older release's file beside the current one.
    release = release_of(version_at(root))
    current = release and release.definitions_file
    names = sorted(DEFINITION_FILES, key=lambda name: name != current)
    files = (folder / name for folder in folders for name in names)
    return next(filter(os.path.isfile, files), None)


def _env_paths(variables: Iterable[str] = ROOT_VARIABLES) -> list[Path]:
    return [Path(value) for name in variables if (value := os.environ.get(name))]
