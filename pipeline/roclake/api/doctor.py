"""What this machine can collect."""

from dataclasses import astuple

import polars as pl

from roclake.api.arguments import Location
from roclake.collect.live.doctor import examine, verdict
from roclake.collect.live.system.kfd import sysfs_root


def check_machine(*, sysfs: Location | None = None) -> pl.DataFrame:
    """A row for each check: `check`, `status` (ok, warning or missing), `detail` and `remedy`.

    `sysfs` defaults to `$ROCLAKE_SYSFS`, else /sys. Device files are sought in the `dev` beside it.
    """
    schema = dict.fromkeys(("check", "status", "detail", "remedy"), pl.String)
    return pl.DataFrame(map(astuple, examine(sysfs_root(sysfs))), schema, orient="row")


def collectable(checks: pl.DataFrame) -> str:
    """What the rows of `check_machine` come to, in a line."""
    return verdict(dict(checks.select("check", "status").iter_rows()))
