"""A round reports one outcome for each recording or run that it dealt with."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, get_args

import polars as pl

from roclake.text import name_as_text

Status = Literal["imported", "replaced", "analysed", "waiting", "ignored", "failed", "unchanged"]
STATUSES: tuple[Status, ...] = get_args(Status)
EMPTY_BUCKET = "this inbox is empty, or its name is wrong"


@dataclass(frozen=True)
class Outcome:
    status: Status
    recording: str | None = None
    run_id: str | None = None
    message: str | None = None


def outcomes_frame(outcomes: Iterable[Outcome]) -> pl.DataFrame:
    rows = [[text and name_as_text(text) for text in vars(each).values()] for each in outcomes]
    schema = dict.fromkeys(("status", "recording", "run_id", "message"), pl.String)
    frame = pl.DataFrame(rows, schema, orient="row")
    return frame.sort(pl.col("status").cast(pl.Enum(STATUSES)), "recording", "run_id")
