"""How a metric is worked out, in words."""

from collections.abc import Iterator

from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.selected_runs import SelectedRun
from roclake.metrics.compiler.inventory import Basis, InputSource
from roclake.metrics.compiler.plan import Answer, MetricPlan
from roclake.metrics.compiler.resolve import required_counters
from roclake.metrics.hardware.topology import why_unknown
from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import SCALAR
from roclake.metrics.language.unparse import formula_hash, unparse
from roclake.text import listing


def _line(label: str, text: object) -> str:
    return f"{label:<13}{text}"


def _lines(label: str, texts: list[str]) -> Iterator[str]:
    return (_line(label if number == 0 else "", text) for number, text in enumerate(texts))


def explain_definition(name: str, resolved: nodes.Node) -> Iterator[str]:
    """Yield the lines that follow from the definitions alone."""
    yield _line("Metric", name)
    named = [
        n for n in nodes.walk(resolved) if isinstance(n, nodes.Named) and n.definition.expression
    ]
    if isinstance(resolved, nodes.Named):
        definition, (low, high) = resolved.definition, resolved.definition.range or (None, None)
        bounds = (
            None
            if definition.range is None
            else f"{'' if low is None else f'{low:g}'}..{'' if high is None else f'{high:g}'}"
        )
        facts = {
            "Meaning": definition.description,
            "Unit": definition.unit,
            "Range": bounds,
            "Source": definition.source,
        }
        yield from (_line(label, fact) for label, fact in facts.items() if fact)
    yield from _lines(
        "Definitions",
        [
            f"{n.name} = {' '.join((n.definition.expression or '').split())}"
            for n in named
            if n.name != n.definition.expression
        ],
    )
    yield _line("Expansion", unparse(resolved))
    yield _line("Hash", formula_hash(resolved))
    yield _line("Counters", listing(map(unparse, required_counters(resolved)), 1000))
    yield from _lines(
        "Undefined",
        list(dict.fromkeys(n.reason for n in nodes.walk(resolved) if isinstance(n, nodes.Absent))),
    )


def explain_run(compiled: Compiled) -> Iterator[str]:
    metadata = compiled.metadata
    yield _line("Run", metadata.run.id)
    if isinstance(metadata.run, SelectedRun):
        yield _line("Selection", metadata.run.caption)
    if not compiled.groups:
        yield "It has no kernels."
    for group, plan in ((each, own) for each in compiled.groups for own in each.plans):
        agent = metadata.agents[group.agents[0]]
        yield _line("Agents", f"{listing(group.agents)} ({agent.arch or 'architecture unknown'})")
        yield from explain_definition(plan.name, plan.resolved)
        used = [node.name for node in nodes.walk(plan.resolved) if isinstance(node, nodes.Property)]
        known = agent.properties
        yield from _lines(
            "Constants",
            [f"{n} = {known[n]}" if n in known else why_unknown(agent, n) for n in used],
        )
        yield from _plan_lines(plan, metadata)
        yield ""


def _plan_lines(plan: MetricPlan, metadata: RunMetadata) -> Iterator[str]:
    if plan.reason:
        yield _line("Note" if plan.answer else "Unavailable", plan.reason)
    for label, answer in (("By dispatch", plan.per_dispatch), ("By instance", plan.per_instance)):
        if answer:
            shape = "" if answer.formula.shape == SCALAR else f"   [{answer.formula.shape}]"
            yield _line(label, unparse(answer.formula) + shape)
            yield from _choice_lines(answer, metadata)


def _choice_lines(answer: Answer, metadata: RunMetadata) -> Iterator[str]:
    for number, choice in enumerate(answer.choices):
        yield _line("  Basis" if number == 0 else "  Else", choice.basis)
        inputs = []
        for need, source in choice.sources.items():
            passes = (o.pass_index for o in answer.candidates[need])
            others = [metadata.pass_name(index) for index in passes if index != source.pass_index]
            link = ", or else in" if isinstance(source.node, nodes.FirstOf) else "; also in"
            also = f"{link} {listing(others, 3)}" if others else ""
            inputs.append(
                f"{unparse(need)}: {_origin(source)} in pass "
                f"{metadata.pass_name(source.pass_index)}{also}"
            )
        yield from _lines("  Inputs", inputs)


def _origin(source: InputSource) -> str:
    node = source.node.alternatives[0] if isinstance(source.node, nodes.FirstOf) else source.node
    samples = next((each for each in nodes.walk(node) if isinstance(each, nodes.Samples)), None)
    if samples is None:
        is_copy = source.basis is not Basis.EXACT and node is source.node
        return "the copied or averaged times" if is_copy else "the times"
    text = samples.counter if samples.count == 1 else f"{samples.count} values of {samples.counter}"
    if isinstance(node, nodes.Apply):
        text += f" / {unparse(node.operands[1])}"
    remarks = {Basis.ESTIMATED: " (estimated)", Basis.RECORDED: " as the profiler computed it"}
    return text + remarks.get(source.basis, "")
