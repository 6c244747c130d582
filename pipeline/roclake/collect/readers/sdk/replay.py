"""Splits a capture by kernel replay, which runs each dispatch once for each pass in one process."""

from dataclasses import replace

from roclake.collect.model import Capture


def split_replays(capture: Capture) -> list[Capture]:
    """Return a capture for each replay. The first keeps the given dispatches and the events."""
    if not capture.replays:
        return [capture]
    (first, _), *later = capture.replays.items()
    return [
        replace(capture, pass_name=f"replay_{first}", replays={}),
        *(
            replace(
                capture,
                pass_name=f"replay_{number}",
                dispatches=part.dispatches,
                samples=part.samples,
                replays={},
                events={},
            )
            for number, part in later
        ),
    ]
