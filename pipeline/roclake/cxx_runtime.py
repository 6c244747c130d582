"""Loads the C++ runtime that came with Python or ROCm, before another library loads an older one.

A process has one libstdc++: the first that is loaded. pyarrow's wheel loads the system's, and then
a conda build of sqlite3 or HIP fails to load if it needs the newer one that it came with.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

_SYSTEM_FOLDERS = ("/usr/lib64", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu")


def load_newest_libstdcxx() -> None:
    """Load the libstdc++ that came with Python or ROCm, if it is newer than the loader's own."""
    roots = (sys.base_prefix, os.environ.get("ROCM_PATH"), os.environ.get("ROCM_HOME"))
    bundled = [f"{root}/lib" for root in roots if root]
    searched = [*os.environ.get("LD_LIBRARY_PATH", "").split(":"), *_SYSTEM_FOLDERS, "/usr/lib"]
    newest = max(bundled, key=_version)
    default = next(filter(None, map(_version, filter(None, searched))), 0)
    if _version(newest) > default:
        import ctypes

        with suppress(OSError):  # The libraries that need it then say that they cannot be loaded.
            ctypes.CDLL(f"{newest}/libstdc++.so.6")


def _version(folder: str) -> int:
    """Return the N of the libstdc++.so.6.0.N that a folder's libstdc++.so.6 links to, or 0."""
    name = Path(os.path.realpath(f"{folder}/libstdc++.so.6")).name
    number = name.removeprefix("libstdc++.so.6.0.")
    return int(number) if number.isdecimal() else 0
