"""Choose the panels of the first screen, and of each topic."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from roclake.errors import UsageError, did_you_mean
from roclake.metrics.definitions import patterns
from roclake.report.kernel.channels import CHANNELS, channels
from roclake.report.kernel.data import COUNTERS_TOPIC, CUSTOM_TOPIC
from roclake.report.kernel.instructions import HOT_INSTRUCTIONS, hot_instructions
from roclake.report.kernel.launches import launch, time
from roclake.report.kernel.memory_chart import MEMORY, memory_chart
from roclake.report.kernel.metric_lists import metric_list
from roclake.report.kernel.occupancy import OCCUPANCY, occupancy
from roclake.report.kernel.shares import INSTRUCTION_MIX, WAITS, instruction_mix, waits
from roclake.report.kernel.speed_of_light import (
    EFFICIENCY,
    SPEED_OF_LIGHT,
    efficiency,
    speed_of_light,
)
from roclake.report.kernel.values import Values
from roclake.report.kernel.verdict import verdict
from roclake.report.kernel.view import LAUNCH, TIME, VERDICT, Measurement, Panel, Text
from roclake.text import clipped, counted, listing

_PanelBuilder = Callable[[Values, bool], Iterator[Panel]]
"""A builder takes a kernel's values and whether to be brief. Without data, it yields nothing."""

_FIRST_SCREEN: dict[str, _PanelBuilder] = {
    VERDICT: verdict,
    LAUNCH: launch,
    TIME: time,
    OCCUPANCY: occupancy,
    SPEED_OF_LIGHT: speed_of_light,
    EFFICIENCY: efficiency,
    HOT_INSTRUCTIONS: hot_instructions,
}
_PANEL_BUILDERS = _FIRST_SCREEN | {
    INSTRUCTION_MIX: instruction_mix,
    WAITS: waits,
    MEMORY: memory_chart,
    CHANNELS: channels,
}
# A reader expects these metrics under a topic, though the catalogue files them under another.
_RELATED = {
    "lds": ["*LDS*", "Lds*"],
    "l0": ["L0*"],
    "l1": ["L1[A-Z]*"],
    "l2": ["L2*", "ChannelImbalance"],
    "latency": ["*Latency"],
    CHANNELS: ["*Imbalance"],
}
_ALIASES = {"sol": SPEED_OF_LIGHT, "mix": INSTRUCTION_MIX, "hbm": MEMORY, "stalls": WAITS}
_WHY_EMPTY = {
    HOT_INSTRUCTIONS: "No PC samples or thread trace of these launches were imported.",
    CHANNELS: "No L2 counter was recorded for each channel.",
    CUSTOM_TOPIC: "The run has no metrics from -m or --definitions.",
    COUNTERS_TOPIC: "No counters were recorded for this kernel.",
}
_NEED_NO_COUNTERS = (LAUNCH, TIME, OCCUPANCY, "device")
_FEW_PEAKS, _MAX_BRIEF_METRICS, _MAX_BRIEF_REQUESTED = 6, 16, 6


def all_topics() -> list[str]:
    return list(dict.fromkeys([*_PANEL_BUILDERS, *patterns.topics(), CUSTOM_TOPIC, COUNTERS_TOPIC]))


def topics_named(texts: Iterable[str]) -> list[str]:
    """Return the topics that these texts name, in full or by their start."""
    topics, found = all_topics(), []
    for text in (part.strip() for each in texts for part in each.split(",")):
        word = text.casefold().replace("-", "_").replace(" ", "_")
        word = _ALIASES.get(word, word)
        fitting = [word] if word in topics else [t for t in topics if word and t.startswith(word)]
        if not fitting:
            raise UsageError(
                f"there is no topic {clipped(text)!r}{did_you_mean(word, topics) or '.'} "
                f"The topics are {', '.join(topics)}. To show a metric, use -m"
            )
        found += fitting
    return list(dict.fromkeys(found))


def topics_with_values(values: Values) -> list[str]:
    """Return the topics that add something to the first screen."""
    present = {each.topic for each in _measured(values)}
    present |= {HOT_INSTRUCTIONS} if values.kernel.instructions else set()
    present |= {CHANNELS} if "ChannelImbalance" in values.known else set()
    return [topic for topic in all_topics() if topic in present]


def first_screen(values: Values) -> list[Panel]:
    panels = [panel for build in _FIRST_SCREEN.values() for panel in build(values, True)]
    return panels + brief_lists(values, panels)


def brief_lists(values: Values, drawn: Sequence[Panel]) -> list[Panel]:
    """List the metrics that the analysis was asked for, and the values of a run that has few."""
    panels = _first_few(values, "Asked for with -m", _requested(values), _MAX_BRIEF_REQUESTED)
    peaks = [
        r for panel in drawn if panel.topic == SPEED_OF_LIGHT for r in panel.cell_measurements()
    ]
    if len(peaks) < _FEW_PEAKS:  # The run has few counters, so there is room for what it has.
        shown = _shown([*drawn, *panels])
        rest = [each for each in _measured(values) if each.metric not in shown]
        rest.sort(key=lambda each: each.topic != COUNTERS_TOPIC)
        panels += _first_few(values, "Counters and metrics", rest, _MAX_BRIEF_METRICS)
    return panels


def drawn_panels(values: Values) -> list[Panel]:
    """Return every panel that is more than a list of metrics."""
    return [panel for build in _PANEL_BUILDERS.values() for panel in build(values, False)]


def every_panel(values: Values) -> list[Panel]:
    """Return the drawn panels, and then every value under its own topic."""
    panels = drawn_panels(values)
    for topic in (each for each in all_topics() if each not in (LAUNCH, TIME)):
        measurements = _of_topic(values, topic, ())
        panels += metric_list(values, topic, f"Topic {topic}", measurements, explained=False)
    return panels


def topic_panels(values: Values, topic: str) -> list[Panel]:
    panels = list(_PANEL_BUILDERS[topic](values, False)) if topic in _PANEL_BUILDERS else []
    if not panels and topic in _WHY_EMPTY and not _of_topic(values, topic, ()):
        panels.append(Panel(topic, f"Topic {topic}", [Text(_WHY_EMPTY[topic])]))
    listed = [] if topic in (LAUNCH, TIME) else _of_topic(values, topic, _RELATED.get(topic, ()))
    title = f"Metrics of the topic {topic}"
    panels += metric_list(values, topic, title, listed, *_lacking(values, topic), explained=True)
    run = shlex.quote(values.kernel.run_id)
    nothing = Text(f"These launches have no values for it. `roclake metrics --run {run}` says why.")
    return panels or [Panel(topic, f"Topic {topic}", [nothing])]


def requested_panels(values: Values) -> list[Panel]:
    statuses = values.kernel.gpu.metrics.values()
    missing = [row for row in statuses if row["requested"] and row["metric"] not in values.known]
    reasons = [
        f"{row['metric']}: {clipped(row['reason'] or 'it has no value for this kernel', 300)}."
        for row in missing[:_MAX_BRIEF_REQUESTED]
    ]
    if rest := missing[_MAX_BRIEF_REQUESTED:]:
        reasons.append(f"Nor is there a value of {listing(row['metric'] for row in rest)}.")
    return list(metric_list(values, "", "Metrics", _requested(values), *reasons, explained=True))


def _requested(values: Values) -> list[Measurement]:
    return values.each(name for name, row in values.kernel.gpu.metrics.items() if row["requested"])


def _of_topic(values: Values, topic: str, related: Sequence[str]) -> list[Measurement]:
    """Return a topic's values in the catalogue's order, and then the related ones."""
    statuses = values.kernel.gpu.metrics
    own = [name for name, row in statuses.items() if row["topic"] == topic]
    derived = (name for name, row in statuses.items() if row["topic"] != COUNTERS_TOPIC)
    others = [name for name in derived if any(fnmatchcase(name, glob) for glob in related)]
    return values.each(dict.fromkeys([*own, *others]))


def _measured(values: Values) -> list[Measurement]:
    statuses = values.kernel.gpu.metrics
    return values.each(
        name
        for name, row in statuses.items()
        if row["topic"] not in _NEED_NO_COUNTERS and not row["constant"]
    )


def _lacking(values: Values, topic: str) -> Iterator[str]:
    statuses = values.kernel.gpu.metrics.items()
    names = [name for name, row in statuses if row["topic"] == topic and not row["available"]]
    if names and topic in patterns.topics():
        yield (
            f"This run cannot answer {listing(names, 3)}. `roclake metrics --run "
            f"{shlex.quote(values.kernel.run_id)}` says why, and what to collect."
        )


def _shown(panels: Iterable[Panel]) -> set[str]:
    return {each.metric for panel in panels for each in panel.measurements()}


def _first_few(
    values: Values, title: str, measurements: Sequence[Measurement], most: int
) -> list[Panel]:
    hidden = len(measurements[most:])
    more = [f"The topics have {counted(hidden, 'more value')}."] if hidden else []
    return list(metric_list(values, "", title, measurements[:most], *more, explained=False))
