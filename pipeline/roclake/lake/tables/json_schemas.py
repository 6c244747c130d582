"""Writes each table's JSON schema. `make schemas` runs this module."""

import argparse
import json
import sys
from pathlib import Path

import polars as pl

from roclake.lake.tables.registry import TABLES
from roclake.lake.tables.schema import FORMAT_VERSION, Table


def _type_name(type: object) -> str:
    if isinstance(type, pl.List):
        return f"list<{_type_name(type.inner)}>"
    if isinstance(type, pl.Struct):
        return f"struct<{', '.join(f'{f.name}: {_type_name(f.dtype)}' for f in type.fields)}>"
    if isinstance(type, pl.Decimal):
        return f"decimal({type.precision}, {type.scale})"
    return "timestamp(us, UTC)" if isinstance(type, pl.Datetime) else str(type).lower()


def schema_text(table: Table) -> str:
    head = {
        "table": table.name,
        "format_version": FORMAT_VERSION,
        "stage": table.stage,
        "one_row_per": table.row,
        "partitioned_by": "run_id",
    }
    columns = (
        {"name": c.name, "type": _type_name(c.type), "unit": c.unit, "description": c.description}
        for c in table.columns
    )
    lines = [f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in head.items()]
    listed = ",\n".join(f"    {json.dumps(column, ensure_ascii=False)}" for column in columns)
    return f'{{\n{"".join(lines)}  "columns": [\n{listed}\n  ]\n}}\n'


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--check", action="store_true", help="compare, and write nothing")
    options = parser.parse_args(arguments)
    wanted = {options.folder / f"{name}.json": schema_text(t) for name, t in TABLES.items()}
    present = {path: path.read_text("utf-8") for path in options.folder.glob("*.json")}
    stale = sorted(p for p in wanted.keys() | present.keys() if wanted.get(p) != present.get(p))
    for path in stale:
        if options.check:
            print(f"{path} is out of date: run `make schemas`", file=sys.stderr)
        elif path in wanted:
            path.write_text(wanted[path], "utf-8")
        else:
            path.unlink()
    return int(options.check and bool(stale))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
