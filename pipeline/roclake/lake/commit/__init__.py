"""Writing to the lake, so that a reader sees all of a run or an analysis, or none of it."""
