"""This machine: its GPUs, its sensors, its ROCm and the processes that run on it."""
