"""In CI, a `../shared` that lacks the recordings fails the tests that need them."""

import os
import shutil
import subprocess
import sys

from conftest import ROOT


def test_a_test_skips_only_if_there_is_no_such_folder(tmp_path):
    (tests := tmp_path / "checkout/tests").mkdir(parents=True)
    shutil.copy(ROOT / "tests/conftest.py", tests)
    (tests / "test_one.py").write_text("def test_one(recordings): assert recordings.is_dir()")

    def summary():
        command = [sys.executable, "-m", "pytest", "-q", "-o", f"pythonpath='{ROOT}/tests'"]
        options = {"cwd": tests, "env": os.environ | {"CI": "true"}, "text": True}
        return subprocess.run(command, capture_output=True, **options).stdout

    assert "1 skipped" in summary()
    (tmp_path / "shared").mkdir()
    assert "../shared exists, so this test may not skip" in summary()
