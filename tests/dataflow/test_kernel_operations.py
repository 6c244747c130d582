"""Each operation's records and each kind of live range, on graphs small enough to work out."""

import re

import pytest

from roclake.dataflow.kernels.operations import OPERATIONS
from support.kernel_graphs import ONE, Graph, add, tag, touches

CONDITION = {"condition": add(tag(2), add(tag(1), tag(2)))}
TILE_LDS = {"MacroTile": 1, "LDS": 2}
FACTORS = {"MacroTile LHS": 1, "MacroTile RHS": 2, "MacroTile DEST": 3}
OFFSET, STRIDE = 10, 11

# Each operation is also connected to 8, an offset and a stride, and has a body that writes 9.
# The last two entries are its records without and with connections.
CASES = [
    ("AssertOp", {}, CONDITION, "R1 R2", "R1 R2"),
    ("Assign", {"DEST": 3}, {"expression": add(tag(3), tag(1))}, "R1 R3 W3", "R1 R3 W3"),
    ("Barrier", {"LDS": 2}, {}, "R2 R8 R10 R11", "R2 R8 R10 R11"),
    ("Block", {}, {}, "W9", "W9"),
    ("ComputeIndex", {}, {}, "", ""),
    ("ConditionalOp", {}, CONDITION, "R1 R2 W9", "R1 R2 W9"),
    ("Deallocate", {"Dimension": 1}, {}, "", ""),
    ("DoWhileOp", {}, CONDITION, "R1 R2 W9", "R1 R2 W9"),
    ("Exchange", {"MacroTile": 1, "MacroTile DEST": 2}, {}, "R1 M2", "R1 M2"),
    ("Exchange", {"MacroTile": 1, "DEST": 2}, {}, "R1 M2", "R1 M2"),
    ("ForLoopOp", {}, CONDITION, "R1 R2 W9", "R1 R2 W9"),
    ("Kernel", {}, {}, "W9", "W9"),
    ("LoadLDSTile", TILE_LDS, {}, "R2 W1 R10 R11", "R2 R8 R10 R11 W1"),
    ("LoadLinear", {"Linear": 1}, {}, "W1", "R8 R10 R11 W1"),
    ("LoadSGPR", {"VGPR": 1}, {}, "W1", "R8 R10 R11 W1"),
    ("LoadTileDirect2LDS", TILE_LDS, {}, "R1 W2 R10 R11", "R1 W2 R8 R10 R11"),
    ("LoadTiled", {"MacroTile": 1, "User": 2}, {}, "R2 W1 R10 R11", "R2 W1 R8 R10 R11"),
    ("LoadVGPR", {"VGPR": 1}, {}, "W1", "R8 R10 R11 W1"),
    ("Multiply", FACTORS, {"scaleA": "None", "scaleB": "Inline"}, "R1 R2 M3", "R1 R2 M3"),
    (
        "Multiply",
        FACTORS | {"MacroTile LHS_SCALE": 4, "RHS_SCALE": 5},
        {"scaleA": "Separate", "scaleB": "SingleScale"},
        *["R1 R4 R2 R5 M3"] * 2,
    ),
    ("NOP", {}, {}, "W9", "W9"),
    ("Scope", {}, {}, "W9", "W9"),
    ("SeedPRNG", {"DEST": 1, "RHS": 2}, {}, "W1 R2", "W1 R2 R8 R10 R11"),
    ("SetCoordinate", {"Unroll": 1}, {"value": tag(2)}, "W9", "W9"),
    ("StoreLDSTile", TILE_LDS, {}, "R1 W2 R10 R11", "R1 R8 R10 R11 W2"),
    ("StoreLinear", {"Linear": 1}, {}, "R1", "R1 R8 R10 R11"),
    ("StoreSGPR", {"VGPR": 1}, {}, "R1", "R1 R8 R10 R11"),
    ("StoreTiled", {"MacroTile": 1, "User": 2}, {}, "R1 R10 R11", "R1 R2 R8 R10 R11"),
    ("StoreVGPR", {"VGPR": 1}, {}, "R1", "R1 R8 R10 R11"),
    ("TensorContraction", {"LHS": 1, "RHS": 2, "DEST": 3}, {}, "", ""),
    ("UnrollOp", {}, {"size": ONE}, "W9", "W9"),
    ("WaitZero", {}, {}, "", ""),
]


@pytest.fixture
def graph():
    return Graph()


@pytest.mark.parametrize(("type", "roles", "fields", "plain", "connected"), CASES)
def test_an_operations_records(graph, tmp_path, type, roles, fields, plain, connected):
    assert [graph.link(kind, 6, 7) for kind in ("Offset", "Stride")] == [OFFSET, STRIDE]
    own = graph.op(type, roles | {"Workgroup": 8, "Offset": OFFSET, "Stride 1": STRIDE}, **fields)
    graph.assign(9, within=own)
    assert touches(graph.trace(tmp_path).records()) == plain
    assert touches(graph.trace(tmp_path, connections=True).records()) == connected


def test_every_operation_has_a_case():
    assert {case[0] for case in CASES} == set(OPERATIONS)
    assert len(OPERATIONS) == 30


def test_the_operations_are_those_of_rocrollers_header(shared):
    header = (shared / "reference/ControlFlowRWTracer.hpp").read_text()
    assert set(re.findall(r"operator\(\)\(ControlGraph::(\w+)", header)) == set(OPERATIONS)


def test_a_view_stands_for_the_tile_that_it_shows(graph, tmp_path):
    graph.link("View", 3, 1)
    graph.link("View", 2, 4)
    graph.link("View", 5, 6)
    graph.link("View", 5, 7)
    graph.op("LoadLDSTile", TILE_LDS)
    graph.op("StoreTiled", {"MacroTile": 3})
    graph.op("StoreTiled", {"MacroTile": 5})
    assert touches(graph.trace(tmp_path).records()) == "R4 W3 R1 R5"


def test_a_part_of_a_tile_is_also_the_whole(graph, tmp_path):
    graph.link("Index", 1, 2)
    graph.link("Segment", 2, 3)
    graph.link("Index", 3, 1)
    graph.assign(1)
    assert touches(graph.trace(tmp_path).records()) == "W1 W2 W3"


def test_operations_are_visited_in_waves_with_bodies_in_their_place(graph, tmp_path):
    kernel = graph.op("Kernel")
    last = graph.assign(7)
    branch = graph.op("ConditionalOp", within=kernel, condition=tag(1))
    beside = graph.assign(5, within=kernel)
    graph.assign(4, within=branch, kind="Else")
    graph.assign(3, after=[graph.assign(2, within=branch)])
    graph.edge("Sequence", graph.assign(6, after=[branch]), last)
    graph.edge("Sequence", beside, last)
    trace = graph.trace(tmp_path)
    assert touches(trace.records()) == "R1 W2 W3 W4 W5 W6 W7"
    assert touches(trace.records(start=branch)) == "W2 W3"
    assert touches(trace.records(3, start=kernel)) == "W3"
    assert touches(trace.records(start=last)) == touches(trace.records(9)) == ""


def test_a_loops_increment_is_traced_and_its_initialiser_is_not(graph, tmp_path):
    loop = graph.op("ForLoopOp", condition=tag(1))
    graph.assign(1, within=loop, kind="Initialize")
    graph.assign(1, 1, within=loop, kind="ForLoopIncrement")
    graph.assign(2, within=loop)
    assert touches(graph.trace(tmp_path).records()) == "R1 W2 R1 W1"


def test_live_ranges_take_in_the_loops_that_they_must_outlast(graph, tmp_path):
    kernel = graph.op("Kernel")  # step 0
    before = graph.assign(1, within=kernel)  # 1
    outer = graph.op("ForLoopOp", after=[before], condition=ONE)  # 2
    first = graph.assign(2, 1, within=outer)  # 3
    inner = graph.op("ForLoopOp", after=[first], condition=tag(5))  # 4
    a = graph.assign(3, 2, within=inner)  # 5
    b = graph.assign(4, 3, 4, after=[a])  # 6
    graph.assign(5, 5, within=inner, kind="ForLoopIncrement")  # 7
    late = graph.assign(6, after=[inner])  # 8
    scope = graph.op("Scope", after=[outer])  # 9
    inside = graph.assign(7, 6, within=scope)  # 10
    graph.op("NOP", after=[inside])  # 11
    trace = graph.trace(tmp_path)
    ranges = trace.live_ranges()["coordinate", "first_step", "last_step", "release_after"]
    assert ranges.sort("coordinate").rows() == [
        (1, 1, 8, [before, outer]),
        (2, 3, 7, [first, inner]),
        (3, 5, 6, [a, b]),
        (4, 2, 8, [outer]),  # read before it is written, so it goes round both loops
        (5, 4, 7, [inner]),
        (6, 2, 10, [outer, scope]),
        (7, 10, 10, [inside]),
    ]
    assert (trace.peak_live, trace.peak_step) == (6, 5)
    assert trace.live_ranges(6)["first_use", "last_use"].row(0) == (late, inside)
    assert trace.live_ranges(start=scope)["coordinate", "first_step"].rows() == [(6, 2), (7, 10)]


@pytest.mark.parametrize(
    ("body", "otherwise", "then", "is_carried"),
    [
        ("W", "", "R", True),
        ("", "W", "R", True),
        ("W", "R", "", True),
        ("w", "W", "R", True),
        ("W", "w", "R", True),
        ("W", "W", "R", False),
        ("WR", "", "WR", False),
        ("WR", "WR", "", False),
    ],
)
def test_a_write_that_a_branch_may_skip(graph, tmp_path, body, otherwise, then, is_carried):
    """A small w writes under a further condition."""

    def add(uses, **place):
        for use in uses:
            if use == "w":
                graph.assign(1, within=(last := graph.op("ConditionalOp", condition=ONE, **place)))
            else:
                last = graph.assign(*((1,) if use == "W" else (2, 1)), **place)
            place = {"after": [last]}

    loop = graph.op("ForLoopOp", condition=ONE)
    choice = graph.op("ConditionalOp", within=loop, condition=ONE)
    add(body, within=choice)
    add(otherwise, within=choice, kind="Else")
    add(then, after=[choice])
    (release_after,) = graph.trace(tmp_path).live_ranges(1)["release_after"]
    assert release_after[0] == (loop if is_carried else choice)


def test_a_bound_that_changes_outside_its_loop_is_no_counter(graph, tmp_path):
    outer = graph.op("ForLoopOp", condition=ONE)
    graph.assign(1, within=outer, kind="Initialize")
    inner = graph.op("ForLoopOp", within=outer, condition=tag(1))
    graph.assign(1, 1, after=[inner])
    assert graph.trace(tmp_path).live_ranges(1)["release_after"].to_list() == [[outer]]


def test_a_graph_without_records(graph, tmp_path):
    trace = graph.trace(tmp_path)
    assert (trace.records().height, trace.live_ranges().height, trace.peak_live) == (0, 0, 0)
