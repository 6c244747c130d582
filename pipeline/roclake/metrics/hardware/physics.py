"""Facts about the hardware and its profilers that both import and analysis check counts against."""

LONG_DISPATCH_NS = 20_000
"""A dispatch that takes this long has certainly run waves and counted cycles."""

ALWAYS_COUNT = frozenset(
    {"GRBM_COUNT", "GRBM_GUI_ACTIVE", "SQ_BUSY_CYCLES", "SQ_WAVE_CYCLES", "SQ_WAVES", "Wavefronts"}
)
"""The counters that cannot be 0 on a long dispatch, on any GPU."""

RECORD_LIMITS = (256, 512)
"""rocprofv3 6.2 and 6.3 keep this many values of a dispatch, and drop the rest."""
