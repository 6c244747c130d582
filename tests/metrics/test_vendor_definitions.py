import random
import re

import pytest

import roclake
from support.compiler_harness import analyse, assert_same, random_workload, read_definitions
from support.synthetic import Gpu

pytestmark = pytest.mark.usefixtures("made_up_counts")

# Derived metrics for each architecture: in the 2024 file, and in the 2025 file.
COUNTS = {
    "gfx9": (46, 47),
    "gfx900": (39, 39),
    "gfx906": (53, 53),
    "gfx908": (46, 143),
    "gfx90a": (206, 212),
    "gfx940": (145, 152),
    "gfx941": (145, 152),
    "gfx942": (145, 154),
    "gfx950": (0, 200),
    **dict.fromkeys(["gfx10", "gfx1010", "gfx1030", "gfx1031", "gfx1032"], (44, 44)),
    **dict.fromkeys(["gfx11", "gfx1100", "gfx1101", "gfx1102"], (40, 40)),
    **dict.fromkeys(["gfx12", "gfx1200", "gfx1201"], (0, 22)),
}
CASES = [
    (year, arch, count)
    for arch, counts in COUNTS.items()
    for year, count in zip((2024, 2025), counts, strict=True)
    if count
]
# AMD's BANDWIDTH_EA subtracts the reads, and its gfx950 formulas miss the 128-byte ones.
CORRECTED = {
    **{arch: {"BANDWIDTH_EA"} for arch in ("gfx940", "gfx941", "gfx942")},
    "gfx950": {"BANDWIDTH_EA", "FETCH_SIZE", "FetchSize"},
    **{arch: {"FETCH_SIZE"} for arch in ("gfx12", "gfx1200", "gfx1201")},
}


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


def test_the_cases_are_all_that_the_files_hold(shared):
    held = {
        (year, arch, sum(map(bool, definitions.values())))
        for year in (2024, 2025)
        for arch, definitions in read_definitions(
            shared / f"vendor/counter_defs-{year}.yaml"
        ).items()
    }
    assert held == set(CASES)


@pytest.mark.parametrize(("year", "arch", "count"), CASES)
def test_every_definition_gives_the_oracles_values(shared, tmp_path, year, arch, count):
    file = shared / f"vendor/counter_defs-{year}.yaml"
    definitions = read_definitions(file)[arch]
    workload = workload_for(arch, definitions)
    derived = [name for name, text in definitions.items() if text]

    found = analyse(workload.write(tmp_path), derived, definitions=file)

    for name in derived:
        assert_same(found[name], workload.expected(workload.parse(name, definitions)), name)
    assert sum(len(found[name].dispatch) == 3 for name in derived) == count


@pytest.mark.parametrize("arch", COUNTS)
def test_the_catalogue_gives_amds_values_under_amds_names(amd_2025, tmp_path, arch):
    definitions = read_definitions(amd_2025)[arch]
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
    assert len(ours & definitions.keys()) >= 8
