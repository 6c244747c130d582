"""The table of commands, grouped as `--help` lists them, with an example of each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from typer.core import TyperGroup

from roclake.cli.commands import (
    analyze,
    batch,
    breakdown,
    collect,
    compare,
    dataflow,
    diagnostics,
    doctor,
    kernel,
    plan,
    publish,
    query,
    report,
    runs,
    tables,
)


@dataclass(frozen=True)
class Command:
    run: Callable[..., None]
    example: str
    """The arguments of the example that ends the command's help."""
    settings: dict[str, Any] = field(default_factory=dict)


# An expression may start with a minus sign, which must not be parsed as an option.
_TAKES_EXPRESSIONS = {"ignore_unknown_options": True}
# Everything after the program's name is passed to the program, even without "--".
_TAKES_A_PROGRAM = {"allow_interspersed_args": False}

GROUPS: Mapping[str, Mapping[str, Command]] = {
    "Record": {
        "doctor": Command(doctor.doctor_command, ""),
        "plan": Command(plan.plan_command, "-m L2CacheHit -m FETCH_SIZE --arch gfx942"),
        "collect": Command(collect.collect_command, "--set findings -- ./app", _TAKES_A_PROGRAM),
        "import": Command(analyze.import_command, "./profile --tag branch=main"),
    },
    "Understand a run": {
        "analyze": Command(analyze.analyze_command, "./profile"),
        "kernel": Command(kernel.kernel_command, "gemm --topic lds"),
        "breakdown": Command(breakdown.breakdown_command, "./profile"),
        "findings": Command(report.findings_command, "--skip 1"),
        "report": Command(report.report_command, "-o report.html"),
        "dataflow": Command(dataflow.dataflow_command, "--run latest"),
        "diagnostics": Command(diagnostics.diagnostics_command, "--run latest"),
        "agents": Command(report.agents_command, "--run latest --all"),
    },
    "Ask a question": {
        "metrics": Command(query.metrics_command, "cache --run latest"),
        "eval": Command(
            query.eval_command, "'TCC_HIT_sum / SQ_WAVES_sum' --by kernel", _TAKES_EXPRESSIONS
        ),
        "explain": Command(query.explain_command, "L2CacheHit", _TAKES_EXPRESSIONS),
        "sql": Command(tables.sql_command, "'select short_name, mean_ns from kernel_summary'"),
        "export": Command(tables.export_command, "kernel_metrics --wide -o kernels.csv"),
    },
    "Compare runs": {
        "compare": Command(
            compare.compare_command, "branch=main ./profile --fail-on 'duration>5%'"
        ),
        "history": Command(compare.history_command, "duration --run branch=main"),
    },
    "Keep a lake": {
        "runs": Command(runs.runs_command, "--since 7d"),
        "tag": Command(runs.tag_command, "latest commit=3f2a91c"),
        "batch": Command(batch.batch_command, "./inbox --pattern '{branch}/{date}'"),
        "prune": Command(runs.prune_command, "--older-than 90d --keep-last 10 --dry-run"),
        "publish": Command(publish.publish_command, "--delta ./delta"),
    },
}


class GroupedCommands(TyperGroup):
    """Lists the commands in groups. Typer's own help has one list, and truncates each line."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(len(name) for commands in GROUPS.values() for name in commands)
        for title, commands in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(width), own.run.__doc__) for name, own in commands.items()]
                )
