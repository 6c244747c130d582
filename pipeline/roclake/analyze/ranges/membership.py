"""Finds the launches within each marker range, in time that grows with launches plus ranges.

The launches are sorted by thread and time, so those that a range has on one thread are adjacent. A
slice is such a run of rows, from `first` up to `end`, so no pair of range and launch is listed.
An instance is one entry into a range, numbered by its row in `RangeMembership.ranges`.
"""

from functools import cached_property

import polars as pl

from roclake.analyze.ranges.placement import UNKNOWN_THREAD, distinct_start, placed_launches
from roclake.analyze.timeline.intervals import END, START, last_at_least, merged
from roclake.analyze.timeline.operations import Timeline
from roclake.analyze.timeline.steps import STEP_NAME
from roclake.lake.tables.events import MARKERS

_AUTOGRAD = "autograd::engine::evaluate_function"
_NAME, _THREAD = pl.col("range"), ["process", "thread"]
_IS_OPERATOR = pl.col("kind").eq_missing("operator")
_IS_STEP = _NAME.str.contains(STEP_NAME) & ~_IS_OPERATOR


def ranges_in(markers: pl.LazyFrame) -> pl.LazyFrame:
    """Return the markers that are ranges, with their names in `range`."""
    return markers.rename({"name": "range"}).filter(END > START).drop_nulls("range")


class RangeMembership:
    """The ranges of one pass. Each frame is computed when it is first needed."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.scan = ranges_in(timeline.scan(MARKERS).with_row_index("marker"))
        """`marker` is a range's row among the markers of the pass."""

    @cached_property
    def launches(self) -> pl.DataFrame:
        return placed_launches(self.timeline, self.scan)

    @property
    def ranges(self) -> pl.DataFrame:
        """The ranges that have any launch. Each comes before those that it contains."""
        return self._ranges_and_slices[0]

    @property
    def slices(self) -> pl.DataFrame:
        """Each slice has its range's row in `instance`, and the `thread` of its launches."""
        return self._ranges_and_slices[1]

    @cached_property
    def steps(self) -> pl.DataFrame:
        """The ranges that are steps, and are not inside another, in the order of their starts."""
        steps = self.scan.filter(_IS_STEP).select("process", START, END, thread="thread_id")
        rows = self.timeline.run.collect(steps, MARKERS).sort("start_ns", -END)
        return rows.filter((END.cum_max().shift().over(_THREAD) < END).fill_null(True))

    def slices_by_name(self, names: pl.Series | None = None) -> pl.DataFrame:
        """Return slices that have each launch once for each `range`, or once for all of `names`."""
        rows = self.slices.with_columns(range=self.ranges["range"].gather(self.slices["instance"]))
        if names is not None:
            rows = rows.filter(_NAME.cast(pl.String).is_in(names.implode())).with_columns(range=0)
        bounds = {"first": "start_ns", "end": "end_ns"}
        return merged(rows.rename(bounds), ["range"]).rename({v: k for k, v in bounds.items()})

    def members(self, slices: pl.DataFrame) -> pl.DataFrame:
        """Return the `range` of each slice, with each of its rows of `launches`."""
        rows = slices.select("range", row=pl.int_ranges("first", "end", dtype=pl.UInt32))
        rows = rows.explode("row", empty_as_null=False)
        return self.launches[rows["row"]].with_columns(rows["range"])

    @cached_property
    def innermost(self) -> pl.Series:
        """The row of each launch's innermost range, if it has one."""
        time = self.launches["time"]
        place = self.ranges["start_ns"].search_sorted(time, "right")
        return self._last_containing(self.launches.select(_THREAD), place, time + 1)

    @cached_property
    def parents(self) -> pl.Series:
        """The row of the innermost range around each range, if it has one."""
        ranges = self.ranges
        place = pl.int_range(ranges.height, dtype=pl.UInt32, eager=True)
        return self._last_containing(ranges.select(_THREAD), place, ranges["end_ns"])

    def _last_containing(
        self, threads: pl.DataFrame, place: pl.Series, end: pl.Series
    ) -> pl.Series:
        """Return the last range before `place` that lasts to `end`, preferring the thread's own."""
        same_thread = self.ranges.select(_THREAD).with_row_index("instance")
        other_threads = self.slices.join(same_thread, ["instance", *_THREAD], "anti").select(
            same_thread.columns
        )
        numbers = (
            pl.concat([same_thread, other_threads])
            .select(_THREAD)
            .unique()
            .with_row_index("number")
        )

        def keys(rows: pl.DataFrame, position: pl.Series) -> pl.Series:
            number = rows.join(numbers, _THREAD, "left", maintain_order="left")["number"]
            return number.cast(pl.Int64).fill_null(-1) * 2**32 + position

        wanted, found = keys(threads, place), same_thread["instance"].clear(threads.height)
        for candidates in filter(len, (same_thread, other_threads)):
            known = keys(candidates, candidates["instance"]).sort()
            ends = self.ranges["end_ns"].gather(known % 2**32)
            key = known.gather(last_at_least(ends, known.search_sorted(wanted, "left"), end))
            row = pl.when(key // 2**32 == wanted // 2**32).then(key % 2**32).cast(pl.UInt32)
            found = pl.select(pl.coalesce(found, row)).to_series()
        return found

    @cached_property
    def _ranges_and_slices(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        columns = self.scan.select(
            *("marker", "process", "correlation_id", START, END),
            _NAME.cast(pl.Categorical),
            thread=pl.col("thread_id").fill_null(UNKNOWN_THREAD),
            is_operator=_IS_OPERATOR,
        )
        if (self.launches["assigned_by"] == "correlation").any():
            columns = columns.with_columns(distinct_start("thread"))
        kept = [columns.clear().collect()]
        for batch in self.timeline.run.stream(columns, MARKERS):
            kept.append(batch[self._slices(batch)["instance"].unique().sort()])
        ranges = pl.concat(kept).sort("start_ns", -END, "correlation_id", "marker")
        return ranges, self._slices(ranges)

    def _slices(self, ranges: pl.DataFrame) -> pl.DataFrame:
        steps = self.steps.select(*_THREAD, START, step_end=END)
        rows = ranges.with_row_index("instance").sort("start_ns")
        rows = rows.join_asof(
            steps, on="start_ns", by=_THREAD, strategy="forward", check_sortedness=False
        )
        is_annotation = ~pl.col("is_operator")
        applies = (
            pl.col("gets_all")
            | (pl.col("gets_annotations") & is_annotation)
            | (pl.col("gets_steps") & (pl.col("step_end") <= END))
        )
        rows = rows.join(self._thread_rules, _THREAD).filter(applies)
        rows = rows.select("instance", "process", START, END, thread="launching")
        launches = self.launches.select(*_THREAD, "time").with_row_index("row")
        first = (
            rows.sort("start_ns")
            .join_asof(
                launches,
                left_on="start_ns",
                right_on="time",
                by=_THREAD,
                strategy="forward",
                check_sortedness=False,
            )
            .drop("time")
            .rename({"row": "first"})
        )
        last = (
            first.drop_nulls("first")
            .sort("end_ns")
            .join_asof(
                launches,
                left_on="end_ns",
                right_on="time",
                by=_THREAD,
                allow_exact_matches=False,
                check_sortedness=False,
            )
        )
        slices = last.select("instance", *_THREAD, "first", end=pl.col("row") + 1)
        return slices.filter(pl.col("first") < pl.col("end"))

    @cached_property
    def _thread_rules(self) -> pl.DataFrame:
        """Say which ranges of each `thread` get the launches of each `launching` thread."""
        facts = self.scan.group_by("process", thread=pl.col("thread_id").fill_null(UNKNOWN_THREAD))
        threads = self.timeline.run.collect(
            facts.agg(
                is_autograd=_NAME.str.contains(_AUTOGRAD, literal=True).any(),
                has_steps=_IS_STEP.any(),
            ),
            MARKERS,
        )
        launching = self.launches.group_by(_THREAD).agg(
            by_call=(pl.col("assigned_by") == "launch").any()
        )
        busy = launching.filter(pl.col("thread") != UNKNOWN_THREAD).select(*_THREAD, is_busy=True)
        launching = launching.join(threads, _THREAD, "left").fill_null(False)
        pairs = threads.join(busy, _THREAD, "left").fill_null(False)
        pairs = pairs.join(
            launching.rename({"thread": "launching"}), "process", suffix="_launching"
        )
        # The annotations of a thread that launches nothing must be about other threads' launches.
        # PyTorch's autograd thread launches on behalf of the thread that called backward().
        is_observer = ~pl.col("is_busy") & pl.col("by_call")
        calls_autograd = pl.col("is_autograd_launching") & ~pl.col("is_autograd")
        return pairs.select(
            *_THREAD,
            "launching",
            gets_all=(pl.col("launching") == UNKNOWN_THREAD)
            | (pl.col("launching") == pl.col("thread")),
            gets_annotations=is_observer | calls_autograd,
            gets_steps=pl.col("has_steps") & ~pl.col("has_steps_launching"),
        ).filter(pl.any_horizontal("^gets_.*$"))
