"""The read/write tracer, and its two kinds of input: kernel graphs and recorded programs."""
