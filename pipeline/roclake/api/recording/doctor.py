"""Checks what this machine can collect."""

from dataclasses import astuple

import polars as pl

from roclake.api.arguments import Location
from roclake.argument_types import type_checked
from roclake.collect.live.doctor import run_checks
from roclake.collect.live.system.kfd import sysfs_root


@type_checked
def check_machine(*, sysfs: Location | None = None) -> pl.DataFrame:
    """Return a row for each check, with `check`, `status`, `detail` and `remedy`.

    `status` is ok, warning or missing. `sysfs` defaults to `$ROCLAKE_SYSFS`, or else /sys. Device
    files are looked up in the `dev` folder beside it.

    >>> to_fix = roclake.check_machine().filter(pl.col("status") != "ok")
    """
    schema = dict.fromkeys(("check", "status", "detail", "remedy"), pl.String)
    return pl.DataFrame(map(astuple, run_checks(sysfs_root(sysfs))), schema, orient="row")
