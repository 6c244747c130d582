"""The language by example, and its errors and limits."""

import random
import re

import pytest

import roclake
from roclake import Definitions
from roclake.errors import DefinitionError
from support import oracle
from support.compiler_harness import SMALL, analyse, launches, write_definitions
from support.synthetic import Process, write_json

pytestmark = pytest.mark.usefixtures("made_up_counts")

COUNTERS = {"GRBM_COUNT": [10, 40], "SQ_WAVES": [1, 2, 4, 0], "TCC_HIT": list(range(80))}
EXTENTS = {"TCC_HIT": {"XCC": 2, "INSTANCE": 40}}
ALIASES = {"per_die": "reduce(SQ_WAVES, sum, [DIMENSION_SHADER_ENGINE])", "alias": "per_die"}
CHANNELS = "select(TCC_HIT, [DIMENSION_XCC=[0], DIMENSION_INSTANCE=[{}]])"


def xcc(*values):
    return {f"XCC={index}": value for index, value in enumerate(values)}


CASES = {
    # Where rocprofiler-sdk gives something else.
    "100 / GRBM_COUNT": xcc(10, 2.5),
    "100 - GRBM_COUNT": xcc(90, 60),
    "0.5 * GRBM_COUNT_sum": 25,
    CHANNELS.format("4:6"): {"INSTANCE=4": 4, "INSTANCE=5": 5, "INSTANCE=6": 6},
    CHANNELS.format("31"): 31,
    CHANNELS.format("39"): 39,
    CHANNELS.format("33,2,33"): {"INSTANCE=2": 2, "INSTANCE=33": 33},
    "alias": xcc(3, 4),
    "select(alias, [DIMENSION_XCC=[1]])": 4,
    # The rest.
    "2 + 3 * 4 - 8 / 2 / 2 - -1": 13,
    "1e3 // a comment\n + .5": 1000.5,
    "SQ_WAVES_sum / 0": 0,
    "ratio(SQ_WAVES_sum, 0)": None,
    "ratio(1, 0) / 0": None,
    "min(ratio(1, 0), 1)": None,
    "max(1, ratio(SQ_WAVES_sum, 0))": None,
    "reduce(4 / SQ_WAVES, avg)": 1.75,
    "reduce(ratio(6, SQ_WAVES), avr)": 3.5,
    "reduce(ratio(SQ_WAVES, 0 * SQ_WAVES), sum)": None,
    "reduce(SQ_WAVES / GRBM_COUNT, max)": 0.2,
    "reduce(SQ_WAVES, max, [DIMENSION_SHADER_ENGINE, DIMENSION_AGENT])": xcc(2, 4),
    "select(GRBM_COUNT, [DIMENSION_WGP=[0]])": xcc(10, 40),
    "abs(min(-GRBM_COUNT, -20))": xcc(20, 40),
    "simd_count * duration_ns + workgroup_size": 32256,
    # An error in the last place would turn these zeros into 1e16.
    "1 / (SQ_WAVES_sum * 7 / 49 - 1)": 0,
    "1 / ((GRBM_COUNT + 39) / 49 - 1) * (GRBM_COUNT - 40)": xcc(0, 0),
}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    process = Process(launches(COUNTERS, COUNTERS), (SMALL,), extents=EXTENTS)
    return write_json(tmp_path_factory.mktemp("run"), process)


@pytest.fixture(scope="module")
def answers(recording, tmp_path_factory):
    metrics = {f"m{number}": text for number, text in enumerate(CASES)}
    found = analyse(recording, ALIASES | metrics, lake=tmp_path_factory.mktemp("lake"))
    return {text: found[name] for name, text in metrics.items()}


@pytest.mark.parametrize(("text", "expected"), CASES.items())
def test_value(answers, text, expected):
    found = answers[text]
    if isinstance(expected, dict):
        rows = found.instance.items()
        assert {"{}={}".format(*at): row[0] for (_, (at,)), row in rows} == expected
    else:
        assert found.values == [expected, expected]
        assert found.kernel["kernel"][0] == expected


def test_a_metric_with_no_total_has_only_instances_and_only_on_request(recording, tmp_path):
    file = write_definitions(tmp_path / "own.yaml", {"inverse": "1 / GRBM_COUNT"})
    asked = analyse(recording, ["inverse"], definitions=file)["inverse"]
    unasked = analyse(recording, definitions=file, reset=True)["inverse"]
    assert (len(asked.instance), asked.dispatch, asked.kernel) == (4, {}, {})
    assert (unasked.instance, unasked.dispatch, unasked.status["available"]) == ({}, {}, False)


def test_a_property_that_was_not_recorded_is_not_zero(recording):
    found = analyse(recording, {"m": "SQ_WAVES_sum * lds_size_in_kb"})["m"]
    assert found.dispatch == {}
    assert "--property lds_size_in_kb=" in found.status["reason"]


MISFITS = {
    "SQ_WAVES + TCC_HIT": "column 10: the operands' dimensions do not match",
    "select(SQ_WAVES, [DIMENSION_XCC=[2]])": "index 2 is out of range: DIMENSION_XCC has extent 2",
    "select(SQ_WAVES, [DIMENSION_AGENT=[1]])": "index 1 is out of range",
    f"{CHANNELS.format('0:1')} - {CHANNELS.format('1:2')}": "INSTANCE 2 and INSTANCE [1, 2]",
}


@pytest.mark.parametrize(("text", "message"), MISFITS.items())
def test_a_misfit_in_a_file_costs_only_that_metric(recording, tmp_path, text, message):
    file = write_definitions(tmp_path / "own.yaml", {"good": "SQ_WAVES_sum", "bad": text})
    found = analyse(recording, definitions=file)
    assert (found["good"].values, found["bad"].values) == ([7, 7], [])
    assert found["bad"].status["reason"].startswith(f"{file}, line 2: metric bad, column")
    assert message in found["bad"].status["reason"]


@pytest.mark.parametrize(("text", "message"), MISFITS.items())
def test_a_misfit_just_typed_is_an_error(cli, lake, recording, text, message):
    finished = cli("analyze", recording, "-m", f"bad={text}")
    assert (finished.status, list(lake.rglob("*.parquet"))) == (2, [])
    assert message in " ".join(finished.err.split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 +", "column 4: the expression ends too early"),
        ("(1 + 2", "column 7: the expression ends too early: a ')' is missing"),
        ("1 + * 2", "column 5: unexpected '*'"),
        ("1 ^ 2", "column 3: unexpected character '^'"),
        ("// nothing", "the expression is empty"),
        ("1e999", "column 1: this number is too large"),
        ("TCC_HIT[0]", "write select(COUNTER"),
        (
            "2 * SQ_WAVS",
            "5: SQ_WAVS is not a counter, a metric or an agent property; did you mean SQ_WAVES?",
        ),
        ("SQ_WAVS_max", "did you mean SQ_WAVES_max?"),
        ("simd_cnt", "did you mean simd_count?"),
        ("reduc(SQ_WAVES, sum)", "did you mean reduce?"),
        ("sum(SQ_WAVES)", "write reduce(e, sum)"),
        ("max(SQ_WAVES)", "reduce(e, max)"),
        ("reduce(SQ_WAVES, summ)", "column 18: summ is not a reduction; did you mean sum?"),
        (
            "reduce(SQ_WAVES, sum, [XCC])",
            "column 24: XCC is not a dimension; did you mean DIMENSION_XCC?",
        ),
        ("reduce(SQ_WAVES, sum, [DIMENSION_XCC=[0]])", "wrong arguments to reduce"),
        ("select(SQ_WAVES, [DIMENSION_XCC])", "wrong arguments to select"),
        ("select(SQ_WAVES, [DIMENSION_XCC=[3:1]])", "the range 3:1 runs backwards"),
        ("select(SQ_WAVES, [DIMENSION_XCC=[0.5]])", "an index is a whole number"),
        (
            "select(SQ_WAVES, [DIMENSION_XCC=[0], DIMENSION_XCC=[1]])",
            "DIMENSION_XCC is named twice",
        ),
        (
            "accumulate(TCC_HIT, HIGH_RES)",
            "column 12: accumulate takes a hardware counter of the SQ",
        ),
        ("accumulate(SQ_WAVES_sum, NONE)", "SQ_WAVES_sum is not one"),
        ("accumulate(SQ_WAVES, HI_RES)", "did you mean HIGH_RES?"),
        ("accumulate(2 * SQ_WAVES, NONE)", "wrong arguments to accumulate"),
    ],
)
def test_an_error_names_the_file_the_metric_and_the_cause(tmp_path, text, message):
    file = write_definitions(tmp_path / "own.yaml", {"good": "1", "bad": text})
    with pytest.raises(DefinitionError) as raised:
        Definitions(file)
    assert str(raised.value).startswith(f"{file}, line 2: metric bad")
    assert message in str(raised.value)


def test_an_error_points_at_its_place_in_a_long_expression():
    with pytest.raises(DefinitionError) as raised:
        Definitions().add("m", "1 +\n  2 $ 3")
    assert "expression line 2, column 5" in str(raised.value)
    assert str(raised.value).splitlines()[1:] == ["      2 $ 3", "        ^"]


@pytest.mark.parametrize(
    ("metrics", "loop"),
    [
        ({"a": "a + 1"}, "a -> a"),
        ({"a": "b", "b": "2 * c", "c": "a"}, "a -> b -> c -> a"),
        ({"a": "a_sum"}, "a -> a_sum -> a"),
        ({"CU_NUM": "VALUBusy"}, "CU_NUM -> VALUBusy -> CU_NUM"),
        ({"TCC_HIT": "L2CacheHit"}, "TCC_HIT -> L2CacheHit -> TCC_HIT_sum -> TCC_HIT"),
    ],
)
def test_a_cycle_is_spelt_out(tmp_path, metrics, loop):
    file = write_definitions(tmp_path / "own.yaml", metrics)
    with pytest.raises(DefinitionError, match=f"own.yaml, line .*cycle: {loop}"):
        Definitions(file)


def chain(length, step, first="SQ_WAVES_sum"):
    """m0, m1, ... and m, each defined by the one before."""
    names = [*(f"m{number}" for number in range(length)), "m"]
    return dict(zip(names, [first, *(step.format(name) for name in names)], strict=False))


def nested(form, depth, innermost="SQ_WAVES_sum"):
    for _ in range(depth):
        innermost = form.format(innermost)
    return innermost


WITHIN_LIMITS = {
    "a sum of 390 terms": ({"m": " + ".join(["SQ_WAVES"] * 390)}, 2730),
    "100 nested divisions": ({"m": nested("14 / ({})", 100)}, 7),
    "390 divisions in a row": ({"m": "SQ_WAVES_sum" + " / 1" * 390}, 7),
    "the greatest of 100": ({"m": nested("max(1, {})", 100)}, 7),
    "20 nested reductions": ({"m": nested("reduce({} + SQ_WAVES, max)", 20)}, 87),
    "one long reduction, written twice": (
        {"m": " + ".join([f"reduce(SQ_WAVES * SQ_WAVES{' / 1' * 380}, max)"] * 2)},
        32,
    ),
    "many parentheses": ({"m": nested("({})", 5000)}, 7),
    "99,000 characters": ({"m": "SQ_WAVES_sum //" + "x" * 99_000}, 7),
    "190 aliases": (chain(190, "{}"), 7),
    "16,000 terms when expanded": (chain(11, "{0} + {0}"), 7 * 2**11),
}
BEYOND_LIMITS = {
    "characters": ({"m": "1" + " " * 100_000 + "+ 1"}, "limit of 100,000 characters"),
    "terms": ({"m": "+".join("1" * 402)}, "limit of 400"),
    "signs": ({"m": "-" * 50_000 + "1"}, "limit of 400"),
    "index": ({"m": CHANNELS.format("0:32768")}, "up to 32767"),
    "doubling": (chain(60, "{0} + {0}"), "limit of 20,000 terms"),
    "aliases": (chain(1000, "{}"), "limit of"),
    "aliases, last first": (dict(reversed(chain(1000, "{}").items())), "limit of"),
}


@pytest.mark.parametrize(("metrics", "value"), WITHIN_LIMITS.values(), ids=WITHIN_LIMITS)
def test_just_inside_a_limit(recording, tmp_path, metrics, value):
    file = write_definitions(tmp_path / "own.yaml", metrics)
    found = analyse(recording, ["m"], definitions=file)["m"]
    assert (found.values, found.kernel["kernel"][0]) == ([value, value], value)


@pytest.mark.parametrize(("metrics", "message"), BEYOND_LIMITS.values(), ids=BEYOND_LIMITS)
def test_beyond_a_limit(recording, tmp_path, metrics, message):
    file = write_definitions(tmp_path / "own.yaml", metrics)
    with pytest.raises(DefinitionError, match=f"own.yaml, line .*{message}"):
        analyse(recording, definitions=file)


def test_damaged_text_gives_the_oracles_value_or_an_error(recording):
    rng, base, accepted = random.Random(0), Definitions(), {}
    pieces = [*"()[],:=+-*/.e019 _\n\t\r\0\"'\\é٣", "//", "sum", "SQ_WAVES", "[DIMENSION_XCC]", ""]
    sound = [text for text in CASES if "alias" not in text and "_sum" not in text]
    for number in range(1500):
        text = rng.choice(sound)
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 0, 1, 3]) :]
        try:
            base.expand(f"m= {text}", "gfx942")
        except DefinitionError as error:
            assert re.match(r"-m: metric m[,:]", str(error)), text
        else:
            accepted[f"m{number}"] = text
    assert 50 < len(accepted) < 500

    extents = {name: SMALL.extents(name) for name in COUNTERS} | EXTENTS
    dispatch = {name: oracle.placed(values, extents[name]) for name, values in COUNTERS.items()}
    dispatch |= {
        "duration_ns": oracle.placed([1000], {}),
        "workgroup_size": oracle.placed([256], {}),
    }
    expected = {}
    for name, text in accepted.items():
        try:
            value = oracle.evaluate(oracle.parse(text, properties=SMALL.fields(1)), dispatch)
        except oracle.ShapeError:
            continue
        expected[name] = oracle.total(value)
    found = analyse(recording, {name: f"reduce({accepted[name]}\n, sum)" for name in expected})
    assert {name: found[name].values[0] for name in expected} == pytest.approx(expected)


def test_a_bare_expression_is_answered_on_the_spot(recording):
    roclake.import_recordings(recording)
    rows = roclake.evaluate("100 / GRBM_COUNT", dispatches=0)
    assert rows.select("xcc", "value").rows() == [(0, 10), (1, 2.5)]
