"""The `collect` command."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Exit, Option

import roclake
from roclake.cli import completion, options
from roclake.cli.commands.diagnostics import show_diagnostics
from roclake.cli.output import print_message
from roclake.text import counted


class HipSource(StrEnum):
    ROCPROFV3 = "rocprofv3"
    LOG = "log"


class SamplingMethod(StrEnum):
    HOST_TRAP = "host_trap"
    STOCHASTIC = "stochastic"


def collect_command(
    command: Annotated[
        list[str], Argument(metavar="-- APP [ARG]...", help="The program and its arguments.")
    ],
    metrics: Annotated[
        list[str] | None,
        options.metric_option("A metric, counter, topic or glob to collect. May repeat."),
    ] = None,
    sets: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="NAME",
            autocompletion=completion.set_names,
            help="A named set of metrics, such as memory. May repeat.",
        ),
    ] = None,
    hip_api: Annotated[bool, Option("--hip-api", help="Record HIP calls.")] = False,
    hip_source: Annotated[
        HipSource | None, Option(help="Default: rocprofv3 where installed, else the runtime's log.")
    ] = None,
    telemetry: Annotated[
        bool, Option("--telemetry", help="Sample power, clocks, temperatures, VRAM use and load.")
    ] = False,
    interval: Annotated[
        str, Option(metavar="TIME", help="The time between samples. A bare number is seconds.")
    ] = "100ms",
    kernel: Annotated[
        list[str] | None,
        Option(metavar="REGEX", help="Read counters only for these kernels. May repeat."),
    ] = None,
    exclude_kernel: Annotated[
        list[str] | None,
        Option(metavar="REGEX", help="Read no counters for these kernels. May repeat."),
    ] = None,
    dispatch: Annotated[
        list[str] | None,
        Option(
            metavar="N[-M]",
            help="Read counters only for these launches of each kernel, counted from 1.",
        ),
    ] = None,
    passes: Annotated[
        list[int] | None,
        Option("--pass", metavar="N", help="Run only this pass, counted from 1. Needs --run."),
    ] = None,
    multiplex: Annotated[
        bool, Option("--multiplex", help="Run once, and rotate the counter groups over launches.")
    ] = False,
    delay: Annotated[
        str | None, Option(metavar="TIME", help="Start collecting this long after the program.")
    ] = None,
    duration: Annotated[
        str | None, Option(metavar="TIME", help="Collect for this long. The program runs on.")
    ] = None,
    pc_sampling: Annotated[
        bool, Option("--pc-sampling", help="Take PC samples, in a pass without counters.")
    ] = False,
    pc_sampling_method: Annotated[
        SamplingMethod | None,
        Option(metavar="METHOD", help="host_trap (the default) or stochastic."),
    ] = None,
    profiler_args: Annotated[
        list[str] | None,
        Option("--profiler-arg", metavar="ARG", help="An option for rocprofv3. May repeat."),
    ] = None,
    definitions: options.DefinitionFiles = None,
    arch: options.TargetArch = None,
    slots: options.Slots = None,
    lake: options.Lake = None,
    run: Annotated[
        str | None,
        Option(metavar="NAME", help="The run's name. Ranks that give the same name share a run."),
    ] = None,
    tags: options.Tags = None,
    recorded_at: options.RecordedAt = None,
    sysfs: options.Sysfs = None,
    strict: options.Strict = False,
) -> None:
    """Run a program and record its counters, HIP calls and telemetry."""
    row = roclake.collect_run(
        command,
        lake=lake,
        run=run,
        metrics=metrics or (),
        sets=sets or (),
        definitions=definitions or (),
        arch=arch,
        slots=options.slot_counts(slots),
        kernel=kernel,
        exclude_kernel=exclude_kernel,
        dispatches=dispatch or (),
        passes=passes or (),
        multiplex=multiplex,
        delay=delay,
        duration=duration,
        pc_sampling=pc_sampling,
        pc_sampling_method=pc_sampling_method.value if pc_sampling_method else None,
        profiler_args=profiler_args or (),
        hip_api=hip_api,
        hip_source=hip_source.value if hip_source else None,
        telemetry=telemetry,
        interval=interval,
        sysfs=sysfs,
        tags=options.tag_values(tags),
        recorded_at=recorded_at,
        progress=lambda message: print_message("roclake", message),
    ).row(0, named=True)
    state = "" if row["complete"] else ", incomplete"
    size = f"{counted(row['passes'], 'pass')}, {counted(row['dispatches'], 'dispatch')}"
    recorded = {"api_calls": "API call"} if hip_api or hip_source else {}
    for table, noun in (recorded | ({"telemetry": "reading"} if telemetry else {})).items():
        count = roclake.sql(f"select count(*) from {table}", lake=lake, runs=row["run_id"]).item()
        size += f", {counted(count, noun)}"
    print_message("roclake", f"run {row['run_id']}: {size}{state}")
    if row["failure"]:
        print_message("error", row["failure"])
        raise Exit(row["exit_status"] or 2)
    show_diagnostics(
        roclake.read_table("diagnostics", lake=lake, runs=row["run_id"]),
        strict and not row["exit_status"],
    )
    raise Exit(row["exit_status"])
