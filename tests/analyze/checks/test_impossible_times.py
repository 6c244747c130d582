"""Times that grossly contradict the order of their queue are left out; slight overlap is not."""

import pytest

import roclake
from support.lake_rows import analysis_warnings
from support.synthetic import Launch, Process, write_json, write_passes, write_rows

US = 1000


def in_order(count=6):
    """Launches of 100 µs, 110 µs apart."""
    return [[10**12 + 110 * US * n, 10**12 + 110 * US * n + 100 * US] for n in range(count)]


def analyse(folder, times, **columns):
    rows = [
        {"Kind": "KERNEL_DISPATCH", "Agent_Id": 1, "Queue_Id": 1, "Dispatch_Id": number}
        | {"Kernel_Name": "k", "Start_Timestamp": start, "End_Timestamp": end}
        | {name: values[number - 1] for name, values in columns.items()}
        for number, (start, end) in enumerate(times, 1)
    ]
    path = write_rows(folder / "1_kernel_trace.csv", rows)
    roclake.analyze_runs(path, metrics="duration_ns", only=True)
    return roclake.read_table("kernel_summary").row(0, named=True)


@pytest.mark.parametrize(
    ("index", "shifts", "wrong"),
    [
        (2, (0, 5000 * US), [3]),
        (2, (0, 150 * US), [3]),
        (2, (-5000 * US, 0), [3]),
        (0, (0, 5000 * US), [1]),
        (5, (-5000 * US, 0), [6]),
        (2, (-5000 * US, -5000 * US), [3]),
        (2, (5000 * US, 5000 * US), [3]),
        # Nothing tells whether the one ended late or the next began early.
        (2, (0, 60 * US), [3, 4]),
    ],
)
def test_the_dispatch_that_is_out_of_order_loses_its_times(tmp_path, index, shifts, wrong):
    times = in_order()
    times[index] = [time + shift for time, shift in zip(times[index], shifts, strict=True)]
    kernel, left = analyse(tmp_path, times), 6 - len(wrong)
    assert (kernel["calls"], kernel["timed_calls"], kernel["total_ns"]) == (
        6,
        left,
        left * 100 * US,
    )
    ((code, message),) = analysis_warnings()
    assert code == "impossible_times"
    assert f"on dispatch_id {wrong[0]} " in message
    marked = roclake.read_table("dispatch_metrics").filter(basis="impossible")
    ids = roclake.read_table("dispatches").join(marked, on="dispatch")["dispatch_id"]
    assert sorted(ids) == wrong
    assert roclake.read_table("agent_summary")["busy_ns"].item() == left * 100 * US


def test_slight_overlap_is_normal(tmp_path):
    times = [[start, end + 15 * US] for start, end in in_order()]
    assert analyse(tmp_path, times)["total_ns"] == 6 * 115 * US
    assert analysis_warnings() == []


@pytest.mark.parametrize("column", ["Queue_Id", "Stream_Id", "Thread_Id", "Agent_Id"])
def test_other_queues_run_at_the_same_time(tmp_path, column):
    times = [[start, end + 100 * US] for start, end in in_order()]
    analyse(tmp_path, times, **{column: [1, 2] * 3})
    assert roclake.read_table("kernel_summary")["timed_calls"].sum() == 6
    assert analysis_warnings() == []


def test_a_queue_without_barriers_overlaps_throughout(tmp_path):
    times = [[start, end + 200 * US] for start, end in in_order(12)]
    assert analyse(tmp_path, times)["timed_calls"] == 12


@pytest.mark.parametrize(("has_counters", "timed"), [(True, 5), (False, 6)])
def test_without_queue_ids_only_counted_kernels_run_one_at_a_time(tmp_path, has_counters, timed):
    times = in_order()
    times[2][1] += 5000 * US
    # The launches of several queues are numbered in another order than they ran in.
    rows = [
        {"Agent_Id": 1, "Dispatch_Id": number, "Kernel_Name": "k"}
        | {"Start_Timestamp": start, "End_Timestamp": end}
        | ({"Counter_Name": "TCC_HIT", "Counter_Value": 5} if has_counters else {})
        | ({} if has_counters else {"Kind": "KERNEL_DISPATCH"})
        for number, (start, end) in zip((2, 1, 4, 3, 6, 5), times, strict=True)
    ]
    name = "1_counter_collection.csv" if has_counters else "1_kernel_trace.csv"
    roclake.analyze_runs(write_rows(tmp_path / name, rows), metrics="duration_ns", only=True)
    assert roclake.read_table("kernel_summary")["timed_calls"].item() == timed
    message = dict(analysis_warnings()).get("impossible_times", "")
    assert ("on dispatch_id 4 " in message) == has_counters


def test_another_pass_gives_the_duration(tmp_path):
    def launches(number, late):
        start = number * 10**12
        durations = [100 * US, 100 * US + late, 100 * US]
        return [Launch(duration=d, start=start + 110 * US * n) for n, d in enumerate(durations)]

    folder = write_passes(tmp_path, write_json, launches(1, 9000 * US), launches(2, 0))
    roclake.analyze_runs(folder, metrics="duration_ns", only=True, prefer_pass=0)
    rows = roclake.read_table("dispatch_metrics").sort("dispatch")
    assert rows.select("value", "pass_index").rows() == [(100 * US, index) for index in (0, 1, 0)]


def test_a_comparison_ignores_them(tmp_path):
    for name, late in [("before", 0), ("after", 9000 * US)]:
        launches = [
            Launch(duration=end - start + late * (n == 2), start=start)
            for n, (start, end) in enumerate(in_order())
        ]
        roclake.import_recordings(write_json(tmp_path / name, Process(launches)), run=name)
    with pytest.warns(roclake.errors.RoclakeWarning, match="order of the queue"):
        rows = roclake.compare_runs("before", "after").filter(
            metric="duration", kernel_name="kernel"
        )
    assert rows.select("base", "new").rows() == [(100 * US, 100 * US)]
