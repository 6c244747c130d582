"""The tables that rocprof v1 leaves if no kernel passed its filters. They have only two columns."""

from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.csv.dispatch_columns import DISPATCH_ID, END, START
from roclake.collect.readers.csv.header import Header
from roclake.collect.readers.interface import RecognisedFile

# Omniperf 1.x still copies the timing pass's columns into them, as rows without a kernel.
_HEADINGS = {"kernelname", *DISPATCH_ID, *START, *END}


def is_empty_table(header: Header) -> bool:
    is_named = header.has("kernelname") and any(map(header.has, DISPATCH_ID))
    return is_named and _HEADINGS.issuperset(header.keys)


def check_empty(file: RecognisedFile) -> None:
    """Refuse the table if it names a kernel after all."""

    def check(batch: CsvBatch) -> None:
        named = batch.text("kernelname").is_not_null().arg_true()
        if named.len():
            raise batch.error(named[0], "a dispatch table needs an agent or GPU id")

    file.csv_file().map(check)
