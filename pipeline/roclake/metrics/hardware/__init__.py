"""Facts about GPUs, their counters and their profilers."""
