"""Plans, against a validator and a brute force that share no code with the planner."""

import itertools
import json
import os
import random
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import yaml

import roclake
from roclake.api.definitions import library_of
from roclake.collect.live.rocprofv3.metric_sets import SET_NAMES, metrics_in_set
from roclake.collect.live.rocprofv3.packing import PackedCounter, pack
from roclake.collect.live.rocprofv3.pass_plan import make_plan
from roclake.collect.live.rocprofv3.target import Target
from roclake.errors import DefinitionError, RoclakeWarning
from roclake.metrics.catalogue import counters_of
from roclake.metrics.definitions.files import read_definition_file
from roclake.metrics.definitions.library import Library
from roclake.rocm import installation
from support.machine_parts import CPU, DEFINITIONS, bare, install  # noqa: F401
from support.sysfs_tree import write_tree

# Measured with aqlprofile.
SHARED = {"SQ": 8, "SPI": 6, "TA": 2, "TCP": 4, "GRBM": 2, "CPC": 2, "CPF": 2}
SLOTS = {
    "gfx9": SHARED | {"TD": 2, "TCC": 4, "TCA": 4},
    "gfx10": SHARED | {"GL2C": 4},
    "gfx11": SHARED | {"GL1C": 4, "GL2C": 4},
    "gfx12": SHARED | {"SQ": 16, "TD": 2, "GL1C": 4, "GL2C": 4},
}
ENDINGS = {"HIGH_RES": "_ACCUM", "LOW_RES": "_ACCUM_LOW_RES", "NONE": "_ACCUM_NONE"}
SQ = sorted(name for name in counters_of("gfx942") if name.startswith("SQ_INSTS_"))
WAVES = "accumulate(SQ_LEVEL_WAVES, HIGH_RES)"


def slots_of(arch):
    return next(table for prefix, table in SLOTS.items() if arch.startswith(prefix))


def load(names):
    used = Counter()
    for name in names:
        used[name.split("_")[0].replace("SQC", "SQ")] += 2 if "_ACCUM" in name else 1
    return used


def fits(names, slots):
    counters = [name.partition("_ACCUM")[0] for name in names]
    is_distinct = len(set(counters)) == len(counters)
    return is_distinct and all(used <= slots[block] for block, used in load(names).items())


def inputs_of(definitions, metric, arch):
    return {
        re.sub(r"accumulate\((\w+), (\w+)\)", lambda m: m[1] + ENDINGS[m[2]], text)
        for text in definitions.required_counters(metric, arch)
    }


def validate(plan, needs):
    slots, wanted = slots_of(plan.arch), set().union(*needs.values())
    assert all(fits(names, slots) for names in plan.passes)
    assert set().union(*plan.passes) == wanted
    bounds = [-(-used // slots[block]) for block, used in load(wanted).items()]
    variants = Counter(name.partition("_ACCUM")[0] for name in wanted)
    assert len(plan.passes) == max(*bounds, *variants.values())
    apart = {m for m, need in needs.items() if not any(need <= set(p) for p in plan.passes)}
    assert set(plan.split) == apart


def passes(*metrics, arch="gfx942", **options):
    rows = roclake.plan_passes(metrics, arch=arch, **options)
    return [set(group["counter"]) for group in rows.partition_by("pass_index")]


@pytest.mark.parametrize("arch", ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1201"])
def test_every_set(arch):
    definitions = roclake.Definitions()
    for name in SET_NAMES:
        plan = make_plan(Library(), [], [name], Target(arch))
        kept = set(metrics_in_set(name, arch)) - set(plan.skipped)
        validate(plan, {metric: inputs_of(definitions, metric, arch) for metric in kept})


def test_every_metric_of_amds_file_on_its_architectures(amd_2025):
    library = Library(read_definition_file(amd_2025))
    amd = {(arch, d.name): d for d in library.added for arch in d.architectures}

    def inputs(arch, name):
        if (arch, name) not in amd:
            return set()
        text = amd[arch, name].expression
        if text is None:
            return {name}
        pattern = r"accumulate\((\w+), *(\w+)\)"
        found = {counter + ENDINGS[how] for counter, how in re.findall(pattern, text)}
        words = re.findall(r"\w+", re.sub(pattern, "", text))
        return found.union(*(inputs(arch, word) for word in words))

    for arch in sorted({arch for arch, _ in amd}):
        names = [name for (each, name), d in amd.items() if each == arch and d.expression]
        plan = make_plan(library, names, [], Target(arch))
        validate(plan, {name: inputs(arch, name) for name in names})


def brute_force(groups, slots):
    """The fewest passes, and the most groups that so many can hold whole."""
    names = sorted(set().union(*groups))
    subsets = (set(c) for n in range(len(names) + 1) for c in itertools.combinations(names, n))
    allowed = [each for each in subsets if fits(each, slots)]
    full = [each for each in allowed if not any(each < other for other in allowed)]
    for count in range(1, len(names) + 1):
        scores = [
            sum(any(group <= each for each in chosen) for group in groups)
            for chosen in itertools.combinations(full, count)
            if len(set().union(*chosen)) == len(names)
        ]
        if scores:
            break
    return count, max(scores)


def test_small_requests_get_the_best_plan_there_is():
    pool = ["SQ_A", "SQ_B", "SQ_C", "SQ_A_ACCUM", "SQ_A_ACCUM_NONE", "SQ_B_ACCUM", "SQ_D_ACCUM"]
    pool += ["TA_A", "TA_B", "TA_C", "TA_D"]
    items = {n: PackedCounter(n[:2], n[:4], n, 2 if "_ACCUM" in n else 1) for n in pool}
    for seed in range(200):
        chance = random.Random(seed)
        names, slots = chance.sample(pool, 7), {"SQ": chance.choice([3, 4]), "TA": 2}
        groups = [set(chance.sample(names, chance.randint(1, 3))) for _ in range(7)]
        packed = pack([[items[name] for name in group] for group in groups], slots)
        made = [{item.name for item in each} for each in packed]
        assert all(fits(each, slots) for each in made), seed
        assert set().union(*made) == set().union(*groups), seed
        whole = sum(any(group <= each for each in made) for group in groups)
        assert (len(made), whole) == brute_force(groups, slots), seed


@pytest.mark.parametrize("seed", [9, 17, 67, 75])
def test_requests_that_defeat_a_greedy_choice(seed):
    chance, pool = random.Random(seed), [f"SQ_{letter}" for letter in "ABCDEFGH"]
    groups = [set(chance.sample(pool, chance.randint(2, 3))) for _ in range(10)]
    packed = pack(
        [[PackedCounter("SQ", name, name) for name in group] for group in groups], {"SQ": 5}
    )
    made = [{item.name for item in each} for each in packed]
    whole = sum(any(group <= each for each in made) for group in groups)
    assert (len(made), whole) == brute_force(groups, {"SQ": 5})


def test_a_tangle_of_accumulators_still_gets_the_fewest_passes():
    chance = random.Random(1)
    terms = [*SQ[:20], *(f"accumulate({name}, {how})" for name in SQ[:20] for how in ENDINGS)]
    definitions, names = roclake.Definitions(), [f"M{n}" for n in range(30)]
    for name in names:
        definitions.add(name, " + ".join(chance.sample(terms, 3)))
    plan = make_plan(library_of(definitions), names, [], Target("gfx942"))
    validate(plan, {name: inputs_of(definitions, name, "gfx942") for name in names})


def test_nine_counters_of_eight_slots_are_two_passes_under_any_hash_seed():
    outputs = set()
    metrics = [*SQ[:9], *(f"M{n}={SQ[n]}+{SQ[n + 3]}+GRBM_COUNT" for n in range(6))]
    for seed in range(3):
        random.Random(seed).shuffle(metrics)
        command = [sys.executable, "-m", "roclake", "plan", "--arch=gfx942"]
        command += [word for metric in metrics for word in ("-m", metric)]
        environment = os.environ | {"PYTHONHASHSEED": str(seed)}
        outputs.add(subprocess.check_output(command, env=environment, text=True))
    (output,) = outputs
    assert "10 counters in 2 passes" in output
    assert (len(passes(*SQ[:8])), len(passes(*SQ[:9]))) == (1, 2)
    on_gfx12 = sorted(name for name in counters_of("gfx1201") if name.startswith("SQ_INSTS_"))
    assert len(passes(*on_gfx12[:9], arch="gfx1201")) == 1


def test_a_counter_is_repeated_to_keep_metrics_whole():
    made = passes("A=GRBM_COUNT/GRBM_CP_BUSY", "B=GRBM_COUNT/GRBM_TA_BUSY")
    assert made == [{"GRBM_COUNT", "GRBM_CP_BUSY"}, {"GRBM_COUNT", "GRBM_TA_BUSY"}]


def test_accumulators_take_two_slots_and_stay_apart():
    four = [f"{name}_ACCUM" for name in SQ[:4]]
    assert (len(passes(*four)), len(passes(*four, "SQ_WAVES"))) == (1, 2)
    ways = [f"M{n}=accumulate(SQ_LEVEL_WAVES, {how})" for n, how in enumerate(ENDINGS)]
    expected = [[f"SQ_LEVEL_WAVES{ending}"] for ending in ("", *ENDINGS.values())]
    assert sorted(map(list, passes("SQ_LEVEL_WAVES", *ways))) == expected


def test_the_rows():
    assert roclake.plan_passes(["MeanOccupancyPerCU", "ActiveCycles"], arch="gfx942").rows() == [
        (0, "GRBM_GUI_ACTIVE", "GRBM", 1, None, ["ActiveCycles", "MeanOccupancyPerCU"]),
        (0, "SQ_LEVEL_WAVES_ACCUM", "SQ", 2, WAVES, ["MeanOccupancyPerCU"]),
    ]
    assert roclake.plan_passes("CU_NUM", arch="gfx942").is_empty()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--arch gfx942", "name a metric"),
        ("-m L2CacheHit", "no AMD GPU is visible"),
        ("-m L2CacheHitt --arch gfx942", "did you mean L2CacheHit?"),
        ("-m A=B -m B=A --arch gfx942", "cycle"),
        ("--set memroy --arch gfx942", "did you mean memory?"),
        ("--set basic --arch gfx803", "reads no counters on gfx803"),
        ("-m SQ_WAVE_CYCLES --arch gfx906", "gfx906 has no counter SQ_WAVE_CYCLES"),
        ("-m TA_TA_BUSY --arch gfx1250-strict", "has no counter TA_TA_BUSY"),
        ("-m TA_TA_BUSY --arch gfx1250", "gfx1250 has no counter TA_TA_BUSY"),
        ("-m SQ_WAVES --arch gfx942 --rocm 5.7", "give a release from 6.2 on"),
        ("-m SQ_WAVES --arch gfx942 --rocm newest", "give a release from 6.2 on"),
        ("-m SQ_WAVES --arch gfx942 --rocm 6.2 -o p.json", "ends in .txt"),
        ("-m TA_TA_BUSY --arch MI300X --rocm 6.2", "TA_TA_BUSY alone has 352 values"),
        ("-m VmemLatency --arch gfx942 --rocm 6.3", "it came with 6.4"),
        ("-m VmemLatency --arch gfx942 --slots SQ=1", "takes two slots"),
        ("-m SQ_WAVES --arch gfx1250 --slots GL2=4", "did you mean GL2C?"),
        ("-m SQ_WAVES --arch gfx1250 --slots SQ=0", "from 1 to 64"),
        ("-m SQ_WAVES --arch gfx1250 --slots SQ", "write BLOCK=N"),
        ("--set basic --arch mi3000", "not an architecture"),
        ("--set compute -m MfmaUtil --arch gfx1100", "not defined for gfx1100"),
        ("-m TCC_HIT --arch gfx1100", "TCC block"),
        ("-m SQ_LEVEL_WAVES_ACCUM --arch gfx1201", "no accumulators"),
        ("-m SQ_ACCUM_PREV --arch gfx942", "write accumulate"),
        ("-m SQ_WAVES --arch gfx942 -o plan.xml", "must end in .json, .yaml, .yml or .txt"),
        ("-m SQ_WAVES --arch gfx942 -o no/plan.txt", "cannot write"),
        ("-m CU_NUM --arch gfx942 -o plan.txt", "nothing to write"),
    ],
)
def test_refusals(cli, tmp_path, arguments, message):
    done = cli("plan", *arguments.split())
    assert (done.status, done.out, list(tmp_path.iterdir())) == (2, "", [])
    assert message in done.err


def test_what_is_left_out_or_split_is_said(cli):
    with pytest.warns(RoclakeWarning, match="gfx1100 lacks them: .*MfmaUtil"):
        assert passes(arch="gfx1100", sets="compute") == [{"GRBM_COUNT", "GRBM_GUI_ACTIVE"}]
    assert "Left out MfmaUtil" in cli("plan", "--set=compute", "--arch=gfx1100").out
    split = ("plan", "-m", "BANDWIDTH_EA", "-m", "FETCH_SIZE", "--arch=gfx942")
    assert "cross_pass: BANDWIDTH_EA.\n" in cli(*split).out
    done = cli(*split, "--format=json")
    assert (len(done.rows), "cross_pass: BANDWIDTH_EA" in done.err) == (6, True)


def test_the_architecture_is_that_of_the_visible_gpus(cli, tmp_path, monkeypatch):
    write_tree(tmp_path / "sys", [CPU, {"name": "gfx90a"}, {"name": "gfx1100"}])
    assert "gfx1100, gfx90a" in cli("plan", "-m", "L2CacheHit").err
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "1")
    assert passes("L2CacheHit", arch=None) == [{"GL2C_HIT", "GL2C_MISS"}]


@pytest.mark.parametrize("installed", [None, "SQ_WAVES: {architectures: {gfx90a: {block: SQ}}}"])
def test_the_written_files_read_back(cli, installed):
    install(installation.DEFAULT_ROOT, definitions=installed)
    metrics = ("-m", f"A={WAVES}+SQ_WAVES", "-m", "SQ_LEVEL_WAVES")
    done = cli("plan", *metrics, "--arch=gfx942", "-o", "my plan.txt")
    words = shlex.split(done.out.splitlines()[-1])
    listed, extra = (Path(words[words.index(flag) + 1]) for flag in ("-i", "-E"))
    assert listed.read_text() == "pmc: SQ_LEVEL_WAVES\npmc: SQ_LEVEL_WAVES_ACCUM SQ_WAVES\n"
    (read,) = read_definition_file(extra)
    assert (read.name, read.expression) == ("SQ_LEVEL_WAVES_ACCUM", WAVES)
    assert read.architectures == ("gfx942",)
    assert extra.read_text().startswith("rocprofiler-sdk:") == (installed is None)


@pytest.mark.parametrize(
    ("name", "read"),
    [("p.json", json.loads), ("p.yaml", yaml.safe_load), ("p.yml", yaml.safe_load)],
)
def test_the_extension_names_the_format(name, read):
    passes("SQ_LEVEL_WAVES", f"A={WAVES}+SQ_WAVES", output=name)
    jobs = [{"pmc": ["SQ_LEVEL_WAVES"]}, {"pmc": ["SQ_LEVEL_WAVES_ACCUM", "SQ_WAVES"]}]
    assert read(Path(name).read_text()) == {"jobs": jobs}
    assert Path("p.extra.yaml").exists()


def test_the_installed_rocm_fills_in_names_and_tells_what_it_lacks():
    install(installation.DEFAULT_ROOT)
    assert passes("X=Twice+1") == [{"SQ_WAVES"}]
    with pytest.raises(DefinitionError, match="does not define Twice for gfx1100"):
        passes("Twice", arch="gfx1100")
    with pytest.warns(RoclakeWarning, match="does not list TCC_HIT for gfx942"):
        passes("TCC_HIT", "SQ_WAVES")


def test_an_installed_accumulator_is_not_defined_twice_nor_mistaken(tmp_path):
    entry = '  - {name: SQ_LEVEL_WAVES_ACCUM, architectures: gfx942, expression: "%s"}\n'
    install(installation.DEFAULT_ROOT, definitions=DEFINITIONS + entry % WAVES.replace(" ", ""))
    assert passes(f"A={WAVES}", output="p.txt") == [{"SQ_LEVEL_WAVES_ACCUM"}]
    assert list(tmp_path.glob("p.*")) == [tmp_path / "p.txt"]
    install(
        installation.DEFAULT_ROOT, definitions=DEFINITIONS + entry % WAVES.replace("HIGH", "LOW")
    )
    assert passes(f"A={WAVES}", output="p.txt") == [{"SQ_LEVEL_WAVES_ACCUM_HIGH_RES"}]
    (extra,) = read_definition_file("p.extra.yaml")
    assert (extra.name, extra.expression) == ("SQ_LEVEL_WAVES_ACCUM_HIGH_RES", WAVES)


def test_the_manual_and_the_help_list_the_sets(cli):
    page = (Path(__file__).parents[4] / "docs/planning.md").read_text("utf-8")
    for name in set(SET_NAMES) - {"all", "full", "findings"}:
        assert f"| `{name}` | {', '.join(metrics_in_set(name))} |" in page
    assert set(SET_NAMES) <= set(re.findall(r"\w+", cli("plan", "--help").out))
