"""Keeps one recording of a process that was saved in several formats or copied."""

from collections.abc import Sequence

import polars as pl

from roclake.collect.assemble.grouping.processes import RecordedProcess
from roclake.collect.model import Capture
from roclake.collect.spill.partitions import flatten, partitions
from roclake.collect.spill.samples import SpilledSamples
from roclake.lake.diagnostics import Code
from roclake.lake.tables.events import TELEMETRY
from roclake.lake.tables.raw import DISPATCHES
from roclake.text import listing

_FORMAT_PREFERENCE = {"rocprofv3 CSV": 1, "rocpd": 2, "rocprofv3 JSON": 3}
_FORMAT_PREFERENCE |= {"rocprof v1 JSON": 1, "rocprof v1 database": 2}
_DISPATCH_KEYS = ["dispatch_id", "agent", "thread_id", "start_ns", "end_ns"]
_EVENT_KEYS = ["correlation_id", "thread_id", "start_ns"]
_READING_KEYS = ["time_ns", "device", "sensor", "value", "text"]


def without_duplicates(processes: Sequence[RecordedProcess]) -> list[RecordedProcess]:
    """Return the most complete recording of each process, in the given order."""
    kept: dict[RecordedProcess, None] = {}
    for each in sorted(processes, key=_completeness, reverse=True):
        better = next((other for other in kept if _is_same_process(each, other)), None)
        if better is None:
            kept[each] = None
        else:
            # JSON is preferred to rocpd, but only rocpd records the environment.
            facts = ("rank_variables", "job_id", "visible_devices")
            better.fill_in(**{name: getattr(each.first, name) for name in facts})
            _take_instructions(each.first, better.first)
            _mark_lost_records(each.first, better.first)
    return [each for each in processes if each in kept]


def _take_instructions(dropped: Capture, kept: Capture) -> None:
    """Keep the PC samples and thread traces that only the second recording has, or has decoded."""
    mine, theirs = kept.pc_samples, dropped.pc_samples
    taken = []
    if theirs.count and (theirs.is_decoded, theirs.count) > (mine.is_decoded, mine.count):
        kept.pc_samples, taken = theirs, dropped.sources
    if dropped.instruction_stats.height > kept.instruction_stats.height:
        kept.instruction_stats, taken = dropped.instruction_stats, dropped.sources
    kept.sources = list(dict.fromkeys([*kept.sources, *taken]))


def _mark_lost_records(dropped: Capture, kept: Capture) -> None:
    """Mark a second recording of a process if it has kinds of record that the first lacks."""
    has = {table for table, rows in kept.events.items() if rows.count}
    lost = [table.name for table, rows in dropped.events.items() if rows.count and table not in has]
    if dropped.dispatches.height > kept.dispatches.height and not kept.pass_name:
        lost.append("dispatches")
    for source in dropped.sources if lost else ():
        if "agent_info" not in source.name and "sysinfo" not in source.name:
            source.unread = f"with {listing(lost)} that {kept.sources[0].path.name} lacks"


def _completeness(process: RecordedProcess) -> tuple[bool, int, int, int, bool]:
    capture = process.first
    kinds = (capture.dispatches.height > 0) + sum(
        rows.count > 0 for rows in capture.events.values()
    )
    preference = _FORMAT_PREFERENCE.get(capture.format, 0)
    knows_arch = any(agent.arch for agent in capture.agents.values())
    return bool(capture.samples), kinds, preference, capture.record_count, knows_arch


def _is_same_process(worse: RecordedProcess, better: RecordedProcess) -> bool:
    one, other = worse.first, better.first
    if worse.pass_folder != better.pass_folder:
        return False
    if _differ(one.pid, other.pid) or _differ(worse.named_rank, better.named_rank):
        return False
    if _differ(one.rank_variables, other.rank_variables):
        return False
    hosts_differ = _differ(one.host, other.host)
    if hosts_differ and worse.host_is_recorded and better.host_is_recorded:
        return False
    is_nearby = worse.folder == better.folder or (worse.root == better.root and not hosts_differ)
    if one.format == other.format:
        if one.sources[0] is other.sources[0] or not _is_copy(worse, better):
            return False
        if hosts_differ and not is_nearby:
            message = f"has the records of {other.sources[0].label}, and is read as another host"
            one.sources[0].note(Code.DUPLICATE_RECORDS, message, one.record_count)
        return is_nearby
    if not one.record_count:
        return worse.folder == better.folder and one.prefix == other.prefix
    # A converted file may be in any folder, but it has the original's timestamps.
    return worse.overlaps(better) and (
        (is_nearby and one.prefix == other.prefix) or _share_a_record(one, other)
    )


def _is_copy(worse: RecordedProcess, better: RecordedProcess) -> bool:
    """Return whether a file adds nothing to another, even if it was sorted or shortened."""
    one, other = worse.first, better.first
    if one.format == "amd-smi" and one.record_count:
        return _has_no_other_readings(one, other)
    if not one.record_count or not worse.overlaps(better) or not one.counters <= other.counters:
        return (
            one.record_count > 0
            and one.sources[0].digest == other.sources[0].digest
            and one.counters == other.counters
        )
    keys = {DISPATCHES: _DISPATCH_KEYS} | {
        t: _EVENT_KEYS for t in one.events if "start_ns" in t.schema
    }
    return (
        not any(
            _has_rows(one.scan(table).join(other.scan(table), own, "anti", nulls_equal=True))
            for table, own in keys.items()
        )
        and (one.dispatches.height > 0 or one.pc_samples.are_among(other.pc_samples))
        and _has_no_other_values(one, other)
    )


def _has_no_other_readings(one: Capture, other: Capture) -> bool:
    mine, theirs = (each.scan(TELEMETRY).select(_READING_KEYS).collect() for each in (one, other))
    # Most logs are from other times, which one reading shows without a join.
    if not theirs["time_ns"].eq_missing(mine["time_ns"].head(1)).any():
        return False
    return mine.join(theirs, on=_READING_KEYS, how="anti", nulls_equal=True).is_empty()


def _has_no_other_values(one: Capture, other: Capture) -> bool:
    """Return whether the other capture has each of the first one's samples."""
    ids = other.dispatches["dispatch_id"].unique().sort()
    mine, theirs = (
        each.samples.renumber(
            each.dispatches["dispatch"], ids.search_sorted(each.dispatches["dispatch_id"])
        )
        for each in (one, other)
    )
    # Only instances have an order. Totals may have been sorted.
    keys = ["counter", "dispatch", "position" if one.per_instance else "channel", "value"]
    for partition in partitions(SpilledSamples(mine.files + theirs.files)):
        for file in set(partition.files) & set(mine.files):
            rows = flatten(partition.read_runs(file), "position")
            for known in set(partition.files) & set(theirs.files):
                known_rows = flatten(partition.read_runs(known), "position")
                rows = rows.join(known_rows, keys, "anti", nulls_equal=True)
            if rows.height:
                return False
    return True


def _differ(one: object, other: object) -> bool:
    """Return whether both are known and are not equal."""
    return None not in (one, other) and one != other


def _share_a_record(one: Capture, other: Capture) -> bool:
    ids = {DISPATCHES: "dispatch_id"} | {
        table: "correlation_id" for table in one.events if "correlation_id" in table.schema
    }
    return any(
        _has_rows(one.scan(table).join(other.scan(table), [key, "start_ns", "end_ns"], "semi"))
        for table, key in ids.items()
    )


def _has_rows(rows: pl.LazyFrame) -> bool:
    return bool(rows.select(pl.len()).collect(engine="streaming").item())
