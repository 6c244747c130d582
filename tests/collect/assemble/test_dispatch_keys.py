"""The dispatch matcher that import and live collection share."""

import polars as pl

from roclake.collect.assemble.matching import DispatchKeys


def launches(kernels, **columns):
    shape = {"agent": "gpu0", "grid_size": 64, "workgroup_size": None}
    return pl.DataFrame({"kernel_name": list(kernels), **shape, **columns})


def test_a_launch_matches_the_same_occurrence_in_its_own_process():
    keys = DispatchKeys()
    assert keys.assign(launches("ABA"), 0).to_list() == [0, 1, 2]
    assert keys.assign(launches("BA"), 1).to_list() == [2**32, 2**32 + 1]
    assert keys.assign(launches("AAAB"), 0).to_list() == [0, 2, 3, 1]
    assert keys.assign(launches("A", grid_size=128), 0).to_list() == [4]
    assert keys.count == 7


def test_stored_keys_are_kept_even_if_a_withdrawn_pass_left_gaps():
    two_passes = launches("AABA", dispatch=[0, 5, 2, 0], process=0)
    keys = DispatchKeys(two_passes)
    assert keys.assign(launches("ABA"), 0).to_list() == [0, 2, 5]
    assert keys.assign(launches("CAA"), 0).to_list() == [6, 0, 5]
