"""The signs that say how far to trust a value, and what each means."""

MARKS = {
    "estimated": ("~", "estimated from a total"),
    "cross_pass": ("*", "inputs from several passes"),
    "cross_dispatch": ("+", "inputs from different dispatches"),
    "recorded": ("†", "the profiler's own value"),
    "recorded_mean": ("^", "mean of the profiler's own values"),
    "partial": ("‡", "leaves out launches whose duration is unknown"),
    "out_of_range": ("!", "out of range"),
}
TEXT_MARKS = {key: mark for key, mark in MARKS.items() if key not in ("recorded", "partial")}
"""Those that a terminal or Markdown shows."""
