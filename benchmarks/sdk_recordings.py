"""Synthetic rocprofv3 recordings of any length: one counter pass on an MI300X, in each format."""

import json
import math
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import polars as pl

sys.path.append(str(Path(__file__).resolve().parents[1] / "sample_traces"))
import synthetic_json
from synthetic_counters import EXTENTS, PASSES

COUNTERS = PASSES[0]
PID = 4137
_ROWS_AT_ONCE = 500_000
_GUID = "00014fb2-68dd-78dd-b035-8ae5ffc9beb0"
_TEMPLATES = (
    "void stage_{}(float const*, float*, unsigned long)",
    "Cijk_Alik_Bljk_BBS_BH_Bias_MT256x224x64_MI16x16x1_SN_LDSB1_GRVWA8_GSU1_ISA942_WG32_8_{}",
    "void at::native::vectorized_elementwise_kernel<4, at::native::Functor{}<c10::BFloat16>, "
    "std::array<char*, 3ul> >(int, at::native::Functor<c10::BFloat16>, std::array<char*, 3ul>)",
)


def _instances(counter: str) -> int:
    return math.prod(EXTENTS[counter.partition("_")[0]].values())


VALUES_A_DISPATCH = sum(map(_instances, COUNTERS))


def _kernel_names(kernels: int) -> list[str]:
    return [_TEMPLATES[number % 3].format(number) for number in range(kernels)]


def _batches(
    dispatches: int, kernels: int, counters: list[str], per_instance: bool, seed: int = 8
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Launches and their values. Kernels differ widely, their launches and instances a little."""
    random = np.random.default_rng(seed)
    work = 2 ** random.uniform(0, 8, kernels)
    rates = 2 ** random.uniform(6, 14, (kernels, len(counters)))
    sizes = np.array([_instances(name) for name in counters])
    slots = np.repeat(np.arange(len(counters)), sizes if per_instance else 1)
    rates = (rates if per_instance else rates * sizes)[:, slots]
    now, step = 716_165_268_000_000 + (seed - 8) * 10**12, _ROWS_AT_ONCE // len(slots)
    for first in range(0, dispatches, step):
        number = np.arange(first, min(first + step, dispatches)) + 1
        kernel = random.integers(0, kernels, len(number))
        effort = work[kernel] * random.normal(1, 0.03, len(number))
        duration = (4_000 * effort).astype(np.int64)
        end = now + np.cumsum(duration + random.integers(5_000, 30_000, len(number)))
        now = end[-1]
        values = rates[kernel] * effort[:, None] * random.normal(1, 0.02, (len(number), len(slots)))
        launches = {"number": number, "kernel": kernel + 1, "start": end - duration, "end": end}
        yield (
            pl.DataFrame(launches | {"grid": 256 * (64 * work[kernel]).astype(np.int64)}),
            pl.DataFrame(
                {
                    "number": np.repeat(number, len(slots)),
                    "counter": np.tile(slots, len(number)),
                    "value": values.round().ravel(),
                }
            ),
        )


def write_csv(
    folder: Path,
    dispatches: int,
    kernels: int = 50,
    counters: tuple[str, ...] = COUNTERS,
    seed: int = 8,
) -> None:
    agents = pl.DataFrame(
        {name.title(): value for name, value in agent.items() if isinstance(value, int | str)}
        | {"Agent_Type": kind}
        for kind, agent in zip(("CPU", "GPU"), _preamble(1)["agents"], strict=True)
    )
    agents.write_csv(folder / f"{PID}_agent_info.csv", quote_style="non_numeric")
    names, counter_names = pl.Series(_kernel_names(kernels)), pl.Series(counters)
    with (folder / f"{PID}_counter_collection.csv").open("wb") as file:
        for launches, values in _batches(dispatches, kernels, list(counters), False, seed):
            values.join(launches, on="number", maintain_order="left").select(
                Correlation_Id="number",
                Dispatch_Id="number",
                Agent_Id=pl.lit("Agent 1"),
                Queue_Id=1,
                Process_Id=PID,
                Thread_Id=PID,
                Grid_Size="grid",
                Kernel_Id="kernel",
                Kernel_Name=pl.lit(names).gather(pl.col("kernel") - 1),
                Workgroup_Size=256,
                LDS_Block_Size=pl.col("kernel") % 4 * 8192,
                Scratch_Size=0,
                VGPR_Count=pl.col("kernel") % 16 * 8 + 8,
                Accum_VGPR_Count=0,
                SGPR_Count=32,
                Counter_Name=pl.lit(counter_names).gather("counter"),
                Counter_Value="value",
                Start_Timestamp="start",
                End_Timestamp="end",
            ).write_csv(
                file, include_header=not file.tell(), quote_style="non_numeric", float_precision=6
            )


def _preamble(kernels: int) -> dict:
    about = synthetic_json.preamble(PID, (716_165_000_000_000, 816_165_000_000_000), COUNTERS, [])
    about["kernel_symbols"][1:] = [
        about["kernel_symbols"][1]
        | {"kernel_id": number, "kernel_name": f"kernel_{number}.kd"}
        | {"formatted_kernel_name": name, "demangled_kernel_name": name}
        for number, name in enumerate(_kernel_names(kernels), 1)
    ]
    return about


def write_json(folder: Path, dispatches: int, kernels: int = 50) -> None:
    handles = pl.Series([synthetic_json.counter_id(name)["handle"] for name in COUNTERS])
    value = pl.struct(
        counter_id=pl.struct(handle=pl.lit(handles).gather("counter")), value=pl.col("value")
    )
    record = pl.struct(
        thread_id=PID,
        dispatch_data=pl.struct(
            size=112,
            correlation_id=pl.struct(internal="number", external=0),
            start_timestamp="start",
            end_timestamp="end",
            dispatch_info=pl.struct(
                size=72,
                agent_id=pl.struct(**synthetic_json.GPU),
                queue_id=pl.struct(handle=1),
                kernel_id="kernel",
                dispatch_id="number",
                private_segment_size=0,
                group_segment_size=pl.col("kernel") % 4 * 8192,
                workgroup_size=pl.struct(x=256, y=1, z=1),
                grid_size=pl.struct(x="grid", y=1, z=1),
            ),
        ),
        records="records",
        stream_id=pl.struct(handle=0),
    )
    about = json.dumps(_preamble(kernels), separators=(",", ":"))[:-1]
    with (folder / f"{PID}_results.json").open("w") as file:
        before = f'{{"rocprofiler-sdk-tool":[{about},"callback_records":{{"counter_collection":['
        for launches, values in _batches(dispatches, kernels, list(COUNTERS), True):
            records = values.select("number", records=value).group_by("number").agg("records")
            rows = launches.join(records, on="number", maintain_order="left")
            file.write(before + rows.select(record.struct.json_encode().str.join(",")).item())
            before = ","
        file.write(']},"buffer_records":{"kernel_dispatch":[]}}]}')


_GUID_COLUMN = f"guid TEXT DEFAULT '{_GUID}' NOT NULL"
_ROCPD_TABLES = {
    "info_node": "hostname TEXT",
    "info_process": "pid INTEGER, command TEXT",
    "info_agent": "type TEXT, extdata JSONB",
    "info_pmc": "agent_id INTEGER, name TEXT, expression TEXT",
    "info_kernel_symbol": "display_name TEXT",
    "string": "string TEXT",
    "event": "stack_id INTEGER, parent_stack_id INTEGER DEFAULT 0, category_id INTEGER, "
    "extdata JSONB DEFAULT '{}'",
    "region": 'tid INTEGER, start BIGINT, "end" BIGINT, name_id INTEGER, event_id INTEGER',
    "arg": "event_id INTEGER, position INTEGER, type TEXT, name TEXT, value TEXT",
    "kernel_dispatch": "tid INTEGER, agent_id INTEGER, kernel_id INTEGER, dispatch_id INTEGER, "
    'event_id INTEGER, start BIGINT, "end" BIGINT, '
    + ", ".join(f"{what}_size_{axis} INTEGER" for what in ("grid", "workgroup") for axis in "xyz"),
    "pmc_event": "event_id INTEGER, pmc_id INTEGER NOT NULL, value REAL DEFAULT 0.0, "
    "extdata JSONB DEFAULT '{}'",
}


def rocpd_table(name: str) -> str:
    return f"rocpd_{name}_{_GUID.replace('-', '_')}"


def _insert(db: sqlite3.Connection, name: str, rows: pl.DataFrame) -> None:
    columns, marks = '", "'.join(rows.columns), ", ".join("?" * rows.width)
    statement = f'INSERT INTO {rocpd_table(name)} ("{columns}") VALUES ({marks})'
    db.executemany(statement, rows.iter_rows())


@contextmanager
def new_rocpd(folder: Path, kernels: int) -> Iterator[sqlite3.Connection]:
    """Yield a database that describes the process, its GPU and its kernels, and has no events."""
    about = _preamble(kernels)
    with closing(sqlite3.connect(folder / f"{PID}_results.db")) as db, db:
        db.execute("PRAGMA journal_mode = OFF")
        for name, columns in _ROCPD_TABLES.items():
            key = "id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT"
            db.execute(f"CREATE TABLE {rocpd_table(name)} ({key}, {_GUID_COLUMN}, {columns})")
        agents = {"type": ["CPU", "GPU"], "extdata": [json.dumps(a) for a in about["agents"]]}
        counters = pl.DataFrame(about["counters"]).select("name", "expression", agent_id=2)
        _insert(db, "info_node", pl.DataFrame({"hostname": synthetic_json.HOSTNAME}))
        _insert(db, "info_process", pl.DataFrame({"pid": PID, "command": "synthetic-app"}))
        _insert(db, "info_agent", pl.DataFrame(agents))
        _insert(db, "info_pmc", counters)
        _insert(db, "info_kernel_symbol", pl.DataFrame({"display_name": _kernel_names(kernels)}))
        yield db


def write_rocpd(folder: Path, dispatches: int, kernels: int = 50) -> None:
    """The counter rows have all of a real file's columns; other tables have those that matter."""
    with new_rocpd(folder, kernels) as db:
        for launches, values in _batches(dispatches, kernels, list(COUNTERS), True):
            _insert(db, "event", launches.select(stack_id="number"))
            rows = launches.select(
                "start",
                "end",
                tid=PID,
                agent_id=2,
                kernel_id="kernel",
                dispatch_id="number",
                event_id="number",
                grid_size_x="grid",
                workgroup_size_x=256,
                **{f"{what}_size_{axis}": 1 for what in ("grid", "workgroup") for axis in "yz"},
            )
            _insert(db, "kernel_dispatch", rows)
            # One number for each row, which SQLite takes apart far faster than it binds three.
            packed = values["value"].cast(pl.Int64) * len(COUNTERS) + values["counter"]
            db.execute(
                f"INSERT INTO {rocpd_table('pmc_event')} (event_id, pmc_id, value) "
                "SELECT ?1 + key / ?2, value % ?3 + 1, value / ?3 FROM json_each(?4)",
                (launches["number"][0], VALUES_A_DISPATCH, len(COUNTERS), str(packed.to_list())),
            )


SIZES = {write_csv: 400_000, write_json: 36_000, write_rocpd: 33_800}
"""The dispatches of 1 GB of CSV, 1 GB of JSON and 20 million rows of rocpd."""
