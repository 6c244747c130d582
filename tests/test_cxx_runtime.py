"""Conda's HIP and sqlite3 may need a newer libstdc++ than the one that pyarrow's wheel loads."""

from pathlib import Path

import pytest

import roclake
from support.hip_calls import run_python
from support.readers import CLEAN, CLEAN_VALUES, save, values


def test_record_works_with_condas_hip_and_no_library_path(hip_runtime):
    pytest.importorskip("rocm.bindings", reason="older hip-pythons do not look in $ROCM_PATH")
    program = """
        import roclake
        from hip import hip
        with roclake.record():
            hip.hipRuntimeGetVersion()
    """
    run_python(program, hip_runtime | {"LD_LIBRARY_PATH": "", "HIP_VISIBLE_DEVICES": "-1"})
    assert roclake.read_table("api_calls")["function"].to_list() == ["hipRuntimeGetVersion"]


def test_the_libstdcxx_beside_python_is_the_one_loaded(hip_runtime):
    program = f"""
        import sys
        sys.base_prefix = {hip_runtime["ROCM_PATH"]!r}
        import roclake, pyarrow
        print(*(line for line in open("/proc/self/maps") if "libstdc++" in line))
    """
    unset = dict.fromkeys(["LD_LIBRARY_PATH", "ROCM_PATH", "ROCM_HOME"], "")
    loaded = {word for word in run_python(program, unset).stdout.split() if "libstdc++" in word}
    folders = (hip_runtime["LD_LIBRARY_PATH"], "/usr/lib64", "/usr/lib/x86_64-linux-gnu")
    copies = [file for each in folders for file in Path(each).glob("libstdc++.so.6.0.*[0-9]")]
    assert [Path(each).name for each in loaded] == [max(file.name for file in copies)]


def test_only_a_database_needs_sqlite3(tmp_path):
    database = save(tmp_path, "SQLite format 3\0", "1_results.db")
    program = f"""
        import sys
        sys.modules["sqlite3"] = None
        import roclake
        roclake.import_recordings({str(save(tmp_path / "csv", CLEAN))!r})
        try:
            roclake.import_recordings({str(database)!r})
        except roclake.RoclakeError as error:
            print(error)
    """
    assert "1_results.db: this Python cannot load its reader" in run_python(program, {}).stdout
    assert values() == CLEAN_VALUES
