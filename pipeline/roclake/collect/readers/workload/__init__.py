"""Reads rocprof-compute's workload folders."""

from roclake.collect.readers.workload.reader import read, recognise

__all__ = ["read", "recognise"]
