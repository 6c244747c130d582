"""Traces the buffers of a recorded HIP program, and looks for defects in their use."""
