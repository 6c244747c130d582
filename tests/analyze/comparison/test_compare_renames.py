"""Kernels whose names differ between the runs."""

import pytest

import roclake
from roclake.errors import RoclakeWarning
from support.comparisons import store, timed

TENSILE = "Cijk_Ailk_Bljk_BBS_BH_"


def gated(base, new, **options):
    for name, kernels in (("base", base), ("new", new)):
        own = {"other": [1000] * 4} | kernels
        store(name, [each for kernel in own for each in timed(*own[kernel], kernel=kernel)])
    rows = roclake.compare_runs("base", "new", fail_on="duration>5%", **options)
    return rows.filter(metric="duration").remove(kernel_name="other")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("void gemm<128, 64>(float*)", "void gemm<256, 32>(float*)"),
        ("void ck::gemm<Tile<Small>>(A)", "void ck::gemm<Tile<Large>, Split>(A, B)"),
        ("matmul_128x64_v2", "matmul"),
        (f"{TENSILE}MT128x64_GSU1", f"{TENSILE}MT256x16_SK3_WGM8"),
    ],
)
def test_a_slower_kernel_fails_under_its_new_name(old, new):
    (row,) = gated({old: [100] * 4}, {new: [186] * 4}).to_dicts()
    assert (row["base_kernel_name"], row["kernel_name"], row["gate_passed"]) == (old, new, False)
    assert row["change_percent"] == pytest.approx(86) and "paired as renamed" in row["note"]


def test_a_family_is_pooled():
    base = {f"{TENSILE}MT{n}": [100 * n] * 4 for n in (1, 2, 3)}
    (row,) = gated(base, {f"{TENSILE}MT{n}": [600] * 6 for n in (4, 5)}).to_dicts()
    assert (row["base"], row["new"], row["gate_passed"]) == (200, 600, False)
    assert row["kernel_name"] == f"{TENSILE}MT* (2 kernels)" and "as a family" in row["note"]


def test_one_template_for_unrelated_work_is_not_paired():
    common = {"map<Copy>": [100] * 4}
    rows = gated(common | {"map<Add>": [100] * 40}, common | {"map<Erf>": [900] * 2})
    assert sorted(rows["status"]) == ["added", "compared", "removed"] and rows["gate_passed"].all()


@pytest.mark.parametrize(
    ("base", "new", "fails"),
    [
        ({"a": [100] * 4}, {"b": [186] * 4}, True),
        ({}, {"b": [100] * 4}, True),
        ({"a": [100] * 8}, {"a": [100] * 4, "b": [150] * 4, "other": [1000] * 4}, True),
        ({"a": [100] * 4, "b": [300] * 4}, {"a": [100] * 4, "b": [300] * 4}, False),
        ({"b": [100] * 4, "a": [300] * 4}, {"a": [300] * 8}, True),
        ({"gemm<128>": [100] * 4}, {"gemm<64>": [90] * 8}, True),
        ({"a": [100] * 4}, {"b": [90] * 4}, False),
        ({"a": [100] * 4}, {"b": [100] * 8, "other": [1000] * 8}, False),
    ],
    ids=[
        "replaced",
        "added",
        "takes over launches",
        "same",
        "falls back",
        "more launches",
        "faster",
        "a longer run",
    ],
)
def test_unpaired_kernels_fail_if_they_make_the_run_slower(base, new, fails):
    steady = {"c": [1] * 4, "d": [1] * 4} if "a" in new else {}
    rows = gated(steady | base, steady | new)
    assert rows.filter(gate_passed=False)["status"].to_list() == ["unpaired"] * fails


def test_a_small_added_kernel_passes_but_not_silently():
    with pytest.warns(RoclakeWarning, match="of 1 kernel .* 2.0% slower"):
        assert gated({}, {"b": [20] * 4})["gate_passed"].all()


def test_time_in_a_new_shape_passes_but_not_silently():
    store("base", timed(*[100] * 10))
    store("new", timed(*[100] * 6) + timed(*[300] * 4, grid=8192))
    with pytest.warns(RoclakeWarning, match="other shapes, made the compared kernels 80.0% slower"):
        assert roclake.compare_runs("base", "new", fail_on="duration>5%")["gate_passed"].all()


def test_pair_settles_the_rest(cli):
    (row,) = gated({"f<a=1>": [100] * 4}, {"g": [50] * 4}, pair="f<a=1=g").to_dicts()
    assert (row["base_kernel_name"], row["change_percent"]) == ("f<a=1>", -50)
    assert "the new run has no kernel 'z'" in cli("compare", "base", "new", "--pair", "f=z").err


def test_two_kernels_of_one_run(shared, cli):
    # These are the answers of case 37.
    arguments = shared / "cases/two-kernels", "--pair", "copy_a=copy_b", "--format", "json"
    rows = {row["metric"]: row for row in cli("compare", *arguments).rows}
    assert rows["duration"]["change_percent"] == -50
    assert (rows["L2CacheHit"]["base"], rows["L2CacheHit"]["new"]) == (50, 75)
