"""Where Polars would take a short cut that shows in the last bit."""

import pytest

from support.compiler_harness import SMALL, analyse, evaluate
from support.synthetic import Launch, Process, write_json

pytestmark = pytest.mark.usefixtures("made_up_counts")


def every_value(folder, text, *listed):
    found = analyse(write_json(folder, Process(list(listed), (SMALL,))), {"m": text})["m"]
    levels = [level for level in ("dispatch", "instance", "kernel") if getattr(found, level)]
    lazy = evaluate(text, levels)
    assert str([getattr(lazy, n) for n in levels]) == str([getattr(found, n) for n in levels])
    kernel = found.kernel["kernel"]
    return [*found.values, *(row[0] for row in found.instance.values()), kernel[0], *kernel[2:]]


def test_a_single_dispatch_divides_exactly(tmp_path):
    launch = Launch(counters={"SQ_WAVES": [49] * 4}, duration=49)
    assert every_value(tmp_path, "reduce(SQ_WAVES / duration_ns, max)", launch) == [1] * 5


def test_no_zero_is_negative(tmp_path):
    counters = {"SQ_WAVES": [1] * 4, "SQ_INSTS_LDS": [0] * 4}
    listed = (Launch(counters=counters, grid=grid) for grid in (1, 2))
    assert list(map(str, every_value(tmp_path, "-SQ_INSTS_LDS", *listed))) == ["0.0"] * 14
