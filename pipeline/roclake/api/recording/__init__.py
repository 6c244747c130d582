"""The functions that bring data into the lake, and that prepare for it."""
