"""A process's PC samples. They wait in scratch files, to bound an import's memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from roclake.collect.sources.source import Source
from roclake.collect.spill.rows import hull
from roclake.collect.spill.values import scratch_file


@dataclass(frozen=True)
class PcSamples:
    batches: tuple[pl.LazyFrame, ...] = ()
    """They have columns of pc_samples, and may have others that a reader needs for look-ups."""
    count: int = 0
    span: tuple[int, int] | None = None
    """The times of the first and the last sample."""

    @classmethod
    def spill(cls, rows: pl.DataFrame, source: Source) -> Self:
        if rows.is_empty():
            return cls()
        with scratch_file(source.context.scratch, ".parquet") as file:
            rows.write_parquet(file.file, compression="lz4", statistics=False)
        times = pl.col("time_ns").filter(pl.col("time_ns") > 0)
        first, last = rows.select(first=times.min(), last=times.max()).row(0)
        scan = pl.scan_parquet(file.name, glob=False, hive_partitioning=False)
        return cls((scan,), rows.height, (first, last) if first else None)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(
            tuple(batch for part in parts for batch in part.batches),
            sum(part.count for part in parts),
            hull(*(part.span for part in parts)),
        )

    def scan(self) -> pl.LazyFrame:
        return pl.concat(self.batches, how="diagonal_relaxed")

    def joined(self, details: pl.DataFrame, *keys: str) -> Self:
        """Return the samples with the other columns of `details`, which has each key once."""
        batches = (
            batch.join(details.lazy(), on=keys, how="left", maintain_order="left")
            for batch in self.batches
        )
        return replace(self, batches=tuple(batches))

    @property
    def is_decoded(self) -> bool:
        """True if any sample has the text of its instruction."""
        is_known = pl.col("instruction").is_not_null().any()
        return any(batch.select(is_known).collect().item() for batch in self.batches)

    def are_among(self, others: "PcSamples") -> bool:
        """Return whether the others have a sample of the same dispatch and time for each one."""
        if not self.count or self.count > others.count:
            return not self.count
        keys = ["dispatch_id", "time_ns"]
        missing = self.scan().join(others.scan(), on=keys, how="anti", nulls_equal=True)
        return not missing.select(pl.len()).collect(engine="streaming").item()
