"""Recorded HIP programs: their order, their buffers and their faults."""
