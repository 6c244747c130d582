"""An import loads only the code that its format needs."""

import subprocess
import sys

import pytest

from support.readers import CLEAN, one, save
from support.synthetic import write_json

IMPORT = "import roclake, sys; roclake.import_recordings(sys.argv[1]); print(*sys.modules)"
READERS = {"rocpd", "rocprofv3_json", "rocprofv3_csv", "workload", "amd_smi"}


@pytest.mark.parametrize("reader", ["rocprofv3_csv", "rocprofv3_json"])
def test_an_import_loads_one_reader_and_not_pandas(tmp_path, reader):
    path = save(tmp_path, CLEAN) if reader == "rocprofv3_csv" else write_json(tmp_path, one())
    modules = subprocess.check_output([sys.executable, "-c", IMPORT, path], text=True).split()
    assert {name for name in READERS if f"roclake.collect.readers.{name}" in modules} == {reader}
    assert "pandas" not in modules
