"""What a query has one row for: the meaning of `--by`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from roclake.errors import UsageError
from roclake.metrics.compiler.plan import Answer, MetricPlan
from roclake.metrics.definitions.files import NAME
from roclake.text import clipped

NO_TOTAL = "it keeps dimensions and has no total; reduce it, or use --by instance"
SCALAR = "it has one value for each dispatch"
_GROUPS = ("dispatch", "kernel", "shape")


@dataclass(frozen=True)
class Level:
    group: str = "dispatch"
    """This is `dispatch`, `kernel` or `shape`."""
    instances: bool = False
    """This is true where each coordinate has a row of its own."""

    @classmethod
    def parse(cls, texts: Iterable[str]) -> "Level | None":
        words = dict.fromkeys(word.strip() for text in texts for word in text.split(","))
        groups = [word for word in words if word != "instance"]
        if len(groups) > 1 or not set(groups) <= set(_GROUPS):
            raise UsageError(
                f"--by {clipped(','.join(words))}: use dispatch, kernel, shape or instance, or "
                "kernel,instance or shape,instance"
            )
        return cls(groups[0] if groups else "dispatch", "instance" in words) if words else None

    def __str__(self) -> str:
        if not self.instances:
            return self.group
        return f"{self.group},instance" if self.is_pooled else "instance"

    @property
    def is_pooled(self) -> bool:
        """Whether a row stands for several dispatches."""
        return self.group != "dispatch"

    def answer(self, plan: MetricPlan) -> Answer | None:
        return plan.per_instance if self.instances else plan.per_dispatch


def level_of(plans: Sequence[MetricPlan], asked: Level | None) -> Level:
    """Return the level of one metric, given its plans for all agents.

    By default, an expression that keeps dimensions gives instances, but a metric's name gives its
    total. A metric that has no total also gives instances for each kernel or shape.
    """
    if asked is None:
        return Level(instances=any(plan.per_instance and not _is_total(plan) for plan in plans))
    return replace(asked, instances=True) if asked.is_pooled and _lacks_total(plans) else asked


def why_not(plans: Sequence[MetricPlan], level: Level) -> str | None:
    """Say why a metric has this level on no agent, if that is the user's mistake."""
    if not level.instances:
        return NO_TOTAL if _lacks_total(plans) else None
    answered = [plan for plan in plans if plan.answer]
    return SCALAR if answered and not any(plan.keeps_dimensions for plan in answered) else None


def _is_total(plan: MetricPlan) -> bool:
    return bool(plan.per_dispatch and NAME.fullmatch(plan.name) and not plan.is_inline)


def _lacks_total(plans: Sequence[MetricPlan]) -> bool:
    answered = [plan for plan in plans if plan.answer]
    return bool(answered) and not any(plan.per_dispatch or plan.reason for plan in answered)
