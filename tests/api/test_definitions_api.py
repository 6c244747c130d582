import random
import re

import pytest

from roclake import Definitions, decode_record_id, encode_record_id, list_metrics
from roclake.errors import DefinitionError, UsageError
from roclake.metrics.catalogue import catalogue
from support import oracle
from support.compiler_harness import SMALL, random_workload, read_definitions
from support.random_expressions import random_metrics


def test_an_added_metric_expands_to_counters_and_properties():
    definitions = Definitions()
    definitions.add("per_cu", "Wavefronts / (CU_NUM * 2)")
    assert (
        definitions.expand("per_cu - (1 - 2)", "gfx942")
        == "reduce(SQ_WAVES, sum) / (cu_count * 2) - (1 - 2)"
    )


def test_an_expansion_reads_back_as_the_same_tree():
    rng, definitions = random.Random(0), Definitions()
    workload = random_workload(rng, {n: SMALL.extents(n) for n in ("SQ_WAVES", "TCC_HIT")}, int)
    metrics = random_metrics(rng, workload, 100)
    for name, text in metrics.items():
        definitions.add(name, text)
    averaged = {name: text.replace("avg", "avr") for name, text in metrics.items()}
    for name in metrics:
        assert oracle.parse(definitions.expand(name, "gfx942")) == oracle.parse(name, averaged)


@pytest.mark.parametrize(
    ("metric", "arch", "counters"),
    [
        ("L2CacheHit", "gfx942", ["TCC_HIT", "TCC_MISS"]),
        ("L2CacheHit", "gfx1100", ["GL2C_HIT", "GL2C_MISS"]),
        (
            "MeanOccupancyPerCU",
            "gfx90a",
            ["GRBM_GUI_ACTIVE", "accumulate(SQ_LEVEL_WAVES, HIGH_RES)"],
        ),
        ("CU_NUM * duration_ns", "gfx942", []),
    ],
)
def test_required_counters(metric, arch, counters):
    assert Definitions().required_counters(metric, arch) == counters


@pytest.mark.parametrize(
    ("name", "text"), [("a", "b"), ("a", "1 +"), ("a", "c"), ("a-b", "1"), ("cu_count", "1")]
)
def test_a_bad_definition_changes_nothing(name, text):
    definitions = Definitions()
    definitions.add("a", "1")
    definitions.add("b", "a + 1")
    with pytest.raises(DefinitionError):
        definitions.add(name, text)
    assert definitions.expand("b", "gfx942") == "1 + 1"


def test_a_metric_of_another_architecture_is_refused():
    definitions = Definitions()
    definitions.add("a", "1", arch="gfx90a")
    with pytest.raises(DefinitionError, match="a is not defined for gfx942, only for gfx90a"):
        definitions.expand("2 * a", "gfx942")


def test_a_declared_counter_may_be_used():
    assert Definitions(counters="SQ_NEW").required_counters("SQ_NEW_max", "gfx942") == ["SQ_NEW"]


def test_every_catalogue_entry_is_described():
    assert len(catalogue()) > 40
    assert [d.name for d in catalogue() if not (d.description and d.unit and d.range)] == []


@pytest.mark.parametrize(
    "arch", ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"]
)
def test_the_catalogue_uses_only_counters_that_amd_declares(shared, amd_2025, arch):
    files = (read_definitions(each) for each in (amd_2025, shared / "vendor/config-2026.yaml"))
    declared = {name for file in files for name, text in file[arch].items() if text is None}
    # rocprof-compute declares a few counters itself, and its panels name them.
    for panel in (shared / "vendor/panels-3.8").glob(f"{arch}/*.yaml"):
        declared |= set(re.findall(r"\b(SQC?_\w+?)(?:_ACCUM)?\b", panel.read_text("utf-8")))
    rows = list_metrics(arch=arch).select("metric", "counters").rows()
    used = {
        (metric, name.removeprefix("accumulate(").partition(",")[0])
        for metric, names in rows
        for name in names
    }
    assert len(used) > 15
    assert {pair for pair in used if pair[1] not in declared} == set()


ORIGIN = dict.fromkeys(
    ("xcc", "aid", "shader_engine", "agent", "shader_array", "wgp", "instance"), 0
)


@pytest.mark.parametrize(
    ("counter", "coordinates", "record_id"),
    [
        (7, {}, 0x0007_0000_0000_0000),
        (0, {"xcc": 63}, 0x3F),
        (0, {"aid": 1}, 0x40),
        (0, {"shader_engine": 1}, 0x1000),
        (0, {"agent": 1}, 0x4_0000),
        (0, {"shader_array": 1}, 0x100_0000),
        (0, {"wgp": 1}, 0x4000_0000),
        (1, {"xcc": 2, "instance": 33}, 0x0001_0210_0000_0002),
        (65535, dict.fromkeys(ORIGIN, 63), 0xFFFF_03FF_FFFF_FFFF),
    ],
)
def test_record_ids(counter, coordinates, record_id):
    assert encode_record_id(counter, **coordinates) == record_id
    assert decode_record_id(record_id) == (counter, ORIGIN | coordinates)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: encode_record_id(65536), "does not fit in 16 bits"),
        (lambda: encode_record_id(0, xcc=64), "does not fit in 6 bits"),
        (lambda: encode_record_id(0, xcc=-1), "does not fit in 6 bits"),
        (lambda: encode_record_id(0, instanse=1), "did you mean instance"),
        (lambda: decode_record_id(2**64), "does not fit in 64 bits"),
    ],
)
def test_a_record_id_out_of_range(call, message):
    with pytest.raises(UsageError, match=message):
        call()
