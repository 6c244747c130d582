"""The warnings that an analysis raises."""
