"""Records this process's HIP calls by wrapping hip-python's functions."""
