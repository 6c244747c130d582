"""Locates the installed ROCm: its folder, version, profiler and counter definitions."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from roclake.collect.live.system.kfd import read_text
from roclake.metrics.definition_files import file_contents, read_definitions
from roclake.metrics.definitions import Definition, Layer

DEFAULT_ROOT = Path("/opt/rocm")
ROOT_VARIABLES = ("ROCM_PATH", "ROCM_HOME")
_DEFINITION_FILES = ("counter_defs.yaml", "config.yaml")


def find_rocprofv3() -> Path | None:
    in_rocm = (str(root / "bin/rocprofv3") for root in (*_env_paths(), DEFAULT_ROOT))
    found = next(filter(None, map(shutil.which, ("rocprofv3", *in_rocm))), None)
    return Path(found).absolute() if found else None


def rocm_root() -> Path | None:
    return next(filter(os.path.isdir, (*_env_paths(), *_root_of_rocprofv3(), DEFAULT_ROOT)), None)


def rocm_version() -> str | None:
    root = rocm_root()
    match = re.match(r"\d+(\.\d+)+", read_text(root / ".info/version")) if root else None
    return match[0] if match else None


def definitions_file() -> Path | None:
    """Return the definitions file that rocprofv3 loads, preferring the one installed with it."""
    roots = filter(None, (*_root_of_rocprofv3(), rocm_root()))
    folders = _env_paths(["ROCPROFILER_METRICS_PATH"])
    folders += (root / "share/rocprofiler-sdk" for root in roots)
    files = (folder / name for folder in folders for name in _DEFINITION_FILES)
    return next(filter(os.path.isfile, files), None)


def installed_definitions() -> list[Definition]:
    file = definitions_file()
    return read_definitions(file_contents(file), str(file), Layer.RECORDING) if file else []


def has_old_layout() -> bool:
    """Return whether the installed definitions, and so any `-E` file, use ROCm 6.4's layout."""
    file = definitions_file()
    return file is not None and not re.search(rb"(?m)^rocprofiler-sdk\s*:", file_contents(file))


def _env_paths(variables: Iterable[str] = ROOT_VARIABLES) -> list[Path]:
    return [Path(value) for name in variables if (value := os.environ.get(name))]


def _root_of_rocprofv3() -> list[Path]:
    # /usr/bin/rocprofv3 is a link into the installation.
    program = find_rocprofv3()
    return [program.resolve().parent.parent] if program else []
