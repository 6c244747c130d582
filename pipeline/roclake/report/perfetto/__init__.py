"""The Perfetto timeline: `events` selects the rows of one pass, and `trace` encodes them."""
