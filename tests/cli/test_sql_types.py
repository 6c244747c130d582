"""Whatever type a query returns, each format prints it or says why it cannot."""

import pytest

import roclake
from support.readers import CLEAN, save

FORMATS = ("table", "csv", "json")


@pytest.fixture
def query(cli, tmp_path):
    roclake.import_recordings(save(tmp_path, CLEAN))
    return lambda value, format: cli("sql", f"select {value} as x from runs", "--format", format)


@pytest.mark.parametrize(
    "value",
    [
        "cast(created_ns as timestamp)",
        "cast(created_ns as timestamp(3))",
        "cast(cast(created_ns as timestamp) as date)",
        "array_agg(cast(-created_ns as timestamp))",
    ],
)
def test_an_impossible_date_is_refused_with_the_cast_that_works(query, value):
    for format in FORMATS:
        done = query(value, format)
        assert (done.status, done.out) == (2, "")
        assert "the column 'x'" in done.err and "timestamp(9)" in done.err


@pytest.mark.parametrize(
    ("value", "printed"),
    [
        ("cast(passes * 86400000000000 as timestamp(9))", "1970-01-02"),
        ("cast(passes * 1500000 as interval)", "PT1.5S"),
        ("array_agg(cast(passes * 1500000 as interval))", "PT1.5S"),
        ("x'ff00'", "ff00"),
        ("cast(null as timestamp)", "x"),
    ],
)
def test_other_types_are_printed(query, value, printed):
    for format in FORMATS:
        done = query(value, format)
        assert done.status == 0 and printed in done.out, format
