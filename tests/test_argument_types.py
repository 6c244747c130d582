"""Every public function names an argument of the wrong type, before it does anything."""

import inspect
import warnings

import numpy as np
import pytest

import roclake
from roclake import units
from roclake.errors import RoclakeError
from support.synthetic import Launch, Process, write_json

PUBLIC = [getattr(roclake, name) for name in roclake.__all__ if name != "RoclakeError"]


@pytest.mark.parametrize("function", PUBLIC, ids=lambda function: function.__name__)
def test_each_argument_is_checked(function, lake):
    parameters = inspect.signature(function).parameters
    assert parameters
    for name in (each.name for each in parameters.values() if each.annotation is not bool):
        for wrong in (object(), [object()], {1: object()}):
            with pytest.raises(RoclakeError, match=f": {name} must be ") as raised:
                function(**{name: wrong})
            assert isinstance(raised.value, TypeError)
    assert not lake.exists()


def test_the_message_says_what_was_expected_and_what_was_given():
    with pytest.raises(RoclakeError) as raised:
        roclake.explain(["A", "B"])
    assert str(raised.value) == "explain: metric must be a string, not list ['A', 'B']"


def test_numpy_values_and_iterators_are_accepted(tmp_path):
    launches = [Launch(counters={"SQ_WAVES": [n] * 32}, grid=2048 * n) for n in (1, 2, 3)]
    roclake.import_recordings(iter([write_json(tmp_path, Process(launches))]))
    properties = {"cu_count": np.int64(304)}
    rows = roclake.evaluate("SQ_WAVES_sum", dispatches=np.array([0, 2]), properties=properties)
    assert rows["value"].to_list() == [32, 96]
    assert units.convert(np.float32(2), "GiB", "MiB") == 2048


def test_a_warning_points_at_the_callers_line(tmp_path):
    roclake.import_recordings(write_json(tmp_path, Process([Launch()])))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        roclake.evaluate("L2CacheHit")
        roclake.read_table("kernel_metrics")
    assert {each.filename for each in caught} == {__file__}
