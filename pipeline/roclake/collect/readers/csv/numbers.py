"""Numbers as people and spreadsheets write them, which no CSV library's options cover."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal

import polars as pl

from roclake.collect.readers.csv.rows import Rows

EXPONENT = r"([eE][-+]?\d+)?"
_MISSING = ["", "n/a", "na", "#n/a", "nan", "-nan", "null", "none", "-", "\u2013", "\u2014", "<na>"]
_SPACES = r"[ '\u00a0\u202f\u2009\u2019]"
_THOUSANDS = {".": rf",|{_SPACES}", ",": rf"\.|{_SPACES}"}


def clean_fields(fields: pl.Series) -> pl.Series:
    """Strip spaces and a spreadsheet's leading apostrophe, and turn N/A and the like into null."""
    fields = fields.str.strip_chars().str.strip_prefix("'").str.replace("\u2212", "-")
    return fields.set(fields.str.to_lowercase().is_in(_MISSING), None)


def is_number(fields: pl.Series, separator: str) -> pl.Series:
    """Return which fields are numbers with this decimal separator. Thousands may be grouped."""
    integer = rf"(\d*|[1-9]\d{{0,2}}(({_THOUSANDS[separator]})\d{{3}})+)"
    pattern = rf"^[-+]?{integer}({re.escape(separator)}\d*)?{EXPONENT}$"
    return fields.str.contains(pattern).fill_null(False)


def with_decimal_point(fields: pl.Series, separator: str) -> pl.Series:
    """Rewrite numbers that have this decimal separator with a point and without grouping."""
    return fields.str.replace_all(_THOUSANDS[separator], "").str.replace(",", ".", literal=True)


def parse_integer(text: str, is_timestamp: bool) -> int | None:
    """Parse hexadecimal or exponent notation. A rounded timestamp gives None, and an error -1."""
    if re.fullmatch(r"0[xX][0-9a-fA-F]{1,16}", text):
        return int(text, 16) if int(text, 16) < 2**63 else -1
    if not re.fullmatch(r"\d{1,30}(\.\d{0,30})?[eE][-+]?\d{1,2}", text):
        return -1
    number = Decimal(text)
    if is_timestamp and number and int(number.as_tuple().exponent) > 0:
        return None
    return int(number) if number < 2**63 and (is_timestamp or number == int(number)) else -1


class DecimalSeparator:
    """Works out a file's decimal separator, which takes a scan of the file, only when asked."""

    def __init__(self, read_file: Callable[[], Iterable[Rows]]) -> None:
        self.comma_columns: set[int] = set()
        """The indices of the columns in which a number with a comma has been seen."""
        self._read_file, self._lock = read_file, threading.Lock()
        self._votes: Counter[str] | None = None

    def majority(self) -> str | None:
        """Return the separator of most of the unambiguous numbers, or None if there are none."""
        with self._lock:
            if self._votes is None:
                self._votes = sum(map(_count_unambiguous, self._read_file()), Counter())
        return max(".,", key=self._votes.__getitem__) if self._votes else None


def _count_unambiguous(rows: Rows) -> Counter[str]:
    fields = pl.concat(map(rows.column, range(rows.table.num_columns))).str.strip_chars()
    fields = fields.filter(fields.str.contains(r"^[^A-DF-Za-df-z]*\d[.,]\d[^A-DF-Za-df-z]*$"))
    point, comma = is_number(fields, "."), is_number(fields, ",")
    return Counter({".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())})
