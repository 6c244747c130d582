"""Runs that are alike share their plans, and each still gets its own answer."""

import pytest

import roclake
from roclake.errors import DefinitionError
from support.compiler_harness import SMALL, launches
from support.synthetic import Gpu, Process, write_csv, write_json, write_passes


def by_run(table, metric, *columns):
    rows = roclake.read_table(table).filter(metric=metric)
    return {run.rpartition("-")[0]: tuple(rest) for run, *rest in rows["run_id", *columns].rows()}


def test_each_takes_its_own_least_disturbed_pass(tmp_path):
    for name, cycles in (("first", (100, 150)), ("second", (150, 100))):
        passes = [launches({"GRBM_COUNT": n, "SQ_WAVES": 7 + i}) for i, n in enumerate(cycles)]
        roclake.import_recordings(write_passes(tmp_path / name, write_csv, *passes))
    roclake.analyze_runs(metrics="SQ_WAVES_sum", only=True)
    found = by_run("dispatch_metrics", "SQ_WAVES_sum", "value", "pass_index")
    assert found == {"first": (7, 0), "second": (8, 1)}


def test_each_uses_its_own_properties(tmp_path):
    for name, cus in (("whole", 304), ("binned", 228)):
        process = Process(launches({"SQ_WAVES": 304 * 228}), (Gpu(cus=cus),))
        roclake.import_recordings(write_csv(tmp_path / name, process))
    roclake.analyze_runs(metrics="each=SQ_WAVES_sum / cu_count", only=True)
    assert by_run("dispatch_metrics", "each", "value") == {"whole": (228,), "binned": (304,)}


def test_each_names_its_own_file_and_keeps_its_own_formula(tmp_path):
    for name, factor in (("one", 2), ("two", 2), ("other", 3)):
        process = Process(
            launches({"SQ_WAVES": [1, 2, 3, len(name) + ord(name[1])], "OWN": 0}),
            (SMALL,),
            expressions={"OWN": f"{factor} * reduce(SQ_WAVES, min)"},
        )
        roclake.import_recordings(write_json(tmp_path / name, process))
    roclake.analyze_runs()
    assert by_run("dispatch_metrics", "OWN", "value") == {"one": (2,), "two": (2,), "other": (3,)}
    sources = by_run("metric_status", "OWN", "source")
    assert len(sources) == 3
    assert all(source.startswith(str(tmp_path / name)) for name, (source,) in sources.items())


def test_a_bad_definition_is_refused_before_any_run_is_analysed(tmp_path, lake):
    for name in ("a", "b"):
        process = Process(launches({"SQ_WAVES": [1, 2, 3, ord(name)]}), (SMALL,))
        roclake.import_recordings(write_json(tmp_path / name, process))
    with pytest.raises(DefinitionError, match="index 5 is out of range"):
        roclake.analyze_runs(metrics="m=select(SQ_WAVES, [DIMENSION_XCC=[5]])")
    assert not (lake / "analyses").exists()
