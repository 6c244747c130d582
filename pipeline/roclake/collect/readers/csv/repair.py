"""Rewriting the irregular rows of docs/formats.md as standard CSV, which pyarrow can then parse.

pyarrow's `invalid_row_handler` can skip a row but not correct it, and it is not called for a stray
quote, which silently joins rows.
"""

import re

from roclake.collect.readers.csv.header import LINE_BREAK, Header
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code
from roclake.text import clipped

LONGEST_LINE = 8 * 2**20
_MAX_LOG_LINES = 100_000
_LOG_LINE = re.compile(r"""(?!")\s*+(#|```|\W*+[A-Za-z][\w:.\]']* )""")


def name_index(header: Header) -> int | None:
    """Return the column of kernel or function names, whose quotes rocprofv3 does not escape."""
    return next((i for i, key in enumerate(header.keys) if key in ("kernelname", "function")), None)


def repair_rows(
    source: Source, header: Header, text: str, first_line: int, is_last: bool
) -> tuple[list[str], str]:
    """Return a row for each line, empty if no row starts there, and the text left unread."""
    sep = re.escape(header.delimiter)
    quoted_field = re.compile(rf'(?<![^{sep}]) *+("[^"]*+(?:""[^"]*+)*") *+(?![^{sep}])')
    rows: list[str] = []
    for match in _row_pattern(header).finditer(text):
        row = match["row"] or match["multiline"] or ""
        if match["name"]:
            row = match["before"] + match["name"].replace('"', '""') + match["after"]
        elif match["unbalanced"] and not is_last and len(text) - match.start() <= LONGEST_LINE:
            return rows, text[match.start() :]  # The next block may close the quote.
        elif line := match["miscounted"] or match["unbalanced"]:
            location, width = f"line {first_line + len(rows)}", len(header.names)
            count = quoted_field.sub("", line).count(header.delimiter) + 1
            is_long = count > width and not match["unbalanced"]
            if match["unbalanced"]:
                problem = "unbalanced quotes"
            elif is_long:
                problem = f"{count} values, and the header has {width}"
            else:
                problem = f"{count} of the header's {width} values"
            if _is_log_line(line, header):
                message = f"{location} is not a row: {clipped(line.strip())!r}"
                source.note(Code.IGNORED_TEXT, message)
                if len(source.notes.counts) > _MAX_LOG_LINES:
                    message = f"more than the limit of {_MAX_LOG_LINES:,} lines are not rows"
                    raise source.error(message, location)
            elif match["end"] or is_long:
                raise source.error(f"the row has {problem}", location)
            else:
                source.report_truncation(location, f"its last row has {problem}")
                return rows, line
        rows += [quoted_field.sub(r"\1", row), *("" for _ in LINE_BREAK.findall(row))]
    return rows, ""


def _is_log_line(line: str, header: Header) -> bool:
    """A truncated row looks like a log line if it starts with a name, so that case is excluded."""
    has_few_delimiters = line.count(header.delimiter) < min(3, len(header.names) - 1)
    return has_few_delimiters and name_index(header) != 0 and _LOG_LINE.match(line) is not None


def _row_pattern(header: Header) -> re.Pattern[str]:
    """Return a pattern that matches any row. The first form that fits it is taken."""
    sep, last = re.escape(header.delimiter), len(header.names) - 1
    blank = rf'[^\S\r\n{sep}]*+(?:"[^\S\r\n]*+" *+)?'
    field = rf' *+(?:"[^"\r\n]*+(?:""[^"\r\n]*+)*"(?!") *+|(?!")[^{sep}\r\n]*+)'
    forms = [
        rf"{blank}(?:{sep}{blank})*",
        rf"(?P<row>{field}(?:{sep}{field}){{{last}}})(?:{sep}{blank})*",
        rf"(?P<miscounted>{field}(?:{sep}{field})*)",
    ]
    # A name with unescaped quotes is whatever lies between the other fields.
    name, simple = name_index(header), rf'(?:"[^"{sep}\r\n]*+"|[^"{sep}\r\n]*+)'
    before = "(?!)" if name is None else rf"(?:{simple}{sep}){{{name}}}"
    after = rf"(?:{sep}{simple}){{{last - (name or 0)}}}"
    forms.append(rf'(?P<before>{before}")(?P<name>[^\r\n]+)(?P<after>"{after})')
    # A field may span lines, unless it holds a whole row's delimiters: then its quotes are strays.
    part = rf'[^"{sep}]*+(?:""[^"{sep}]*+)*'
    spanning = rf'(?> *+"{part}(?:{sep}{part}){{0,{last - 1}}}"(?!") *+|{field})'
    forms.append(rf"(?P<multiline>{spanning}(?:{sep}{spanning}){{{last}}})")
    forms.append(r"(?P<unbalanced>[^\r\n]+)")
    return re.compile(rf"(?!\Z)(?:{'|'.join(forms)})(?P<end>\r\n?|\n|\Z)")
