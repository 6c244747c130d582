"""OLD NAME."""

# ruff: noqa
from roclake.lake.commit.analyses import amend_analysis as amend_analysis
