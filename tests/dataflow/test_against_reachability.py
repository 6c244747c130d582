"""Seeded random graphs and programs, against reachability that is worked out by brute force."""

import itertools
import random
from collections import defaultdict

import pytest

from roclake.dataflow.graph import Access, Branch, ControlGraph, Record
from roclake.dataflow.liveness import live_ranges
from roclake.dataflow.reachability import OperationSet, Reachability
from roclake.dataflow.trace import Trace, Walk
from roclake.errors import RecordingError
from support.hip_programs import NULL, Program, trace


def ancestors(after):
    """Return each operation's ancestors, given that every edge leads to a higher number."""
    found = []
    for earlier in after:
        found.append(set(earlier).union(*(found[other] for other in earlier)))
    return found


def test_the_index_agrees_with_brute_force():
    for seed in range(150):
        chance = random.Random(seed)
        size = chance.randint(1, 30)
        after = [chance.sample(range(n), min(n, chance.randint(0, 3))) for n in range(size)]
        before, order = ancestors(after), Walk(ControlGraph(after)).order
        reachability = Reachability(after, order)
        chosen = [node for node in order if chance.random() < 0.1]
        subset = OperationSet(reachability, chosen)
        for a, b in itertools.product(range(size), repeat=2):
            assert reachability.precedes(a, b) == (a in before[b]), seed
            between = any(k not in before[a] and b not in before[k] for k in chosen)
            assert subset.may_run_between(a, b) == between, seed


def nested_graph(chance):
    """The graph, and each operation's path from the outermost and its branch; numbers shuffled."""
    numbers = chance.sample(range(25), 25)
    graph, paths, groups = ControlGraph([[] for _ in numbers]), {}, {(None, ""): []}
    homes = {}
    for node in numbers:
        owner, kind = group = homes[node] = chance.choice(list(groups))
        graph.after[node] = chance.sample(
            groups[group], min(len(groups[group]), chance.randint(0, 2))
        )
        if owner is not None and not graph.after[node]:
            graph.branches[owner][kind == "Else"].heads.append(node)
        groups[group].append(node)
        paths[node] = [*paths.get(owner, []), node]
        if chance.random() < 0.3:
            graph.branches[node] = [Branch("Body", []), Branch("Else", [])]
            groups |= {(node, "Body"): [], (node, "Else"): []}
            if chance.random() < 0.5:
                graph.loops.add(node)
    return graph, paths, homes


def test_the_walk_and_live_ranges_of_nested_graphs():
    for seed in range(150):
        chance = random.Random(seed)
        graph, paths, homes = nested_graph(chance)
        records = [Record(n, chance.randrange(8), Access.WRITE) for n in range(25)]
        traced = Trace(graph, records)
        order = traced.walk.order
        assert sorted(order) == list(range(25))
        inside = {n: [order.index(m) for m in order if n in paths[m]] for n in order}
        for step, node in enumerate(order):
            assert inside[node] == list(range(step, step + len(inside[node]))), seed
            assert all(max(inside[earlier]) < step for earlier in graph.after[node]), seed
        for live in live_ranges(traced):
            users = [paths[r.control] for r in records if r.coordinate == live.coordinate]
            shared = set.intersection(*({homes[n] for n in path[1:]} for path in users))
            around = {owner for owner, _ in shared}
            steps = [order.index(path[-1]) for path in users]
            for loop in {n for path in users for n in path} & (graph.loops - around):
                steps += inside[loop]
            assert (live.first_step, live.last_step) == (min(steps), max(steps)), seed
            assert set(live.release_after) == {path[len(around)] for path in users}, seed


@pytest.mark.parametrize(
    ("after", "message"),
    [
        ([[], [5]], "operation 1 follows 5, which does not exist"),
        ([[1], [1]], "through operation 1$"),
    ],
)
def test_a_faulty_graph(after, message):
    with pytest.raises(RecordingError, match=message):
        Walk(ControlGraph(after))


class Modelled(Program):
    """Beside each call, every edge that HIP's rules give it, and its bytes one by one."""

    def __init__(self, seed):
        super().__init__(process=seed)
        self.chance, self.after, self.owners = random.Random(seed), [], []
        self.awaited, self.events, self.kernels, self.touched = set(), {}, [], []
        self.buffers = [self.malloc(8) for _ in range(3)]
        self.blocking = [self.stream(True), self.stream(True)]
        self.streams = [NULL, *self.blocking, self.stream(), self.stream()]
        self.streams = self.chance.sample(self.streams, self.chance.randint(1, 4))
        deeds = [self.set] * 4 + [self.move] * 2 + [self.mark, self.follow, self.await_event] * 2
        deeds += [self.await_all, self.run_kernel][: self.chance.randint(1, 2)]
        for _ in range(self.chance.randint(4, 24)):
            self.chance.choice(deeds)(self.chance.choice(self.streams))

    def node(self, stream, *others):
        def is_behind(owner):
            pair = {owner, stream}
            return len(pair) == 1 or (NULL in pair and bool(pair & set(self.blocking)))

        earlier = [n for n, owner in enumerate(self.owners) if is_behind(owner)]
        self.after.append({*earlier, *self.awaited, *others})
        self.owners.append(stream)
        return len(self.after) - 1

    def somewhere(self, size):
        return self.chance.choice(self.buffers) + self.chance.randrange(0, 9 - size, 2)

    def set(self, stream):
        to = self.somewhere(size := self.chance.choice([2, 4, 8]))
        call = self.fill(to, stream, size)
        self.touched.append((self.node(stream), call, True, set(range(to, to + size))))

    def move(self, stream):
        to, source = self.somewhere(size := self.chance.choice([2, 4, 8])), self.somewhere(size)
        if abs(to - source) >= 8:
            call, node = self.copy(to, source, "DeviceToDevice", stream, size), self.node(stream)
            self.touched.append((node, call, False, set(range(source, source + size))))
            self.touched.append((node, call, True, set(range(to, to + size))))

    def run_kernel(self, stream):
        self.launch(stream)
        self.kernels.append(self.node(stream))

    def mark(self, stream):
        self.events[self.record(stream)] = self.node(stream)

    def follow(self, stream):
        if self.events:
            self.wait(stream, event := self.chance.choice(list(self.events)))
            self.node(stream, self.events[event])

    def await_event(self, stream):
        if self.events:
            self.call("hipEventSynchronize", event := self.chance.choice(list(self.events)))
            self.awaited.add(self.events[event])

    def await_all(self, stream):
        self.sync()
        self.awaited = set(range(len(self.after)))

    def expected(self, start):
        """The racing pairs of calls on one buffer, the unwritten reads and the unread writes."""
        before = ancestors(self.after)
        own = [each for each in self.touched if min(each[3]) - start in range(8)]
        races = {
            (a[1], b[1])
            for a, b in itertools.combinations(own, 2)
            if (a[2] or b[2]) and a[3] & b[3] and a[0] not in before[b[0]]
        }
        unwritten, unread = [], []
        for place, (node, call, writes, addresses) in enumerate(own):
            if not writes:
                blank = addresses.difference(*(each[3] for each in own[:place] if each[2]))
                if blank and all(node in before[kernel] for kernel in self.kernels):
                    unwritten.append(call)
                continue
            nexts = [next((e for e in own[place + 1 :] if a in e[3]), None) for a in addresses]
            if all(
                each
                and each[2]
                and all(k in before[node] or each[0] in before[k] for k in self.kernels)
                for each in nexts
            ):
                unread.append(call)
        return races, unwritten, unread


def test_the_findings_of_random_programs():
    programs = [Modelled(seed) for seed in range(80)]
    reported, totals = defaultdict(list), defaultdict(int)
    for row in trace(programs)["findings"].rows(named=True):
        reported[row["buffer"], row["rule"]].append(row)
    for seed, program in enumerate(programs):
        for number, start in enumerate(program.buffers):
            races, unwritten, unread = program.expected(start)
            buffer = (seed << 32) + number
            pairs = {(row["other_call"], row["call"]) for row in reported[buffer, "data_race"]}
            assert pairs <= races and bool(pairs) == bool(races), seed
            totals["races"] += bool(races)
            for rule, column, calls in (
                ("read_never_written", "call", [] if races else unwritten),
                ("overwritten_unread", "other_call", [] if races else unread),
            ):
                rows = reported[buffer, rule]
                assert {row[column] for row in rows} <= set(calls), seed
                assert sum(row["occurrences"] for row in rows) == len(calls), seed
                totals[rule] += len(calls)
    assert min(totals.values()) >= 20, totals
