"""The functions that answer a question on demand, and write nothing."""
