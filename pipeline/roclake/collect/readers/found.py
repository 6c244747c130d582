"""What readers are shown of a file, and given once they have recognised it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from roclake.collect.capture import Capture
from roclake.collect.delimited import Header, possible_headers
from roclake.collect.sheet_file import SheetFile
from roclake.collect.sources import Source
from roclake.text import to_utf8


@dataclass
class Probe:
    source: Source
    head: bytes

    @cached_property
    def text(self) -> bytes:
        return to_utf8(self.head)[0]

    @cached_property
    def headers(self) -> list[Header]:
        return list(possible_headers(self.text))


@dataclass(frozen=True)
class Found:
    source: Source
    kind: str
    header: Header | None = None

    def file(self) -> SheetFile:
        assert self.header is not None
        return SheetFile(self.source, self.header)


class Reader(Protocol):
    def recognise(self, probe: Probe) -> Found | None:
        """Claim a file by its content."""

    def read(self, files: Sequence[Found], nearby: Sequence[Source]) -> list[Capture]:
        """Read the claimed files of one folder. `nearby` are unclaimed files in or next to it."""
