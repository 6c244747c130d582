"""One pass's GPU operations (kernels, copies and fills), with the calls that launched them."""

from functools import cached_property

import polars as pl

from roclake.agents import AgentType
from roclake.analyze.categories import COMMUNICATION, COPY_OR_FILL, categories_of
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.launches import timing_order
from roclake.analyze.timeline.calls import call_columns
from roclake.lake.reading import readable
from roclake.lake.tables.events import MEMORY_COPIES
from roclake.lake.tables.raw import DISPATCHES, PROCESSES, PYTORCH_FORMAT
from roclake.lake.tables.schema import Table

ACTIVITIES = pl.Enum(["compute", "communication", "copy"])
"""What a GPU's time counts as. Where several run at once, the first one takes the time."""
WORKER = ("agent", "rank")
"""A worker is one rank's use of one GPU."""
IS_KERNEL = pl.col("dispatch").is_not_null()
_ACTIVITY_OF = {COMMUNICATION: "communication", COPY_OR_FILL: "copy"}
_TIMES = ("start_ns", "end_ns")
_LAUNCH = {"launch_ns": "start_ns", "launch_end_ns": "end_ns", "launch_thread": "thread_id"}


class Timeline:
    """All operations of one pass, whatever is selected. Each frame is read when first needed."""

    def __init__(self, compiled: Compiled, pass_index: int | None) -> None:
        self.compiled, self.pass_index = compiled.whole, pass_index
        self._metadata, self.run = self.compiled.metadata, self.compiled.metadata.run
        self._agents = pl.Enum(list(self._metadata.agents))
        self._in_pass = pl.col("pass_index") == pl.lit(pass_index, pl.Int32)

    def scan(self, table: Table) -> pl.LazyFrame:
        is_dispatches, metadata = table is DISPATCHES, self._metadata
        rows = metadata.checked_dispatches if is_dispatches else metadata.run.scan(table)
        return rows.filter(self._in_pass)

    @cached_property
    def categories(self) -> dict[str, str]:
        names = self._metadata.read_dispatches(lambda r: r.select(pl.col("kernel_name").unique()))
        found = categories_of(names.to_series(), self.compiled.request.categories)
        return dict(sorted(found.items()))  # The names become an Enum, whose order breaks ties.

    @cached_property
    def operations(self) -> pl.DataFrame:
        """The rows are in the order of their starts. `dispatch` is null for a copy or a fill.

        `worker` numbers the pairs of agent and rank. `end_ns` is null if it cannot be used.
        `launch_ns`, `launch_end_ns` and `launch_thread` are those of the call, if that is known.
        """
        rows = self.run.collect(self._kernels(), DISPATCHES)
        if self.run.may_have(MEMORY_COPIES):
            copies = self.run.collect(self._copies(rows), MEMORY_COPIES)
            rows = pl.concat([rows, copies], how="diagonal")
        if not rows["start_ns"].is_sorted():
            rows = rows.sort("start_ns", maintain_order=True)
        number = pl.col("agent").to_physical().cast(pl.Int64) * 2**32 + pl.col("rank").fill_null(-1)
        numbers = rows.select(number.unique().sort()).to_series()
        rows = rows.with_columns(worker=pl.lit(numbers).search_sorted(number, "left"))
        return rows.drop("call").hstack(call_columns(self.run, rows["call"], **_LAUNCH))

    @cached_property
    def predates_trace(self) -> pl.Series | None:
        """Which operations were launched before a PyTorch trace began, if any were.

        Such a trace starts in the middle of the GPU's queue, with the end of an unrecorded step.
        """
        if PYTORCH_FORMAT not in self.run.row["source_format"]:
            return None
        has_call = pl.col("launch_ns").is_not_null()
        predates_trace = ((has_call.cum_sum() == 0) & (has_call & IS_KERNEL).any()).over("worker")
        found = self.operations.select(predates_trace & pl.col("end_ns").is_not_null()).to_series()
        return found if found.any() else None

    def _kernels(self) -> pl.LazyFrame:
        names = pl.Series(list(self.categories), dtype=pl.String)
        by_kernel = (_ACTIVITY_OF.get(each, "compute") for each in self.categories.values())
        activities = pl.Series(list(by_kernel), dtype=ACTIVITIES)
        name = pl.col("kernel_name").cast(pl.Enum(names))
        return self.scan(DISPATCHES).select(
            *("dispatch", "process", "rank", "call", "start_ns"),
            pl.col("agent").cast(self._agents),
            name,
            end_ns=pl.col("start_ns") + pl.col("duration_ns"),
            activity=pl.lit(activities).gather(name.to_physical()),
            is_measured=pl.col("timing").fill_null("measured") == "measured",
        )

    def _copies(self, kernels: pl.DataFrame) -> pl.LazyFrame:
        """Return the copies. One between two GPUs goes to a GPU that runs its process's kernels."""
        agents, run = self._metadata.agents, self._metadata.run
        gpus = [key for key, agent in agents.items() if agent.type is AgentType.GPU]
        ends = [pl.col(f"{end}_agent") for end in ("destination", "source")]
        use = pl.format("{} {}", "process", "agent")
        used = kernels.select("process", "agent").unique().select(use).to_series().implode()
        used_ends = (
            pl.when(pl.format("{} {}", "process", end).is_in(used)).then(end) for end in ends
        )
        agent = pl.coalesce(*used_ends, *(pl.when(end.is_in(gpus)).then(end) for end in ends))
        ranks = dict(run.read(PROCESSES, ["process", "rank"]).iter_rows())
        start, end = map(pl.col, _TIMES)
        return self.scan(MEMORY_COPIES).select(
            "process",
            "call",
            start,
            rank=pl.col("process").replace_strict(ranks, default=None, return_dtype=pl.Int32),
            agent=agent.cast(self._agents),
            end_ns=pl.when((end > start) & ((start > 0) | (end < 10**9))).then(end),
            activity=pl.lit("copy", ACTIVITIES),
            is_measured=True,
        )


def timeline_pass(compiled: Compiled) -> int | None:
    """Pick the pass to summarise: one that has times of its own and, if possible, API calls."""
    run, ranking = compiled.metadata.run, timing_order(compiled.metadata, compiled.order)
    if len(ranking) == 1:
        return ranking[0] if compiled.metadata.dispatch_counts else None
    facts = (
        run.scan(DISPATCHES)
        .group_by("pass_index")
        .agg(
            timed=pl.col("duration_ns").count() > 0,
            measured=(pl.col("timing") == "measured").all(),
            linked=pl.col("call").count() > 0,
        )
    )
    with readable([run], [DISPATCHES]):
        merits = {index: tuple(rest) for index, *rest in facts.collect().iter_rows()}
    return max(
        (index for index in ranking if index in merits),
        key=merits.__getitem__,
        default=None,
    )
