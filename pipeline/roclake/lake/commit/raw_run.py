"""OLD NAME."""

# ruff: noqa
from roclake.lake.commit.runs import write_run as write_run

LEAST_ROW_GROUP = 32_768
