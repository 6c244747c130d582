"""Reading the roclake.toml files that describe a recording."""

from pathlib import Path

from roclake.collect.sources.source import Source
from roclake.errors import RecordingError, UsageError, did_you_mean
from roclake.lake.description import Description, checked_tags
from roclake.text import name_as_text
from roclake.times import parse_time
from roclake.toml_files import read_toml

DESCRIPTION_FILE = "roclake.toml"
_SETTINGS = ("tags", "recorded_at")
# A batch's settings may be in a file of the same name.
_OF_A_BATCH = {"inbox", "inboxes", "lake"}


def description_from_files(sources: list[Source]) -> Description:
    """Merge the files in the recording's folders. The nearest to the recording wins."""
    description = Description()
    for file, label in dict(each for source in sources for each in _candidates(source)).items():
        if file.is_file():
            try:
                description = description.updated(_read(file, label))
            except UsageError as error:
                raise RecordingError(error) from None
    return description


def _candidates(source: Source) -> list[tuple[Path, str]]:
    """List the places from beside its archive, or the folder that was given, down to the file."""
    found = []
    for folder, label in zip(source.path.parents, Path(source.label).parents, strict=False):
        found.append((folder / DESCRIPTION_FILE, name_as_text(str(label / DESCRIPTION_FILE))))
        if folder == source.top or not folder.is_relative_to(source.top):
            break
    return [*(_candidates(source.archive) if source.archive else ()), *reversed(found)]


def _read(file: Path, label: str) -> Description:
    # A version such as 6.10 must not become the number 6.1.
    document = {k.replace("-", "_"): v for k, v in read_toml(file, label, parse_float=str).items()}
    for key in () if _OF_A_BATCH & document.keys() else document:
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
