"""Short ways to write a recording, import it and look at the lake."""

import csv
import io
import json
import tarfile
import zipfile
from functools import partial

import pytest

import roclake
from support.synthetic import Launch, Process, json_document, write_csv, write_json, write_rows
from support.synthetic_rocpd import write_rocpd

FORMATS = ("json", "rocpd", "csv")
T0 = 10**12

HEADER = "Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp"
CLEAN = f"""{HEADER}
1,2,"add<a, b>",SQ_WAVES,131072,9007199254740993,9007199254741193
1,2,"add<a, b>",L2CacheHit,12.5,9007199254740993,9007199254741193
2,2,scale,SQ_WAVES,64,9007199254750001,9007199254750301
"""
CLEAN_VALUES = [
    ("add<a, b>", 9007199254740993, 200, "L2CacheHit", 12.5),
    ("add<a, b>", 9007199254740993, 200, "SQ_WAVES", 131072.0),
    ("scale", 9007199254750001, 300, "SQ_WAVES", 64.0),
]


def rows(table, *columns, **where):
    frame = roclake.read_table(table)
    return (frame.filter(**where) if where else frame).select(columns).rows()


def column(table, name, **where):
    return [value for (value,) in rows(table, name, **where)]


def codes(**where):
    return set(column("diagnostics", "code", **where))


def values(lake=None):
    """Each sample with its dispatch, as in CLEAN_VALUES."""
    samples, dispatches = (
        roclake.read_table(name, lake=lake) for name in ("counter_samples", "dispatches")
    )
    joined = samples.join(dispatches, on=["run_id", "dispatch", "pass_index"])
    return sorted(
        joined.select("kernel_name", "start_ns", "duration_ns", "counter", "value").rows()
    )


def save(folder, content, name="r_counter_collection.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def records(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def refused(path, match, **options):
    with pytest.raises(roclake.RoclakeError, match=match):
        roclake.import_recordings(path, **options)
    assert roclake.list_runs().is_empty()


def waves(count, kernel="kernel", **more):
    """A launch with one counter, which the first of an MI300X's 32 engines counted."""
    return Launch(kernel, {"SQ_WAVES": [count] + [0] * 31}, **more)


def one(count=1, **process):
    return Process([waves(count)], **process)


def writer(format, request):
    if format == "rocpd":
        return partial(write_rocpd, recordings=request.getfixturevalue("recordings"))
    return {"json": write_json, "csv": write_csv}[format]


def save_json(folder, document):
    return save(folder, json.dumps(document), "100_results.json")


def tool_of(document):
    return document["rocprofiler-sdk-tool"][0]


def write_traced(format, request, folder, process, calls, correlations=None):
    """A kernel trace with API calls and markers."""
    if format == "rocpd":
        return writer(format, request)(folder, process, calls=calls, correlations=correlations)
    write = _traced_json if format == "json" else _traced_csv
    return write(folder, process, calls, correlations or {})


def _traced_json(folder, process, calls, correlations):
    document = json_document(process)
    buffers, kinds, messages = tool_of(document)["buffer_records"], [], []
    for dispatch in buffers["kernel_dispatch"]:
        ids = dispatch["correlation_id"]
        ids["internal"] = correlations.get(ids["internal"], ids["internal"])
    for call in calls:
        library = call.domain.split("_")[0].lower()
        record = {
            "kind": len(kinds),
            "operation": 1,
            "thread_id": process.pid,
            "correlation_id": {"internal": call.correlation, "ancestor": call.parent},
            "start_timestamp": call.start,
            "end_timestamp": call.end,
        }
        if library == "hip":
            record["args"] = [{"type": "int", "name": n, "value": v} for n, v in call.args.items()]
            record["retval"] = {"uint64_t_retval": 0x7FFF_0000_0002}
        if library == "marker":
            messages.append({"key": call.correlation, "value": call.function})
        name = "roctxThreadRangeA" if library == "marker" else call.function
        kinds.append({"kind": call.domain, "operations": ["other", name]})
        buffers.setdefault(f"{library}_api", []).append(record)
    tool_of(document)["strings"] = {"buffer_records": kinds, "marker_api": messages}
    return save_json(folder, document)


def _traced_csv(folder, process, calls, correlations):
    trace = write_csv(folder, process)
    launches = records(trace)
    for row in launches:
        row["Correlation_Id"] = correlations.get(int(row["Dispatch_Id"]), row["Dispatch_Id"])
    write_rows(trace, launches)
    files = {}
    for call in calls:
        files.setdefault(call.domain.split("_")[0].lower(), []).append(
            {
                "Domain": call.domain,
                "Function": call.function,
                "Process_Id": process.pid,
                "Thread_Id": process.pid,
                "Correlation_Id": call.correlation,
                "Start_Timestamp": call.start,
                "End_Timestamp": call.end,
            }
        )
    for library, listed in files.items():
        write_rows(folder / f"{process.pid}_{library}_api_trace.csv", listed)
    return trace


def causes(table):
    """The function of the API call that each row is linked to."""
    functions = dict(rows("api_calls", "call", "function"))
    return [functions.get(call) for call in column(table, "call")]


def tar_of(members, mode="w"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode, format=tarfile.USTAR_FORMAT) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (info.type, info.linkname), content = content, ""
            data = content if isinstance(content, bytes) else content.encode()
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return packed.getvalue()


def zip_of(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
