"""Inspects this machine's GPUs, sensors and ROCm installation, and launches programs on it."""
