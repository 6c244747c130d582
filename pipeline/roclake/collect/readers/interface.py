"""What a reader implements, and the values that it is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from roclake.collect.model import Capture
from roclake.collect.readers.csv.file import CsvFile
from roclake.collect.readers.csv.header import Header, candidate_headers
from roclake.collect.sources.source import Source
from roclake.text import decode_text


@dataclass
class Probe:
    """The start of a file, from which a reader recognises its format."""

    source: Source
    head: bytes

    @cached_property
    def text(self) -> str:
        return decode_text(self.head)

    @cached_property
    def headers(self) -> list[Header]:
        return list(candidate_headers(self.text))


@dataclass(frozen=True)
class RecognisedFile:
    source: Source
    kind: str
    """The reader's own name for this kind of file, such as "counters" or "agents"."""
    header: Header | None = None

    def csv_file(self) -> CsvFile:
        assert self.header is not None
        return CsvFile(self.source, self.header)


class Reader(Protocol):
    """A reader is a module with these two functions."""

    def recognise(self, probe: Probe) -> RecognisedFile | None:
        """Recognise a file by its content, or return None if it is of another format."""

    def read(self, files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
        """Read the recognised files of one folder.

        `nearby` has the unrecognised files in that folder, its perfmon/ and its parent.
        """
