"""The `plan` command."""

import shlex
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from roclake.cli import completion, options
from roclake.cli.output import print_message, show
from roclake.text import counted, listing, printable

if TYPE_CHECKING:
    from roclake.collect.live.rocprofv3.pass_plan import CounterPlan


def plan_command(
    metrics: Annotated[
        list[str] | None,
        options.metric_option("A name, topic, glob or NAME=EXPR. May repeat.", "METRIC"),
    ] = None,
    sets: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            autocompletion=completion.set_names,
            metavar="NAME",
            help=(
                "basic, memory, cache, compute, instructions, occupancy, lds, latency, "
                "imbalance, roofline, findings, all or full. May repeat."
            ),
        ),
    ] = None,
    arch: options.TargetArch = None,
    rocm: Annotated[
        str | None,
        typer.Option(metavar="RELEASE", help="Such as 6.3. Default: the installed release."),
    ] = None,
    slots: options.Slots = None,
    definitions: options.DefinitionFiles = None,
    output: Annotated[
        str | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help="Write a .json, .yaml or .txt for rocprofv3 -i."
        ),
    ] = None,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Show the counter passes that some metrics need."""
    from roclake.api.recording.plan import build_plan, plan_rows, profiler_command

    given = options.slot_counts(slots)
    plan = build_plan(metrics or (), sets or (), arch, definitions or (), output, rocm, given)
    release = plan.target.release
    example = f"counters.{release.input_format if release else 'json'}"
    remarks = [f"Left out {name}: {reason}." for name, reason in plan.skipped.items()]
    if release and release.record_limit and plan.passes:
        remarks.append(
            f"No pass has over {release.record_limit} values a dispatch, the most that ROCm "
            f"{release.name} keeps."
        )
    if plan.split:
        remarks.append(f"Split over passes, so marked cross_pass: {', '.join(plan.split)}.")
    command = shlex.join(profiler_command(plan, output or example)) + " APP"
    if format is not options.Format.TABLE:
        show(plan_rows(plan), format)
        for remark in remarks + [f"Run {command}"] * bool(output):
            print_message("note", remark)
    elif not plan.passes:
        print(*map(printable, [f"No counter is needed on {plan.arch}.", *remarks]), sep="\n")
    else:
        size = f"{counted(len(plan.counters), 'counter')} in {counted(len(plan.passes), 'pass')}"
        lines = [
            f"{size} on {plan.arch}."
            + " Each metric has its inputs in one pass." * (not plan.split),
            *(f"{name} is {expression}." for name, expression in plan.accumulators.items()),
            *remarks,
            "",
            "To record them with rocprofv3 itself"
            + (":" if output else f", add -o {example} and run:"),
            f"  {command}",
        ]
        print(_table(plan), "", *map(printable, lines), sep="\n")


def _table(plan: "CounterPlan") -> str:
    """Return the plan as a table, with passes counted from 1 as rocprofv3's folders are."""
    from roclake.report.tables import aligned

    rows, capacity = [], plan.target.capacity
    for number, names in enumerate(plan.passes, 1):
        label = str(number)
        for block, group in groupby(names, lambda name: plan.counters[name].block):
            members = {name: plan.counters[name] for name in group}
            lead = [label, block, f"{sum(m.slots for m in members.values())}/{capacity(block)}"]
            for name, counter in members.items():
                rows.append([*lead, name, listing(counter.metrics, 2)])
                label, lead = "", ["", "", ""]
    return aligned(["pass", "block", "slots", "counter", "for"], rows, [False] * 5)
