"""A `//` comment never swallows the next line, nor a divisor, in silence."""

import pytest

import roclake
from roclake.errors import RoclakeWarning

STYLES = {
    "folded": ">\n    A // hits\n    + B // misses\n",
    "folded and stripped": ">-\n    A // hits\n    + B\n",
    "folded, with an indentation": ">2\n    A // hits\n    + B\n",
    "folded below a comment": ">  # A // B\n    // the sum\n    A\n    // and\n    + B\n",
    "literal": "|\n    A // hits\n    + B\n",
    "plain": "A // hits\n    + B\n",
    "plain below its key": "\n    A // hits\n    + B  # all\n",
    "single quotes": "'A // the L2''s hits\n    + B'\n",
    "double quotes": '"A // hits\n    + B"\n',
    "escaped line break": '"A // the \\\n    hits\\n + B"\n',
    "anchored": "&sum >\n    A // hits\n    + B\n",
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("style", STYLES)
def test_a_comment_ends_with_its_line_in_every_style_of_yaml(tmp_path, style, line_end):
    text = f"Sum:\n  expression: {STYLES[style]}  description: Größe // of\n    both\n"
    (file := tmp_path / "mine.yaml").write_text(text, "utf-8-sig", newline=line_end)
    assert roclake.Definitions(file, counters=["A", "B"]).expand("Sum", "gfx942") == "A + B"


def test_the_folded_comment_case(shared, sample):
    roclake.import_recordings(sample)
    file = shared / "cases/folded-comment/folded-comment.yaml"
    for metric in ("L2Requests", "L2RequestsLiteral"):
        rows = roclake.evaluate(metric, definitions=file, kernel="gemm")
        assert set(rows["value"]) == {104_857_600}


def test_floor_division_gets_a_warning_in_each_command(cli, sample):
    metric = "Rate=TCC_HIT_sum // TCC_MISS_sum"
    for arguments in (
        ["analyze", sample, "--only", "-m", metric],
        ["eval", metric.partition("=")[2]],
        ["explain", metric.partition("=")[2]],
        ["plan", "--arch", "gfx942", "-m", metric],
    ):
        done = cli(*arguments)
        assert done.err.count("does not divide, so 'TCC_MISS_sum' is ignored") == 1, arguments


@pytest.mark.parametrize("divisor", ["2", "SQ_WAVES", "(cu_count * 4) // per SIMD"])
def test_a_comment_that_is_a_divisor_gets_a_warning(divisor):
    with pytest.warns(RoclakeWarning, match="// starts a comment"):
        roclake.Definitions().add("Mine", f"SQ_INSTS_VALU // {divisor}")


@pytest.mark.parametrize("text", ["SQ_WAVES // waves", "SQ_WAVES // per wave", "// 2\nSQ_WAVES"])
def test_an_ordinary_comment_gets_none(text, recwarn):
    roclake.Definitions().add("Mine", text)
    assert not recwarn.list
