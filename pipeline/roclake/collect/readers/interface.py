"""What readers are shown of a file, and given once they have recognised it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from roclake.collect.model import Capture
from roclake.collect.readers.csv.file import CsvFile
from roclake.collect.readers.csv.header import Header, possible_headers
from roclake.collect.sources.source import Source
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
class RecognisedFile:
    source: Source
    kind: str
    header: Header | None = None

    def csv_file(self) -> CsvFile:
        assert self.header is not None
        return CsvFile(self.source, self.header)

    file = csv_file


Found = RecognisedFile


class Reader(Protocol):
    def recognise(self, probe: Probe) -> RecognisedFile | None:
        """Claim a file by its content."""

    def read(self, files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
        """Read the claimed files of one folder. `nearby` are unclaimed files in or next to it."""
