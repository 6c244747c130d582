"""Kernel graphs as files: the sample, the forms that they come in, and the faults."""

import json
import textwrap

import pytest
import yaml

import roclake
from conftest import ROOT
from roclake.errors import RecordingError, UsageError
from support.kernel_graphs import ONE, Graph, touches

SAMPLE = ROOT / "sample_traces/synthetic-gemm-graph.yaml"
GEMM = (
    "W11 R12 R1 W5 R17 R18 R2 W6 R19 R20 R5 W7 R6 W8 R7 R8 R7 W9 R8 W10 R9 R10 M11 R12 W12 "
    "R3 W13 R11 R13 W14 R14"
)
BODY = SAMPLE.read_text().partition("---\n")[2].removesuffix("...\n")


def assembly(*names, graph=BODY):
    kernels = "".join(
        f"  - .name: {name}\n    .kernel_graph:\n{textwrap.indent(graph, ' ' * 6)}"
        for name in names
    )
    return (
        '.amdgcn_target "amdgcn-amd-amdhsa--gfx942"\n.text\nk:\n\ts_endpgm // done: {\n'
        f".amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:\n{kernels}...\n\n"
        ".end_amdgpu_metadata\n"
    )


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (path := tmp_path / "graph.s").write_bytes(text.encode(encoding))
        return path

    return save


def test_the_sample(cli):
    trace = roclake.trace_graph(SAMPLE)
    assert touches(trace.records()) == GEMM
    # In the loop: A, B, two offsets, two strides, k, the accumulator, and three tiles in flight.
    assert trace.peak_live == 11
    assert "Peak of the whole graph: 11 coordinates live" in cli("dataflow", SAMPLE).out
    (row,) = cli("dataflow", SAMPLE, "--show=ranges", "--coordinate=11", "--format=json").rows
    assert (row["first_use"], row["last_use"], row["release_after"]) == (2, 16, [2, 3, 16])
    rows = cli("dataflow", SAMPLE, "--connections", "--coordinate=4", "--format=json").rows
    assert [(row["operation"], row["access"]) for row in rows] == [("StoreTiled", "READ")]


ORDER_TABLE = "  orderTable:\n    LeftFirst:\n      2: [3, 15,\n        16]\ncoordinates:"
FORMS = {
    "assembly": assembly("gemm"),
    "Windows": assembly("gemm").replace("\n", "\r\n"),
    "metadata alone": assembly("gemm")
    .split(".amdgpu_metadata")[1]
    .removesuffix(".end_amdgpu_metadata\n"),
    "padded keys": BODY.replace("type: ", "type:            ").replace("None", "'None'"),
    "an order table": BODY.replace("\ncoordinates:", f"\n{ORDER_TABLE}"),
    "blocks and aliases": yaml.safe_dump(yaml.safe_load(BODY)),
    "JSON": json.dumps(yaml.safe_load(BODY)),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_of_the_sample(saved, form):
    assert touches(roclake.trace_graph(saved(FORMS[form])).records()) == GEMM


def test_utf_16(saved):
    assert touches(roclake.trace_graph(saved(BODY, "utf-16")).records()) == GEMM


def test_choosing_among_kernels(saved, cli):
    path = saved(assembly("one", "two") + assembly("three", graph="is-null: true\n"))
    with pytest.raises(UsageError, match="2 kernel graphs; choose one with --kernel: one, two"):
        roclake.trace_graph(path)
    with pytest.raises(UsageError, match="did you mean two"):
        roclake.trace_graph(path, kernel="twoo")
    assert roclake.trace_graph(path, kernel="two").name == "two"
    assert "give --kernel once" in cli("dataflow", path, "--kernel", "one", "--kernel", "two").err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{src: 19, dst: 3,", "{src: 19, dst: 99,", "dangling edge: 19 leads to 99"),
        ("    - {src: 19, dst: 3, edgeOrder: 0}\n", "", "Sequence 19 is a dangling edge"),
        ("{src: 19, dst: 3,", "{src: 2, dst: 3,", "one must be a node"),
        ("{src: 35, dst: 17,", "{src: 35, dst: 15,", "cycle through Assign 16, LoadTiled 15"),
        ("{src: 32, dst: 14,", "{src: 32, dst: 3,", "cycle through .*ForLoopOp 3"),
        ("{src: 35, dst: 17,", "{src: 35, dst: 6,", "cycle through .*LoadTiled 6"),
        ("Node.Multiply", "Node.Multipy", "Multipy 13 is no known operation; did you mean Mul"),
        ("Node.Multiply", "Multiply", "neither Node.NAME nor Edge.NAME"),
        ("argument: RHS", "argument: LHS_SCALE", "Multiply 13 has no MacroTile RHS"),
        ("tag: 13", "tag: 77", "Assign 16 uses the coordinate 77, which does not exist"),
        ("tag: 13", "tag: 1.5", "tag is '1.5', not a whole number"),
        ("- id: 14\n", "- id: 12\n", "control has two elements with id 12"),
        ("mapper:", "mappers:", "mapper has no list of mappings named connections"),
        ("KLoop", "[KLoop", r"line \d+, column \d+: not valid YAML"),
        ("  elements", "\telements", "line 3, column 1: .*replace tabs"),
        ("KLoop", "*loop", "the alias .loop is undefined"),
        ("control:", "contrl:", "no kernel graph"),
    ],
)
def test_a_faulty_graph(saved, old, new, message):
    assert old in BODY
    with pytest.raises(RecordingError, match=rf"graph\.s.*{message}"):
        roclake.trace_graph(saved(BODY.replace(old, new, 1)))


def test_an_error_gives_the_line_of_the_assembly_file(saved):
    text = assembly(
        "k", graph=FORMS["an order table"].replace("coordinate: 14", "coordinate: x", 1)
    )
    line = text[: text.index("coordinate: x")].count("\n")  # its mapping starts on the line above
    with pytest.raises(RecordingError, match=f"graph.s, line {line}: coordinate is 'x'"):
        roclake.trace_graph(saved(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no kernel graph"),
        (assembly("k", graph="is-null: true\n"), "ROCROLLER_SERIALIZE_KERNEL_GRAPH"),
        (assembly("k").partition(".amdgpu_metadata")[0], "no kernel graph"),
        (assembly("k")[:900], "line 5: .amdgpu_metadata has no end"),
        ("\x7fELF\x02\x01\x00", "neither YAML nor assembly"),
    ],
)
def test_a_file_without_a_graph(cli, saved, text, message):
    done = cli("dataflow", saved(text))
    assert (done.status, message in done.err) == (2, True), done.err


def test_a_body_that_waits_for_something_later(tmp_path):
    graph = Graph()
    scope = graph.op("Scope")
    graph.assign(1, within=scope, after=[graph.op("NOP")])
    with pytest.raises(RecordingError, match="Assign 3 is in the Body of Scope 1, but waits"):
        graph.trace(tmp_path)


def test_a_deep_graph_needs_no_recursion(tmp_path, saved):
    graph = Graph()
    holder = top = graph.assign(1)
    holder = outermost = graph.op("ForLoopOp", after=[top], condition=ONE)
    for _ in range(1500):
        holder = graph.op("Scope", within=holder)
    graph.op("Assign", {"DEST": 2}, within=holder, expression="DEEP")
    deep = "{type: Negate, arg: " * 1500 + "{type: DataFlowTag, tag: 1}" + "}" * 1500
    trace = roclake.trace_graph(saved(json.dumps(graph.document()).replace('"DEEP"', deep)))
    assert trace.live_ranges(1)["last_step", "release_after"].row(0) == (1502, [top, outermost])


def test_graphviz_keeps_names_as_text(cli, saved, tmp_path):
    path = saved(BODY.replace("KLoop", r"""'K"]; x [\N &lt;'"""))
    assert cli("dataflow", path, "--coordinate=11", "--dot", tmp_path / "g.dot").status == 0
    text = (tmp_path / "g.dot").read_text()
    assert text == cli("dataflow", path, "--coordinate=11", "--dot", "-").out
    assert r'label="ForLoopOp 3\nK\"]; x [\\N &amp;lt;"' in text
    assert '"op3" -> "op6" [label=Body' in text
    assert '"op13" -> "co11" [style=dashed, dir=both' in text
    assert text.count("style=dashed") == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([SAMPLE, "--run", "x"], "--run is for runs"),
        ([SAMPLE, "--show", "buffers"], "--show buffers is for runs"),
        ([SAMPLE, "--start", "18"], "no operation 18"),
        ([SAMPLE, "--coordinate", "99"], "no coordinate 99"),
        (["--start", "0"], "--start is for a kernel graph"),
        (["missing.yaml"], "cannot read missing.yaml"),
        ([], "has no runs"),
    ],
)
def test_wrong_usage(cli, arguments, message):
    done = cli("dataflow", *arguments)
    assert (done.status, message in done.err) == (2, True), done.err


def test_the_graph_is_not_overwritten_by_its_picture(cli, saved):
    path = saved(BODY)
    assert cli("dataflow", path, "--dot", path).status == 2
    assert path.read_text() == BODY


@pytest.mark.parametrize("opening", ["[", "{", "[\n", "{a: ", "- ", "? "])
def test_a_file_of_nothing_but_nesting_is_refused(tmp_path, opening):
    (file := tmp_path / "graph.yaml").write_text(opening * (200_000 // len(opening)))
    with pytest.raises(RecordingError, match=r"graph.yaml, line \d+: nested too deeply"):
        roclake.trace_graph(file)
