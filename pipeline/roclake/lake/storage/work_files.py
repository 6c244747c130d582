"""The frames that workers hand to each other through the lake when they share an analysis."""

import zipfile
from collections.abc import Iterable, Iterator

import polars as pl

from roclake.errors import LakeError
from roclake.lake.reading import Run
from roclake.lake.storage.store import WORK, Store


def write_part(run: Run, name: str, frames: Iterable[pl.DataFrame]) -> None:
    """Store the frames as Arrow files in one zip file, which keeps a checksum of each."""
    with run.store.create(WORK, run.id, f"{name}.zip") as file, zipfile.ZipFile(file, "w") as part:
        for number, frame in enumerate(frames):
            part.writestr(f"{number}.arrow", frame.write_ipc(None, compression="zstd").getvalue())


def read_part(run: Run, name: str) -> Iterator[pl.DataFrame]:
    try:
        with run.store.open(WORK, run.id, f"{name}.zip") as file, zipfile.ZipFile(file) as part:
            yield from (pl.read_ipc(part.read(member)) for member in part.namelist())
    except zipfile.BadZipFile as error:
        place = run.store.locate(WORK, run.id, f"{name}.zip")
        raise LakeError(f"{place} is damaged ({error}); run the batch again") from None


def delete_parts(store: Store, run_id: str, label: str) -> None:
    for name in store.files(WORK, run_id, ""):
        if name.startswith(label):
            store.delete(WORK, run_id, name)
    store.remove_empty_folder(WORK, run_id)
