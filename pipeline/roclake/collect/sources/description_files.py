"""Reads the roclake.toml files that describe a recording."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce
from pathlib import Path

from roclake.collect.sources.source import Source
from roclake.errors import RecordingError, UsageError, did_you_mean
from roclake.lake.description import Description, checked_tags
from roclake.text import listing, name_as_text
from roclake.times import parse_time
from roclake.toml_files import read_toml

DESCRIPTION_FILE = "roclake.toml"
_SETTINGS = ("tags", "recorded_at")
# A batch's settings may be in a file of the same name.
_BATCH_SETTINGS = {"inbox", "inboxes", "lake", "settle", "depth", "pattern", "metrics", "jobs"}


def description_from_files(sources: list[Source]) -> tuple[Description, list[str]]:
    """Merge the files in the recording's folders, and also return any warnings."""
    places = dict.fromkeys(tuple(_candidates(source)) for source in sources)
    described = [_merge_files(each) for each in places]
    merged = reduce(Description.updated, described, Description())
    disputed = {
        k for each in described for k, value in each.tags.items() if merged.tags[k] != value
    }
    tags = {key: value for key, value in merged.tags.items() if key not in disputed}
    message = (
        f"{sources[0].label} is one run with files whose {DESCRIPTION_FILE} gives another "
        f"{listing(sorted(disputed))}, so it has no such tag; import separate runs one by one"
    )
    return replace(merged, tags=tags), [message] * bool(disputed)


def _merge_files(files: Iterable[tuple[Path, str]]) -> Description:
    """Merge the files that exist. A later file overrides an earlier one."""
    found = (read_description(file.read_bytes, label) for file, label in files if file.is_file())
    return reduce(Description.updated, found, Description())


def _candidates(source: Source) -> list[tuple[Path, str]]:
    """Return each path and label where a description of the file may be, outermost first."""
    found = []
    for folder, label in zip(source.path.parents, Path(source.label).parents, strict=False):
        found.append((folder / DESCRIPTION_FILE, name_as_text(str(label / DESCRIPTION_FILE))))
        if folder == source.top or not folder.is_relative_to(source.top):
            break
    return [*(_candidates(source.archive) if source.archive else ()), *reversed(found)]


def read_description(read: Callable[[], bytes], label: str) -> Description:
    try:
        return _read(read, label)
    except UsageError as error:
        raise RecordingError(error) from None


def _read(read: Callable[[], bytes], label: str) -> Description:
    # A version such as 6.10 must not become the number 6.1.
    document = {k.replace("-", "_"): v for k, v in read_toml(read, label, parse_float=str).items()}
    for key in () if _BATCH_SETTINGS & document.keys() else document:
        if key not in _SETTINGS:
            hint = did_you_mean(key, _SETTINGS) or "; a tag belongs below the line [tags]"
            raise UsageError(f"{label}: there is no setting {key!r}{hint}")
    tags, time = document.get("tags", {}), document.get("recorded_at")
    if not isinstance(tags, dict):
        raise UsageError(f'{label}: write each tag below the line [tags], as in branch = "main"')
    # TOML puts a key that follows the line [tags] into that table.
    time = tags.pop("recorded_at", time)
    if time is None:
        return Description(checked_tags(tags, label))
    return Description(
        checked_tags(tags, label), parse_time(time, f"{label}: recorded_at"), "given"
    )
