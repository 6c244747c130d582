"""Records HIP calls, from the runtime's log or from hip-python."""
