"""Which ranges a launch belongs to, beside a plain search over every pair."""

import random
from collections import Counter, defaultdict

import roclake
from roclake.analyze.ranges import metrics
from support.pytorch import AUTOGRAD, MAIN, Trace, analyse_times
from support.readers import codes, rows


def test_random_ranges_that_nest_overlap_and_repeat_their_names(tmp_path):
    chance, trace, ranges, launches = random.Random(5), Trace(), [], []
    for start in sorted(chance.sample(range(3000), 300)):
        end = start + chance.choice([3, 20, 150, 2000]) + chance.randrange(9)
        ranges.append((f"r{chance.randrange(12)}", start, end, chance.choice([1, 2])))
        trace.annotation(*ranges[-1])
    for number in range(400):
        launches.append((chance.randrange(3200), chance.choice([1, 2]), chance.randrange(1, 9)))
        time, thread, duration = launches[-1]
        trace.kernel("k", 6000 + 10 * number, 6000 + 10 * number + duration, time, thread)
    analyse_times(trace.save(tmp_path))

    def around(thread, start, end):
        return [r for r in ranges if r[3] == thread and r[1] <= start and r[2] >= end]

    durations, own, by_path = defaultdict(list), Counter(), Counter()
    for time, thread, duration in launches:
        holding = around(thread, time, time + 1)
        for name in {each[0] for each in holding}:
            durations[name].append(1000 * duration)
        own.update({each[0]: 1000 * duration for each in holding[-1:]})
        path = []
        while holding:
            name, start, end, _ = holding[-1]
            path.insert(0, name)
            holding = around(thread, start - 1, end)
        for depth in range(len(path)):
            by_path[tuple(path[: depth + 1])] += 1000 * duration

    found = rows("range_summary", "range", "dispatches", "kernel_ns", "self_kernel_ns")
    assert sorted(found) == sorted((n, len(d), sum(d), own[n]) for n, d in durations.items())
    assert dict(rows("range_metrics", "range", "max")) == {n: max(d) for n, d in durations.items()}
    paths, tree = {None: ()}, rows("range_tree", "node", "parent", "operator", "kernel_ns")
    for node, parent, name, _ in tree:
        paths[node] = (*paths[parent], name)
    assert {paths[node]: time for node, *_, time in tree} == by_path


def test_which_ranges_get_the_launches_of_other_threads(tmp_path):
    trace = Trace().annotation("epoch", 0, 200).annotation("step 1", 1, 100)
    trace.annotation("backward", 10, 50).operator("aten::wait", 10, 50)
    trace.kernel("forward", 300, 301, launch=5)
    trace.operator("autograd::engine::evaluate_function: Mm", 20, 30, AUTOGRAD)
    trace.kernel("gradient", 310, 320, launch=25, thread=AUTOGRAD)
    trace.kernel("loader", 400, 500, launch=40, thread=7)
    trace.operator("aten::pin_memory", 0, 200, thread=8)
    analyse_times(trace.save(tmp_path))
    assert {name: ns // 1000 for name, ns in rows("range_summary", "range", "kernel_ns")} == {
        "epoch": 111,
        "step 1": 111,
        "backward": 10,
        "autograd::engine::evaluate_function: Mm": 10,
        "aten::wait": 0,
        "aten::pin_memory": 0,
    }
    assert rows("range_tree", "depth", "kernel_ns", "self_kernel_ns") == [
        (0, 111_000, 0),
        (1, 111_000, 101_000),
        (2, 10_000, 0),
        (3, 10_000, 10_000),
    ]


def test_threads_with_steps_of_their_own_keep_them_apart(tmp_path):
    trace = Trace().annotation("step 1", 0, 50).annotation("step 2", 0, 50, thread=7)
    trace.kernel("a", 60, 61, launch=5, thread=MAIN).kernel("b", 70, 72, launch=5, thread=7)
    analyse_times(trace.save(tmp_path))
    assert dict(rows("range_summary", "range", "kernel_ns")) == {"step 1": 1000, "step 2": 2000}


def test_ranges_left_open_keep_their_times_and_give_their_metrics_on_demand(tmp_path, monkeypatch):
    monkeypatch.setattr(metrics, "MAX_PAIRS", 0)
    trace = Trace()
    for n in range(100):
        trace.annotation(f"request {n}", 10 * n, 2000).kernel("k", 10 * n + 5, 10 * n + 7, 10 * n)
    analyse_times(trace.save(tmp_path))
    found = dict(rows("range_summary", "range", "dispatches"))
    assert found == {f"request {n}": 100 - n for n in range(100)}
    assert max(rows("range_tree", "depth")) == (99,)
    assert "ranges_overlap" in codes() and not rows("range_metrics", "range", range="request 0")
    asked = roclake.read_table("range_metrics", range="request 0").filter(range="request 0")
    assert asked["value", "dispatches"].rows() == [(2000, 100)]
