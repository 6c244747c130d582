"""A batch's settings, from a TOML file and from arguments, which override the file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec

from roclake import units
from roclake.errors import UsageError, did_you_mean
from roclake.lake.storage import is_url
from roclake.toml_files import read_toml

Positive = Annotated[int, msgspec.Meta(ge=1)]
_LISTS = ("inboxes", "metrics", "definitions", "rules")
_PATHS = ("inboxes", "lake", "definitions", "rules")
_DURATIONS = ("settle", "worker_timeout")
_ALIASES = {"inbox": "inboxes", "metric": "metrics", "property": "properties"}


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    inboxes: list[str] = []
    lake: str | None = None
    metrics: list[str] = []
    only: bool | None = None
    reset: bool = False
    definitions: list[str] = []
    rules: list[str] = []
    arch: str | None = None
    properties: dict[str, int | float | str] = {}
    salvage: bool = False
    max_unpacked: int | str | None = None
    depth: Positive | None = None
    pattern: str | None = None
    tags: dict[str, str | int | bool] = {}
    settle: float = 30
    done_file: str | None = None
    jobs: Positive = 1
    scheduler: str | None = None
    worker_timeout: float = 900
    part_samples: Positive = 100_000_000


_TYPES = {field.name: field.type for field in msgspec.structs.fields(Settings)}


def settings_from(config: str | os.PathLike[str] | None, given: Mapping[str, Any]) -> Settings:
    values = {} if config is None else _read(Path(config).expanduser())
    chosen = {name: value for name, value in given.items() if value is not None}
    if "jobs" in chosen:
        values.pop("scheduler", None)
    if "scheduler" in chosen:
        values.pop("jobs", None)
    values |= {n: _checked(n, v, f"--{n.replace('_', '-')}") for n, v in chosen.items()}
    settings = Settings(**values)
    if settings.scheduler and settings.jobs > 1:
        raise UsageError("give jobs, for this machine, or a scheduler, for a cluster, but not both")
    if "" in settings.inboxes:
        raise UsageError("an inbox's name is empty")
    return settings


def _read(file: Path) -> dict[str, Any]:
    document = read_toml(file.read_bytes, file)
    values: dict[str, Any] = {}
    for key, value in document.items():
        name = _ALIASES.get(key, key.replace("-", "_"))
        if name not in _TYPES:
            hint = did_you_mean(name, _TYPES) or f"; the settings are {', '.join(_TYPES)}"
            raise UsageError(f"{file}: there is no setting {key!r}{hint}")
        if name in values:
            raise UsageError(f"{file}: {name} is set twice")
        checked = _checked(name, value, f"{file}: {key}")
        values[name] = _from_folder(file.parent, checked) if name in _PATHS else checked
    return values


def _checked(name: str, value: object, place: str) -> Any:
    try:
        if name in _LISTS and isinstance(value, str):
            value = [value]
        if name in _DURATIONS and isinstance(value, str):
            value = units.parse_value(value + "in" * value.endswith("m"), "s")
        checked = msgspec.convert(value, _TYPES[name])
    except (msgspec.ValidationError, UsageError) as error:
        raise UsageError(f"{place}: {error}") from None
    if name in _DURATIONS and not checked >= 0:
        raise UsageError(f"{place}: a time cannot be negative")
    return checked


def _from_folder(folder: Path, value: Any) -> Any:
    """Resolve paths against the file's folder, since a scheduler may start a job anywhere."""
    if isinstance(value, list):
        return [_from_folder(folder, each) for each in value]
    if value in ("", "rocm") or is_url(value):
        return value
    return str(folder / os.path.expanduser(value))  # noqa: PTH111 (Path's raises on an unknown user)
