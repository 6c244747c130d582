"""The `eval`, `explain` and `metrics` commands."""

import re
from typing import Annotated

from typer import Argument, Option

import roclake
from roclake.cli import completion, options
from roclake.cli.output import drop_single_run_id, print_message, screen_width, show
from roclake.errors import UsageError
from roclake.text import printable

_TABLE_ROWS = 200


@options.with_selection
def eval_command(
    expressions: Annotated[
        list[str] | None,
        Argument(
            metavar="EXPR...",
            autocompletion=completion.metric_names,
            help="Metrics' names, topics, globs or expressions.",
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(
            metavar="LEVEL",
            help="dispatch, instance, kernel, shape, kernel,instance or shape,instance. Default: "
            "dispatch, or instance where EXPR keeps dimensions.",
        ),
    ] = None,
    per: options.Per = None,
    *,
    selected: options.Selected,
    definitions: options.DefinitionFiles = None,
    lake: options.Lake = None,
    runs: options.Runs = None,
    arch: options.Arch = None,
    properties: options.Properties = None,
    prefer_pass: options.PreferPass = None,
    limit: Annotated[
        int | None,
        Option(
            min=0,
            max=10**9,
            metavar="N",
            help=f"The most rows; 0 for all. Default: {_TABLE_ROWS} in a table, else all.",
        ),
    ] = None,
    time_unit: options.TimeUnit = None,
    memory_unit: options.MemoryUnit = None,
    frequency_unit: options.FrequencyUnit = None,
    strict: options.Strict = False,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Compute metrics or expressions from the raw tables, writing nothing."""
    from roclake.metrics.compiler.resolve import Resolver
    from roclake.metrics.definitions.library import Library
    from roclake.metrics.definitions.patterns import is_glob, is_product
    from roclake.report.display_units import DisplayUnits

    display = DisplayUnits(time=time_unit, memory=memory_unit, frequency=frequency_unit)
    texts = _without_options(expressions or [])
    queries = options.with_amounts_per(texts, per)
    products = (is_product(text, Resolver(Library(), None)) for text in texts if is_glob(text))
    if per and (len(queries) > len(texts) or any(products)):
        raise UsageError("--per needs a metric's name; divide an expression yourself")
    rows = roclake.evaluate(
        queries[0] if len(queries) == 1 else queries,
        lake=lake,
        runs=runs or (),
        by=by,
        **selected,
        definitions=definitions or (),
        arch=arch,
        properties=options.property_values(properties),
        prefer_pass=prefer_pass or (),
    )
    if display.chosen and rows.height and not display.applies_to(rows["unit"].unique()):
        print_message("warning", "nothing was converted: the result has no unit of that kind")
    rows = display.convert_rows(rows, *{"value", "min", "median", "max"}.intersection(rows.columns))
    is_table = format is options.Format.TABLE
    if limit is None:
        limit = _TABLE_ROWS if is_table else 0
    if is_table and rows["unit"].is_null().all():
        rows = rows.drop("unit")
    if is_table and not rows["out_of_range"].any():
        rows = rows.drop("out_of_range")
    if rows.height or not is_table:
        show(drop_single_run_id(rows, format).head(limit or rows.height), format)
    if 0 < limit < rows.height:
        print_message("note", f"showing {limit:,} of {rows.height:,} rows: --limit 0 shows all")


def _without_options(arguments: list[str]) -> list[str]:
    """Return the expressions. One may start with a minus, so Typer lets unknown options through."""
    texts = [text for text in arguments if text not in ("-m", "--metric")]
    if unknown := [text for text in texts if re.match(r"--[a-z]", text) and len(texts) > 1]:
        raise UsageError(f"no such option: {unknown[0]}; see `roclake eval --help`")
    if len(texts) > 1 and any(re.fullmatch(r"[-+/<>]", text) for text in texts):
        raise UsageError("put an expression that has spaces in quotes, as in 'SQ_WAVES - 1'")
    if not texts:
        raise UsageError("name a metric or an expression, as in `roclake eval L2CacheHit`")
    return texts


@options.with_selection
def explain_command(
    metric: Annotated[
        str,
        Argument(
            metavar="METRIC",
            autocompletion=completion.metric_names,
            help="A metric's name, or an expression.",
        ),
    ],
    by: Annotated[
        list[str] | None, Option(metavar="LEVEL", help="Show the plan that `eval --by` runs.")
    ] = None,
    *,
    selected: options.Selected,
    definitions: options.DefinitionFiles = None,
    lake: options.Lake = None,
    runs: Annotated[
        list[str] | None, options.run_option(f"{options.RUN_HELP} Default: the one stored last.")
    ] = None,
    arch: options.Arch = None,
    properties: options.Properties = None,
    prefer_pass: options.PreferPass = None,
) -> None:
    """Show a metric's expansion, inputs, passes, constants and Polars plan."""
    text = roclake.explain(
        metric,
        by=by,
        **selected,
        lake=lake,
        runs=runs or (),
        definitions=definitions or (),
        arch=arch,
        properties=options.property_values(properties),
        prefer_pass=prefer_pass or (),
    )
    print(*map(printable, text.split("\n")), sep="\n")


def metrics_command(
    text: Annotated[
        str | None,
        Argument(
            metavar="[TEXT]",
            help="Only metrics whose name, meaning or label in rocprof-compute has this.",
        ),
    ] = None,
    definitions: options.DefinitionFiles = None,
    lake: options.Lake = None,
    runs: Annotated[
        list[str] | None, options.run_option("Say which metrics this run answers, and why not.")
    ] = None,
    arch: Annotated[
        str | None, Option(metavar="GFX", help="List those of gfx942, MI300X or another.")
    ] = None,
    properties: options.Properties = None,
    format: options.Output = options.Format.TABLE,
) -> None:
    """List the metrics that are defined, or that a run can answer."""
    import polars as pl

    from roclake.agents import checked_arch
    from roclake.metrics.catalogue.panels import find_rows
    from roclake.report.listings import availability_text, panel_rows_text

    values = options.property_values(properties)
    rows = roclake.list_metrics(
        lake=lake, runs=runs or (), definitions=definitions or (), arch=arch, properties=values
    )
    searched = pl.concat_str("metric", "description", separator=" ", ignore_nulls=True)
    has_text = searched.str.to_lowercase().str.contains((text or "").lower(), literal=True)
    # A common word is in hundreds of AMD's labels, so a part of one counts only as a last resort.
    is_unknown = rows.filter(has_text).is_empty()
    labelled = find_rows(text, arch and checked_arch(arch), partial=is_unknown) if text else []
    rows = rows.filter(has_text | pl.col("metric").is_in([n for r in labelled for n in r.names]))
    if format is not options.Format.TABLE:
        show(rows, format)
        return
    if labelled:
        print(panel_rows_text(labelled, screen_width()), end="\n\n" if rows.height else "\n")
    if rows.is_empty():
        if not labelled:
            lacks = f"no metric's name or meaning has {text!r}, nor any label of rocprof-compute"
            print_message("note", lacks if text else "there are no metrics")
    elif runs:
        print(availability_text(rows, screen_width()))
    else:
        brief = rows.group_by("metric", maintain_order=True).agg(
            pl.col("unit", "description").drop_nulls().last()
        )
        widths = pl.col("metric", "unit").str.len_chars().max() + 2
        room = screen_width() - brief.select(pl.sum_horizontal(widths)).item()
        show(brief, format, text_width=max(40, room))
