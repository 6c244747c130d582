"""A file whose repeated columns were encoded once is the file that pyarrow would have written."""

import polars as pl

from roclake.lake.parquet import write_file
from roclake.lake.repeating import write_repeating
from roclake.lake.storage.store import Store
from roclake.lake.tables.raw import COUNTER_SAMPLES


def test_the_bytes_are_those_of_the_plain_writer(tmp_path):
    row = pl.int_range(pl.len())
    groups = [
        pl.DataFrame({"value": [number + at / 8 for at in range(60 + number % 2)]}).with_columns(
            dispatch=row // 4 + 100 * (number % 3),
            pass_index=number // 10,
            counter=pl.lit(f"C{number // 2}", pl.Enum([f"C{number // 2}"])),
            position=row % 4,
            **({"xcc": row % 2} if number % 5 else {}),
        )
        for number in range(20)
    ]
    store = Store(tmp_path)
    write_file(store, COUNTER_SAMPLES, "run", "plain", groups)
    write_repeating(store, COUNTER_SAMPLES, "run", "reused", groups, "counter")
    plain, reused = (store.read_bytes("counter_samples", "run", n) for n in ("plain", "reused"))
    assert reused == plain
