"""Stands in for the rocprofv3 of the ROCm release in $STAND_IN_RELEASE, with synthetic values.

The program is really run. What it "launches" is the JSON list in $STAND_IN_KERNELS, one list of
kernel names for each time that the stand-in runs in a folder of state, $STAND_IN_STATE. Instance i
of a counter holds VALUES[name] * (launch number of the kernel) + i. For a collection period, a
process launches one kernel each second, from second 0. If the program lists pids in the state's
file `workers`, those processes launch the kernels.

What each release does is stated here again, so that the tests do not take it from roclake's table.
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

from support.synthetic import Gpu, Launch, Process, json_document

VERSIONS = ("6.2.2", "6.3.3", "6.4.1", "7.0.0", "7.13.0", "10.0.1")
SLOTS = {"SQ": 8, "SPI": 6, "TA": 2, "TD": 2, "TCP": 4, "TCC": 4, "GRBM": 2, "CPC": 2, "CPF": 2}
VALUES = {
    "TCC_HIT": 3000,
    "TCC_MISS": 1000,
    "GRBM_GUI_ACTIVE": 10**6,
    "GRBM_COUNT": 10**6,
    "TCC_EA0_RDREQ": 900,
    "TCC_EA0_WRREQ": 900,
}
RECORD_LIMITS = {(6, 2): 256, (6, 3): 512}
SWITCH, LIST = {"action": "store_true"}, {"nargs": "+"}
# The options that each release added.
OPTIONS = {
    (6, 2): {
        "-i --input": {"type": Path},
        "-d --output-directory": {"type": Path, "default": Path()},
        "-o --output-file": {},
        "--output-format": LIST | {"choices": ["csv", "json", "pftrace"], "default": []},
        **{
            f"--{kind}-trace": SWITCH for kind in ("kernel", "hip-runtime", "memory-copy", "marker")
        },
        "--log-level": {},
    },
    (6, 3): {
        "--kernel-include-regex": {},
        "--kernel-exclude-regex": {},
        "--kernel-iteration-range": LIST,
        "--kernel-rename": SWITCH,
    },
    (6, 4): {
        "-E --extra-counters": {"type": Path},
        "--memory-allocation-trace": SWITCH,
        "--collection-period": LIST,
        "--pc-sampling-beta-enabled": SWITCH,
        "--pc-sampling-method": {"choices": ["host_trap", "stochastic"]},
        "--pc-sampling-unit": {"choices": ["instructions", "cycles", "time"]},
        "--pc-sampling-interval": {"type": int},
    },
    (7, 0): {"--version": SWITCH, "--agent-index": {}},
    (7, 13): {"--kfd-trace": SWITCH},
    (10, 0): {"--replay-mode": {}},
}


def release_of(version):
    return tuple(map(int, version.split(".")[:2]))


def definitions_file(version, counters, metrics):
    """Return the name and text of a release's definitions for gfx942. Those of 6.2 are XML."""
    import yaml

    release = release_of(version)
    entries = {name: {"block": name.split("_")[0], "event": n} for n, name in enumerate(counters)}
    entries |= {name: {"expression": text} for name, text in metrics.items()}
    if release == (6, 2):
        return "basic_counters.xml", "<gfx942>\n</gfx942>\n"
    if release < (7, 0):
        document = {"schema-version": 1} if release == (6, 4) else {}
        document |= {name: {"architectures": {"gfx942": each}} for name, each in entries.items()}
    else:
        listed = [
            {"name": name, "definitions": [{"architectures": ["gfx942"], **each}]}
            for name, each in entries.items()
        ]
        document = {"rocprofiler-sdk": {"counters-schema-version": 1, "counters": listed}}
    name = "counter_defs.yaml" if release < (7, 13) else "config.yaml"
    return name, yaml.safe_dump(document, sort_keys=False)


def parse(arguments, release):
    parser = argparse.ArgumentParser(prog="rocprofv3", allow_abbrev=False)
    for since, options in OPTIONS.items():
        for flags, settings in options.items():
            if since <= release:
                parser.add_argument(*flags.split(), **settings)
            else:
                parser.set_defaults(**{flags.split()[-1][2:].replace("-", "_"): None})
    split = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_args(arguments[:split], argparse.Namespace(release=release))
    return options, arguments[split + 1 :]


def read_input(options):
    """Return the counter groups, the dispatches that each lasts for, and the results' folder."""
    if not options.input:
        return [], 1, ""
    if options.input.suffix == ".txt":
        if options.release >= (7, 13):
            print("Warning: text input files are deprecated", file=sys.stderr)
        (line,) = options.input.read_text().splitlines()
        return [re.findall(r"\w+", line.removeprefix("pmc:"))], 1, "pmc_1"
    is_oldest = options.release == (6, 2)
    (job,) = json.loads(options.input.read_text())["metrics" if is_oldest else "jobs"]
    if "pmc" in job:
        return [job["pmc"]], 1, "pmc_1" if is_oldest else "pass_1"
    # Older releases ignore the key, and read no counters.
    return job["pmc_groups"] * (options.release >= (7, 0)), job.get("pmc_group_interval", 1), ""


def extra_definitions(options):
    if not options.extra_counters:
        return {}
    import yaml

    extra = yaml.safe_load(options.extra_counters.read_text())
    if options.release >= (7, 0):
        listed = extra["rocprofiler-sdk"]["counters"]
        return {each["name"]: each["definitions"][0]["expression"] for each in listed}
    return {name: each["architectures"]["gfx942"]["expression"] for name, each in extra.items()}


def known_counters(names, defined):
    """An unknown counter is only a warning; too many for a block is fatal."""
    unknown = os.environ.get("STAND_IN_UNKNOWN", "").split()
    known = [n for n in names if n not in unknown and (n in defined or not n.endswith("_ACCUM"))]
    used = Counter(
        n.split("_")[0].replace("SQC", "SQ") for n in known for _ in range(1 + (n in defined))
    )
    if any(count > SLOTS[block] for block, count in used.items()):
        sys.exit("Request exceeds the capabilities of the hardware to collect")
    return known


def is_selected(options, kernel, occurrence):
    spans = [list(map(int, text.split("-"))) for text in options.kernel_iteration_range or []]
    return bool(
        re.search(options.kernel_include_regex or "", kernel)
        and not (options.kernel_exclude_regex and re.search(options.kernel_exclude_regex, kernel))
        and (not spans or any(span[0] <= occurrence <= span[-1] for span in spans))
    )


def is_in_period(options, second):
    periods = [list(map(float, text.split(":"))) for text in options.collection_period or []]
    return not periods or any(delay <= second < delay + length for delay, length, _ in periods)


def counter_values(names, occurrence, room):
    """Return each counter's instances, as far as a dispatch's record has room for them."""
    values = {}
    for name in names:
        if size := min(math.prod(Gpu().extents(name).values()), room):
            values[name] = [VALUES.get(name, 100) * occurrence + i for i in range(size)]
            room -= size
    return values


def launches_of(options, kernels, groups, interval):
    """The groups rotate over all the selected dispatches, whichever kernel each one is."""
    seen, position, room = Counter(), 0, RECORD_LIMITS.get(options.release, math.inf)
    for second, kernel in enumerate(kernels):
        seen[kernel] += 1
        # From 7.0 on, counters are read outside the period too.
        is_active = options.release >= (7, 0) or is_in_period(options, second)
        names = []
        if groups and is_active and is_selected(options, kernel, seen[kernel]):
            names, position = groups[position // interval % len(groups)], position + 1
        yield Launch(kernel, counter_values(names, seen[kernel], room))


def results(options, process):
    document = json_document(process)
    tool = document["rocprofiler-sdk-tool"][0]
    tool["metadata"] |= {"init_time": 10**11, "fini_time": 10**13}
    buffers = tool["buffer_records"]
    counted = [each["dispatch_data"] for each in tool["callback_records"]["counter_collection"]]
    buffers["kernel_dispatch"] = [
        each | {"thread_id": process.pid}
        for each in buffers["kernel_dispatch"] + counted
        if is_in_period(options, each["dispatch_info"]["dispatch_id"] - 1)
    ]
    traced = [(n, launch) for n, launch in process.timed() if is_in_period(options, n - 1)]
    if options.hip_runtime_trace:
        tool["strings"] = {
            "buffer_records": [{"kind": "HIP_RUNTIME_API_EXT", "operations": ["hipLaunchKernel"]}]
        }
        buffers["hip_api"] = [
            {"kind": 0, "operation": 0, "thread_id": process.pid}
            | {"correlation_id": {"internal": number}}
            | {"start_timestamp": launch.start - 90, "end_timestamp": launch.start - 10}
            for number, launch in traced
        ]
    if method := options.pc_sampling_method:
        tool.setdefault("strings", {}).update(
            pc_sample_instructions=["s_endpgm"], pc_sample_comments=[""]
        )
        buffers[f"pc_sample_{method}"] = [
            {"record": {"timestamp": launch.start + 1, "dispatch_id": number}, "inst_index": 0}
            for number, launch in traced
        ]
    return document


def write_results(options, processes, groups, interval, folder):
    defined = extra_definitions(options)
    groups = list(filter(None, (known_counters(names, defined) for names in groups)))
    host = os.environ.get("STAND_IN_HOST", socket.gethostname())
    for order, (pid, kernels) in enumerate(processes):
        launches = list(launches_of(options, kernels, groups, interval))
        process = Process(launches, pid=pid, host=host, start=10**12 + order, expressions=defined)
        stem = (options.output_file or "%hostname%/%pid%").replace("%pid%", str(pid))
        stem = stem.replace("%hostname%", socket.gethostname())
        text = json.dumps(results(options, process))
        if os.environ.get("STAND_IN_GARBLED"):
            text = text.replace('"kernel_id": 1', '"kernel_id": "?"')
        for kind in options.output_format:
            path = options.output_directory / folder / f"{stem}_results.{kind}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text if kind == "json" else "synthetic")


def processes_of(state, first_pid):
    """Return the pid and the kernels of each process. A list of lists is a parent and children."""
    by_call = json.loads(os.environ.get("STAND_IN_KERNELS", '[["copy", "gemm", "copy"]]'))
    kernels = by_call[min(len((state / "calls").read_text().splitlines()), len(by_call)) - 1]
    if (state / "workers").exists():
        return [(int(pid), kernels) for pid in (state / "workers").read_text().split()]
    by_process = kernels if kernels and isinstance(kernels[0], list) else [kernels]
    return list(enumerate(by_process, int(os.environ.get("STAND_IN_PID", first_pid))))


def main():
    version = os.environ["STAND_IN_RELEASE"]
    options, program = parse(sys.argv[1:], release_of(version))
    if options.version:
        print("version: 1.0.0" + f"\nrocm_version: {version}" * (options.release >= (7, 13)))
        return
    groups, interval, folder = read_input(options)
    if options.pc_sampling_method and (groups or not options.pc_sampling_beta_enabled):
        sys.exit("PC sampling must be enabled, and cannot run while counters are read")
    state = Path(os.environ["STAND_IN_STATE"])
    with (state / "calls").open("a") as log:
        print(json.dumps(sys.argv[1:]), file=log)
    child = subprocess.Popen(program, close_fds=False)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGUSR1):
        signal.signal(number, lambda received, _: child.send_signal(received))
    status = child.wait()
    if status != -signal.SIGKILL:
        write_results(options, processes_of(state, child.pid), groups, interval, folder)
    if status and groups and options.release == (6, 2):
        sys.exit(1)
    if status < 0:
        if status != -signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)


if __name__ == "__main__":
    main()
