"""Tells which release the installed rocprofv3 belongs to, and reads its counter definitions."""

import re
from collections.abc import Callable
from contextlib import suppress

from roclake.collect.live.system import tools
from roclake.errors import DefinitionError
from roclake.metrics.definitions.definition import Definition, Layer
from roclake.metrics.definitions.files import file_contents, read_definitions
from roclake.rocm import installation
from roclake.rocm.releases import NEWEST, Release, release_of, release_with_help


def installed_release() -> Release:
    """Return the release that the installed rocprofv3 behaves like, or else the newest one.

    The program is only asked if its installation's files give no version.
    """
    program = installation.find_rocprofv3()
    root = installation.profiler_root() if program else installation.rocm_root()
    if release := release_of(installation.version_at(root)):
        return release
    if program:
        with suppress(tools.ToolFailed):
            stated = release_of(tools.profiler_versions(program).get("rocm_version"))
            return stated or release_with_help(tools.profiler_help(program))
    return NEWEST


def installed_definitions(report: Callable[[str], None]) -> list[Definition]:
    """Return ROCm's definitions, and call `report` with a message for each unreadable one."""
    file = installation.definitions_file()
    if file is None:
        return []
    try:
        return read_definitions(file_contents(file), str(file), Layer.RECORDING, report)
    except DefinitionError as error:
        report(f"ROCm's definitions are not used: {error}")
        return []


def has_old_layout() -> bool:
    """Return whether the installed definitions, and so any `-E` file, use ROCm 6.4's layout."""
    if file := installation.definitions_file():
        with suppress(DefinitionError):
            return not re.search(rb"(?m)^rocprofiler-sdk\s*:", file_contents(file))
    return installed_release().old_layout
