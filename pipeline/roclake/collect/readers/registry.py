"""The list of readers. A reader is imported only when a file may be of its format."""

from importlib import import_module
from typing import cast

from roclake.collect.readers.interface import Probe, Reader, RecognisedFile

# Each module is tried in this order, if the start of the file contains one of its texts.
_READERS = {
    "rocprof_v1.reader": ["SQLite format 3", '"COPY"', '"CPU HIP API"', '"CPU HSA API"'],
    "rocpd.reader": ["SQLite format 3"],
    "rocprofv3_json.reader": ['"rocprofiler-sdk-tool"'],
    "pytorch.reader": ['"cat"', '"deviceProperties"'],
    "rocprofv3_csv": [""],
    "thread_trace": [""],
    "workload": [""],
    "amd_smi.reader": [""],
}


def recognise(probe: Probe) -> tuple[Reader, RecognisedFile] | None:
    """Return the first reader that recognises the file, and what it recognised."""
    for module, signatures in _READERS.items():
        if any(signature in probe.text for signature in signatures):
            try:
                reader = cast(Reader, import_module(f"{__package__}.{module}"))
            except ImportError as error:
                raise probe.source.error(
                    f"this Python cannot load its reader: {error}. With conda, import roclake "
                    "before other packages, or add the environment's lib to LD_LIBRARY_PATH"
                ) from None
            if file := reader.recognise(probe):
                return reader, file
    return None
