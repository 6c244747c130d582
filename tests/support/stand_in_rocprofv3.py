"""Stands in for rocprofv3: its flags, its folders and its exit codes, with synthetic values.

The program is really run. What it "launches" is the JSON list in $STAND_IN_KERNELS, one list of
kernel names for each time that the stand-in runs in a folder of state, $STAND_IN_STATE. Instance i
of a counter holds VALUES[name] * (launch number of the kernel) + i.
"""

import argparse
import json
import math
import os
import re
import signal
import socket
import subprocess
import sys
from collections import Counter
from pathlib import Path

import yaml

from support.synthetic import Gpu, Launch, Process, json_document

SLOTS = {"SQ": 8, "SPI": 6, "TA": 2, "TD": 2, "TCP": 4, "TCC": 4, "GRBM": 2, "CPC": 2, "CPF": 2}
VALUES = {
    "TCC_HIT": 3000,
    "TCC_MISS": 1000,
    "GRBM_GUI_ACTIVE": 10**6,
    "GRBM_COUNT": 10**6,
    "TCC_EA0_RDREQ": 900,
    "TCC_EA0_WRREQ": 900,
}
TRACES = ("kernel", "hip-runtime", "memory-copy", "marker", "memory-allocation")


def parse(arguments):
    parser = argparse.ArgumentParser(prog="rocprofv3", allow_abbrev=False)
    parser.add_argument("-i", "--input", type=Path)
    parser.add_argument("-E", "--extra-counters", type=Path)
    parser.add_argument("-d", "--output-directory", type=Path, default=Path())
    parser.add_argument("-o", "--output-file")
    parser.add_argument(
        "--output-format", nargs="+", choices=["csv", "json", "rocpd"], default=["rocpd"]
    )
    parser.add_argument("--kernel-include-regex")
    parser.add_argument("--kernel-exclude-regex")
    parser.add_argument("--kernel-iteration-range", nargs="+")
    parser.add_argument("--version", action="version", version="version: 1.0.0")
    for name in TRACES:
        parser.add_argument(f"--{name}-trace", action="store_true")
    split = arguments.index("--") if "--" in arguments else len(arguments)
    return parser.parse_args(arguments[:split]), arguments[split + 1 :]


def counters_of(options):
    """An unknown counter is only a warning; too many for a block is fatal."""
    extra = yaml.safe_load(options.extra_counters.read_text()) if options.extra_counters else {}
    if "rocprofiler-sdk" in extra:
        defined = {
            c["name"]: c["definitions"][0]["expression"]
            for c in extra["rocprofiler-sdk"]["counters"]
        }
    else:
        defined = {
            name: next(iter(c["architectures"].values()))["expression"] for name, c in extra.items()
        }
    (line,) = options.input.read_text().splitlines() if options.input else ["pmc:"]
    unknown = os.environ.get("STAND_IN_UNKNOWN", "").split()
    names = re.findall(r"\w+", line.removeprefix("pmc:"))
    known = [n for n in names if n not in unknown and (n in defined or not n.endswith("_ACCUM"))]
    used = Counter(
        n.split("_")[0].replace("SQC", "SQ") for n in known for _ in range(1 + (n in defined))
    )
    if any(count > SLOTS[block] for block, count in used.items()):
        print("Request exceeds the capabilities of the hardware to collect", file=sys.stderr)
        os.abort()
    return known, {name: defined[name] for name in known if name in defined}


def is_measured(options, kernel, occurrence):
    spans = [list(map(int, text.split("-"))) for text in options.kernel_iteration_range or []]
    return bool(
        re.search(options.kernel_include_regex or "", kernel)
        and not (options.kernel_exclude_regex and re.search(options.kernel_exclude_regex, kernel))
        and (not spans or any(span[0] <= occurrence <= span[-1] for span in spans))
    )


def results(options, kernels, pid, order):
    (names, expressions), seen, launches = counters_of(options), Counter(), []
    for kernel in kernels:
        seen[kernel] += 1
        measured = names if is_measured(options, kernel, seen[kernel]) else []
        sizes = {name: math.prod(Gpu().extents(name).values()) for name in measured}
        values = {
            name: [VALUES.get(name, 100) * seen[kernel] + i for i in range(n)]
            for name, n in sizes.items()
        }
        launches.append(Launch(kernel, values))
    host = os.environ.get("STAND_IN_HOST", socket.gethostname())
    process = Process(launches, pid=pid, host=host, start=10**12 + order, expressions=expressions)
    document = json_document(process)
    tool = document["rocprofiler-sdk-tool"][0]
    tool["metadata"] |= {"init_time": 10**11, "fini_time": 10**13}
    if options.hip_runtime_trace:
        tool["strings"] = {
            "buffer_records": [{"kind": "HIP_RUNTIME_API_EXT", "operations": ["hipLaunchKernel"]}]
        }
        tool["buffer_records"]["hip_api"] = [
            {"kind": 0, "operation": 0, "thread_id": pid, "correlation_id": {"internal": number}}
            | {"start_timestamp": launch.start - 90, "end_timestamp": launch.start - 10}
            for number, launch in process.timed()
        ]
    return document


def main():
    options, program = parse(sys.argv[1:])
    state = Path(os.environ["STAND_IN_STATE"])
    with (state / "calls").open("a") as log:
        print(json.dumps(sys.argv[1:]), file=log)
    by_call = json.loads(os.environ.get("STAND_IN_KERNELS", '[["copy", "gemm", "copy"]]'))
    kernels = by_call[min(len((state / "calls").read_text().splitlines()), len(by_call)) - 1]
    child = subprocess.Popen(program, close_fds=False)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGUSR1):
        signal.signal(number, lambda received, _: child.send_signal(received))
    status = child.wait()
    # A list of lists is a parent and its children.
    by_process = kernels if kernels and isinstance(kernels[0], list) else [kernels]
    for order, own in enumerate(by_process if status != -signal.SIGKILL else []):
        pid = int(os.environ.get("STAND_IN_PID", child.pid)) + order
        stem = (options.output_file or "%hostname%/%pid%").replace("%pid%", str(pid))
        folder = options.output_directory / ("pmc_1" if options.input else "")
        path = folder / f"{stem.replace('%hostname%', socket.gethostname())}_results.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        if "json" in options.output_format:
            text = json.dumps(results(options, own, pid, order))
            path.write_text(
                text.replace('"kernel_id": 1', '"kernel_id": "?"')
                if os.environ.get("STAND_IN_GARBLED")
                else text
            )
    if status < 0:
        if status != -signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)


if __name__ == "__main__":
    main()
