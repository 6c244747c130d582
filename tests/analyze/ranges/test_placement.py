"""Which marker ranges a kernel belongs to when no API calls were recorded."""

import roclake
from support.readers import T0, records, rows
from support.synthetic import Launch, Process, write_csv, write_rows


def analyse(folder, ranges, kernels):
    """A range is (name, id, start, end, thread), and a kernel is (id, start, duration, thread)."""
    launches = [Launch(start=T0 + start, duration=duration) for _, start, duration, _ in kernels]
    trace = write_csv(folder, Process(launches))
    ids = ({"Correlation_Id": number, "Thread_Id": thread} for number, *_, thread in kernels)
    write_rows(trace, [row | own for row, own in zip(records(trace), ids, strict=True)])
    markers = [
        {"Domain": "MARKER_CORE_RANGE_API", "Function": name, "Process_Id": 100}
        | {"Thread_Id": thread, "Correlation_Id": number}
        | {"Start_Timestamp": T0 + start, "End_Timestamp": T0 + end}
        for name, number, start, end, thread in ranges
    ]
    write_rows(folder / "100_marker_api_trace.csv", markers)
    roclake.analyze_runs(folder, metrics="duration_ns", only=True)
    found = rows("range_summary", "range", "dispatches", "kernel_ns", "assigned_by")
    return {name: tuple(rest) for name, *rest in found}


def test_a_kernel_that_starts_after_its_range_ended(tmp_path):
    ranges = [("setup", 1, 0, 20, 100), ("solve", 2, 25, 45, 100)]
    assert analyse(tmp_path, ranges, [(1, 30, 500, 100), (2, 530, 200, 100)]) == {
        "setup": (1, 500, "correlation"),
        "solve": (1, 200, "correlation"),
    }


def test_it_belongs_to_the_ranges_around_its_own_but_not_to_those_inside(tmp_path):
    ranges = [("step", 1, 0, 90, 100), ("layer", 2, 10, 50, 100), ("log", 3, 20, 40, 100)]
    found = analyse(tmp_path, ranges, [(2, 30, 5, 100), (1, 200, 7, 100)])
    assert {name: own[:2] for name, own in found.items()} == {
        "step": (2, 12),
        "layer": (1, 5),
        "log": (0, 0),
    }


def test_another_threads_range_does_not_get_it(tmp_path):
    ranges = [("load", 1, 0, 90, 101), ("compute", 2, 10, 50, 100)]
    found = analyse(tmp_path, ranges, [(2, 30, 5, 100), (1, 40, 7, 101)])
    assert (found["load"][:2], found["compute"][:2]) == ((1, 7), (1, 5))


def test_a_kernel_launched_before_a_range_is_not_in_it(tmp_path):
    found = analyse(tmp_path, [("late", 2, 10, 50, 100)], [(1, 20, 5, 100), (2, 60, 7, 100)])
    assert found == {"late": (1, 7, "correlation")}


def test_without_shared_ids_the_start_time_decides(tmp_path):
    found = analyse(tmp_path, [("step", 9, 10, 50, 100)], [(1, 20, 5, 100), (2, 60, 7, 100)])
    assert found == {"step": (1, 5, "start")}
