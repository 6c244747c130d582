"""Plans for each release and architecture, against AMD's own lists of counters."""

import itertools
import random
import warnings

import pytest

import roclake
from roclake.collect.live.rocprofv3.packing import PackedCounter, pack
from roclake.errors import DefinitionError, RoclakeWarning
from roclake.metrics.catalogue import counters_of
from roclake.rocm import installation
from support.compiler_harness import read_definitions
from support.machine_parts import CPU, DEFINITIONS, bare, install  # noqa: F401
from support.sysfs_tree import write_tree

FILES = {
    "6.3": "counter_defs-2024.yaml",
    "6.4": "counter_defs-6.4.yaml",
    "7.0": "counter_defs-2025.yaml",
    "10.0": "config-2026.yaml",
}
# The values of one counter in a real recording of an MI300X.
MI300X = {"GRBM": 8, "SQ": 32, "SQC": 32, "SPI": 32, "TA": 352, "TD": 352, "TCP": 352, "TCC": 128}


def passes(*metrics, arch="gfx942", **options):
    rows = roclake.plan_passes(metrics, arch=arch, **options)
    return [set(group["counter"]) for group in rows.partition_by("pass_index")]


def quietly(*metrics, **options):
    with warnings.catch_warnings(action="ignore", category=RoclakeWarning):
        return passes(*metrics, **options)


def counters_in(made):
    return {name.removesuffix("_ACCUM") for each in made for name in each}


def hardware(shared, release):
    return {
        arch: {name for name, text in definitions.items() if text is None}
        for arch, definitions in read_definitions(shared / "vendor" / FILES[release]).items()
    }


def test_each_architecture_has_the_counters_that_amd_lists(shared):
    for arch, counters in hardware(shared, "10.0").items():
        assert counters_of(arch).keys() == counters, arch


def test_without_rocm_only_counters_of_the_architecture_are_asked_for(shared):
    for arch, counters in hardware(shared, "10.0").items():
        assert set() < counters_in(quietly(sets="all", arch=arch)) <= counters, arch


@pytest.mark.parametrize("release", FILES)
@pytest.mark.parametrize("is_installed", [False, True])
def test_only_counters_of_the_release_are_asked_for(shared, release, is_installed):
    if is_installed:
        text = (shared / "vendor" / FILES[release]).read_text()
        install(installation.DEFAULT_ROOT, version=f"{release}.1", definitions=text)
    listed = hardware(shared, release)
    for arch in listed.keys() & {"gfx908", "gfx1201"}:
        made = quietly(sets="all", arch=arch, rocm=None if is_installed else release)
        assert set() < counters_in(made) <= listed[arch], arch


@pytest.mark.parametrize(("release", "limit"), [("6.2.4", 256), ("6.3", 512)])
def test_no_pass_has_more_values_than_the_release_keeps(release, limit):
    made = quietly(sets="all", rocm=release)
    assert max(sum(MI300X[name.split("_")[0]] for name in each) for each in made) <= limit
    fitting = {
        name
        for name in set().union(*quietly(sets="all"))
        if "_ACCUM" not in name and MI300X[name.split("_")[0]] <= limit
    }
    assert {"TCC_HIT", "SQ_WAVES"} <= counters_in(made) <= fitting


def test_the_limit_adds_passes_and_keeps_metrics_whole():
    metrics = ("L2CacheHit", "MemUnitBusy")
    assert len(passes(*metrics, rocm="6.4")) == 1
    expected = [{"GRBM_GUI_ACTIVE", "TA_TA_BUSY"}, {"TCC_HIT", "TCC_MISS"}]
    assert passes(*metrics, rocm="6.3") == expected
    install(installation.DEFAULT_ROOT, version="6.3.2", definitions=None)
    assert passes(*metrics) == expected
    assert len(passes(*metrics, rocm="7")) == 1


def test_a_counter_that_cannot_fit_is_left_out_of_a_set():
    with pytest.warns(RoclakeWarning, match="left out Me") as caught:
        made = passes(sets="basic", rocm="6.2")
    assert "TA_TA_BUSY alone has 352 values" in str(caught[0].message)
    assert "TA_TA_BUSY" not in counters_in(made)


def test_the_values_are_those_of_the_visible_gpu(tmp_path):
    sizes = {"num_xcc": 1, "simd_count": 152, "array_count": 4, "simd_per_cu": 4}
    write_tree(tmp_path / "sys", [CPU, {"name": "gfx942", "simd_arrays_per_engine": 1, **sizes}])
    assert len(passes("L2CacheHit", "MemUnitBusy", arch=None, rocm="6.2")) == 1


def test_small_requests_under_a_limit_get_the_fewest_passes():
    sizes, slots = {"SQ": 32, "TA": 352, "TCC": 128, "GRBM": 8}, {"SQ": 3, "TA": 2, "TCC": 4}
    slots["GRBM"] = 2

    def fits(items):
        blocks = [item.block for item in items]
        in_slots = all(blocks.count(block) <= slots[block] for block in blocks)
        return in_slots and sum(item.values for item in items) <= 512

    def can_do_with(count, items):
        return any(
            all(fits([i for i, at in zip(items, places, strict=True) if at == n]) for n in places)
            for places in itertools.product(range(count), repeat=len(items))
        )

    for seed in range(40):
        chance = random.Random(seed)
        blocks = chance.choices(list(sizes), [4, 1, 3, 1], k=7)
        items = [PackedCounter(b, f"C{n}", f"C{n}", values=sizes[b]) for n, b in enumerate(blocks)]
        made = pack([items[:2], items[1:4], *([item] for item in items)], slots, 512)
        assert all(map(fits, made)) and set().union(*made) == set(items), seed
        assert not can_do_with(len(made) - 1, items), seed


@pytest.mark.parametrize("arch", ["gfx1150", "gfx1151", "gfx1152"])
def test_gfx115x_counts_one_tcp_counter_at_a_time(arch):
    assert passes("TCP_REQ", "TCP_REQ_MISS", arch=arch) == [{"TCP_REQ"}, {"TCP_REQ_MISS"}]
    assert len(passes("TCP_REQ", "TCP_REQ_MISS", arch="gfx1201")) == 1
    assert len(passes("SQG_CYCLES", "SQG_ITEMS", "TD_TD_BUSY", "TD_TC_STALL", arch="gfx1153")) == 1


def test_unknown_slots_are_assumed_until_the_user_gives_them(cli):
    counters = ("GLARBC_BUSY", "GLARBC_CYCLE", "TX_VMW_REQ", "TX_VMW_REQ_MISS")
    with pytest.warns(RoclakeWarning, match="gfx1250 are not known.*--slots GLARBC=1,TCP=1"):
        assert len(passes(*counters, arch="gfx1250")) == 2
    with warnings.catch_warnings(action="error"):
        assert len(passes(*counters, arch="gfx1250", slots={"GLARBC": 2, "tcp": 4})) == 1
    metrics = [word for name in counters for word in ("-m", name)]
    done = cli("plan", *metrics, "--arch=gfx1250", "--slots=GLARBC=2,TCP=3", "--slots=SQ=8")
    assert ("in 1 pass" in done.out, "2/3" in done.out, done.err) == (True, True, "")
    with pytest.raises(DefinitionError, match="not known to have accumulators"):
        passes("SQ_LEVEL_WAVES_ACCUM", arch="gfx1250")


ODDITIES = {
    "a duplicate": "{name: Twice, architectures: [gfx942], expression: 3*SQ_LEVEL_WAVES}",
    "no body": "{name: Empty, definitions: []}",
    "no name": "{block: SQ}",
    "not a counter": "some text",
    "an odd name": "{name: A-B, block: SQ}",
    "a built-in name": "{name: simd_count, architectures: [gfx942], expression: '4'}",
    "an odd architecture": "{name: Odd, architectures: [gfx942, navi], block: SQ}",
    "bad syntax": "{name: Odd, architectures: [gfx942], expression: '1 +'}",
    "an unknown name": "{name: Odd, architectures: [gfx942], expression: Nothing}",
    "a cycle": "{name: Odd, architectures: [gfx942], expression: Odd + 1}",
}


@pytest.mark.parametrize("oddity", ODDITIES)
@pytest.mark.parametrize("definitions", [(), "rocm"])
def test_an_oddity_in_the_installed_file_stops_no_plan(oddity, definitions):
    install(installation.DEFAULT_ROOT, definitions=f"{DEFINITIONS}  - {ODDITIES[oddity]}\n")
    assert quietly("Twice", definitions=definitions) == [{"SQ_WAVES"}]


def test_an_unreadable_installed_file_stops_no_plan():
    install(installation.DEFAULT_ROOT, definitions="a: [")
    with pytest.warns(RoclakeWarning, match="definitions are not used.*not valid YAML"):
        assert passes("L2CacheHit", output="p.json") == [{"TCC_HIT", "TCC_MISS"}]


@pytest.mark.parametrize(
    ("installed", "named", "fourth"),
    [
        (None, None, "GL2C_EA_RDREQ"),
        (None, "7.14", "GL2C_EA_RDREQ"),
        (None, "10.0", "GL2C_EA_RDREQ_256B"),
        ("7.0", None, "GL2C_EA_RDREQ"),
        ("10.0", None, "GL2C_EA_RDREQ_256B"),
    ],
)
def test_reads_of_256_bytes_are_counted_or_estimated(shared, installed, named, fourth):
    if installed:
        # The definitions decide, whatever the version says.
        text = (shared / "vendor" / FILES[installed]).read_text()
        install(installation.DEFAULT_ROOT, version="7.14.0", definitions=text)
    sized = {f"GL2C_EA_RDREQ_{size}B" for size in (32, 64, 128)}
    assert passes("FETCH_SIZE", arch="gfx1201", rocm=named) == [sized | {fourth}]


@pytest.mark.parametrize(
    ("arch", "prefix", "sizes"),
    [("gfx950", "TCC_EA0", (32, 64, 128)), ("gfx1250", "GL2C_EA", (32, 64, 128, 256))],
)
def test_no_estimate_is_planned_where_every_size_has_a_counter(arch, prefix, sizes):
    assert quietly("FETCH_SIZE", arch=arch) == [{f"{prefix}_RDREQ_{size}B" for size in sizes}]


def test_text_input_gets_a_warning_from_the_release_that_deprecates_it(tmp_path):
    with warnings.catch_warnings(action="error"):
        passes("SQ_WAVES", rocm="7.0", output=tmp_path / "old.txt")
    with pytest.warns(RoclakeWarning, match="7.13 warns of text input"):
        passes("SQ_WAVES", rocm="7.13", output=tmp_path / "new.txt")
    assert (tmp_path / "new.txt").read_text() == "pmc: SQ_WAVES\n"
