"""A GEMM's graph as rocRoller wrote it, against what the file itself says."""

import re

import pytest
import yaml

import roclake

GRAPH = "more-recordings/graph-rocroller-gemm/sample.yaml"
INITIALISER = 552


@pytest.fixture(scope="module")
def document(shared):
    text = re.sub(r"(?ms)^  orderTable:.*?(?=^coordinates:)", "", (shared / GRAPH).read_text())
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@pytest.fixture(scope="module")
def records(shared):
    return roclake.trace_graph(shared / GRAPH).records()


def operations(document, kind=""):
    return [each for each in document["control"]["elements"] if f"Node.{kind}" in each["type"]]


def connected(document, operation, **role):
    return {
        each["coordinate"]
        for each in document["mapper"]["connections"]
        if each["control"] == operation["id"] and role.items() <= each["connection"].items()
    }


def accessed(records, operation, access):
    return set(records.filter(control=operation["id"], access=access)["coordinate"])


def test_the_number_of_operations_and_records(cli, shared, document, records):
    assert (len(operations(document)), records.height) == (485, 642)
    picture = cli("dataflow", shared / GRAPH, "--dot", "-").out
    assert len(set(re.findall(r'"op\d+"', picture))) == 485


def test_each_assign_reads_the_tags_in_the_text_of_its_expression(document, records):
    assigns = operations(document, "Assign")
    assert len(assigns) == 52
    for each in assigns:
        tags = set(map(int, re.findall(r"DataFlowTag\((\d+)\)", each["expressionStr"])))
        assert accessed(records, each, "READ") == tags
        written = connected(document, each, argument="DEST")
        # As in rocRoller's own tracer, the loop's initialiser is not traced.
        assert accessed(records, each, "WRITE") == (set() if each["id"] == INITIALISER else written)


def test_each_multiply_reads_two_tiles_and_adds_to_a_third(document, records):
    multiplies = operations(document, "Multiply")
    assert len(multiplies) == 32
    for each in multiplies:
        left, right, total = (
            connected(document, each, id="MacroTile", argument=side)
            for side in ("LHS", "RHS", "DEST")
        )
        assert accessed(records, each, "READ") == left | right
        assert accessed(records, each, "READWRITE") == total
