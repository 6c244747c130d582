"""Reads the table that `amd-smi monitor --watch` prints without --csv or --json."""

import re
from collections.abc import Iterator

import polars as pl

from roclake.collect.readers.amd_smi import fields
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code
from roclake.lake.tables.events import TELEMETRY
from roclake.text import clipped, counted

_HEADER = r"^TIMESTAMP +GPU +(XCP +)?(POWER|GPU_T|GFX|MEM|VRAM)"
_ROW = r"^[1-8]\d{9} \d{1,4}( |$)"
# A field is a word or a number with its unit. VRAM_USAGE has two numbers, as in `0.3/ 16.0 GB`.
_FIELD = r"(?:N/A|[-\d.]+(?:/ *[\d.]+)?)(?: (?:%|W|\S{0,2}C|MHz|[MG]B|Mb/s))?|\S+"
# These headings differ from the field's name in CSV and JSON.
_FIELDS = {
    **dict.fromkeys(("gpu_t", "gpu_temp"), "hotspot_temperature"),
    **dict.fromkeys(("mem_t", "mem_temp"), "memory_temperature"),
    **dict.fromkeys(("enc", "enc_util"), "encoder"),
    **dict.fromkeys(("dec", "dec_util"), "decoder"),
    "power": "power_usage",
    "pwr_cap": "max_power",
    "gfx_util": "gfx",
    "mem_util": "mem",
}


def starts_log(text: str) -> bool:
    """Return whether the table is at the top. A job's log or a README may quote one further on."""
    return any(re.match(_HEADER, line.strip()) for line in text.lstrip().splitlines()[:5])


def readings(source: Source) -> pl.DataFrame:
    text, line = source.text().decode(), pl.col("text")
    lines = pl.DataFrame({"text": text.splitlines()}).with_row_index("number", 1)
    lines = lines.with_columns(line.str.strip_chars().str.replace_all(r"\s+", " "))
    # With --process, a table of processes follows each table of GPUs.
    is_header = line.str.contains("^(TIMESTAMP|GPU) ")
    lines = lines.with_columns(header=pl.when(is_header).then(line).forward_fill())
    is_row = (line.str.contains(_ROW) & pl.col("header").str.contains(_HEADER)).fill_null(False)
    others = lines.filter(~is_row, ~is_header, ~line.is_in(["", fields.BANNER]))["text"]
    if others.len():
        message = f"{counted(others.len(), 'line')} outside the table: {clipped(others[0])!r}"
        source.note(Code.IGNORED_TEXT, message, others.len())
    rows = lines.filter(is_row).with_columns(fields=line.str.extract_all(_FIELD))
    has_all_fields = pl.col("fields").list.len() == pl.col("header").str.split(" ").list.len()
    if not text.endswith(("\n", "\r")) and rows.filter(~has_all_fields, number=lines.height).height:
        source.report_truncation(f"line {lines.height}", "the last row lacks fields")
        rows = rows.head(-1)
    if (malformed := rows.filter(~has_all_fields)).height:
        raise source.error("the row does not fit its header", f"line {malformed['number'][0]}")
    tables = rows.partition_by("header")
    return pl.concat([TELEMETRY.empty(), *(f for each in tables for f in _sensors(each, source))])


def _sensors(rows: pl.DataFrame, source: Source) -> Iterator[pl.DataFrame]:
    def numbers(written: pl.Series, dtype: type[pl.DataType], name: str) -> pl.Series:
        values = written.cast(dtype, strict=False)
        if (is_invalid := values.is_null() & (written != "N/A")).any():
            at = int(is_invalid.arg_true()[0])
            message = f"{name} {clipped(written[at], 40)!r} is not a number"
            raise source.error(message, f"line {rows['number'][at]}")
        return values

    names = [fields.field_name(heading) for heading in rows["header"][0].split()]
    columns = {name: rows["fields"].list.get(index) for index, name in enumerate(names)}
    if (usage := columns.pop("vram_usage", None)) is not None:
        columns["vram_used"] = usage.str.replace(r"/ ?[\d.]+", "")
        columns["vram_total"] = usage.str.replace(r"^[\d.]+/ ?", "")
    seconds, device = (numbers(columns.pop(name), pl.Int64, name) for name in names[:2])
    keys = pl.DataFrame({"time_ns": seconds * 10**9, "device": device})
    for name, column in columns.items():
        sensor = fields.sensor_name(_FIELDS.get(name, name), is_monitor=True)
        written, unit = column.str.splitn(" ", 2).struct.unnest()
        usual = fields.usual_unit(sensor)
        if usual is None and not written.cast(pl.Float64, strict=False).count():
            yield fields.sensor_rows(keys, sensor, written, None)
            continue
        values = numbers(written, pl.Float64, name)
        if usual == "MB":
            values = (values * 1024).zip_with(unit.eq_missing("GB"), values)
        yield fields.sensor_rows(keys, sensor, values, usual)
