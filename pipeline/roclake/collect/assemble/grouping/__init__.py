"""Sorts the captures that readers return into runs, passes and processes."""
