"""Finding out when a recording was made, where the user does not say."""

from datetime import UTC, datetime

from roclake.collect.assemble.grouping.runs import Recording
from roclake.collect.model import Capture
from roclake.lake.description import Description
from roclake.lake.tables.events import TELEMETRY

# No host has been up for this long, so a later timestamp counts from 1970.
_FIRST_DATE_NS, _LAST_DATE_NS = 1_400_000_000 * 10**9, 4_000_000_000 * 10**9


def recording_time(recording: Recording) -> Description:
    """Return the recording's own time, or else the last change to its files."""
    if own := [time for capture in recording.captures if (time := _own_time(capture))]:
        return Description({}, min(own), "recording")
    modified = max(capture.sources[0].path.stat().st_mtime for capture in recording.captures)
    return Description({}, datetime.fromtimestamp(modified, UTC), "files")


def _own_time(capture: Capture) -> datetime | None:
    if capture.recorded_at:
        return capture.recorded_at
    start = capture.span[0] if capture.span else None
    if start is None and TELEMETRY in capture.events:
        start = capture.scan(TELEMETRY).select("time_ns").min().collect().item()
    is_date = start is not None and _FIRST_DATE_NS < start < _LAST_DATE_NS
    return datetime.fromtimestamp((start or 0) / 1e9, UTC) if is_date else None
