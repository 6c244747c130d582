"""Reads roofline.csv, which has the rates that rocprof-compute's benchmark reached on each GPU."""

import re
from collections.abc import Sequence

import polars as pl

from roclake.collect.model import Capture
from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.readers.csv.file import CsvFile
from roclake.collect.readers.interface import Probe
from roclake.collect.sources.source import Source
from roclake.errors import RecordingError
from roclake.lake.diagnostics import Code
from roclake.lake.tables.events import CEILINGS

_LEVELS = {"hbmbw": "Memory"} | {f"{n.lower()}bw": n for n in ("MALL", "L2", "L1", "L0", "LDS")}
_MISSPELT = {"mfmai8opslow": "mfmafi8opslow"}


def add_ceilings(capture: Capture, nearby: Sequence[Source], numbers_devices: bool) -> None:
    """Read the roofline.csv beside the capture's file. If it is damaged, only add a diagnostic.

    `numbers_devices` says that the workload's GPU_ID counts GPUs from 0, as the benchmark does.
    """
    gpu_id = pl.when(numbers_devices).then("device")
    own = capture.sources[0]
    for source in nearby:
        if source.name == "roofline.csv" and source.path.parent == own.path.parent:
            try:
                capture.add_events(CEILINGS, _ceilings(source).with_columns(gpu_id=gpu_id))
            except RecordingError as error:
                own.notes.add(Code.FILE_PASSED_OVER, f"no ceilings were read: {error}")
            else:
                capture.sources.append(source)
                return


def _ceilings(source: Source) -> pl.DataFrame:
    headers = Probe(source, source.head()).headers
    header = next(
        (each for each in headers if each.has("device", "l2bw") or each.has("device", "hbmbw")),
        None,
    )
    if header is None:
        raise source.error("it has no header with device and HBMBw")
    return CsvFile(source, header).read_all(_rates)


def _rates(batch: CsvBatch) -> pl.DataFrame:
    def numbers(key: str) -> pl.Series | None:
        index = batch.index_of(key, _MISSPELT.get(key, key))
        return None if index is None else batch.numbers([index])

    parts = [CEILINGS.empty()]
    for key in dict.fromkeys(batch.header.keys):
        if known := _ceiling_of(key):
            ends = {"low": numbers(f"{key}low"), "high": numbers(f"{key}high")}
            rows = pl.DataFrame(
                {"device": batch.integers("device", required=True), "value": numbers(key)}
                | {name: values for name, values in ends.items() if values is not None}
            )
            labels = {"ceiling": pl.lit(known[0]), "unit": pl.lit(known[1])}
            parts.append(CEILINGS.conform(rows.with_columns(**labels)))
    # The benchmark writes 0 for what the GPU cannot do.
    return pl.concat(parts).filter(pl.col("value") > 0).sort("device", maintain_order=True)


def _ceiling_of(key: str) -> tuple[str, str] | None:
    """Return the ceiling and unit that a column's key stands for."""
    if key in _LEVELS:
        return _LEVELS[key], "GB/s"
    if match := re.fullmatch(r"(mfma|wmma)?(fp?|bf|i)(\d+(?:f\d)?)(flops|ops)", key):
        precision = match[2].replace("fp", "f").upper() + match[3].upper()
        unit = "GFLOP/s" if match[4] == "flops" else "GOP/s"
        return ("Matrix" if match[1] else "Vector") + precision, unit
    return None
