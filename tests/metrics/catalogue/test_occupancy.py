"""Theoretical occupancy, against HIP's compiler and by hand, and the facts that it rests on."""

import json
import math
import os
import subprocess
import sys

import pytest

import roclake
from roclake.errors import RoclakeWarning
from support import hiprtc_occupancy

COLUMNS = ("Workgroup_Size", "VGPR_Count", "Accum_VGPR_Count", "SGPR_Count", "LDS_Block_Size")
SLOTS = {"gfx908": 10, "gfx90a": 8, "gfx942": 8, "gfx1030": 16, "gfx1100": 16, "gfx1201": 16}


def record(folder, arch, *launches, kernels=None, columns=COLUMNS):
    """Import a synthetic CSV with a row for each launch, which gives the `columns`."""
    header = "Dispatch_Id,Agent_Id,Grid_Size,Kernel_Name,Counter_Name,Counter_Value,Correlation_Id"
    lines = [",".join([header, *columns])]
    for number, launch in enumerate(launches):
        name = kernels[number] if kernels else f"k{number:03}"
        lines.append(",".join(map(str, [number + 1, 1, 3072, name, "TCC_HIT", 1, 1, *launch])))
    (path := folder / "1_counter_collection.csv").write_text("\n".join(lines) + "\n")
    roclake.import_recordings(path, arch=arch)


def values(metric, **options):
    return roclake.evaluate(metric, by="kernel", **options).sort("kernel_name")["value"].to_list()


def kernels_for(arch):
    """Workgroups of one wave for each SIMD, or less, and a few larger ones that LDS limits."""
    size = 256 if arch.startswith("gfx9") else 128
    kernels = [(size, v, 0, 0, 4) for v in (24, 25, 64, 65, 72, 73, 96, 97, 121, 129, 169, 256)]
    kernels += [(size, 8, 0, 0, lds) for lds in (8192, 9216, 16384, 21504, 22528, 33792, 65536)]
    kernels += [(1024, 8, 0, 0, 65536), (512, 8, 0, 0, 32768), (64, 8, 0, 0, 4096)]
    if arch.startswith("gfx9"):
        kernels += [(256, 61, 3, 0, 4), (256, 124, 132, 0, 4), (256, 128, 256, 0, 4)]
        kernels += [(256, 8, 0, 102, 4)]
    return kernels


@pytest.fixture(scope="module")
def compiled(hip_runtime):
    wanted = json.dumps({arch: kernels_for(arch) for arch in SLOTS})
    command = [sys.executable, hiprtc_occupancy.__file__, wanted]
    done = subprocess.run(command, env=os.environ | hip_runtime, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def as_recorded(arch, usage):
    """The profiler reads the kernel's descriptor, which holds whole granules."""

    def whole(count, granule):
        return granule * math.ceil(count / granule)

    vector, accumulation = usage["VGPRs"], usage.get("AGPRs", 0)
    if arch.startswith("gfx1"):
        return whole(vector, 8), 0, 128
    if arch == "gfx908":
        return *[whole(max(vector, accumulation), 4)] * 2, whole(usage["SGPRs"], 16)
    first = whole(vector, 4)
    return first, whole(first + accumulation, 8) - first, whole(usage["SGPRs"], 16)


@pytest.mark.parametrize("arch", SLOTS)
def test_the_compiler_allows_as_many_waves(tmp_path, compiled, arch):
    pairs = zip(kernels_for(arch), compiled[arch], strict=True)
    record(tmp_path, arch, *((k[0], *as_recorded(arch, u), u["LDS Size"]) for k, u in pairs))
    expected = [100 * usage["Occupancy"] / SLOTS[arch] for usage in compiled[arch]]
    assert len(set(expected)) > 5
    assert values("TheoreticalOccupancy") == expected


@pytest.mark.parametrize(
    ("arch", "launch", "limit", "percent"),
    [
        # The compiler rounds the first up to a wave for each SIMD, and ignores whole workgroups.
        ("gfx942", (64, 8, 0, 16, 65536), "LDS", 100 / 32),
        ("gfx942", (512, 96, 0, 16, 0), "VGPRs", 100 * 16 / 32),
        ("gfx942", (768, 8, 0, 16, 0), "Workgroup", 100 * 24 / 32),
        ("gfx942", (256, 8, 0, 112, 0), "SGPRs", 100 * 7 / 8),
        ("gfx908", (128, 8, 8, 16, 0), "Workgroup", 100 * 32 / 40),
        ("gfx950", (256, 4, 4, 16, 40960), "LDS", 100 * 16 / 32),
        ("gfx1151", (256, 216, 0, 128, 0), "VGPRs", 100 * 24 / 64),
        ("gfx1150", (256, 216, 0, 128, 0), "VGPRs", 100 * 16 / 64),
    ],
)
def test_one_resource_is_the_limit(tmp_path, arch, launch, limit, percent):
    record(tmp_path, arch, launch)
    for name in ("VGPRs", "SGPRs", "LDS", "Workgroup"):
        assert values(f"OccupancyAllowedBy{name}") == [percent if name == limit else 100]
    assert values("TheoreticalOccupancy") == [percent]


def test_a_kernel_whose_launches_differ_has_their_mean(tmp_path):
    record(tmp_path, "gfx942", (256, 8, 0, 16, 0), (256, 8, 0, 16, 65536), kernels="aa")
    # The mean launch, of 32 KiB, would allow 25 %.
    row = roclake.evaluate("TheoreticalOccupancy", by="kernel").row(0, named=True)
    assert (row["value"], row["min"], row["max"]) == ((100 + 12.5) / 2, 12.5, 100)
    assert values("TCC_HIT_sum / TheoreticalOccupancy") == [pytest.approx(1 / 56.25)]
    assert values("lds_bytes") == [32768]


def test_the_grid_allows_only_its_own_waves(tmp_path):
    record(tmp_path, "gfx942", (256, 8, 0, 16, 0))
    assert values("OccupancyAllowedByGrid", properties={"cu_count": 6}) == [100 * 48 / (6 * 32)]


def test_half_of_a_gfx950s_registers_are_doubled(tmp_path):
    record(tmp_path, "gfx950", (256, 128, 0, 16, 0), (256, 12, 0, 16, 0))
    assert (values("vgprs"), values("total_vgprs")) == ([128, 12], [256, 24])
    assert values("TheoreticalOccupancy") == [25, 100]


def test_a_gfx950s_accumulation_registers_show_that_none_are_missing(tmp_path):
    record(tmp_path, "gfx950", (256, 128, 0, 16, 0), (256, 12, 4, 16, 0))
    assert values("total_vgprs") == [128, 16]


def test_a_gfx950_that_may_have_more_registers_is_marked(tmp_path):
    record(tmp_path, "gfx950", (256, 128, 0, 16, 0))
    with pytest.warns(RoclakeWarning, match="half of a gfx950's vector registers"):
        assert values("TheoreticalOccupancy") == [50]


@pytest.mark.parametrize(
    ("arch", "accumulation", "reason"),
    [
        ("gfx942", "", "accum_vgprs was not recorded"),
        ("gfx942", 2**32 - 8, "accum_vgprs was not recorded"),
        (None, 0, "--arch"),
    ],
)
def test_unknown_registers_give_a_reason(tmp_path, arch, accumulation, reason):
    record(tmp_path, arch, (256, 12, accumulation, 16, 0))
    with pytest.warns(RoclakeWarning, match=reason):
        assert values("total_vgprs") == []


def test_a_users_definition_keeps_the_name_of_a_newer_fact(tmp_path):
    record(tmp_path, "gfx942", (256, 8, 0, 16, 512))
    assert values("lds_bytes=128 * TCC_HIT_sum") == [128]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("vgprs == 8", 1),
        ("(vgprs < 8) + 2 * (vgprs <= 8) + 4 * (sgprs != 16) + 8 * (sgprs >= 2 * vgprs)", 10),
        ("floor(-vgprs / 3) * ceil(vgprs / 3)", -9),
        ("floor(49 * TCC_HIT_sum / 49)", 1),
        ("where(lds_bytes > 0, ratio(1, lds_bytes), 5)", 5),
        ("where(ratio(1, lds_bytes), 1, 2)", None),
        ("where(" * 40 + "TCC_HIT_sum" + " > 0, 3, 0)" * 40, 3),
    ],
)
def test_functions_and_comparisons(tmp_path, expression, expected):
    record(tmp_path, "gfx942", (256, 8, 0, 16, 0))
    assert values(expression) == [expected]


def test_comparisons_do_not_chain(tmp_path):
    record(tmp_path, "gfx942", (256, 8, 0, 16, 0))
    with pytest.raises(roclake.RoclakeError, match="comparisons do not chain"):
        values("1 < vgprs < 9")
