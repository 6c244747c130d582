"""OLD NAME."""

# ruff: noqa
from roclake.lake.commit.analyses import write_analysis as write_analysis, Rows as Rows
from roclake.lake.commit.runs import (
    publish_run as publish_run,
    redescribe_run as redescribe_run,
    find_by_content,
)
from roclake.lake.run_ids import (
    HASH_DIGITS as HASH_DIGITS,
    checked_run_id as checked_run_id,
    run_id_stem as run_id_stem,
)

stored_as = find_by_content
