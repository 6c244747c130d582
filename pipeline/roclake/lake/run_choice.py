"""Choosing runs by id, by tag and by date."""

import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from roclake.errors import LakeError, UsageError, did_you_mean
from roclake.lake.description import TAG_KEY
from roclake.lake.reading import Run, committed_ids, find_run, recorded_content_hash
from roclake.lake.run_ids import refuse_blank_name, split_hash
from roclake.lake.storage.store import Store
from roclake.text import listing
from roclake.times import format_time, is_whole_day, parse_time_or_age

LATEST = "latest"
# A comma that no further item follows belongs to a tag's value.
_SEPARATOR = re.compile(rf",\s*(?={TAG_KEY.pattern}=|since:|until:|{LATEST}(?:,|$))")


@dataclass
class RunChoice:
    ids: list[str] = field(default_factory=list)
    tags: dict[str, set[str]] = field(default_factory=dict)
    """A run must have one of the values of each key."""
    since: datetime | None = None
    until: datetime | None = None
    is_latest: bool = False

    @classmethod
    def parse(cls, texts: Iterable[str], known: Sequence[str] = ()) -> "RunChoice":
        """Read ids, KEY=VALUE, since:TIME, until:TIME and `latest`, unless an id starts so."""
        choice = cls()
        for item in (item for text in texts for item in _SEPARATOR.split(text)):
            key, is_tag, value = item.partition("=")
            if is_tag:
                if not (key.strip() and value.strip()):
                    raise UsageError(f"{item!r}: write a tag as KEY=VALUE, as in branch=main")
                choice.tags.setdefault(key.strip(), set()).add(value.strip())
            elif item.startswith("since:"):
                choice.since = parse_time_or_age(item.removeprefix("since:"), "--since")
            elif item.startswith("until:"):
                choice.until = _last_moment(item.removeprefix("until:"))
            elif item == LATEST and not any(run_id.startswith(LATEST) for run_id in known):
                choice.is_latest = True
            else:
                choice.ids.append(item)
        return choice

    @property
    def is_by_id(self) -> bool:
        return not (self.tags or self.since or self.until or self.is_latest)

    def runs(self, store: Store) -> list[Run]:
        """Return the runs with the ids, and then those with the tags, oldest first.

        `latest` keeps only the newest of the latter, and a period limits both.
        """
        if self.is_by_id:
            return open_runs(store, self.ids)
        named = list(filter(self._is_in_period, open_runs(store, self.ids))) if self.ids else []
        if self.ids and not (self.tags or self.is_latest):
            return named
        dated = list(filter(self._is_in_period, open_runs(store)))
        fits = store.storage.each(self._has_tags, dated)
        found = oldest_first(run for run, is_fitting in zip(dated, fits, strict=True) if is_fitting)
        chosen = [*named, *(found[-1:] if self.is_latest else found)]
        return list({run.id: run for run in chosen}.values())

    def _is_in_period(self, run: Run) -> bool:
        return (self.since or run.time) <= run.time <= (self.until or run.time)

    def _has_tags(self, run: Run) -> bool:
        return all(run.tags.get(key) in values for key, values in self.tags.items())


def _last_moment(text: str) -> datetime:
    time = parse_time_or_age(text, "--until")
    return time + timedelta(days=1, microseconds=-1) if is_whole_day(text) else time


def choose_runs(store: Store, texts: Sequence[str] = ()) -> list[Run]:
    """Return the runs that the texts choose. No text means all runs."""
    return RunChoice.parse(texts, committed_ids(store) if LATEST in "".join(texts) else ()).runs(
        store
    )


def oldest_first(runs: Iterable[Run]) -> list[Run]:
    """Order runs by when they were recorded, and then by when they were stored."""
    return sorted(runs, key=lambda run: (run.time, run.row["created_ns"]))


def no_run_error(store: Store, texts: Sequence[str]) -> LakeError:
    """Say why `choose_runs` found nothing."""
    runs = oldest_first(open_runs(store))
    if not runs:
        return LakeError(
            f"the lake {store} has no runs: import a recording first, or name another lake with "
            "--lake"
        )
    hint = f"; its runs date from {format_time(runs[0].time)} to {format_time(runs[-1].time)} UTC"
    keys = sorted({key for run in runs for key in run.tags})
    for key, wanted in RunChoice.parse(texts).tags.items():
        values = sorted({run.tags[key] for run in runs if key in run.tags})
        if not values:
            hint = did_you_mean(key, keys) or f"; no run has the tag {key}"
        elif wanted.isdisjoint(values):
            hint = f"; the values of {key} are {listing(values)}"
    return LakeError(f"the lake {store} has no run with {', '.join(texts)}{hint}")


def is_id_without_hash(store: Store, name: str, run_id: str) -> bool:
    """Return whether the id is `name` and the run's own hash, and not a date or a commit's hash."""
    stem, digits = split_hash(run_id)
    if stem != name or digits is None:
        return False
    return (recorded_content_hash(store, run_id) or "").startswith(digits)


def open_runs(store: Store, names: Sequence[str] = ()) -> list[Run]:
    """Return the runs with these ids or id prefixes, or every run if there are no names."""
    known = committed_ids(store)
    picked = dict.fromkeys(resolve_run_id(store, name, known) for name in names) if names else known
    return [run for run in store.storage.each(functools.partial(find_run, store), picked) if run]


def resolve_run_id(store: Store, name: str, known: list[str]) -> str:
    """Return the one known id that `name` is, or is a prefix of."""
    refuse_blank_name(name)
    if name in known:
        return name
    without_hash = [run_id for run_id in known if split_hash(run_id)[0] == name]
    matches = without_hash or [run_id for run_id in known if run_id.startswith(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise LakeError(f"--run {name} fits several runs: {listing(matches)}")
    hint = did_you_mean(name, known) or f"; its runs are: {listing(known)}"
    raise LakeError(f"the lake {store} has no run {name!r}{hint}")
