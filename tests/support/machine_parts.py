"""What the tests of the machine share: a machine with nothing on it, and a ROCm to install."""

import pytest

from roclake.collect.assemble.grouping import job
from roclake.rocm import installation

CPU = {"type": "CPU"}
DEFINITIONS = """\
rocprofiler-sdk:
  counters:
  - {name: SQ_WAVES, definitions: [{architectures: [gfx942, gfx1100], block: SQ, event: 4}]}
  - {name: SQ_LEVEL_WAVES, definitions: [{architectures: [gfx942], block: SQ, event: 5}]}
  - {name: Twice, definitions: [{architectures: [gfx942], expression: "2*reduce(SQ_WAVES,sum)"}]}
"""


@pytest.fixture(autouse=True)
def bare(tmp_path, monkeypatch):
    """No driver and no ROCm, whatever this machine has."""
    variables = (*job.VISIBILITY_VARIABLES, *installation.ROOT_VARIABLES)
    for name in (*variables, "ROCPROFILER_METRICS_PATH", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setenv("ROCLAKE_SYSFS", str(tmp_path / "sys"))
    monkeypatch.setattr(installation, "DEFAULT_ROOT", tmp_path / "opt/rocm")
    monkeypatch.chdir(tmp_path)


def install(root, *, version="7.0.2-56", definitions=DEFINITIONS, script="echo '  version: 1.0.0'"):
    files = {
        ".info/version": version,
        "share/rocprofiler-sdk/counter_defs.yaml": definitions,
        "bin/rocprofv3": f"#!/bin/sh\n{script}\n",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if text is not None:
            (root / name).write_text(text)
    (root / "bin/rocprofv3").chmod(0o755)
    return root
