"""Reads and traces the kernel graphs that rocRoller serialises."""
