"""Kernel replay measures one dispatch several times within a process. Each time is a pass."""

from dataclasses import replace

from roclake.collect.model import Capture


def split_replays(capture: Capture) -> list[Capture]:
    """The capture's own dispatches are those of its first replay, which keeps the traces."""
    if not capture.replays:
        return [capture]
    (first, _), *later = capture.replays.items()
    return [
        replace(capture, own_pass=f"replay_{first}", replays={}),
        *(
            replace(
                capture,
                own_pass=f"replay_{number}",
                dispatches=part.dispatches,
                samples=part.samples,
                replays={},
                events={},
            )
            for number, part in later
        ),
    ]
