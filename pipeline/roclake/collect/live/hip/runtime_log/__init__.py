"""Records any program's HIP calls by reading the HIP runtime's log."""
