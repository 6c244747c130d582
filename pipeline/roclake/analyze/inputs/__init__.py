"""Getting the inputs of metrics from a run's samples: lazily, at once, or from other workers."""
