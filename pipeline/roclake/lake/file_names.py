"""The names that any release gives to a run's files. A file of another name is never deleted."""

import re

from roclake.lake.storage.process_identity import IDENTITY
from roclake.lake.storage.store import KEPT_OPTIONS, ORIGINS, WORK, WRITER_MANIFESTS
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.raw import DEFINITIONS, RUNS
from roclake.lake.tables.registry import TABLES

ANALYSIS_PREFIX = "analysis-"
FIRST_PART = "part-00000.parquet"
OPTIONS_FILE = "options.json"

ANALYSIS_FILE = re.compile(r"analysis-\d{6,}-\d{8}T\d{12}-[0-9a-f]{6}\.parquet")
LIVE_FILE = re.compile(r"slot-\d+-[0-9a-f]{12}(-\d{6,})?\.parquet")
MANIFEST_FILE = re.compile(r"[0-9a-f]{12}\.json")
PLAIN_FILE = re.compile(r"(part-\d{5,}|gfx[\w-]+)\.parquet")
"""Other programs use such names too, so the name alone does not show who wrote the file."""

_RAW = rf"part-\d{{5,}}\.parquet|{LIVE_FILE.pattern}"
_BY_STAGE = {
    "raw": _RAW,
    "analysed": ANALYSIS_FILE.pattern,
    "both": f"{_RAW}|{ANALYSIS_FILE.pattern}",
}
_NAMES = {
    **{name: _BY_STAGE[table.stage] for name, table in TABLES.items()},
    RUNS.name: re.escape(FIRST_PART),
    DEFINITIONS.name: f"{PLAIN_FILE.pattern}|{LIVE_FILE.pattern}",
    WRITER_MANIFESTS: rf"{MANIFEST_FILE.pattern}|(slot-\d+|sensors-.+)-pass-\d+|process-\d+",
    ORIGINS: r"[0-9a-f]{20}|replaces-.+",
    KEPT_OPTIONS: re.escape(OPTIONS_FILE),
    WORK: rf"{IDENTITY.pattern}-[0-9a-f]{{8}}-\d{{5,}}\.(zip|parquet)",
}

COMMIT_FOLDERS = (ANALYSES.name, WRITER_MANIFESTS, RUNS.name)
"""A removal empties these first and in this order, so that it never leaves what looks like a run
that has lost its row."""
DATA_FOLDERS = tuple(folder for folder in _NAMES if folder not in COMMIT_FOLDERS)
RUN_FOLDERS = (*COMMIT_FOLDERS, *DATA_FOLDERS)


def is_own_name(folder: str, name: str) -> bool:
    return folder in _NAMES and re.fullmatch(_NAMES[folder], name) is not None
