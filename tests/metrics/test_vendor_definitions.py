import random
import re

import pytest

import roclake
from roclake.metrics.catalogue import catalogue
from roclake.metrics.definitions.definition import Layer
from roclake.metrics.definitions.files import read_definition_file
from roclake.metrics.definitions.library import Library
from support.compiler_harness import analyse, assert_same, random_workload, read_definitions
from support.synthetic import Gpu

pytestmark = pytest.mark.usefixtures("made_up_counts")

FILES = ("counter_defs-2024", "counter_defs-6.4", "counter_defs-2025", "config-2026")
# The derived metrics of each architecture in each file. Those that share a line are defined alike.
COUNTS = {
    "gfx9": (46, 47, 47, 47),
    "gfx900": (39, 39, 39, 39),
    "gfx906": (53, 53, 53, 53),
    "gfx908": (46, 46, 143, 143),
    "gfx90a": (206, 210, 212, 212),
    "gfx940 gfx941": (145, 151, 152, 153),
    "gfx942": (145, 151, 154, 155),
    "gfx950": (0, 0, 200, 202),
    "gfx1030 gfx10 gfx1010 gfx1031 gfx1032": (44, 44, 44, 44),
    "gfx1100 gfx11 gfx1101 gfx1102": (40, 40, 40, 40),
    "gfx1151 gfx1150 gfx1152": (0, 0, 0, 154),
    "gfx1153": (0, 0, 0, 44),
    "gfx1201 gfx12 gfx1200": (0, 22, 22, 41),
    "gfx1250": (0, 0, 0, 8),
}
CASES = [
    (file, archs.split(), count)
    for archs, counts in COUNTS.items()
    for file, count in zip(FILES, counts, strict=True)
    if count
]
# AMD's BANDWIDTH_EA miscounts the 32-byte reads.
CORRECTED = {arch: {"BANDWIDTH_EA"} for arch in ("gfx940", "gfx941", "gfx942", "gfx950")}


def workload_for(arch, definitions):
    """Every hardware counter and accumulator of the architecture, per instance."""
    is_rdna, dies = arch.startswith("gfx1"), 2 if arch.startswith(("gfx94", "gfx95")) else 1
    gpu = Gpu(arch, dies, engines=2 * dies, cus=4 * dies)
    used = re.findall(r"accumulate\((\w+), *(\w+)\)", " ".join(filter(None, definitions.values())))
    expressions = {f"{name}_{mode}": f"accumulate({name}, {mode})" for name, mode in used}
    hardware = [name for name, text in definitions.items() if text is None]

    def extents(name):
        if is_rdna and name.startswith("SQ"):
            return {"WGP": 2, "SHADER_ENGINE": 2, "SHADER_ARRAY": 2}
        return {"INSTANCE": 4} if name.startswith(("GL2C", "TCA")) else gpu.extents(name)

    rng = random.Random(arch)
    shapes = {name: extents(name) for name in (*hardware, *expressions)}
    return random_workload(
        rng, shapes, lambda: rng.randint(0, 9999), "aab", gpu=gpu, expressions=expressions
    )


@pytest.mark.parametrize("name", FILES)
def test_every_architecture_of_a_file_is_read_as_the_oracle_reads_it(shared, name):
    file = shared / f"vendor/{name}.yaml"
    library, expected = Library(read_definition_file(file)), read_definitions(file)
    cases = [(archs, count) for each, archs, count in CASES if each == name]
    assert {arch for archs, _ in cases for arch in archs} == expected.keys()
    for archs, count in cases:
        for arch in archs:
            read = {d.name: d.expression for d in library.in_force(arch) if d.layer is Layer.FILE}
            assert read == expected[arch] == expected[archs[0]], arch
            assert sum(map(bool, read.values())) == count


@pytest.mark.parametrize(("file", "arch", "count"), [(f, archs[0], n) for f, archs, n in CASES])
def test_every_definition_gives_the_oracles_values(shared, tmp_path, file, arch, count):
    file = shared / f"vendor/{file}.yaml"
    definitions = read_definitions(file)[arch]
    workload = workload_for(arch, definitions)
    derived = [name for name, text in definitions.items() if text]

    found = analyse(workload.write(tmp_path), derived, definitions=file)

    for name in derived:
        assert_same(found[name], workload.expected(workload.parse(name, definitions)), name)
    assert sum(len(found[name].dispatch) == 3 for name in derived) == count


@pytest.mark.parametrize("arch", [archs.split()[0] for archs in COUNTS])
def test_the_catalogue_gives_amds_values_under_amds_names(shared, tmp_path, arch):
    definitions = read_definitions(shared / "vendor/config-2026.yaml")[arch]
    workload = workload_for(arch, definitions)
    ours = set(roclake.list_metrics(arch=arch)["metric"])
    by_rule = {
        name
        for name in definitions
        if name.endswith(("_sum", "_avr", "_min", "_max")) and name[:-4] in definitions
    }
    names = sorted((ours | by_rule) & definitions.keys())

    found = analyse(workload.write(tmp_path), names)

    different = set()
    for name in names:
        try:
            assert_same(found[name], workload.expected(workload.parse(name, definitions)), name)
        except AssertionError:
            different.add(name)
    assert different == CORRECTED.get(arch, set()), [found[n].status["reason"] for n in different]
    catalogued = {entry.name for entry in catalogue()}
    assert catalogued & definitions.keys() <= ours


def test_architectures_that_amd_defines_alike_have_one_catalogue():
    def in_force(arch):
        # The memory and the register file differ among the chips of one generation.
        own = re.compile(
            r"MemoryBandwidthP|Rated|LeastB|Waves(Per|Allowed)|WaveSlots|Theoretical|\w+AllowedBy"
        )
        return [each for each in Library().in_force(arch) if not own.match(each.name)]

    for first, *others in map(str.split, COUNTS):
        assert all(in_force(arch) == in_force(first) for arch in others)


@pytest.mark.parametrize("arch", ["gfx1250", "gfx1300"])
def test_a_name_alone_brings_no_rdna_formula(arch):
    named = {d.name for d in Library().in_force(arch) if d.architectures != ("*",)}
    assert named == ({"FETCH_SIZE", "WRITE_SIZE", "L2CacheHit"} if arch == "gfx1250" else set())
